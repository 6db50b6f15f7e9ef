"""The kernels that sum rows into a stack: by group, and over windows.

Both add a row at a time into a record, which holds the products of each column with those before
it, in whole vectors. A narrow record's loops are unrolled.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Pointer,
    Value,
    Variable,
    filled,
    fused,
    greater,
    lesser,
    loop,
    multiply_add,
    shuffled,
    vector_of,
    when,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import aligned_zeros
from leastwise.moments.compiled.tiles import add_into
from leastwise.moments.lanes import triangle
from leastwise.moments.twofold import two_sum

_UNROLLED = 8
_RUN = 32
"""After so many rows, a group's recent sums are carried into its totals."""
_AHEAD = 24
_ZERO, _ONE = np.zeros(1), np.ones(1)

Lows = Sequence[Floats | None]


def group_sums(
    values: Sequence[Floats],
    weights: Floats | None,
    lows: Lows,
    centred: int,
    codes: Integers,
    count: int,
    is_twofold: bool,
) -> tuple[Floats, Floats, Integers, Floats]:
    """Each group's sums, centre, size and ranges."""
    codes, width = np.ascontiguousarray(codes, np.int64), len(values) + 1
    if len(codes) != len(values[0]) or codes.view(np.uint64).max(initial=0) >= count:
        raise IndexError("Each row needs the code of a group.")
    settings, arguments, pitch = _handed(values, weights, lows, centred, is_twofold)
    records, totals = aligned_zeros(count, width + 3, pitch), aligned_zeros(count, width, pitch)
    sums, sizes = np.empty((1 + is_twofold, triangle(width), count)), np.zeros(count, np.int64)
    facts = np.empty((3, width, count))
    tables = records, totals, sizes, sums, facts
    machine.run(_by_group, settings, *arguments, codes, len(codes), count, *tables)
    return sums, facts[0], sizes, facts[1:, 1:]


def window_sums(
    values: Sequence[Floats],
    weights: Floats | None,
    lows: Lows,
    centred: int,
    starts: Integers,
    stops: Integers,
    is_twofold: bool,
) -> tuple[Floats, Floats]:
    """Each window's sums and centre."""
    starts, stops = (np.ascontiguousarray(ends, np.int64) for ends in (starts, stops))
    width, count = len(values) + 1, len(stops)
    if len(starts) != count or starts.min() < 0 or stops.max() > len(values[0]):
        raise IndexError("Each window must lie within the rows.")
    settings, arguments, pitch = _handed(values, weights, lows, centred, is_twofold)
    sums, centre = np.empty((1 + is_twofold, triangle(width), count)), np.empty((width, count))
    tables = aligned_zeros(2 * width + 1, pitch), np.empty(count, np.int64), sums, centre
    machine.run(_by_window, settings, *arguments, starts, stops, count, *tables)
    return sums, centre


def _handed(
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


class _Rows:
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


def _by_group(
    cpu: Processor,
    lanes: int,
    fixed: int,
    is_twofold: bool,
    is_weighted: bool,
    columns: Value,
    width: Value,
    spare: Value,
    codes: Value,
    size: Value,
    count: Value,
    records: Value,
    totals: Value,
    sizes: Value,
    sums: Value,
    facts: Value,
) -> None:
    rows = _Rows(lanes, fixed, is_twofold, is_weighted, columns, width, spare)
    pitch, groups = rows.pitch, Pointer(codes, INT64)

    def of(group: Value) -> tuple[Pointer, ...]:
        record = Pointer(records) + group * (pitch * (rows.width + 3))
        total = Pointer(totals) + group * (pitch * rows.width)
        return *(record + k * pitch for k in range(4)), total, Pointer(sizes, INT64) + group

    for i in loop(0, size):
        ahead = of(groups[lesser(i + _AHEAD, size - 1)])[0]
        for line in range(0, pitch * (fixed + 3), 8) if fixed else ():
            (ahead + line).prefetch()
        centre, least, most, recent, total, seen = of(groups[i])
        with when(seen[0].equals(0)):
            rows.centre_at(i, centre)
            for j in rows.vectors():
                least[j] = most[j] = rows.values(i, j)
        seen[0] = number = seen[0] + 1
        rows.take(i, centre, (least, most))
        rows.add(recent, total if is_twofold else None)
        if not is_twofold:
            with when((number & _RUN - 1).equals(0)):
                for j in rows.vectors(rows.width):
                    total[j], recent[j] = two_sum(total.vector(j, lanes), recent.vector(j, lanes))

    for group in loop(0, count):
        *own, recent, total, seen = of(group)
        for k, (fact, of_none) in enumerate(zip(own, (0.0, np.inf, -np.inf), strict=True)):
            for j in rows.span(0, rows.width):
                out = Pointer(facts) + (count * (k * rows.width + j) + group)
                out[0] = fact[j]
                with when(seen[0].equals(0)):
                    out[0] = of_none
        if not is_twofold:  # a small group's totals were never written, and so take no memory
            with when(seen[0] > _RUN - 1):
                for j in rows.vectors(rows.width):
                    recent[j] = recent.vector(j, lanes) + total.vector(j, lanes)
        for place, cell in rows.cells():
            out = Pointer(sums) + (count * cell + group)
            out[0] = recent[place]
            if is_twofold:
                out[count * triangle(rows.width)] = total[place]


def _by_window(
    cpu: Processor,
    lanes: int,
    fixed: int,
    is_twofold: bool,
    is_weighted: bool,
    columns: Value,
    width: Value,
    spare: Value,
    starts: Value,
    stops: Value,
    count: Value,
    record: Value,
    pivots: Value,
    sums: Value,
    centres: Value,
) -> None:
    rows = _Rows(lanes, fixed, is_twofold, is_weighted, columns, width, spare)
    start, stop, pivot_of = (Pointer(each, INT64) for each in (starts, stops, pivots))
    centre, high = Pointer(record), Pointer(record) + rows.pitch
    low, second_part = high + rows.width * rows.pitch, count * triangle(rows.width)
    pivot, reached = Variable(-1), Variable(0)

    def restart(row: Value) -> None:
        pivot.set(row)
        reached.set(row)
        rows.centre_at(row, centre)
        for j in rows.vectors(2 * rows.width):
            high[j] = filled(0.0, lanes)

    for k in loop(0, count):
        with when(start[k] > pivot):
            restart(stop[k] - 1)
        for i in loop(reached, stop[k]):
            rows.take(i, centre)
            rows.add(high, low)
        reached.set(stop[k])
        pivot_of[k] = pivot
        for j in rows.span(0, rows.width):
            Pointer(centres)[count * j + k] = centre[j]
        for place, cell in rows.cells():
            out = Pointer(sums) + (count * cell + k)
            if is_twofold:
                out[0], out[second_part] = high[place], low[place]
            else:
                out[0] = high[place] + low[place]

    pivot.set(-1)
    for back in loop(0, count):
        k = count - 1 - back
        with when(~pivot_of[k].equals(pivot)):
            restart(pivot_of[k])
        for i in loop(start[k], reached):
            rows.take(i, centre)
            rows.add(high, low)
        reached.set(start[k])
        for place, cell in rows.cells():
            out = Pointer(sums) + (count * cell + k)
            if is_twofold:
                total, error = two_sum(out[0], high[place])
                out[0], out[second_part] = two_sum(total, error + (out[second_part] + low[place]))
            else:
                out[0] = out[0] + (high[place] + low[place])
