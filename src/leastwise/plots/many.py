"""Coefficients from group to group, and from window to window."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from leastwise.arrays import Floats
from leastwise.errors import OptionError, counted, quote, suggestion
from leastwise.plots.chart import Axis, Chart, Mark, Panel
from leastwise.read.cells.periods import as_numbers
from leastwise.read.cells.words import MICROSECONDS_A_DAY
from leastwise.read.labels import Labels

_MOST_PANELS = 12
_MOST_NAMED, _MOST_RANKED = 30, 500
_MOST_COLOURED, _MOST_LINES, _MOST_POINTS = 6, 30, 2000


def groups(
    table: Mapping[str, Floats],
    label: Callable[[int], str],
    terms: Sequence[str],
    asked: Sequence[str],
) -> Chart:
    """`table` has the estimates and their intervals, with a row for each fit."""
    count, panels = len(table["estimate"]), []
    for term in (chosen := _chosen(terms, asked)):
        estimate, low, high = (
            table[key][:, terms.index(term)] for key in ("estimate", "low", "high")
        )
        known = np.flatnonzero(~np.isnan(estimate))
        if count <= _MOST_NAMED:
            mark = Mark(
                "estimates",
                0,
                "",
                estimate[known],
                known.astype(float),
                bounds=(low[known], high[known]),
            )
            zero = Mark("line", "guide", "", np.zeros(2), np.array([-1.0, count]))
            panels.append(
                Panel(Axis(term), Axis("", levels=[*map(label, range(count))]), [zero, mark])
            )
            continue
        ranks = _evenly(len(known), _MOST_RANKED)
        shown = known[np.argsort(estimate[known])[ranks]]
        mark = Mark("line", 0, "", ranks + 1.0, estimate[shown], bounds=(low[shown], high[shown]))
        panels.append(Panel(Axis("rank"), Axis(term), [mark]))
    words = f"The estimates of {counted(count, 'fit')}, with 95% intervals"
    words += "." if count <= _MOST_NAMED else ", from the least to the greatest."
    if count > _MOST_RANKED:
        words += f" {_MOST_RANKED} are drawn, at evenly spaced ranks."
    return Chart("Coefficients by group", words + _left_out(terms, asked, chosen), panels)


def rolling(table: pl.DataFrame, keys: int, terms: Sequence[str], asked: Sequence[str]) -> Chart:
    """`table` has so many group columns, and then the windows' ends."""
    parts = [table]
    if keys:
        starts = table.select(pl.struct(pl.nth(range(keys))).rle_id()).to_series().to_numpy()
        edges = np.searchsorted(starts, np.arange(starts[-1] + 2)).tolist()
        parts = [table[a:b] for a, b in pairwise(edges[: _MOST_LINES + 1])]
    count = len(edges) - 1 if keys else 1
    longest = max(part.height for part in parts)
    parts = [part[_evenly(part.height, _MOST_POINTS)] for part in parts]

    def line(index: int, term: str) -> Mark:
        part = parts[index]
        x, y, se = part.to_series(keys), part[term].to_numpy(), part[f"se({term})"].to_numpy()
        name = ", ".join(map(str, part.row(0)[:keys])) if index < _MOST_COLOURED else ""
        bounds = (y - 2 * se, y + 2 * se) if count == 1 else None
        role = index if index < _MOST_COLOURED else "crowd"
        return Mark("line", role, name, _positions(x), y, bounds=bounds)  # type: ignore[arg-type]

    order = sorted(range(len(parts)), key=lambda index: index < _MOST_COLOURED)  # colours on top
    x = Axis(table.columns[keys], "linear" if table.dtypes[keys].is_numeric() else "date")
    panels = [
        Panel(x, Axis(term), [line(index, term) for index in order])
        for term in _chosen(terms, asked)
    ]
    words = "Each window's estimates, at its end"
    words += ", with a band of two standard errors." if count == 1 else "."
    if count > len(parts):
        words += f" These are the first {len(parts)} of {count:,} groups."
    if longest > _MOST_POINTS:
        words += f" A line shows {_MOST_POINTS:,} evenly spaced windows."
    return Chart("Rolling coefficients", words + _left_out(terms, asked, panels), panels)


def _positions(ends: pl.Series) -> Floats:
    """Dates, and the names of periods, as days since 1970."""
    if ends.dtype.is_temporal():
        return np.asarray(
            ends.cast(pl.Datetime("us")).to_physical().to_numpy() / MICROSECONDS_A_DAY
        )
    if ends.dtype.is_numeric():
        return ends.to_numpy().astype(float)
    return np.asarray(as_numbers(Labels.of_text(np.arange(len(ends)), map(str, ends))))


def _chosen(terms: Sequence[str], asked: Sequence[str]) -> Sequence[str]:
    for term in asked:
        if term not in terms:
            raise OptionError(f"There is no term {quote(term)}. {suggestion(term, terms, 'terms')}")
    if not terms:
        raise OptionError("The model has no coefficients to plot.")
    return asked or terms[:_MOST_PANELS]


def _left_out(terms: Sequence[str], asked: Sequence[str], shown: Sequence[object]) -> str:
    is_cut = not asked and len(shown) < len(terms)
    return f" These are the first {len(shown)} of {len(terms):,} terms." * is_cut


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
