"""The dense kernels of `portable`, compiled by Numba. Importing this module is slow."""

from functools import lru_cache

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask
from leastwise.moments.block import Block
from leastwise.moments.compiled import by_columns, by_rows
from leastwise.moments.compiled.tiles import ROWS, centre_and_ranges, locate

_NARROW = 9
"""Up to this width, whole groups of four columns would waste too much arithmetic."""
_OPEN_ENDS = np.array([[np.inf] * 4 + [-np.inf] * 4])
_NONE, _NO_GAPS = np.zeros(0), np.zeros(0, bool)


def gram(
    block: Block,
    centre: Floats,
    weights: Floats | None,
    ranges: Floats | None,
    gaps: Mask | None = None,
) -> Floats:
    """Given `gaps`, it leaves out the rows that hold a NaN, and marks them there."""
    width, (columns, _alive) = block.dense_width, locate(block.panels)
    roots = _NONE if weights is None else np.sqrt(weights)
    if width <= _NARROW:
        ends, lanes = _open_ends(width), np.zeros((2, width, 4 * width))
        if by_columns.narrow_gram(columns, block.size, _plain(centre), roots, ends, *lanes):
            _close_ends(ends, ranges)
            return lanes[1].reshape(width, width, 4).sum(axis=2)  # type: ignore[no-any-return]
    marks, out = centre_and_ranges(centre, width), np.zeros((width, width))
    plan = _plan(len(columns) // 4)
    by_rows.gram(columns, block.size, roots, *plan, marks, _NO_GAPS if gaps is None else gaps, out)
    if ranges is not None:
        ranges[:] = marks[1:, :width]
    return out


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None) -> Floats:
    (columns, _alive), ends = locate(block.panels), _open_ends(block.dense_width)
    out = np.empty((1, block.size))
    by_columns.write_columns(columns, _plain(centre), _plain(vector), ends, out)
    _close_ends(ends, ranges)
    return out.reshape(-1)


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Floats | None) -> Floats:
    """`products.overlaps` in one reading of the rows."""
    (columns, _alive), width = locate(block.panels), block.dense_width
    lanes, weights = np.zeros((2, 1, 4 * width + 4)), _NONE if weights is None else _plain(weights)
    by_columns.overlaps(
        columns, block.size, _plain(centre), _plain(vector), weights, _open_ends(width), *lanes
    )
    return lanes[1].reshape(-1, 4).sum(axis=1)  # type: ignore[no-any-return]


def centred_tile(block: Block, centre: Floats) -> Floats:
    (columns, _alive), out = locate(block.panels), np.empty((block.dense_width, block.size))
    by_columns.write_columns(columns, _plain(centre), _NONE, _open_ends(block.dense_width), out)
    return out


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    width, (columns, _alive) = block.dense_width, locate(block.panels)
    run = 2 * ROWS * (1 + 4 * count // ROWS)
    sums = np.zeros((count, len(columns)))
    recent = sums if run >= len(codes) else np.zeros_like(sums)
    weights = _NONE if weights is None else _plain(weights)
    codes = _plain(codes.astype(np.int64, copy=False))
    by_rows.level_sums(columns, centre_and_ranges(centre, width), weights, codes, run, recent, sums)
    return sums[:, :width]


def _open_ends(width: int) -> Floats:
    """For each column, room for four leasts and four mosts."""
    return _OPEN_ENDS.repeat(width, axis=0)


def _close_ends(ends: Floats, ranges: Floats | None) -> None:
    if ranges is not None:
        ranges[0], ranges[1] = np.minimum.reduce(ends[:, :4], 1), np.maximum.reduce(ends[:, 4:], 1)


def _plain(vector: Array) -> Array:
    """Numba would compile afresh for a strided or read-only vector."""
    return vector if vector.flags.carray else vector.copy()


@lru_cache(16)
def _plan(groups: int) -> tuple[Integers, bool]:
    """The steps that cover the upper triangle, and whether each takes three groups or two."""
    breadth = 3 if groups % 3 == 0 or groups > 9 else 2
    steps = [(a, b) for b in range(0, groups, breadth) for a in range(min(b + breadth, groups))]
    return np.array(steps, np.int64), breadth == 3
