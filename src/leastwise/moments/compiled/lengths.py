"""The kernel for each row's squared length under a triangular matrix, which is its leverage."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import Pointer, Value, Variable, filled, loop, multiply_add
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import ROWS, Rows, contiguous
from leastwise.moments.compiled.tiles import Tile

_VECTORS = 8
"""At a time: enough to hide the latency of a multiply-add."""


def squared_lengths(block: Block, centre: Floats, upper: Floats) -> Floats:
    rows, out = Rows(block, centre), np.empty(block.size)
    machine.run(_lengths, (), *rows.arguments, contiguous(upper), len(upper), out)
    return out


def _lengths(
    cpu: Processor,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    upper: Value,
    height: Value,
    out: Value,
) -> None:
    lanes, tile = cpu.lanes, Tile(cpu.lanes, memory, columns, width)
    lengths = tile[width]
    for start, size in tile.each(rows):
        tile.centre(start, Pointer(centre))
        for i in loop(0, ROWS, _VECTORS * lanes):
            places = [i + k * lanes for k in range(_VECTORS)]
            for place in places:
                lengths[place] = filled(0.0, lanes)
            for a in loop(0, height):
                totals = [Variable(filled(0.0, lanes)) for _ in places]
                for j in loop(a, width):
                    entry = Pointer(upper)[a * width + j]
                    for place, total in zip(places, totals, strict=True):
                        total.set(multiply_add(tile[j].vector(place, lanes), entry, total))
                for place, total in zip(places, totals, strict=True):
                    lengths[place] = multiply_add(total, total, lengths.vector(place, lanes))
        tile.copy(lengths, size, Pointer(out) + start)
