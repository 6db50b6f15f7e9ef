"""The kernels of `moments.links`, as machine code."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Operand,
    Pointer,
    Value,
    Variable,
    filled,
    greater,
    lesser,
    loop,
    multiply_add,
    select,
    transposed,
    when,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import Rows, aligned_zeros, contiguous
from leastwise.moments.compiled.tiles import Tile
from leastwise.moments.links import COLUMNS, Links

_AHEAD = 24
"""How many rows before it is needed a level's memory is asked for."""


def linked(codes: Sequence[Integers], counts: Sequence[int], weights: Floats | None) -> Links:
    codes, size = list(map(_checked, codes, counts)), len(codes[0])
    starts = np.append(0, np.cumsum(np.bincount(codes[0], minlength=counts[0])))
    others = np.zeros((size + _AHEAD, len(codes) - 1), np.int64)
    moved, settings = None if weights is None else np.empty(size), (len(codes), weights is not None)
    given = _addresses(codes), np.cumsum([0, *counts[1:]]), contiguous(weights)
    machine.run(_sort, settings, size, *given, starts.copy(), others, moved)
    diagonal, spare = np.zeros((2, sum(counts[1:])))
    machine.run(_diagonal, settings, counts[0], starts, others, moved, spare, diagonal)
    return Links(starts, others[:size], moved, diagonal)


def sweep(links: Links, effects: Floats, sums: Floats | None, fitted: Floats | None) -> Floats:
    table, out = aligned_zeros(2, len(links.diagonal), COLUMNS)
    table[:] = effects
    settings = links.others.shape[1] + 1, links.weights is not None
    given = links.starts, links.others, links.weights, table, contiguous(sums)
    machine.run(_sweep, settings, len(links.starts) - 1, *given, fitted, out)
    return out  # type: ignore[no-any-return]


def components(a: Integers, b: Integers, count_a: int, count_b: int) -> Integers:
    parents, pairs = np.arange(count_a + count_b), (_checked(a, count_a), _checked(b, count_b))
    machine.run(_join, (), len(a), *pairs, count_a, len(parents), parents)
    numbers: Integers = np.cumsum(parents == np.arange(len(parents))) - 1
    return numbers.take(parents)


def less_effects(
    block: Block, centre: Floats, tables: Sequence[Floats], codes: Sequence[Integers]
) -> Floats:
    width, tables = block.dense_width - 1, [np.ascontiguousarray(table, float) for table in tables]
    codes = [_checked(own, len(table)) for own, table in zip(codes, tables, strict=True)]
    if {*map(len, codes)} != {block.size} or {table.shape[1] for table in tables} != {width}:
        raise IndexError("Each row needs a level, and each column an effect.")
    side = min(machine.processor().lanes, 1 << (width.bit_length() - 1))
    rows, out = Rows(block, centre), np.empty((width, -(-block.size // side) * side))
    given = _addresses(tables), _addresses(codes), out.shape[1], out
    machine.run(_less_effects, (len(tables), side), *rows.arguments, *given)
    return out[:, : block.size]


def _checked(codes: Integers, count: int) -> Integers:
    codes = np.ascontiguousarray(codes, np.int64)
    if codes.view(np.uint64).max(initial=0) >= count:
        raise IndexError("Each row needs the code of a level.")
    return codes


def _addresses(arrays: Sequence[Floats] | Sequence[Integers]) -> Integers:
    return np.array([array.ctypes.data for array in arrays], np.int64)


def _integers(address: Value) -> Pointer:
    return Pointer(address, INT64)


def _sort(
    cpu: Processor,
    factors: int,
    weighted: bool,
    size: Value,
    codes: Value,
    offsets: Value,
    weights: Value,
    cursors: Value,
    others: Value,
    moved: Value,
) -> None:
    first, *rest = (_integers(_integers(codes)[f]) for f in range(factors))
    for i in loop(0, size):
        soon = _integers(cursors)[first[lesser(i + _AHEAD, size - 1)]]
        (_integers(others) + soon * len(rest)).prefetch()
        cursor = _integers(cursors) + first[i]
        place = cursor[0]
        cursor[0] = place + 1
        for f, own in enumerate(rest):
            _integers(others)[place * len(rest) + f] = own[i] + _integers(offsets)[f]
        if weighted:
            Pointer(moved)[place] = Pointer(weights)[i]


class _Meetings:
    """Within a kernel: a `Links`."""

    def __init__(
        self, factors: int, weighted: bool, starts: Value, others: Value, weights: Value
    ) -> None:
        self._count, self._weights = factors - 1, Pointer(weights) if weighted else None
        self._starts, self._others = _integers(starts), _integers(others)

    def of(self, level: Value, *soon: Pointer) -> Iterator[tuple[list[Value], Operand]]:
        """The other levels and the weight of each. It prefetches from the tables needed `soon`."""
        for i in loop(self._starts[level], self._starts[level + 1]):
            for table in soon:
                for later in self._levels(i + _AHEAD):
                    (table + later * COLUMNS).prefetch()
            yield self._levels(i), self._weights[i] if self._weights else 1.0

    def _levels(self, i: Value) -> list[Value]:
        return [self._others[i * self._count + f] for f in range(self._count)]


def _diagonal(
    cpu: Processor,
    factors: int,
    weighted: bool,
    count: Value,
    starts: Value,
    others: Value,
    weights: Value,
    spare: Value,
    out: Value,
) -> None:
    meetings = _Meetings(factors, weighted, starts, others, weights)
    shared, diagonal = Pointer(spare), Pointer(out)
    for level in loop(0, count):
        total = Variable(0.0)
        for levels, weight in meetings.of(level):
            total.set(total + weight)
            for other in levels:
                shared[other] = shared[other] + weight
        for levels, _ in meetings.of(level):
            for other in levels:
                diagonal[other] = diagonal[other] + shared[other] * (total - shared[other]) / total
                shared[other] = 0.0


def _sweep(
    cpu: Processor,
    factors: int,
    weighted: bool,
    count: Value,
    starts: Value,
    others: Value,
    weights: Value,
    effects: Value,
    sums: Value,
    fitted: Value,
    out: Value,
) -> None:
    meetings = _Meetings(factors, weighted, starts, others, weights)

    def row(table: Value, level: Value) -> Value:
        return Pointer(table).vector(level * COLUMNS, COLUMNS)

    def added(start: Value, levels: list[Value]) -> Value:
        return sum((row(effects, other) for other in levels), start)

    for level in loop(0, count):
        zero = filled(0.0, COLUMNS)
        total, taken = Variable(0.0), Variable(zero)
        for (one, *rest), weight in meetings.of(level, Pointer(effects), Pointer(out)):
            total.set(total + weight)
            taken.set(multiply_add(added(row(effects, one), rest), zero.alike(weight), taken))
        with when(sums > 0):
            taken.set(taken - row(sums, level))
        first = -taken / total
        with when(fitted > 0):
            Pointer(fitted)[level * COLUMNS] = first
        for levels, weight in meetings.of(level):
            value = added(first, levels) * weight
            for other in levels:
                Pointer(out)[other * COLUMNS] = row(out, other) + value


def _join(
    cpu: Processor, size: Value, a: Value, b: Value, offset: Value, count: Value, table: Value
) -> None:
    """Union-find, in which a set's root is its first member. It stops if only one set is left."""
    parents, sets, last = _integers(table), Variable(count), Variable(size)

    def root(start: Value) -> Value:
        node, steps = Variable(start), Variable(count)
        for _ in loop(0, steps):
            parents[node] = above = parents[parents[node]]
            node.set(above)
            steps.set(select(parents[above].equals(above), count * 0, steps))
        return node

    for i in loop(0, last):
        one, other = root(_integers(a)[i]), root(_integers(b)[i] + offset)
        with when(~one.equals(other)):
            parents[greater(one, other)] = lesser(one, other)
            sets.set(sets - 1)
            last.set(select(sets.equals(1), i, last))
    for node in loop(0, count):
        parents[node] = parents[parents[node]]


def _less_effects(
    cpu: Processor,
    factors: int,
    side: int,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    tables: Value,
    codes: Value,
    pitch: Value,
    out: Value,
) -> None:
    """Effects are transposed a square at a time. The last square overlaps the one before it."""
    tile, count = Tile(cpu.lanes, memory, columns, width), width - 1

    def effects(factor: int, row: Value) -> Pointer:
        level = _integers(_integers(codes)[factor])[lesser(row, rows - 1)]
        return Pointer(_integers(tables)[factor]) + level * count

    for start, size in tile.each(rows):
        tile.centre(start, Pointer(centre))
        for i in loop(0, size, side):
            for factor, k in product(range(factors), range(side)):
                soon = effects(factor, start + i + (k + _AHEAD))
                soon.prefetch()
                (soon + (count - 1)).prefetch()
            own = [[effects(f, start + i + k) for k in range(side)] for f in range(factors)]
            for step in loop(0, count, side):
                j = lesser(step, count - side)
                left = [tile[j + (k + 1)].vector(i, side) for k in range(side)]
                for each in own:
                    square = transposed([effect.vector(j, side) for effect in each])
                    left = [*map(Value.__sub__, left, square)]
                for k, values in enumerate(left):
                    Pointer(out)[(j + k) * pitch + start + i] = values
