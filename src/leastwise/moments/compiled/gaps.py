"""The kernels that sum a block's columns around their gaps, and that fill them."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.block import Block
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import Pointer, Value, Variable, filled, loop, select
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import ROWS, Rows
from leastwise.moments.compiled.tiles import Tile


def present_sums(block: Block, centre: Floats) -> Floats:
    """For each column but the constant: how many values it has, and their sum about the centre."""
    rows, sums = Rows(block, np.append(0, centre)), np.zeros((block.dense_width, 2))
    machine.run(_present_sums, (), *rows.arguments, sums)
    return sums[1:].T


def with_means(block: Block, means: Floats) -> Floats:
    """The columns but the constant, with the means in their gaps."""
    rows, out = Rows(block, np.append(0, means)), np.empty((block.dense_width - 1, block.size))
    machine.run(_with_means, (), *rows.arguments, out)
    return out.T


def _present_sums(
    cpu: Processor,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    centre: Value,
    sums: Value,
) -> None:
    lanes, tile = cpu.lanes, Tile(cpu.lanes, memory, columns, width)
    for start, size in tile.each(rows):
        for j in loop(1, width):
            for i in loop(size, ROWS):
                tile[j][i] = np.nan
            count, total = (Variable(filled(0.0, lanes)) for _ in range(2))
            for _, values in _vectors(tile, j, start):
                is_present = values.equals(values)
                count.set(select(is_present, count + 1.0, count))
                total.set(select(is_present, total + (values - Pointer(centre)[j]), total))
            for k, found in enumerate((count, total)):
                Pointer(sums)[2 * j + k] = Pointer(sums)[2 * j + k] + found.total()


def _with_means(
    cpu: Processor,
    memory: Value,
    columns: Value,
    width: Value,
    rows: Value,
    means: Value,
    out: Value,
) -> None:
    tile = Tile(cpu.lanes, memory, columns, width)
    for start, size in tile.each(rows):
        for j in loop(1, width):
            for i, values in _vectors(tile, j, start):
                tile[j][i] = select(values.equals(values), values, Pointer(means)[j])
            tile.copy(tile[j], size, Pointer(out) + ((j - 1) * rows + start))


def _vectors(tile: Tile, j: Value, start: Value) -> Iterator[tuple[Value, Value]]:
    """A column's vectors, with their places. Meanwhile its next rows are fetched."""
    ahead = tile.ahead(j, start)
    for i in loop(0, ROWS, tile.lanes):
        (ahead + i).prefetch()
        yield i, tile[j].vector(i, tile.lanes)
