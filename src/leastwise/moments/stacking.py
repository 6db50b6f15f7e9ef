"""Sum rows into a `Stack`: by group, or over windows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Array, Floats, Integers, to_host
from leastwise.moments import engine, portable
from leastwise.moments.block import Block
from leastwise.moments.stack import Stack
from leastwise.moments.twofold import two_sum

_PIVOT_COST = 500
"""NumPy spends as long on each pivot of `by_window` as on so many cells."""


class Columns(NamedTuple):
    """Rows to be summed, as a contiguous vector for each column but the constant."""

    values: Sequence[Floats]
    weights: Floats | None = None
    lows: Sequence[Floats | None] = ()
    """The rounding error of each, where it is known."""
    centred: int = 0
    """How many of the first are summed about a row of each set's own. The rest are about zero."""

    @classmethod
    def of(cls, block: Block, weights: Floats | None, centred: bool) -> "Columns":
        """With a column for each of the strips', whose centre is zero."""

        def each(panel: Array) -> list[Floats]:
            panel = to_host(panel)
            return [
                np.ascontiguousarray(v, float) for v in (panel.T if panel.ndim == 2 else [panel])
            ]

        values = [column for panel in block.panels for column in each(panel)]
        lows: list[Floats | None] = [column for low in block.errors() or () for column in each(low)]
        lows += [None] * (len(values) - len(lows))
        for strip in block.strips:
            filled = 1.0 if strip.values is None else each(strip.values)[0]
            low = None if strip.low is None else each(strip.low)[0]
            for level in range(strip.width):
                here = strip.codes == level
                values.append(here * filled)
                lows.append(low if low is None else here * low)
        weights = weights if weights is None else each(weights)[0]
        return cls(values, weights, lows, (block.dense_width - 1) * centred)

    @property
    def width(self) -> int:
        return len(self.values) + 1

    @property
    def size(self) -> int:
        return len(self.values[0])

    def take(self, rows: Integers | slice) -> "Columns":
        values, weights = [v[rows] for v in self.values], self.weights
        lows = [low if low is None else low[rows] for low in self.lows]
        return Columns(values, weights if weights is None else weights[rows], lows, self.centred)

    def is_compiled(self, is_twofold: bool) -> bool:
        return is_twofold or engine.is_large(self.width, self.size)


def by_group(
    rows: Columns, codes: Integers, count: int, is_twofold: bool = False
) -> tuple[Stack, Integers, Floats]:
    """Also each group's number of rows, and the least and the most of each of its columns."""
    if rows.is_compiled(is_twofold):
        from leastwise.moments.compiled.stacks import group_sums

        sums, centre, sizes, ranges = group_sums(*rows, codes, count, is_twofold)
        return Stack.of(sums, centre, sizes), sizes, ranges
    sizes, centre = np.bincount(codes, minlength=count), np.zeros((rows.width, count))
    groups, firsts = np.unique(codes, return_index=True)
    for own, values in zip(centre[1 : 1 + rows.centred], rows.values, strict=False):
        own[groups] = values[firsts]
    products = portable.level_products(Block(rows.values, rows.size), centre.T, rows.weights, codes)
    sums = np.ascontiguousarray(products.transpose(1, 2, 0)[np.tril_indices(rows.width)])
    return Stack.of(sums[None], centre, sizes), sizes, ranges_by_group(rows.values, codes, count)


def ranges_by_group(columns: Sequence[Floats], codes: Integers, count: int) -> Floats:
    """Of the values that are not missing."""
    ranges = np.empty((2, len(columns), count))
    ranges[0], ranges[1] = np.inf, -np.inf
    for least, most, values in zip(*ranges, columns, strict=True):
        np.fmin.at(least, codes, values)
        np.fmax.at(most, codes, values)
    return ranges


def by_window(rows: Columns, starts: Integers, stops: Integers, is_twofold: bool = False) -> Stack:
    """Of the rows from each start to its stop. Neither ever falls, and no window is empty.

    A run of windows share one row, their pivot and centre. Each is the sum of its rows from the
    pivot on, and of those before it. So nothing is subtracted, and a row that has left is gone.
    """
    if rows.is_compiled(is_twofold) or _PIVOT_COST * np.sum(1 / (stops - starts)) >= engine.LARGE:
        from leastwise.moments.compiled.stacks import window_sums

        return Stack.of(*window_sums(*rows, starts, stops, is_twofold), stops - starts)
    values, (a, b) = np.array([np.ones(rows.size), *rows.values]), np.tril_indices(rows.width)
    sums, centre = np.empty((1, len(a), len(stops))), np.zeros((rows.width, len(stops)))
    following, firsts, centred = np.searchsorted(starts, stops), [0], slice(1, 1 + rows.centred)
    while firsts[-1] < len(stops):
        firsts.append(following[firsts[-1]])
    for first, last in pairwise(firsts):
        pivot, span = stops[first] - 1, slice(starts[first], stops[last - 1])
        centre[centred, first:last] = values[centred, pivot, None]
        own = values[:, span] - centre[:, first, None]
        products = own[a] * own[b] * (1.0 if rows.weights is None else rows.weights[span])
        before, after = np.split(products, [pivot - span.start], axis=1)
        sums[0, :, first:last] = (
            _running(after)[:, stops[first:last] - pivot]
            + _running(before[:, ::-1])[:, pivot - starts[first:last]]
        )
    return Stack.of(sums, centre, stops - starts)


def _running(values: Floats) -> Floats:
    """Each row's sums of none, one, two, ... of its values, with what they rounded away."""
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, out=sums[:, 1:])
    sums[:, 1:] += np.cumsum(two_sum(sums[:, :-1], values)[1], axis=1)
    return sums
