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

    def __init__(self, lanes: int, memory: Value, table: Value, width: Value) -> None:
        self.lanes, self.width = lanes, width
        self._memory, self._table = Pointer(memory), Pointer(table, INT64)
        self.absent = self[width]
        """NaN for each row that does not count, and otherwise 0."""
        self.factors = self[width + 1]

    def __getitem__(self, j: Operand) -> Pointer:
        return self._memory + j * PITCH

    def each(self, rows: Value) -> Iterator[tuple[Value, Value]]:
        """Fill the tile with each run of rows in turn. Gives its start and its size."""
        for i in loop(0, ROWS, self.lanes):
            self.factors[i] = filled(1.0, self.lanes)
        for start in loop(0, rows, ROWS):
            size = lesser(rows - start, ROWS)
            self.fill(start, size)
            for i in loop(0, ROWS, self.lanes):
                self.absent[i] = filled(0.0, self.lanes)
            for i in loop(size, ROWS):
                self.absent[i] = np.nan
            yield start, size

    def fill(self, start: Value, size: Value) -> None:
        """Rows past `size` keep what they held."""
        whole = size & -self.lanes
        for j in loop(0, self.width):
            stride, kind = self._table[4 * j + 1], self._table[4 * j + 2]
            address, column = self._table[4 * j] + start * stride, self[j]
            with when(kind.equals(FIRST_OF_SQUARE)):
                for i in loop(0, whole, self.lanes):
                    rows = [Pointer(address + (i + k) * stride) for k in range(self.lanes)]
                    for k, values in enumerate(transposed([r.vector(0, self.lanes) for r in rows])):
                        column[i + k * PITCH] = values
            for code, stored in enumerate(TYPES.values()):
                squared = kind > FIRST_OF_SQUARE - 1
                with when(kind.equals(code) | squared if stored == FLOAT64 else kind.equals(code)):
                    with when(~squared):
                        self._copy(Pointer(address, stored), stride, whole, column)
                    for i in loop(whole, size):
                        column[i] = as_float64(Pointer(address + i * stride, stored)[0])

    def _copy(self, source: Pointer, stride: Value, rows: Value, column: Pointer) -> None:
        contiguous = (source + 1).address.equals(source.address + stride)
        with when(contiguous):
            for i in loop(0, rows, self.lanes):
                column[i] = as_float64(source.vector(i, self.lanes))
        with when(~contiguous):
            for i in loop(0, rows, self.lanes):
                cells = [source.address + (i + k) * stride for k in range(self.lanes)]
                column[i] = as_float64(vector_of([Pointer(c, source.kind)[0] for c in cells]))

    def copy_out(self, column: Pointer, size: Value, out: Pointer) -> None:
        whole = size & -self.lanes
        for i in loop(0, whole, self.lanes):
            out[i] = column.vector(i, self.lanes)
        for i in loop(whole, size):
            out[i] = column[i]

    def prefetching(self, j: Value, start: Value) -> Iterator[Value]:
        """The places of a column's vectors. Meanwhile its part of the next tile is fetched."""
        ahead = Pointer(self._table[4 * j + 3] + (start + ROWS) * self._table[4 * j + 1])
        for i in loop(0, ROWS, self.lanes):
            (ahead + i).prefetch()
            yield i

    def ranging(self, j: Value, start: Value) -> Iterator[tuple[Value, Value]]:
        """A column's vectors, with their places. The rows that count widen its range."""
        column = self[j]
        least, most = (Variable(column.vector(end, self.lanes)) for end in (LEAST, MOST))
        for i in self.prefetching(j, start):
            values = column.vector(i, self.lanes)
            counted = values + self.absent.vector(i, self.lanes)
            least.set(lesser(counted, least))
            most.set(greater(counted, most))
            yield i, values
        column[LEAST], column[MOST] = least, most

    def present(self, i: Value, values: Value) -> Value:
        """The values, but 0 in rows that do not count."""
        return select(self.absent.vector(i, self.lanes).equals(0.0), values, 0.0)

    def skip_gaps(self, size: Value, gaps: Pointer) -> None:
        """Rows with a NaN do not count, and are marked in `gaps`."""
        for i in loop(0, size, 4 * self.lanes):
            places = [i + k * self.lanes for k in range(4)]
            whole = [Variable(filled(0.0, self.lanes)) for _ in places]
            for j in loop(1, self.width):
                for place, flags in zip(places, whole, strict=True):
                    values = self[j].vector(place, self.lanes)
                    flags.set(select(values.equals(values), flags, values))
            for place, flags in zip(places, whole, strict=True):
                with when(anywhere(~flags.equals(0.0))):
                    self.absent[place] = flags + self.absent.vector(place, self.lanes)
                    for row in loop(place, lesser(place + self.lanes, size)):
                        gaps[row] = ~self.absent[row].equals(0.0)

    def weigh(self, start: Value, size: Value, factors: Value) -> None:
        """Take each row's factor from that address, unless it is 0."""
        with when(factors > 0):
            for i in loop(0, size):
                self.factors[i] = Pointer(factors)[start + i]

    def centre(self, start: Value, centre: Pointer) -> None:
        """Take away the centre, and multiply by the rows' factors."""
        for j in loop(0, self.width):
            shift = centre[j]
            for i, values in self.ranging(j, start):
                self[j][i] = self.present(i, (values - shift) * self.factors.vector(i, self.lanes))

    def centre_exactly(self, start: Value, size: Value, centre: Pointer, lows: Value) -> "Tile":
        """`centre`, which returns a tile of what it rounded away. `lows` locates earlier errors.

        Each column of both tiles is followed by its largest magnitude.
        """
        errors = Tile(self.lanes, self[self.width + SPARE].address, lows, self.width)
        zero = filled(0.0, self.lanes)
        with when(lows > 0):
            errors.fill(start, size)
        for j in loop(0, self.width):
            shift, largest = zero - centre[j], [Variable(zero), Variable(zero)]
            for i, values in self.ranging(j, start):
                high, low = two_sum(values, shift)
                high, low = two_sum(
                    high, low + select(lows > 0, errors[j].vector(i, self.lanes), 0.0)
                )
                factors = self.factors.vector(i, self.lanes)
                product = high * factors
                parts = product, fused(high, factors, -product) + low * factors
                for tile, part, most in zip((self, errors), parts, largest, strict=True):
                    tile[j][i] = part = self.present(i, part)
                    most.set(greater(abs(part), most))
            self[j][LARGEST], errors[j][LARGEST] = (across_lanes(greater, m) for m in largest)
        return errors


def add_into(high: Pointer, low: Pointer, addend: Value, lost: Value | None = None) -> None:
    """Add a vector to sums held in two parts. With what it `lost`, the parts are kept apart."""
    lanes = addend.kind.count
    total, error = two_sum(high.vector(0, lanes), addend)
    error += low.vector(0, lanes)
    high[0], low[0] = (total, error) if lost is None else two_sum(total, error + lost)
