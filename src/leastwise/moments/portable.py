"""The dense kernels as array code: BLAS on the host, and the same code on any other device.

Each takes a block and its centre, and looks only at the constant and the panels.
"""

import numpy as np

from leastwise import arrays
from leastwise.arrays import (
    Array,
    Floats,
    Integers,
    Mask,
    as_index,
    beside,
    bin_sums,
    namespace,
    on_host,
    rows_device,
    to_host,
)
from leastwise.moments.block import Block, even_slices

_CACHED_CELLS = 200_000
_DEVICE_RUN = 2048
_SHORT_RUN = 128


def like(block: Block) -> Array:
    """An array on the device where the block is to be worked on."""
    for panel in block.panels:
        if not on_host(panel):
            return panel
    device = rows_device()
    return block.panels[0] if device is None else device


def tile(block: Block, rows: slice = slice(None)) -> Array:
    """A float64 copy of some rows, one row of the result a column of the block."""
    model = like(block)
    xp = namespace(model)
    shape = (block.dense_width, len(range(block.size)[rows]))
    out = xp.empty(shape, dtype=xp.float64, device=model.device)
    out[0] = 1
    at = 1
    for panel in block.panels:
        part = panel[rows] if xp is np else beside(panel[rows], model)
        width = 1 if part.ndim == 1 else part.shape[1]
        out[at : at + width] = part if part.ndim == 1 else part.T
        at += width
    return out


def runs(block: Block) -> list[slice]:
    """The rows, cut so that a tile stays in the cache, or else keeps a device busy."""
    width = block.dense_width
    if on_host(like(block)):
        return even_slices(block.size, max(_CACHED_CELLS // width, 2048 if width < 500 else 512))
    most = max(arrays.DEVICE_CELLS // width // _DEVICE_RUN, 1) * _DEVICE_RUN
    return [slice(start, start + most) for start in range(0, block.size, most)]


def centred_tile(
    block: Block, centre: Floats, ranges: Floats | None = None, rows: slice = slice(None)
) -> Array:
    """A tile less the centre. `ranges`, if given, takes each column's least and most."""
    values = tile(block, rows)
    if ranges is not None:
        widen(ranges, values)
    values -= beside(centre[: len(values), None], values)
    return values


def widen(ranges: Array, values: Array) -> None:
    if on_host(values):
        least, most = np.minimum.reduce(values, 1), np.maximum.reduce(values, 1)
    else:
        ends = namespace(values).min, namespace(values).max
        least, most = (beside(end(values, axis=1), ranges) for end in ends)
    xp = namespace(ranges)
    xp.fmin(ranges[0], least, out=ranges[0])
    xp.fmax(ranges[1], most, out=ranges[1])


def gram(
    block: Block, centre: Floats, weights: Array | None, ranges: Floats | None, gaps: Mask | None
) -> Floats:
    """It marks no gaps: a NaN shows in the sums."""
    total, widened = np.zeros((block.dense_width,) * 2), ranges
    if not on_host(model := like(block)):
        total, widened = beside(total, model), None if ranges is None else beside(ranges, model)
    for rows in runs(block):
        values = centred_tile(block, centre, widened, rows)
        if weights is not None:
            values *= beside(weights[rows] ** 0.5, values)
        total += _products(values)
        del values  # or the next tile would be made beside it
    if ranges is None or widened is ranges:
        return to_host(total)
    both = to_host(namespace(total).concat([total, widened]))
    ranges[:] = both[-2:]
    return both[:-2]


def _products(values: Array) -> Array:
    if on_host(values) or values.shape[1] < _DEVICE_RUN:
        return values @ values.T
    # A GPU does many short products far faster than one long, thin one, and they round less.
    xp, whole = namespace(values), values.shape[1] - values.shape[1] % _DEVICE_RUN
    short = xp.reshape(values[:, :whole], (len(values), -1, _DEVICE_RUN))
    total = xp.sum(xp.permute_dims(short, (1, 0, 2)) @ xp.permute_dims(short, (1, 2, 0)), axis=0)
    return total if whole == values.shape[1] else total + _products(values[:, whole:])


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None) -> Array:
    model = like(block)
    factors = beside(vector[: block.dense_width, None], model)
    widened = None if ranges is None else beside(ranges, model)
    # Not BLAS: adding the columns in order gives the compiled kernel's result, to the last bit.
    tiles = (centred_tile(block, centre, widened, rows) for rows in runs(block))
    pieces = [(values * factors).sum(0) for values in tiles] or [beside(np.zeros(0), model)]
    if ranges is not None and widened is not ranges:
        ranges[:] = to_host(widened)
    return pieces[0] if len(pieces) == 1 else namespace(model).concat(pieces)


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Array | None) -> Floats:
    model = like(block)
    sums, factors = beside(np.zeros(block.dense_width + 1), model), beside(vector, model)
    for rows in runs(block):
        values = centred_tile(block, centre, None, rows)
        combination = factors @ values
        weighted = combination if weights is None else combination * beside(weights[rows], values)
        sums[:-1] += values @ weighted
        sums[-1] += combination @ weighted
    return to_host(sums)


def level_sums(
    block: Block, centre: Floats, weights: Array | None, codes: Array, count: int
) -> Floats:
    model = like(block)
    xp = namespace(model)
    # Runs as long as the table of sums, or else making that table would be most of the work.
    each = even_slices(block.size, max(4 * count, 16384)) if xp is np else runs(block)
    sums = xp.zeros((count, block.dense_width), dtype=xp.float64, device=model.device)
    for rows in each:
        values = centred_tile(block, centre, None, rows)
        if weights is not None:
            values *= beside(weights[rows], model)
        sums += binned(codes[rows], count, values).T
    return to_host(sums)


def level_products(
    block: Block, centres: Floats, weights: Floats | None, codes: Integers
) -> Floats:
    width, values = block.dense_width, tile(block)
    values -= beside(centres[codes, :width].T, values)
    if weights is not None:
        values *= beside(np.sqrt(weights), values)
    products = np.empty((len(centres), width, width))
    for j in range(width):
        sums = to_host(binned(codes, len(centres), values[: j + 1] * values[j])).T
        products[:, j, : j + 1] = products[:, : j + 1, j] = sums
    return products


def binned(codes: Array, count: int, values: Array) -> Array:
    """Each row of `values`, summed within each code, on its own device.

    One long running sum would round far worse than the dense products do, so the sums are taken
    over short runs, and those are then added pairwise.
    """
    xp = namespace(values)
    run = max(_SHORT_RUN, 4 * count)
    runs = -(-len(codes) // run)
    bins = as_index(beside(codes, values)) * runs
    bins += xp.arange(len(codes), device=values.device) // run
    tables = bin_sums(bins, count * runs, values)
    return xp.sum(xp.reshape(tables, (len(values), count, runs)), axis=2)
