"""Kernels that take the rows of a column four at a time. Here a tile has a row for each column."""

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.compiled import simd
from leastwise.moments.compiled.simd import (
    Quad,
    differs,
    fill,
    greater,
    inline,
    jit,
    lesser,
    load,
    multiply_add,
    store,
)
from leastwise.moments.compiled.tiles import (
    ROWS,
    RUN,
    as_floats,
    carry,
    fetch_ahead,
    new_tile,
)


@jit()
def narrow_gram(
    columns: Integers,
    rows: int,
    centre: Floats,
    roots: Floats,
    ends: Floats,
    recent: Floats,
    out: Floats,
) -> bool:
    """Each product is summed by itself, in four lanes. It gives up at a NaN."""
    width = len(ends)
    tile = new_tile(width + 3)
    for start in range(0, rows, ROWS):
        size = min(ROWS, rows - start)
        for j in range(width):
            _copy_column(columns, j, start, size, centre[j], ends, tile[j:])
            for i in range(size if roots.size else 0):
                tile[j, i] *= roots[np.uint64(start + i)]
            for i in range(size, ROWS):
                tile[j, i] = 0.0
            for k in range(j + 1):
                store(recent, j, 4 * k, load(recent, j, 4 * k) + _lane_sums(tile, j, k))
        if (start + ROWS) % RUN == 0 or start + ROWS >= rows:
            carry(recent, out)
            for j in range(width):
                if differs(load(out, j, 4 * j), load(out, j, 4 * j)):
                    return False
    for j in range(width):
        for k in range(j):
            store(out, k, 4 * j, load(out, j, 4 * k))
    return True


@inline
def _lane_sums(tile: Floats, j: int, k: int) -> Quad:
    """Of the products of two columns, each of which is a row of the tile."""
    s = t = fill(0.0)
    for i in range(0, ROWS, 8):
        s = multiply_add(load(tile, j, i), load(tile, k, i), s)
        t = multiply_add(load(tile, j, i + 4), load(tile, k, i + 4), t)
    return s + t


@jit()
def overlaps(
    columns: Integers,
    rows: int,
    centre: Floats,
    vector: Floats,
    weights: Floats,
    ends: Floats,
    recent: Floats,
    out: Floats,
) -> None:
    width = len(ends)
    tile = new_tile(width + 3)  # the columns, then their combination, then that with its weights
    for start in range(0, rows, ROWS):
        size = min(ROWS, rows - start)
        for j in range(width):
            _copy_column(columns, j, start, size, centre[j], ends, tile[j:])
        for i in range(0, ROWS, 4):
            total = fill(0.0)
            for j in range(width):
                total = multiply_add(load(tile, j, i), fill(vector[j]), total)
            store(tile, width, i, total)
            store(tile, width + 1, i, total)
        for i in range(size if weights.size else 0):
            tile[width + 1, i] *= weights[np.uint64(start + i)]
        for i in range(size, ROWS):
            tile[width + 1, i] = 0.0
        for j in range(width + 1):
            store(recent, 0, 4 * j, load(recent, 0, 4 * j) + _lane_sums(tile, j, width + 1))
        if (start + ROWS) % RUN == 0 or start + ROWS >= rows:
            carry(recent, out)


@jit()
def write_columns(
    columns: Integers, centre: Floats, vector: Floats, ends: Floats, out: Floats
) -> None:
    """The centred columns or, given a vector, their combination, added up in order."""
    spare = new_tile(5)
    for start in range(0, out.shape[1], ROWS):
        size = min(ROWS, out.shape[1] - start)
        for j in range(len(ends)):
            _copy_column(columns, j, start, size, centre[j], ends, spare)
            for i in range(0, ROWS if vector.size else 0, 4):
                term = load(spare, 0, i) * fill(vector[j])
                store(spare, 4, i, load(spare, 4, i) + term if j else term)
            if not vector.size or j == len(ends) - 1:
                source, row = (4, 0) if vector.size else (0, j)
                for i in range(0, size - 3, 4):
                    store(out, row, start + i, load(spare, source, i))
                for i in range(size - size % 4, size):
                    out[row, start + i] = spare[source, i]


@inline
def _copy_column(
    columns: Integers, j: int, start: int, size: int, centre: float, ends: Floats, spare: Floats
) -> None:
    """Put one centred column in `spare[0]`. Row j of `ends` has four leasts and four mosts."""
    address, stride = as_floats(columns, j, start, size, spare)
    least, most = load(ends, j, 0), load(ends, j, 4)
    for i in range(0, ROWS, 4):
        a = address + i * stride
        if stride == 8:
            values = simd.quad_at(a)
        else:
            values = simd.float64s_at(a, a + stride, a + 2 * stride, a + 3 * stride)
        least, most = lesser(values, least), greater(values, most)
        store(spare, 0, i, values - fill(centre))
    store(ends, j, 0, least)
    store(ends, j, 4, most)
    fetch_ahead(columns, j, start)
