"""Find rows inside a table that sum up, or average, the group of rows beside them."""

import re
from collections.abc import Iterable
from itertools import pairwise, product

import numpy as np
import polars as pl

from leastwise.arrays import Floats
from leastwise.read.files.ending import MEAN, ROUNDING, SUM, both_ways
from leastwise.read.files.table import Rows
from leastwise.read.source import Subtotal

_MOST = 40
"""Labelled rows to look at."""
_LONG_RUN = 10


def find_subtotals(rows: Rows, labels: Iterable[str], figures: list[str]) -> list[Subtotal]:
    """Those that the first column with such labels shows."""
    for name in labels if figures else ():
        cells = rows.frame[name]
        if not (places := cells.str.contains(f"(?i){SUM}|{MEAN}").arg_true()[:_MOST].to_list()):
            continue
        height = places.pop() if len(places) == _MOST else len(cells)
        stacked = pl.concat([rows.frame[column][:height] for column in figures])
        values = both_ways(stacked, len(figures)).reshape(-1, height).T
        lines = rows.origin.numbers(np.arange(height))
        runs = [slice(a + 1, b) for a, b in pairwise([-1, *places, height])]
        # A subtotal stands below its rows, or else above them.
        for summing, side in product((True, False), (runs[:-1], runs[1:])):
            pairs = zip(places, side, strict=True)
            own = {i: run for i, run in pairs if bool(re.search(SUM, cells[i], re.I)) == summing}
            if found := _borne_out(values, own, summing):
                return [Subtotal(lines[i], cells[i], lines[own[i]]) for i in found]
    return []


def _borne_out(values: Floats, runs: dict[int, slice], summing: bool) -> list[int]:
    """A firm may be called Total, so more rows must agree with their runs than could by chance."""
    runs = {i: run for i, run in runs.items() if run.stop - run.start > 1}
    if not runs:
        return []
    with np.errstate(all="ignore"):
        misses = np.array([_miss(values[i], values[run], summing) for i, run in runs.items()])
    agrees = misses <= 1
    count, tried = agrees.sum(0), np.isfinite(misses).sum(0)
    if summing:
        is_long = agrees[[run.stop - run.start >= _LONG_RUN for run in runs.values()]].any(0)
        sure = (2 * count >= tried) & ((count > 1) | is_long)
    else:  # an ordinary value is often near the mean of others
        sure = (count == tried) & (count > 1)
        sure &= count[sure].max(initial=0) > 2 or 2 * sure.sum() > max(np.count_nonzero(tried), 4)
    return [i for i, row in zip(runs, agrees, strict=True) if row[sure].any()]


def _miss(claimed: Floats, run: Floats, summing: bool) -> Floats:
    """For each column, in units of the rounding allowed; NaN where a match would prove nothing."""
    total, count = np.nansum(run, 0), np.isfinite(run).sum(0)
    if summing:
        return np.where((abs(run) > 0).sum(0) > 1, abs(claimed / total - 1) / ROUNDING, np.nan)
    span = np.fmax.reduce(run) - np.fmin.reduce(run)
    return np.where(span > 0.1, abs(claimed - total / count) / (0.005 + ROUNDING * span), np.nan)
