"""The kernel for sums, or for cross-products, within each level of a factor.

It adds row by row into a table. Every few rows, a level's recent sums are carried into its total,
so that their rounding does not grow with its size.
"""

from typing import Literal

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Pointer,
    Value,
    lesser,
    loop,
    multiply_add,
    transposed,
    when,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import Rows, aligned_zeros, contiguous
from leastwise.moments.compiled.tiles import Tile, add_into
from leastwise.moments.twofold import two_sum

_RUN = 32

Kind = Literal["sums", "precise sums", "products"]


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    return _added(*_tables("sums", block, centre, weights, codes, count))[:, 0]


def precise_level_sums(block: Block, centre: Floats, codes: Integers, count: int) -> Floats:
    """As a high and a low part."""
    low, high, _ = _tables("precise sums", block, centre, None, codes, count)
    return np.array([high[:, 0], low[:, 0]])


def level_products(
    block: Block, centres: Floats, weights: Floats | None, codes: Integers
) -> Floats:
    roots = None if weights is None else np.sqrt(weights, dtype=float)
    products = _added(*_tables("products", block, centres, roots, codes, len(centres)))
    return np.where(np.tri(block.dense_width, dtype=bool), products, products.mT)


def _added(recent: Floats, totals: Floats, sizes: Integers) -> Floats:
    """The totals of small levels were never written, and so take no memory."""
    carried = np.flatnonzero(sizes >= _RUN)
    recent[carried] += totals[carried]
    return recent


def _tables(
    kind: Kind, block: Block, centre: Floats, factors: Floats | None, codes: Integers, count: int
) -> tuple[Floats, Floats, Integers]:
    """Each level's recent sums, its totals and its size."""
    width, lanes, codes = block.dense_width, machine.processor().lanes, codes.astype(np.int64)
    if len(codes) != block.size or (codes.view(np.uint64) >= count).any():
        raise IndexError("Each row needs the code of a level.")
    pitch, centres = -(-width // lanes) * lanes, None
    if kind == "products":
        centre, centres = np.zeros(width), np.pad(centre[:, :width], ((0, 0), (0, pitch - width)))
    rows = Rows(block, centre, exactly=kind == "precise sums")
    recent, totals = aligned_zeros(2, count, width if kind == "products" else 1, pitch)
    sizes, spare = np.zeros(count, np.int64), aligned_zeros(2, lanes, pitch)
    given = rows.lows, contiguous(factors), contiguous(centres), codes, pitch
    machine.run(_by_level, (kind,), *rows.arguments, *given, spare, recent, totals, sizes)
    return recent[..., :width], totals[..., :width], sizes


def _by_level(
    cpu: Processor,
    kind: Kind,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    lows: Value,
    factors: Value,
    centres: Value,
    codes: Value,
    pitch: Value,
    spare: Value,
    recents: Value,
    totals: Value,
    sizes: Value,
) -> None:
    lanes, tile = cpu.lanes, Tile(cpu.lanes, memory, columns, width)
    cells = pitch * width if kind == "products" else pitch
    for start, size in tile.each(rows, None if kind == "products" else factors):
        tiles = [tile]
        if kind == "precise sums":
            tiles.append(tile.centre_exactly(start, size, Pointer(centre), lows))
        else:
            tile.centre(start, Pointer(centre))
        for i in loop(0, size, lanes):
            for half, each in enumerate(tiles):
                _write_rows(each, i, Pointer(spare) + pitch * (half * lanes), pitch)
            for k in loop(0, lesser(size - i, lanes)):
                row, level = Pointer(spare) + k * pitch, Pointer(codes, INT64)[start + i + k]
                recent, total = (Pointer(table) + level * cells for table in (recents, totals))
                if kind == "precise sums":
                    for j in loop(0, width, lanes):
                        parts = row.vector(j, lanes), row.vector(pitch * lanes + j, lanes)
                        add_into(total + j, recent + j, *parts)
                    continue
                if kind == "sums":
                    for j in loop(0, width, lanes):
                        recent[j] = recent.vector(j, lanes) + row.vector(j, lanes)
                else:
                    for j in loop(0, width, lanes):
                        row[j] = row.vector(j, lanes) - Pointer(centres).vector(
                            level * pitch + j, lanes
                        )
                        with when(factors > 0):
                            row[j] = row.vector(j, lanes) * Pointer(factors)[start + i + k]
                    _add_products(row, width, pitch, recent, lanes)
                _count(Pointer(sizes, INT64) + level, recent, total, cells, lanes)


def _write_rows(tile: Tile, first: Value, out: Pointer, pitch: Value) -> None:
    """As many as a vector has lanes."""
    for j in loop(0, tile.width, tile.lanes):
        square = [tile[j + k].vector(first, tile.lanes) for k in range(tile.lanes)]
        for k, row in enumerate(transposed(square)):
            out[k * pitch + j] = row


def _add_products(row: Pointer, width: Value, pitch: Value, sums: Pointer, lanes: int) -> None:
    """Those of the lower triangle, and a few more."""
    for j in loop(0, width, lanes):
        values = row.vector(j, lanes)
        for a in loop(j, width):
            place = a * pitch + j
            sums[place] = multiply_add(values, row[a], sums.vector(place, lanes))


def _count(size: Pointer, recent: Pointer, total: Pointer, cells: Value, lanes: int) -> None:
    """Count a row, and carry if it is time. What that rounds away stays behind."""
    size[0] = size[0] + 1
    with when((size[0] & _RUN - 1).equals(0)):
        for j in loop(0, cells, lanes):
            total[j], recent[j] = two_sum(total.vector(j, lanes), recent.vector(j, lanes))
