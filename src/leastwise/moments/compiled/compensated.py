"""A compiled kernel for cross-products to about 27 digits, at twice the cost of 16.

A sum that starts from a large bias moves in exact steps. So a fused multiply-add gives what each
step rounded away, and a second sum collects that.
"""

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments import twofold
from leastwise.moments.block import Block
from leastwise.moments.compiled.simd import (
    Quad,
    differs,
    fill,
    fused,
    greater,
    inline,
    jit,
    load,
    spread,
    store,
)
from leastwise.moments.compiled.tiles import (
    LEAST,
    MOST,
    ROWS,
    ZERO,
    centre_and_ranges,
    fetch_ahead,
    gather,
    locate,
    new_tile,
    widen,
)

_two_sum = inline(twofold.two_sum)


def gram(block: Block, centre: Floats, weights: Floats | None, ranges: Floats) -> Floats:
    """XᵀWX about the centre, as a high and a low part."""
    width, errors = block.dense_width, block.errors()
    (columns, _alive), (lows, _also) = locate(block.panels), locate(errors or (), ZERO)
    roots = np.zeros(0) if weights is None else np.sqrt(weights)
    marks, parts = centre_and_ranges(centre, width), np.zeros((2, len(columns), len(columns)))
    _gram(columns, lows if errors else lows[:0], block.size, roots, marks, *parts)
    ranges[:] = marks[1:, :width]
    upper = parts[:, :width, :width]
    return np.where(np.tri(width, dtype=bool), upper.mT, upper)


@jit()
def _gram(
    columns: Integers,
    lows: Integers,
    rows: int,
    roots: Floats,
    marks: Floats,
    high: Floats,
    low: Floats,
) -> None:
    groups = len(columns) // 4
    tile, errors, spare = new_tile(groups), new_tile(groups), new_tile(4)
    for start in range(0, rows, ROWS):
        size = min(ROWS, rows - start)
        for group in range(groups):
            gather(columns, group, start, size, fill(0.0), tile, spare)
            widen(marks, group, load(tile, group, LEAST), load(tile, group, MOST))
            given = len(lows) > 0 and bool(lows[4 * group : 4 * group + 4, 1].any())
            if given:
                gather(lows, group, start, size, fill(0.0), errors, spare)
            shift = fill(0.0) - load(marks, 0, 4 * group)
            _prepare(tile, errors, group, size, shift, given, roots[start:])
        for a in range(groups):
            for j in range(4 * a, 4 * a + 4):
                fetch_ahead(columns, j, start)
            for b in range(a, groups):
                _add_products(tile, errors, size, a, b, high, low)


@inline
def _prepare(
    tile: Floats, errors: Floats, group: int, size: int, shift: Quad, given: bool, roots: Floats
) -> None:
    """Centre and weight four columns, keep their errors, and put the largest of each after them."""
    zero = largest = any_error = fill(0.0)
    if not (given or roots.size or differs(shift, zero)):
        largest, size = greater(load(tile, group, MOST), zero - load(tile, group, LEAST)), 0
    for i in range(size):
        row, error = _two_sum(load(tile, group, 4 * i), shift)
        if given:
            row, error = _two_sum(row, error + load(errors, group, 4 * i))
        if roots.size:
            root = fill(roots[i])
            row, error = row * root, fused(row, root, zero - row * root) + error * root
        store(tile, group, 4 * i, row)
        store(errors, group, 4 * i, error)
        largest = greater(greater(row, zero - row), largest)
        any_error = greater(greater(error, zero - error), any_error)
    store(tile, group, MOST, largest)
    store(errors, group, MOST, any_error)


@inline
def _add_products(
    tile: Floats,
    errors: Floats,
    size: int,
    a: int,
    b: int,
    high: Floats,
    low: Floats,
) -> None:
    inexact = differs(load(errors, a, MOST) + load(errors, b, MOST), fill(0.0))

    def step(total: Quad, lost: Quad, at: int, j: int) -> tuple[Quad, Quad]:
        x, y = spread(tile, a, at + j), load(tile, b, at)
        moved = fused(x, y, total)
        error = fused(x, y, total - moved)
        if inexact:
            error = fused(x, load(errors, b, at), fused(spread(errors, a, at + j), y, error))
        return moved, lost + error

    def bias(j: int) -> Quad:
        """Four times the most that the products can add up to."""
        return spread(tile, a, MOST + j) * load(tile, b, MOST) * fill(4.0 * ROWS)

    s0, s1, s2, s3 = bias(0), bias(1), bias(2), bias(3)
    e0 = e1 = e2 = e3 = fill(0.0)
    for at in range(0, 4 * size, 4):
        s0, e0 = step(s0, e0, at, 0)
        s1, e1 = step(s1, e1, at, 1)
        s2, e2 = step(s2, e2, at, 2)
        s3, e3 = step(s3, e3, at, 3)
    for j, (total, lost) in enumerate(((s0, e0), (s1, e1), (s2, e2), (s3, e3))):
        row, column = 4 * a + j, 4 * b
        total, error = _two_sum(load(high, row, column), total - bias(j))
        total, error = _two_sum(total, error + lost + load(low, row, column))
        store(high, row, column, total)
        store(low, row, column, error)
