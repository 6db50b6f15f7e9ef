"""Add a row at a time into a record: each column's products with those before it, in whole vectors.

A narrow record's loops are unrolled.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Pointer,
    Value,
    filled,
    fused,
    greater,
    lesser,
    loop,
    multiply_add,
    shuffled,
    vector_of,
)
from leastwise.moments.compiled.rows import aligned_zeros
from leastwise.moments.compiled.tiles import add_into
from leastwise.moments.lanes import triangle
from leastwise.moments.twofold import two_sum

_UNROLLED = 8
_ZERO, _ONE = np.zeros(1), np.ones(1)

Lows = Sequence[Floats | None]


def handed(
    values: Sequence[Floats], weights: Floats | None, lows: Lows, centred: int, is_twofold: bool
) -> tuple[tuple[Any, ...], tuple[Any, ...], int]:
    """The settings and the first arguments of either kernel, and the length of a padded row."""
    width, shape = len(values) + 1, values[0].shape
    lanes = min(machine.processor().lanes, 1 << (width - 1).bit_length())
    pitch = -(-width // lanes) * lanes
    columns: list[Floats | None] = [None] * (2 * pitch + 1)
    columns[1:width], columns[pitch + 1 : pitch + 1 + len(lows)], columns[-1] = (
        values,
        lows,
        weights,
    )
    if not all(
        c is None or (c.shape, c.dtype, c.flags.c_contiguous) == (shape, _ONE.dtype, True)
        for c in columns
    ):
        raise ValueError("The columns must be contiguous, of float64, and of one length.")
    places = [(_ZERO.ctypes.data, 0) if c is None else (c.ctypes.data, 1) for c in columns]
    places[0] = _ONE.ctypes.data, 0
    spare = aligned_zeros(5, pitch)
    spare[0, 1 : 1 + centred] = 1
    fixed = width if width <= _UNROLLED else 0
    settings = lanes, fixed, is_twofold, weights is not None
    return settings, (np.array(places, np.int64), width, spare), pitch


class Records:
    """Within a kernel: the columns, and the row in hand. A narrow one stays in registers."""

    def __init__(
        self,
        lanes: int,
        fixed: int,
        is_twofold: bool,
        is_weighted: bool,
        columns: Value,
        width: Value,
        spare: Value,
    ) -> None:
        self.lanes, self.is_twofold, self._is_weighted = lanes, is_twofold, is_weighted
        self.width: Any = fixed or width
        self.pitch: Any = (self.width + (lanes - 1)) & -lanes
        self._columns, self._centred = Pointer(columns, INT64), Pointer(spare)
        self._constants = [filled(number, 1).total() for number in (0.0, 1.0)]
        self._addresses = {j: Pointer(self._columns[2 * j]) for j in range(1, fixed)}
        self._row, self._row_low, self._weighted, self._weighted_low = (
            _Registers(lanes) if fixed else Pointer(spare) + k * self.pitch for k in range(1, 5)
        )

    def span(self, start: Any, stop: Any, step: int = 1) -> Iterable[Any]:
        return (range if isinstance(self.width, int) else loop)(start, stop, step)

    def vectors(self, rows: Any = 1) -> Iterable[Any]:
        return self.span(0, rows * self.pitch, self.lanes)

    def values(self, row: Value, column: Any) -> Value:
        return vector_of([self._cell(row, column + k) for k in range(self.lanes)])

    def centre_at(self, row: Value, centre: Pointer) -> None:
        for j in self.vectors():
            centre[j] = self.values(row, j) * self._centred.vector(j, self.lanes)

    def take(self, row: Value, centre: Pointer, ranges: Sequence[Pointer] = ()) -> None:
        """Take a row in hand, less the centre. It widens the `ranges`: a least and a most."""
        weight = self._cell(row, 2 * self.pitch) if self._is_weighted else 1.0
        for j in self.vectors():
            values, shift = self.values(row, j), centre.vector(j, self.lanes)
            for end, further in zip(ranges, (lesser, greater), strict=False):
                end[j] = further(values, end.vector(j, self.lanes))
            if self.is_twofold:
                high, low = two_sum(values, -shift)
                high, low = two_sum(high, low + self.values(row, self.pitch + j))
                lost = fused(high, high.alike(weight), -(high * weight)) + low * weight
                self._row_low[j], self._weighted_low[j] = low, lost
            else:
                high = values - shift
            self._row[j], self._weighted[j] = high, high * weight if self._is_weighted else high

    def add(self, sums: Pointer, lows: Pointer | None) -> None:
        """The products of the row in hand. With `lows`, what the sums round away is kept there."""
        lanes = self.lanes
        for j in self.vectors():
            weighted = self._weighted.vector(j, lanes)
            for a in self.span(j, self.width):
                place, factor = a * self.pitch + j, weighted.alike(self._row[a])
                if lows is None:
                    sums[place] = multiply_add(weighted, factor, sums.vector(place, lanes))
                    continue
                product, lost = weighted * factor, None
                if self.is_twofold:
                    lost = fused(weighted, factor, -product) + (
                        weighted * self._row_low[a] + self._weighted_low.vector(j, lanes) * factor
                    )
                add_into(sums + place, lows + place, product, lost)

    def cells(self) -> Iterable[tuple[Any, Any]]:
        """Each product's place in a record, and in a triangle."""
        for a in self.span(0, self.width):
            for b in self.span(0, a + 1):
                yield a * self.pitch + b, triangle(a) + b

    def _cell(self, row: Value, column: Any) -> Value:
        if isinstance(column, int) and column < self.pitch:
            known = self._addresses.get(column)
            return known[row] if known else self._constants[column == 0]
        address, step = self._columns[2 * column], self._columns[2 * column + 1]
        return Pointer(address)[row * step]


class _Registers:
    """In place of a `Pointer`, for vectors whose places are known when the kernel is written."""

    def __init__(self, lanes: int) -> None:
        self._lanes, self._vectors = lanes, dict[int, Value]()

    def __setitem__(self, index: int, vector: Value) -> None:
        self._vectors[index] = vector

    def __getitem__(self, index: int) -> Value:
        """In every lane."""
        vector = self._vectors[index & -self._lanes]
        return shuffled(vector, vector, [index % self._lanes] * self._lanes)

    def vector(self, index: int, lanes: int) -> Value:
        return self._vectors[index]
