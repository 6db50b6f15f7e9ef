"""The kernels that write out a block's centred columns, or work with one combination of them."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import Pointer, Value, Variable, filled, loop, multiply_add
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import ROWS, Rows, contiguous
from leastwise.moments.compiled.tiles import Tile, add_into


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None) -> Floats:
    rows, out = Rows(block, centre), np.empty(block.size)
    machine.run(_write, (True,), *rows.arguments, contiguous(vector), out)
    rows.copy_ranges(ranges)
    return out


def centred_tile(block: Block, centre: Floats) -> Floats:
    rows, out = Rows(block, centre), np.empty((block.dense_width, block.size))
    machine.run(_write, (False,), *rows.arguments, None, out)
    return out


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Floats | None) -> Floats:
    rows, sums = Rows(block, centre), np.zeros((block.dense_width + 1, 2, 8))
    roots = None if weights is None else np.sqrt(weights, dtype=float)
    machine.run(_overlaps, (), *rows.arguments, contiguous(vector), roots, sums)
    return sums.sum(axis=(1, 2))  # type: ignore[no-any-return]


def _write(
    cpu: Processor,
    combined: bool,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    vector: Value,
    out: Value,
) -> None:
    tile = Tile(cpu.lanes, memory, columns, width)
    for start, size in tile.each(rows):
        tile.centre(start, Pointer(centre))
        if combined:
            tile.copy(_combination(tile, Pointer(vector)), size, Pointer(out) + start)
        else:
            for j in loop(0, width):
                tile.copy(tile[j], size, Pointer(out) + (j * rows + start))


def _overlaps(
    cpu: Processor,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    vector: Value,
    roots: Value,
    sums: Value,
) -> None:
    lanes, tile = cpu.lanes, Tile(cpu.lanes, memory, columns, width)
    for start, _ in tile.each(rows, roots):
        tile.centre(start, Pointer(centre))
        combination = _combination(tile, Pointer(vector))
        for j in loop(0, width + 1):  # the combination follows the columns
            totals = [Variable(filled(0.0, lanes)) for _ in range(4)]
            for i in loop(0, ROWS, 4 * lanes):
                for k, total in enumerate(totals):
                    x, y = (c.vector(i + k * lanes, lanes) for c in (tile[j], combination))
                    total.set(multiply_add(x, y, total))
            high = Pointer(sums) + 16 * j
            add_into(high, high + 8, (totals[0] + totals[1]) + (totals[2] + totals[3]))


def _combination(tile: Tile, vector: Pointer) -> Pointer:
    """It takes the place of the first spare column. Added in order, it has NumPy's very bits."""
    lanes, out = tile.lanes, tile[tile.width]
    for i in loop(0, ROWS, 4 * lanes):
        places = [i + k * lanes for k in range(4)]
        totals = [Variable(filled(0.0, lanes)) for _ in places]
        for j in loop(0, tile.width):
            for place, total in zip(places, totals, strict=True):
                total.set(total + tile[j].vector(place, lanes) * vector[j])
        for place, total in zip(places, totals, strict=True):
            out[place] = total
    return out
