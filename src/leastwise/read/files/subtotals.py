"""Find the rows inside a table that sum up, or average, groups of its other rows.

A label proves nothing, since a firm may be called Total. So the figures must match those of some
grouping, at long odds against chance.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import TypeAlias

import numpy as np
import polars as pl

from leastwise.arrays import Floats, Integers, Mask
from leastwise.read.files.cells import numbers
from leastwise.read.files.ending import ROUNDING
from leastwise.read.files.table import RawRows
from leastwise.read.source import Subtotals

_LABEL = (
    "(?i)tota|sum|somm|result|ergebnis|gesamt|razem|итог|[合小总][计計]"
    "|mean|average|avg|mittelwert|moyenne|promedio"
)
_ODDS = 3000
_MOST_COLUMNS = 16
_CELLS_FOR_BLANKS = 20_000
"""Blank labels are common, so they get only a quick look."""

Grouping: TypeAlias = tuple[Integers, Mask]
"""Each row's group, and which rows count towards their group's figures."""


def find_subtotals(
    rows: RawRows, words: Sequence[str], figures: Sequence[str], decimal: str
) -> list[Subtotals]:
    """`words` are the columns of text, and `figures` those of numbers."""
    # Polars would take some of the user's names for patterns.
    columns = {cells.name: cells.alias("cell") for cells in rows.frame}
    labelled = {name: cells.str.contains(_LABEL) for name, cells in columns.items()}
    marked = {name: _mask(marks) for name, marks in labelled.items() if marks.any()}
    height, found = rows.frame.height, []

    @cache
    def values(stop: int) -> Floats:
        cells = pl.concat([columns[name][:stop] for name in figures[:_MOST_COLUMNS]])
        return numbers(cells.str.strip_chars(), decimal).to_numpy().reshape(-1, stop)

    def judge(name: str, own: Mask, stop: int, groupings: Iterable[Grouping]) -> None:
        with np.errstate(all="ignore"):
            if any(_log_odds(values(stop), own[:stop], *g) > math.log(_ODDS) for g in groupings):
                found.append(Subtotals(name, rows.origin.numbers(np.flatnonzero(own))))

    for name, own in marked.items() if figures else ():
        # Where subtotals are nested, those of one column may leave out those of another.
        inner = _runs(own, ~np.logical_or.reduce([*marked.values()])) if len(marked) > 1 else ()
        judge(name, own, height, chain(_runs(own, ~own), inner, _keyed(own, columns.values())))
    stop = min(height, max(_CELLS_FOR_BLANKS // len(columns), 20))
    for name in words if figures else ():
        if 0 < 2 * columns[name][:stop].null_count() < stop:
            blank = _mask(columns[name].is_null())
            judge(name, blank, stop, _runs(blank[:stop], ~blank[:stop]))
    return found


def _mask(marks: pl.Series) -> Mask:
    return marks.fill_null(False).to_numpy()


def _runs(marked: Mask, parts: Mask) -> Iterator[Grouping]:
    """The rows above each subtotal, and then those below it."""
    yield np.cumsum(marked) - marked, parts
    yield np.cumsum(marked), parts


def _keyed(marked: Mask, columns: Iterable[pl.Series]) -> Iterator[Grouping]:
    """The rows that have a subtotal's own keys, such as a country and a year, wherever they lie."""
    own, others, groups = pl.Series(marked), pl.Series(~marked), np.zeros(len(marked), np.int64)
    for cells in columns:
        levels = cells.filter(others).unique()
        repeats = 2 * len(levels) <= others.sum()
        if repeats and cells.filter(own).is_in(levels.implode(), nulls_equal=True).all():
            codes = cells.rank("dense").fill_null(0).to_numpy()
            groups = np.unique(groups * (len(levels) + 1) + codes, return_inverse=True)[1]
            if 2 * groups.max() > len(groups):  # too few rows are left in a group to sum up
                return
    yield groups, ~marked


def _log_odds(values: Floats, marked: Mask, groups: Integers, parts: Mask) -> float:
    """That the marked rows sum up their groups. A column may hold sums, means or neither."""
    count, known = int(groups.max()) + 1, parts & np.isfinite(values)
    bins = (groups + count * np.arange(len(values))[:, None])[known]

    def by_group(terms: Floats) -> Floats:
        sums = np.bincount(bins, terms, count * len(values)).reshape(-1, count)
        return sums[:, groups[marked]]  # type: ignore[return-value]

    terms, claimed = values[known], values[:, marked]
    size, total = by_group(np.ones(len(terms))), by_group(terms)
    spread = np.sqrt(by_group(terms**2) / size - (total / size) ** 2)
    step = np.select([claimed == claimed.round(0), claimed == claimed.round(1)], [1, 0.1], 0.01)
    odds = np.zeros(len(values))
    for due, slack, scale, telling in (
        (total, ROUNDING * abs(total), abs(total), by_group(abs(np.sign(terms))) > 1),
        (total / size, step / 2 + ROUNDING * spread, spread, spread > 1e-6 * abs(total / size)),
    ):
        chance = ((2 * slack + step) / (scale + step)).clip(max=0.9)
        factors = np.where(abs(claimed - due) <= slack, 0.9 / chance, 0.1 / (1 - chance).clip(0.5))
        tried = telling & np.isfinite(claimed)
        odds = np.logaddexp(odds, np.log(factors, where=tried, out=np.zeros_like(factors)).sum(1))
    return float((odds - math.log(3)).sum(where=np.isfinite(claimed).any(1)))
