"""Within a kernel: copy a few rows of a block at a time into the cache, and centre them."""

from collections.abc import Iterator

import numpy as np

from leastwise.moments.compiled.language import (
    FLOAT64,
    INT64,
    Operand,
    Pointer,
    Value,
    Variable,
    across_lanes,
    anywhere,
    as_float64,
    filled,
    fused,
    greater,
    lesser,
    loop,
    select,
    transposed,
    vector_of,
    when,
)
from leastwise.moments.compiled.rows import (
    FIRST_OF_SQUARE,
    LARGEST,
    LEAST,
    MOST,
    PITCH,
    ROWS,
    SPARE,
    TYPES,
)
from leastwise.moments.twofold import two_sum


class Tile:
    """Within a kernel: the memory of `Rows`, and the table of columns that fill it."""

    def __init__(
        self, lanes: int, memory: Value, table: Value, width: Value, prefetches: bool = True
    ) -> None:
        """Unless it `prefetches` while centring, the kernel does so, during longer arithmetic."""
        self.lanes, self.width, self._prefetches = lanes, width, prefetches
        self._memory, self._table = Pointer(memory), Pointer(table, INT64)
        self._absent = self[width]
        """NaN for each row that does not count, and otherwise 0."""
        self._factors = self[width + 1]
        self._ordinary = Variable(True)
        """Whether every row counts, and has a factor of 1. That is the case worth a short cut."""

    def __getitem__(self, j: Operand) -> Pointer:
        return self._memory + j * PITCH

    def each(self, rows: Value, factors: Value | None = None) -> Iterator[tuple[Value, Value]]:
        """Fill the tile with each run of rows in turn, and give its start and its size.

        `factors` is the address of a number by which to multiply each row, or else 0.
        """
        for i in loop(0, ROWS, self.lanes):
            self._factors[i] = filled(1.0, self.lanes)
        for start in loop(0, rows, ROWS):
            size = lesser(rows - start, ROWS)
            for j in loop(0, self.width):
                self._fill(j, start, size)
            self._ordinary.set(size.equals(ROWS))
            for i in loop(0, ROWS, self.lanes):
                self._absent[i] = filled(0.0, self.lanes)
            for i in loop(size, ROWS):
                self._absent[i] = np.nan
            if factors is not None:
                with when(factors > 0):
                    self.copy(Pointer(factors) + start, size, self._factors)
                    self._ordinary.set(False)
            yield start, size

    def skip_gaps(self, size: Value, gaps: Pointer) -> None:
        """Rows with a NaN do not count, and are marked in `gaps`."""
        for i in loop(0, size, 4 * self.lanes):
            places = [i + k * self.lanes for k in range(4)]
            found = [Variable(self._absent.vector(place, self.lanes)) for place in places]
            for j in loop(1, self.width):
                for place, nans in zip(places, found, strict=True):
                    values = self[j].vector(place, self.lanes)
                    nans.set(select(values.equals(values), nans, values))
            for place, nans in zip(places, found, strict=True):
                with when(anywhere(~nans.equals(0.0))):
                    self._absent[place] = nans
                    self._ordinary.set(False)
                    for row in loop(place, lesser(place + self.lanes, size)):
                        gaps[row] = ~self._absent[row].equals(0.0)

    def centre(self, start: Value, centre: Pointer) -> None:
        """Take away the centre, and multiply by the rows' factors."""
        for j in loop(0, self.width):
            shift = centre[j]
            with when(self._ordinary):
                for i, values in self._ranging(j, start, ordinary=True):
                    self[j][i] = values - shift
            with when(~self._ordinary):
                for i, values in self._ranging(j, start):
                    factors = self._factors.vector(i, self.lanes)
                    self[j][i] = self._counted(i, (values - shift) * factors)

    def centre_exactly(self, start: Value, size: Value, centre: Pointer, lows: Value) -> "Tile":
        """`centre`, which returns a tile of what it rounded away. `lows` locates earlier errors.

        Each column of both tiles is followed by its largest magnitude.
        """
        errors = Tile(self.lanes, self[self.width + SPARE].address, lows, self.width)
        zero = filled(0.0, self.lanes)
        for j in loop(0, self.width):
            shift, largest = zero - centre[j], [Variable(zero), Variable(zero)]
            exact = self._ordinary & centre[j].equals(0.0) & errors._stride(j).equals(0)
            with when(exact):
                for i, values in self._ranging(j, start, ordinary=True):
                    largest[0].set(greater(abs(values), largest[0]))
                    errors[j][i] = zero
            with when(~exact):
                errors._fill(j, start, size)
                for i, values in self._ranging(j, start):
                    high, low = two_sum(values, shift)
                    high, low = two_sum(high, low + errors[j].vector(i, self.lanes))
                    factors = self._factors.vector(i, self.lanes)
                    product = high * factors
                    parts = product, fused(high, factors, -product) + low * factors
                    for tile, part, most in zip((self, errors), parts, largest, strict=True):
                        tile[j][i] = part = self._counted(i, part)
                        most.set(greater(abs(part), most))
            self[j][LARGEST], errors[j][LARGEST] = (across_lanes(greater, m) for m in largest)
        return errors

    def copy(self, source: Pointer, size: Value, target: Pointer) -> None:
        whole = size & -self.lanes
        for i in loop(0, whole, self.lanes):
            target[i] = source.vector(i, self.lanes)
        for i in loop(whole, size):
            target[i] = source[i]

    def ahead(self, j: Value, start: Value) -> Pointer:
        """The memory to prefetch for a column, so that the next tile is there in time."""
        return Pointer(self._table[4 * j + 3] + (start + ROWS) * self._stride(j))

    def _stride(self, j: Value) -> Value:
        return self._table[4 * j + 1]

    def _fill(self, j: Value, start: Value, size: Value) -> None:
        """Rows past `size` keep what they held."""
        lanes, stride, kind = self.lanes, self._stride(j), self._table[4 * j + 2]
        address, column, whole = self._table[4 * j] + start * stride, self[j], size & (-4 * lanes)
        with when(kind.equals(FIRST_OF_SQUARE)):
            for i in loop(0, whole, lanes):
                rows = [Pointer(address + (i + k) * stride).vector(0, lanes) for k in range(lanes)]
                for k, values in enumerate(transposed(rows)):
                    column[i + k * PITCH] = values
        in_square = kind > FIRST_OF_SQUARE - 1
        for code, stored in enumerate(TYPES.values()):
            with when(kind.equals(code) | in_square if stored == FLOAT64 else kind.equals(code)):
                with when(~in_square):
                    self._gather(Pointer(address, stored), stride, whole, column)
                for i in loop(whole, size):
                    column[i] = as_float64(Pointer(address + i * stride, stored)[0])

    def _gather(self, source: Pointer, stride: Value, rows: Value, column: Pointer) -> None:
        contiguous, constant = (
            (source + 1).address.equals(source.address + stride),
            stride.equals(0),
        )
        with when(contiguous):
            for i in loop(0, rows, self.lanes, 4):
                column[i] = as_float64(source.vector(i, self.lanes))
        with when(constant):
            values = filled(as_float64(source[0]), self.lanes)
            for i in loop(0, rows, self.lanes, 4):
                column[i] = values
        with when(~(contiguous | constant)):
            for i in loop(0, rows, self.lanes):
                cells = [source.address + (i + k) * stride for k in range(self.lanes)]
                column[i] = as_float64(vector_of([Pointer(c, source.kind)[0] for c in cells]))

    def _ranging(
        self, j: Value, start: Value, ordinary: bool = False
    ) -> Iterator[tuple[Value, Value]]:
        """A column's vectors, with their places. The rows that count widen its range."""
        column, ahead = self[j], self.ahead(j, start)
        least, most = (Variable(column.vector(end, self.lanes)) for end in (LEAST, MOST))
        for i in loop(0, ROWS, self.lanes, 1 + 3 * ordinary):
            if self._prefetches:
                (ahead + i).prefetch()
            values = column.vector(i, self.lanes)
            counted = values if ordinary else values + self._absent.vector(i, self.lanes)
            least.set(lesser(counted, least))
            most.set(greater(counted, most))
            yield i, values
        column[LEAST], column[MOST] = least, most

    def _counted(self, i: Value, values: Value) -> Value:
        """The values, but 0 in rows that do not count."""
        return select(self._absent.vector(i, self.lanes).equals(0.0), values, 0.0)


def add_into(high: Pointer, low: Pointer, addend: Value, lost: Value | None = None) -> None:
    """Add a vector to sums held in two parts. With what it `lost`, the parts are kept apart."""
    lanes = addend.kind.count
    total, error = two_sum(high.vector(0, lanes), addend)
    error += low.vector(0, lanes)
    high[0], low[0] = (total, error) if lost is None else two_sum(total, error + lost)
