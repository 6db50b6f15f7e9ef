"""The kernel for piecewise polynomials. It takes a row's columns together, and then transposes."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Pointer,
    Value,
    Variable,
    filled,
    lesser,
    loop,
    select,
    transposed,
    when,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.rows import contiguous


def piecewise(x: Floats, starts: Floats, origins: Floats, unit: float, table: Floats) -> Floats:
    """A row for each column. The arguments are the fields of `Pieces`."""
    (width, order, pieces), lanes, size = table.shape, machine.processor().lanes, len(x)
    if size < lanes:
        return piecewise(np.resize(x, lanes), starts, origins, unit, table)[:, :size]
    by_piece = np.zeros((pieces, order, -(-width // lanes) * lanes))
    by_piece[:, :, :width] = table.T
    out, spare = np.empty((width, size)), np.full(2 * lanes + 1, unit)
    breaks = contiguous(starts), contiguous(origins), pieces
    columns = by_piece, by_piece.shape[2], width
    machine.run(_piecewise, (order,), contiguous(x), size, *breaks, *columns, spare, out)
    return out


def _piecewise(
    cpu: Processor,
    order: int,
    x: Value,
    size: Value,
    starts: Value,
    origins: Value,
    pieces: Value,
    table: Value,
    pitch: Value,
    width: Value,
    spare: Value,
    out: Value,
) -> None:
    lanes = cpu.lanes
    distances, places = Pointer(spare), Pointer(spare, INT64) + lanes
    unit = Pointer(spare)[2 * lanes]
    for start in loop(0, size, lanes):
        first = lesser(start, size - lanes)  # the last rows overlap those before
        values = Pointer(x).vector(first, lanes)
        place, origin = Variable(filled(0, lanes)), Variable(filled(Pointer(origins)[0], lanes))
        for piece in loop(1, pieces):
            is_before = values < Pointer(starts)[piece]
            place.set(select(is_before, place, piece * pitch * order))
            origin.set(select(is_before, origin, Pointer(origins)[piece]))
        distances[0], places[0] = (values - origin) * unit, place
        for column in loop(0, width, lanes):
            rows = []
            for row in range(lanes):
                powers = Pointer(table) + (places[row] + column)
                value = powers.vector(pitch * (order - 1), lanes)
                for k in reversed(range(order - 1)):
                    value = value * distances[row] + powers.vector(pitch * k, lanes)
                rows.append(value)
            for k, vector in enumerate(transposed(rows)):
                with when(column + k < width):
                    Pointer(out)[(column + k) * size + first] = vector
