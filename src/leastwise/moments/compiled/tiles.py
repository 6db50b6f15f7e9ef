"""Copy a few rows of a block at a time into the cache, for the compiled kernels.

A column reaches a kernel as an address, a stride and a type. So one compilation serves every
memory layout, and a frame's separate columns are read where they lie.

A tile has a row for each group of four columns, in which each row of the block is one quad.
"""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Array, Floats, Integers
from leastwise.moments.compiled import simd
from leastwise.moments.compiled.simd import Quad, fill, greater, inline, lesser, load, store

ROWS = 64
LEAST, MOST = 4 * ROWS, 4 * ROWS + 4
"""Where a tile holds the ranges of a group."""
RUN = 64 * ROWS
"""Rows are summed in tiles, tiles in runs, and then runs, so that rounding errors stay small."""
_TYPES = {np.dtype(np.float64): 0, np.dtype(np.float32): 1, np.dtype(np.int64): 2}
_CONSTANTS = np.array([0.0, 1.0])
ZERO, ONE = ((_CONSTANTS.ctypes.data + 8 * i, 0, 0) for i in range(2))


def locate(panels: Sequence[Array], first: Sequence[int] = ONE) -> tuple[Integers, list[Array]]:
    """A table of the columns, filled up to whole groups; and the arrays that must outlive it."""
    alive = [p if p.dtype in _TYPES and p.flags.aligned else p.astype(float) for p in panels]
    columns = [*first]
    for panel in alive:
        address, strides, kind = panel.ctypes.data, panel.strides, _TYPES[panel.dtype]
        for j in range(panel.shape[1] if panel.ndim == 2 else 1):
            columns += address + j * strides[-1], strides[0], kind
    columns += ZERO * (-len(columns) // 3 % 4)
    return np.array(columns, np.int64).reshape(-1, 3), alive


def centre_and_ranges(centre: Floats, width: int) -> Floats:
    """Three rows, filled up to whole groups: the centre, and room for each least and most."""
    marks = np.zeros((3, -(-width // 4) * 4))
    marks[0, :width], marks[1], marks[2] = centre[:width], np.inf, -np.inf
    return marks


@simd.jit()
def new_tile(groups: int) -> Floats:
    """Numba aligns it, as NumPy would not."""
    return np.zeros((groups, 4 * ROWS + 8))


@inline
def fetch_ahead(columns: Integers, j: int, start: int) -> None:
    """Ask for a column's part in the tile after this, so that it arrives during the arithmetic."""
    stride, stretch = columns[j, 1], ROWS * (4 if columns[j, 2] == 1 else 8)
    # The columns of a row-major matrix share its memory, so each asks for its own stretch.
    ahead = columns[j, 0] + (start + ROWS) * stride + (j - 2) * stretch * (stride > 8)
    for line in range(ahead, ahead + stretch * (stride != 0), 64):
        simd.prefetch(line)


@inline
def as_floats(columns: Integers, j: int, start: int, size: int, spare: Floats) -> tuple[int, int]:
    """The address and stride of a whole tile's worth of a column as float64, copied if need be."""
    stride, kind = columns[j, 1], columns[j, 2]
    address = columns[j, 0] + start * stride
    if kind == 0 and size == ROWS:
        return address, stride
    for i in range(0, ROWS, 4):
        a = address + i * stride
        b, c, d = a + stride, a + 2 * stride, a + 3 * stride
        if i + 4 > size:  # the last row is repeated
            last = address + (size - 1) * stride
            a, b = a if i < size else last, b if i + 1 < size else last
            c, d = c if i + 2 < size else last, last
        if kind == 0:
            values = simd.float64s_at(a, b, c, d)
        else:
            values = simd.float32s_at(a, b, c, d) if kind == 1 else simd.int64s_at(a, b, c, d)
        store(spare, j % 4, i, values)
    return spare.ctypes.data + j % 4 * spare.strides[0], 8


@inline
def gather(
    columns: Integers, group: int, start: int, size: int, centre: Quad, tile: Floats, spare: Floats
) -> bool:
    """Copy four centred columns into the tile, and then their ranges. Says if they hold a NaN."""
    a, step_a = as_floats(columns, 4 * group, start, size, spare)
    b, step_b = as_floats(columns, 4 * group + 1, start, size, spare)
    c, step_c = as_floats(columns, 4 * group + 2, start, size, spare)
    d, step_d = as_floats(columns, 4 * group + 3, start, size, spare)
    adjacent = b - a == c - b == d - c == 8 and step_a == step_b == step_c == step_d
    least, most, flags = fill(np.inf), fill(-np.inf), fill(0.0)
    for at in range(0, 4 * size, 4):
        row = simd.quad_at(a) if adjacent else simd.float64s_at(a, b, c, d)
        least, most, flags = lesser(row, least), greater(row, most), simd.with_nans(flags, row)
        store(tile, group, at, row - centre)
        a, b, c, d = a + step_a, b + step_b, c + step_c, d + step_d
    store(tile, group, LEAST, least)
    store(tile, group, MOST, most)
    return bool(simd.differs(flags, flags))


@inline
def widen(marks: Floats, group: int, least: Quad, most: Quad) -> None:
    store(marks, 1, 4 * group, lesser(least, load(marks, 1, 4 * group)))
    store(marks, 2, 4 * group, greater(most, load(marks, 2, 4 * group)))


@inline
def carry(recent: Floats, total: Floats) -> None:
    """Move short sums into the total. What that rounds away stays behind for the next time."""
    for level in range(len(total)):
        for j in range(0, total.shape[1], 4):
            before, more = load(total, level, j), load(recent, level, j)
            store(total, level, j, before + more)
            store(recent, level, j, more - ((before + more) - before))
