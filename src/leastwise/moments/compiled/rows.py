"""Hand a block to a kernel, with a tile: room in the cache for a few of its rows at a time.

A column reaches a kernel as an address, a stride and a type. So one compilation serves every
memory layout, and a frame's separate columns are read where they lie.
"""

import math
from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Array, Floats, Integers
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    FLOAT32,
    FLOAT64,
    INT64,
)

ROWS = 256
PITCH = ROWS + 24
"""From one column of a tile to the next. Three vectors follow the rows, at these places:"""
LEAST, MOST, LARGEST = ROWS, ROWS + 8, ROWS + 16
SPARE = 8
"""The columns of a tile beyond the block's: for facts about the rows, and to fill a last square."""

TYPES = {np.dtype(np.float64): FLOAT64, np.dtype(np.float32): FLOAT32, np.dtype(np.int64): INT64}
_KINDS = {dtype: kind for kind, dtype in enumerate(TYPES)}
FIRST_OF_SQUARE, _IN_SQUARE = 3, 4
"""Kinds for float64 columns that lie side by side, and are transposed a square at a time."""
_CONSTANTS = np.array([0.0, 1.0])
_ZERO, _ONE = ([_CONSTANTS.ctypes.data + 8 * i, 0, 0, 0] for i in range(2))


def _locate(panels: Sequence[Array], lanes: int, first: list[int]) -> tuple[Integers, list[Array]]:
    """A table of the columns; and the arrays that must outlive it.

    Each has an address, a stride, a kind, and the address from which it prefetches.
    """
    alive = [np.asarray(panel, None if panel.dtype in TYPES else float) for panel in panels]
    table = [*first]
    for panel in alive:
        address, stride, kind = panel.ctypes.data, panel.strides[0], _KINDS[panel.dtype]
        width, step = (panel.shape[1], panel.strides[1]) if panel.ndim == 2 else (1, 0)
        kinds, by_rows = [kind] * width, step == panel.itemsize
        if by_rows and kind == 0 and width >= lanes:
            kinds = [
                _IN_SQUARE if j % lanes or j > width - lanes else FIRST_OF_SQUARE
                for j in range(width)
            ]
            kinds[-lanes] = FIRST_OF_SQUARE
        # Columns that share their rows' memory each prefetch a stretch of it.
        stretch = step * ROWS if by_rows else step
        for j in range(width):
            table += address + j * step, stride, kinds[j], address + j * stretch
    return np.array(table, np.int64), alive


class Rows:
    """A block as the first arguments of a kernel, with the memory that they point to."""

    def __init__(self, block: Block, centre: Floats, exactly: bool = False) -> None:
        lanes, errors = machine.processor().lanes, block.errors() if exactly else None
        columns, self._panels = _locate(block.panels, lanes, _ONE)
        lows, self._errors = _locate(errors or (), lanes, _ZERO)
        self.lows = lows if errors or not exactly else np.tile(lows, block.dense_width)
        self._tile = aligned_zeros((block.dense_width + SPARE) * (1 + exactly), PITCH)
        self._tile[:, LEAST:MOST], self._tile[:, MOST:LARGEST] = np.inf, -np.inf
        self.arguments = self._tile, columns, block.dense_width, block.size, contiguous(centre)

    def copy_ranges(self, ranges: Floats | None) -> None:
        if ranges is not None:
            tile = self._tile[: ranges.shape[1]]
            np.minimum.reduce(tile[:, LEAST:MOST], 1, out=ranges[0])
            np.maximum.reduce(tile[:, MOST:LARGEST], 1, out=ranges[1])


def contiguous(values: Floats | None) -> Floats | None:
    return None if values is None else np.ascontiguousarray(values, float)


def aligned_zeros(*shape: int) -> Floats:
    """They start a cache line, as NumPy would not see to."""
    memory = np.zeros(math.prod(shape) + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start - 8].reshape(shape)
