"""The kernels for absorbed factors, as array code. `compiled.links` has the same functions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Array, Floats, Integers, beside, looked_up
from leastwise.moments.block import Block
from leastwise.moments.portable import centred_tile

COLUMNS = 8
"""How many a sweep works on: one cache line of each level."""


class Links(NamedTuple):
    """Meetings of levels, in the order of the first factor's. The others' are numbered as one."""

    starts: Integers
    """Where each level of the first factor starts, and where the last ends."""
    others: Integers
    """A row a meeting, and a column for each other factor."""
    weights: Floats | None
    diagonal: Floats
    """Each other level's sum of squares, net of the first factor. It is exactly 0 if nested."""


def linked(codes: Sequence[Integers], counts: Sequence[int], weights: Floats | None) -> Links:
    order = np.argsort(codes[0], kind="stable")
    others = np.column_stack(codes[1:])[order] + np.cumsum([0, *counts[1:-1]])
    first, width = codes[0][order], sum(counts[1:])
    own = np.ones(len(order)) if weights is None else weights[order]
    totals, diagonal = np.bincount(first, own)[first], np.zeros(width)
    for levels in others.T:
        pairs = np.unique(first * width + levels, return_inverse=True)[1]
        diagonal += np.bincount(levels, own * (1 - np.bincount(pairs, own)[pairs] / totals), width)
    return Links(np.searchsorted(first, np.arange(counts[0] + 1)), others, own, diagonal)


def sweep(links: Links, effects: Floats, sums: Floats | None, fitted: Floats | None) -> Floats:
    """Fit the first factor, given the others' effects and its own levels' sums, which None makes 0.

    Its effects go to `fitted`. Returns the sum of the fitted values in each of the other levels.
    """
    assert links.weights is not None
    weights, starts = links.weights[:, None], links.starts[:-1]
    values = effects[links.others].sum(axis=1)
    left = (0 if sums is None else sums) - np.add.reduceat(weights * values, starts)
    first = np.divide(left, np.add.reduceat(weights, starts), out=fitted)
    values = weights * (values + np.repeat(first, np.diff(links.starts), axis=0))
    slots = links.others[:, :, None] * COLUMNS + np.arange(COLUMNS)
    spread = np.broadcast_to(values[:, None], slots.shape)
    totals: Array = np.bincount(slots.ravel(), spread.ravel(), effects.size)
    return totals.reshape(effects.shape)  # type: ignore[no-any-return]


def components(a: Integers, b: Integers, count_a: int, count_b: int) -> Integers:
    """For the levels of one factor and then of another, a number for each set that rows link."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(a)), (a, b + count_a)), shape=(count_a + count_b,) * 2)
    return connected_components(graph, directed=False)[1].astype(np.int64)  # type: ignore[no-any-return]


def less_effects(
    block: Block, centre: Floats, tables: Sequence[Floats], codes: Sequence[Integers]
) -> Array:
    """The dense columns after the constant, less each row's levels' effects: a row a column."""
    values = centred_tile(block, centre)[1:]
    for table, own in zip(tables, codes, strict=True):
        values -= beside(looked_up(table, own).T, values)
    return values
