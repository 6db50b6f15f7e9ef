"""The kernel for sums within the levels of a factor."""

from typing import Literal

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import INT64, Pointer, Value, loop, transposed
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import Rows, contiguous
from leastwise.moments.compiled.tiles import Tile, add_into

_FEW_ROWS = 32
"""With so few rows to a level, plain sums round little, and a table of their errors costs most."""

Adding = Literal["plain", "compensated", "precise"]


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    if block.size <= _FEW_ROWS * count:
        return _parts("plain", block, centre, weights, codes, count)[0]  # type: ignore[no-any-return]
    return np.add(*_parts("compensated", block, centre, weights, codes, count))  # type: ignore[no-any-return]


def precise_level_sums(block: Block, centre: Floats, codes: Integers, count: int) -> Floats:
    """As a high and a low part."""
    return _parts("precise", block, centre, None, codes, count)


def _parts(
    adding: Adding,
    block: Block,
    centre: Floats,
    weights: Floats | None,
    codes: Integers,
    count: int,
) -> Floats:
    rows, lanes = Rows(block, centre, exactly=adding == "precise"), machine.processor().lanes
    # The last level takes the rows that fill up the last vector.
    sums = np.zeros(
        (count + 1, 1 if adding == "plain" else 2, -(-block.dense_width // lanes) * lanes)
    )
    padded = np.full(block.size + lanes, count, np.int64)
    padded[: block.size] = codes
    more = rows.lows, contiguous(weights), padded, sums.shape[2], sums
    machine.run(_level_sums, (adding,), *rows.arguments, *more)
    return sums[:count, :, : block.dense_width].swapaxes(0, 1)


def _level_sums(
    cpu: Processor,
    adding: Adding,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    lows: Value,
    weights: Value,
    codes: Value,
    pitch: Value,
    sums: Value,
) -> None:
    lanes, tile = cpu.lanes, Tile(cpu.lanes, memory, columns, width)
    for start, size in tile.each(rows, weights):
        tiles = [tile]
        if adding == "precise":
            tiles.append(tile.centre_exactly(start, size, Pointer(centre), lows))
        else:
            tile.centre(start, Pointer(centre))
        for i in loop(0, size, lanes):
            for j in loop(0, width, lanes):
                squares = [
                    transposed([t[j + k].vector(i, lanes) for k in range(lanes)]) for t in tiles
                ]
                for k, parts in enumerate(zip(*squares, strict=True)):
                    level = Pointer(codes, INT64)[start + i + k]
                    high = Pointer(sums) + (level * pitch * (1 if adding == "plain" else 2) + j)
                    if adding == "plain":
                        high[0] = high.vector(0, lanes) + parts[0]
                    else:
                        add_into(high, high + pitch, *parts)
