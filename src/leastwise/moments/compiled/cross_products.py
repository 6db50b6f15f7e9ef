"""The kernels for cross-products: to 16 digits, or to about 27.

A step multiplies a few columns of a tile by a few others, with all their sums in registers.

For 27 digits, each sum starts from a large bias, and so moves in exact steps. A fused multiply-add
then gives what each step rounded away, and a second sum collects that.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import product
from operator import add
from typing import Literal

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    BYTE,
    INT64,
    Operand,
    Pointer,
    Value,
    Variable,
    filled,
    fused,
    lane_sums,
    loop,
    multiply_add,
    select,
    when,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import LARGEST, ROWS, Rows, aligned_zeros
from leastwise.moments.compiled.tiles import Tile, add_into

_CACHED_COLUMNS = 192
"""So many columns of a tile stay in the second-level cache while all the others pass by."""

Kind = Literal["narrow", "wide", "precise"]


def gram(
    block: Block,
    centre: Floats,
    weights: Floats | None,
    ranges: Floats | None,
    gaps: Mask | None,
    precise: Sequence[int] = (),
) -> Floats:
    """XᵀWX about the centre; or its `precise` rows, as a high and a low part.

    Given `gaps`, it leaves out the rows that hold a NaN, and marks them there.
    """
    width, rows = block.dense_width, Rows(block, centre, exactly=bool(precise))
    kind: Kind = "precise" if precise else "narrow" if width < 48 else "wide"
    shape = _shape(machine.processor(), kind)
    steps, places = _plan(width, tuple(precise), *shape)
    sums = aligned_zeros(len(steps), 2, shape[0] * shape[1])
    roots = None if weights is None else np.sqrt(weights, dtype=float)
    more = rows.lows, roots, gaps, steps, len(steps), sums
    machine.run(_gram, (kind,), *rows.arguments, *more)
    rows.copy_ranges(ranges)
    if precise:
        return np.array([sums[:, 0].take(places), sums[:, 1].take(places)])
    return (sums[:, 0] + sums[:, 1]).take(places)


def _shape(cpu: Processor, kind: Kind) -> tuple[int, int]:
    """The columns on each side of a step."""
    if cpu.registers < 32:
        return (2, 2) if kind == "precise" else (3, 4)
    return {"precise": 2, "narrow": 4, "wide": 6}[kind], 4


@lru_cache(16)
def _plan(width: int, rows: tuple[int, ...], a: int, b: int) -> tuple[Integers, Integers]:
    """Each step's columns; and for each product of `rows` (or of all), its place in the sums."""
    order = np.array([*rows, *sorted(set(range(width)) - set(rows))])
    count = len(rows) or width
    left, right = np.mgrid[0:count:a, 0:width:b].reshape(2, -1)
    left, right = left[left < right + b], right[left < right + b]
    turns = np.lexsort((right, left, right // _CACHED_COLUMNS))
    left, right = left[turns], right[turns]
    first = np.zeros((-(-count // a), -(-width // b)), np.intp)
    first[left // a, right // b] = np.arange(len(left)) * (a * b)
    rank = np.argsort(order)
    own = rank[list(rows) or slice(None), None]
    i, j = np.minimum(own, rank), np.maximum(own, rank)
    sides = np.hstack([left[:, None] + np.arange(a), right[:, None] + np.arange(b)])
    steps = order.take(sides, mode="clip").astype(np.int64)
    return steps, first[i // a, j // b] + i % a * b + j % b


def _gram(
    cpu: Processor,
    kind: Kind,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    lows: Value,
    roots: Value,
    gaps: Value,
    steps: Value,
    count: Value,
    sums: Value,
) -> None:
    tile = Tile(cpu.lanes, memory, columns, width, prefetches=kind == "wide")
    shape, precise = _shape(cpu, kind), kind == "precise"
    products = shape[0] * shape[1]
    for start, size in tile.each(rows, roots):
        with when(gaps > 0):
            tile.skip_gaps(size, Pointer(gaps, BYTE) + start)
        if precise:
            errors = tile.centre_exactly(start, size, Pointer(centre), lows)
        else:
            tile.centre(start, Pointer(centre))
        for step in loop(0, count):
            chosen = [Pointer(steps, INT64)[step * sum(shape) + k] for k in range(sum(shape))]
            left, right = chosen[: shape[0]], chosen[shape[0] :]
            # Each of the first steps prefetches two columns. The rest ask for the constant.
            due = [2 * step + k for k in (1, 2) if kind != "wide"]
            places = _places([tile.ahead(select(j < width, j, 0), start) for j in due], cpu.lanes)
            if precise:
                totals, lost = _compensated(tile, errors, left, right, places)
            else:
                totals, lost = _plain(tile, left, right, places), []
            high = Pointer(sums) + step * (2 * products)
            for k in range(0, products, cpu.lanes):
                parts = [lane_sums(part[k : k + cpu.lanes]) for part in (totals, lost) if part]
                add_into(high + k, high + (k + products), *parts)


def _places(ahead: list[Pointer], lanes: int) -> Iterator[Value]:
    """Those of a column's vectors. Meanwhile the memory ahead is prefetched."""
    for i in loop(0, ROWS, lanes):
        for memory in ahead:
            (memory + i).prefetch()
        yield i


def _plain(
    tile: Tile, left: list[Value], right: list[Value], places: Iterator[Value]
) -> Sequence[Value]:
    sums = [Variable(filled(0.0, tile.lanes)) for _ in product(left, right)]
    a, b = [tile[j] for j in left], [tile[j] for j in right]
    for i in places:
        for total, (x, y) in zip(sums, _pairs(a, b, i, tile.lanes), strict=True):
            total.set(multiply_add(x, y, total))
    return sums


def _compensated(
    tile: Tile, errors: Tile, left: list[Value], right: list[Value], places: Iterator[Value]
) -> tuple[Sequence[Value], Sequence[Value]]:
    """Sums whose lanes add up exactly, and what those sums lost."""
    lanes, a, b = tile.lanes, [tile[j] for j in left], [tile[j] for j in right]
    biases = [x * y * (2.0 * ROWS) for x, y in _pairs(a, b, LARGEST, lanes)]
    totals, losses = [*map(Variable, biases)], [Variable(filled(0.0, lanes)) for _ in biases]
    for i in places:
        for total, lost, (x, y) in zip(totals, losses, _pairs(a, b, i, lanes), strict=True):
            moved = fused(x, y, total)
            lost.set(lost + fused(x, y, total - moved))
            total.set(moved)
    a_errors, b_errors = [errors[j] for j in left], [errors[j] for j in right]
    for lows, xs, ys in ((a_errors, a_errors, b), (b_errors, a, b_errors)):
        with when(reduce(add, [low[LARGEST] for low in lows]) > 0.0):
            for i in loop(0, ROWS, lanes):
                for lost, (x, y) in zip(losses, _pairs(xs, ys, i, lanes), strict=True):
                    lost.set(fused(x, y, lost))
    return [total - bias for total, bias in zip(totals, biases, strict=True)], losses


def _pairs(
    a: list[Pointer], b: list[Pointer], i: Operand, lanes: int
) -> Iterator[tuple[Value, Value]]:
    """The vectors at one place of each pair of columns. Only b's need stay in registers."""
    ys = [column.vector(i, lanes) for column in b]
    for column in a:
        x = column.vector(i, lanes)
        yield from ((x, y) for y in ys)
