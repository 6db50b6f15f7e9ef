"""The dense kernels as array code: BLAS on the host, and the same code on any other device.

Each takes a block and its centre, and looks only at the constant and the panels.
"""

from itertools import pairwise

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask, beside, namespace, on_host, to_host
from leastwise.moments.block import Block, even_slices

_CACHED_CELLS = 200_000
_DEVICE_CELLS = 1 << 26
_DEVICE_RUN = 2048
_SHORT_RUN = 128


def like(block: Block) -> Array:
    """A panel on the device where the block is to be worked on."""
    return next((panel for panel in block.panels if not on_host(panel)), block.panels[0])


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
    most = max(_DEVICE_CELLS // width // _DEVICE_RUN, 1) * _DEVICE_RUN
    whole = block.size - block.size % _DEVICE_RUN
    starts = [*range(0, whole, most), whole, block.size]
    return [slice(a, b) for a, b in pairwise(starts) if a < b]


def centred_tile(
    block: Block, centre: Floats, ranges: Floats | None = None, rows: slice = slice(None)
) -> Array:
    """A tile less the centre. `ranges`, if given, takes each column's least and most."""
    values = tile(block, rows)
    if ranges is not None:
        widen(ranges, values)
    values -= beside(centre[: len(values), None], values)
    return values


def widen(ranges: Floats, values: Array) -> None:
    if on_host(values):
        least, most = np.minimum.reduce(values, 1), np.maximum.reduce(values, 1)
    else:
        xp = namespace(values)
        least, most = to_host(xp.min(values, axis=1)), to_host(xp.max(values, axis=1))
    np.fmin(ranges[0], least, out=ranges[0])
    np.fmax(ranges[1], most, out=ranges[1])


def gram(
    block: Block, centre: Floats, weights: Floats | None, ranges: Floats | None, gaps: Mask | None
) -> Floats:
    """It marks no gaps: a NaN shows in the sums."""
    total = np.zeros((block.dense_width,) * 2)
    for rows in runs(block):
        values = centred_tile(block, centre, ranges, rows)
        if weights is not None:
            values *= beside(np.sqrt(weights[rows]), values)
        total += _products(values)
        del values  # or the next tile would be made beside it
    return total


def _products(values: Array) -> Floats:
    if on_host(values) or values.shape[1] % _DEVICE_RUN:
        return to_host(values @ values.T)
    # A GPU does many short products far faster than one long, thin one, and they round less.
    xp = namespace(values)
    short = xp.permute_dims(xp.reshape(values, (len(values), -1, _DEVICE_RUN)), (1, 0, 2))
    return to_host(xp.sum(short @ short.mT, axis=0))


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None) -> Array:
    model = like(block)
    factors = beside(vector[: block.dense_width, None], model)
    # Not BLAS: adding the columns in order gives the compiled kernel's result, to the last bit.
    tiles = (centred_tile(block, centre, ranges, rows) for rows in runs(block))
    pieces = [(values * factors).sum(0) for values in tiles] or [beside(np.zeros(0), model)]
    return pieces[0] if len(pieces) == 1 else namespace(model).concat(pieces)


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Floats | None) -> Floats:
    sums = np.zeros(block.dense_width + 1)
    for rows in runs(block):
        values = centred_tile(block, centre, None, rows)
        combination = beside(vector, values) @ values
        weighted = combination if weights is None else combination * beside(weights[rows], values)
        sums[:-1] += to_host(values @ weighted)
        sums[-1] += float(combination @ weighted)
    return sums


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    model = like(block)
    # Runs as long as the table of sums, or else making that table would be most of the work.
    most = max(4 * count, 16384) if on_host(model) else max(_DEVICE_CELLS // block.dense_width, 1)
    sums = np.zeros((count, block.dense_width))
    for rows in even_slices(block.size, most):
        values = centred_tile(block, centre, None, rows)
        if weights is not None:
            values *= beside(weights[rows], model)
        sums += binned(codes[rows], count, values).T
    return sums


def level_products(
    block: Block, centres: Floats, weights: Floats | None, codes: Integers
) -> Floats:
    width, values = block.dense_width, tile(block)
    values -= beside(centres[codes, :width].T, values)
    if weights is not None:
        values *= beside(np.sqrt(weights), values)
    products = np.empty((len(centres), width, width))
    for j in range(width):
        sums = binned(codes, len(centres), values[: j + 1] * values[j]).T
        products[:, j, : j + 1] = products[:, : j + 1, j] = sums
    return products


def binned(codes: Integers, count: int, values: Array) -> Floats:
    """Each row of `values`, summed within each code.

    One long running sum would round far worse than the dense products do, so the sums are taken
    over short runs, and those are then added pairwise.
    """
    xp = namespace(values)
    run = max(_SHORT_RUN, 4 * count)
    runs = -(-len(codes) // run)
    bins = beside(
        codes.astype(np.int64) * runs + np.repeat(np.arange(runs), run)[: len(codes)], values
    )
    tables = (xp.bincount(bins, row, minlength=count * runs) for row in values)
    return to_host(xp.stack([xp.sum(xp.reshape(t, (count, runs)), axis=1) for t in tables]))
