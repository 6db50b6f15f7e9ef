"""A program of `moments.lanes` as a kernel, with a problem in each lane of a vector."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Operand,
    Pointer,
    Value,
    Variable,
    filled,
    lesser,
    loop,
    select,
    square_root,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import aligned_zeros
from leastwise.moments.lanes import Lanes, Program, Scratch, Table
from leastwise.moments.twofold import Twofold

_UNROLLED = 8


def run(program: Program, width: int, count: int, tables: Sequence[Floats | Scratch]) -> None:
    lanes = machine.processor().lanes if count >= machine.processor().lanes else 1
    places, arrays = [], []
    for table in tables:
        if is_scratch := isinstance(table, Scratch):
            table = aligned_zeros(table.parts, table.rows, lanes)
        elif table.shape[-1] != count or (count > 1 and table.strides[-1] != table.itemsize):
            raise ValueError("Each table needs a column for each problem, side by side.")
        address, (step, stride, _) = table.ctypes.data, table.strides
        places += [(address + k * step, stride, not is_scratch) for k in range(len(table))]
        arrays.append(table)
    is_unrolled = width <= _UNROLLED and lanes > 1 and len(arrays[0]) == 1
    settings = tuple(map(len, arrays)), lanes, width if is_unrolled else 0
    machine.run(_kernel(program), settings, np.array(places, np.int64), width, count)


@cache
def _kernel(program: Program) -> Callable[..., None]:
    def kernel(
        cpu: Processor,
        parts: tuple[int, ...],
        lanes: int,
        fixed: int,
        table: Value,
        width: Value,
        count: Value,
    ) -> None:
        places = [[Pointer(table, INT64)[3 * k + i] for i in range(3)] for k in range(sum(parts))]
        for start in loop(0, count, lanes):
            first = lesser(start, count - lanes)  # the last vector overlaps the one before it
            each = (_Rows(Pointer(at) + first * moves, step, lanes) for at, step, moves in places)
            tables = [Table(*(next(each) for _ in range(own))) for own in parts]
            program(_Vectors(parts[0] > 1, filled(0.0, lanes)), fixed or width, *tables)

    # The cache knows a kernel by its name and by the source of its module.
    kernel.__module__, kernel.__qualname__ = program.__module__, program.__qualname__
    return kernel


class _Rows:
    def __init__(self, first: Pointer, stride: Value, lanes: int) -> None:
        self._first, self._stride, self._lanes = first, stride, lanes

    def __getitem__(self, row: Operand) -> Value:
        return Pointer(self._first.address + self._stride * row).vector(0, self._lanes)

    def __setitem__(self, row: Operand, value: Operand) -> None:
        vector = filled(0.0, self._lanes).alike(value)
        Pointer(self._first.address + self._stride * row)[0] = vector


class _Vectors(Lanes):
    def range(self, start: Any, stop: Any) -> Iterable[Any]:
        return range(start, stop) if isinstance(stop, int) else loop(start, stop)

    def sum(self, start: Any, stop: Any, term: Callable[[Any], Any]) -> Any:
        if isinstance(stop, int):
            return super().sum(start, stop, term)
        high, low, is_twofold = Variable(self.zero), Variable(self.zero), False
        for index in loop(start, stop):
            value = term(index)
            if is_twofold := isinstance(value, Twofold):
                total = value + Twofold(high, low)
                high.set(total.high)
                low.set(total.low)
            else:
                high.set(high + value)
        return Twofold(Value(high.code), Value(low.code)) if is_twofold else Value(high.code)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        return select(condition, self.zero.alike(a), b)

    def sqrt(self, value: Any) -> Any:
        return square_root(value)
