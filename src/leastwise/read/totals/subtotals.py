"""Rows inside a table that sum up, or average, groups of its other rows."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from typing import TypeAlias

import numpy as np
import polars as pl

from leastwise.arrays import Floats, Integers, Mask
from leastwise.read.totals.figures import PROOF, chance_of, is_near, is_sum
from leastwise.read.totals.suspects import is_figure
from leastwise.read.totals.text import figures_in
from leastwise.read.totals.words import STATISTICS, statistic_named, words_in

_WORDS = [word for word, statistic in STATISTICS.items() if statistic in ("sum", "mean")]
_MOST_COLUMNS = 16
_MOST_LABELS = 5000
_CELLS_FOR_BLANKS = 20_000
"""Blank labels are common, so they get only a quick look."""
_MOST = 0.9
"""The share of subtotals that must agree, since the last group may be cut short."""

Grouping: TypeAlias = tuple[Integers, Mask]
"""Each row's group, and which rows count towards their group's figures."""


def find_subtotals(
    columns: Mapping[str, pl.Series], decimal: str | None
) -> Iterator[tuple[str, Mask]]:
    """Each column of text that marks subtotals, and which rows those are."""
    height = len(next(iter(columns.values())))
    heads = {name: cells[:24].drop_nulls().to_list() for name, cells in columns.items()}
    words = [name for name, head in heads.items() if 2 * sum(map(is_figure, head)) < len(head)]
    figures = [name for name in columns if name and name not in words][:_MOST_COLUMNS]
    marked = {name: rows for name in columns if (rows := _labelled(name, columns)).any()}
    values = cache(lambda stop: figures_in([columns[name][:stop] for name in figures], decimal).T)

    def sums_up(name: str, own: Mask, groupings: Iterable[Grouping]) -> bool:
        others = values(len(own))[[figure != name for figure in figures]]
        labels = columns[name][: len(own)].filter(own).unique().fill_null("")
        may_sum = not all("mean" in map(STATISTICS.get, words_in([label])) for label in labels)
        with np.errstate(all="ignore"):
            return any(_chance(others, own, may_sum, *each) < PROOF / 3 for each in groupings)

    for name, own in marked.items() if figures else ():
        # Where subtotals are nested, those of one column may leave out those of another.
        inner = _runs(own, ~np.logical_or.reduce([*marked.values()])) if len(marked) > 1 else ()
        if sums_up(name, own, chain(_runs(own, ~own), inner, _keyed(own, columns.values()))):
            yield name, own
    stop = min(height, max(_CELLS_FOR_BLANKS // len(columns), 20))
    for name in words if figures else ():
        if 0 < 2 * columns[name][:stop].null_count() < stop:
            blank = columns[name].is_null().to_numpy()
            if sums_up(name, blank[:stop], _runs(blank[:stop], ~blank[:stop])):
                yield name, blank


def _labelled(name: str, columns: Mapping[str, pl.Series]) -> Mask:
    """The rows whose whole label names a sum or a mean, perhaps of a group that stands beside."""
    cells = columns[name]
    hits = cells.str.contains(f"(?i){'|'.join(_WORDS)}").arg_true()
    if hits.is_empty():
        return np.zeros(len(cells), bool)
    labels = []
    for row in hits.gather(cells.gather(hits).arg_unique()[:_MOST_LABELS]):
        label = cells[row]
        if STATISTICS.keys().isdisjoint(words_in([label])):
            continue
        near = [c for column in columns.values() for c in column[max(0, row - 1) : row + 2]]
        subjects = words_in([*columns, *(cell for cell in near if cell and cell != label)])
        if statistic_named(label, set(subjects)) in ("sum", "mean"):
            labels.append(label)
    return cells.is_in(labels).fill_null(False).to_numpy()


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


def _chance(values: Floats, marked: Mask, may_sum: bool, groups: Integers, parts: Mask) -> float:
    """That ordinary rows would agree with their groups as well. It is 1 if a column disagrees."""
    count, known = int(groups.max()) + 1, parts & np.isfinite(values)
    bins = (groups + count * np.arange(len(values))[:, None])[known]

    def by_group(terms: Floats) -> Floats:
        sums = np.bincount(bins, terms, count * len(values)).reshape(-1, count)
        return sums[:, groups[marked]]  # type: ignore[return-value]

    terms, claimed = values[known], values[:, marked]
    size, total = by_group(np.ones(len(terms))), by_group(terms)
    spread = np.sqrt((by_group(terms**2) / size - (total / size) ** 2).clip(0))
    tells = (size > 1) & np.isfinite(claimed) & ((claimed != 0) | (total != 0))

    def mostly(agrees: Mask) -> Mask:
        return np.asarray((agrees & tells).sum(1) >= _MOST * tells.sum(1))

    def luck(agrees: Mask, scale: Floats, miss: Floats | float = 0) -> Floats:
        return np.asarray(chance_of(claimed, scale, miss).prod(1, where=agrees & tells))

    summed, averaged = is_sum(claimed, total, size), is_near(claimed, total / size)
    # Beside their sums, subtotals may show a rate, which lies among those of its group.
    is_rate = mostly(averaged | (abs(claimed - total / size) <= 1.5 * spread)) & (tells.sum(1) > 1)
    is_counter = (np.diff(values) == 1).all(1)
    sums, means = mostly(summed) & tells.any(1) & may_sum, mostly(averaged)
    if not (sums | means | (is_rate & sums.any()) | is_counter).all():
        return 1.0
    chances = luck(summed, total, claimed - total), luck(averaged, spread)
    return float(np.select([sums, means], chances, 1).prod())
