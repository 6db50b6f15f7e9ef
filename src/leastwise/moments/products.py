"""Products with a whole block. Strips cost counts and per-level sums, never dummy columns."""

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask, as_float, beside, namespace, to_host
from leastwise.moments import portable
from leastwise.moments.block import Block, Strip
from leastwise.moments.engine import kernels

_PRODUCTS_IN_A_CALL = 200_000


def no_ranges(block: Block) -> Floats:
    """An empty range for each dense column, for a kernel to widen."""
    ranges = np.empty((2, block.dense_width))
    ranges[0], ranges[1] = np.inf, -np.inf
    return ranges


def cross_products(
    block: Block,
    centre: Floats,
    weights: Floats | None = None,
    ranges: Floats | None = None,
    gaps: Mask | None = None,
) -> Floats:
    """XᵀWX about the centre. A row with a NaN spoils it, or is left out and marked in `gaps`."""
    dense = block.dense_width
    gaps = None if block.strips else gaps  # the strips' sums would still take in those rows
    corner: Floats = kernels(block).gram(block, centre, weights, ranges, gaps)
    if not block.strips:
        return corner
    if _is_short_with_many_strips(block):
        columns: Floats = to_host(densified(block, centre))
        columns = columns if weights is None else columns * np.sqrt(weights)
        return columns @ columns.T
    gram = np.zeros((block.width, block.width))
    gram[:dense, :dense] = corner
    placed = list(block.placed_strips())
    for count, (strip, span) in enumerate(placed):
        scaled = _times(weights, strip)
        earlier = Block(block.panels, block.size, block.strips[:count])
        sums = level_sums(earlier, centre, scaled, strip.codes, strip.width)
        gram[span, : span.start], gram[: span.start, span] = sums, sums.T
        if strip.values is None:
            np.fill_diagonal(gram[span, span], sums[:, 0])
        else:
            squares = _bin_sums(strip.codes, strip.width, _times(scaled, strip))
            np.fill_diagonal(gram[span, span], squares)
    return gram


def _is_short_with_many_strips(block: Block) -> bool:
    """Whether one product of all the columns is quicker than a call for each pair of strips."""
    strips = len(block.strips)
    calls = strips * (block.dense_width + strips / 2)
    return strips >= 8 and block.size * block.width**2 < _PRODUCTS_IN_A_CALL * calls


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    """The weighted sum of each centred column within each of `count` levels, a level a row."""
    sums = [kernels(block).level_sums(block, centre, weights, codes, count)]
    for strip in block.strips:
        pairs = codes.astype(np.int64) * strip.width + strip.codes
        table = _bin_sums(pairs, count * strip.width, _times(weights, strip))
        sums.append(table.reshape(count, strip.width))
    return np.hstack(sums) if block.strips else sums[0]


def level_products(
    block: Block, centres: Floats, weights: Floats | None, codes: Integers
) -> Floats:
    """XᵀWX of the dense columns within each level, about that level's row of `centres`."""
    products: Floats = kernels(block).level_products(block, centres, weights, codes)
    return products


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None = None) -> Array:
    """The centred block times a vector, on the block's device."""
    out = kernels(block).dot(block, centre, vector, ranges)
    for strip, span in block.placed_strips():
        out += beside(_times(vector[span].take(strip.codes), strip), out)
    return out


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Floats | None) -> Floats:
    """A combination's weighted products with each centred column, and then with itself."""
    if not block.strips:
        return kernels(block).overlaps(block, centre, vector, weights)  # type: ignore[no-any-return]
    values = to_host(dot(block, centre, vector))
    weighted = values if weights is None else values * weights
    sums = level_sums(block, centre, weighted, np.zeros(block.size, int), 1)
    return np.append(sums, weighted @ values)


def transformed(block: Block, centre: Floats, matrix: Floats) -> Array:
    """The centred block times a matrix, on the block's device: a row of the result a column."""
    model = portable.like(block)
    xp = namespace(model)
    factors = beside(np.ascontiguousarray(matrix[: block.dense_width].T), model)
    out = xp.empty((len(factors), block.size), dtype=xp.float64, device=model.device)
    dense = Block(block.panels, block.size)
    for rows in portable.runs(block):
        values = densified(dense.rows(rows), centre)
        if xp is np:
            np.matmul(factors, values, out=out[:, rows])
        else:
            out[:, rows] = factors @ values
    for strip, span in block.placed_strips():
        picked = np.ascontiguousarray(matrix[span].T).take(strip.codes, axis=1)
        out += beside(_times(picked, strip), out)
    return out


def densified(block: Block, centre: Floats) -> Array:
    """Every column written out and centred, the constant first: a row of the result a column."""
    values = kernels(block).centred_tile(block, centre)
    if not block.strips:
        return values
    dummies = np.zeros((block.width - len(values), block.size))
    for strip, span in block.placed_strips():
        filled = 1.0 if strip.values is None else to_host(strip.values)
        dummies[strip.codes + (span.start - len(values)), np.arange(block.size)] = filled
    return namespace(values).concat([values, beside(dummies, values)])


def _bin_sums(codes: Integers, count: int, values: Floats | None) -> Array:
    if values is None:
        return np.bincount(codes, minlength=count)
    return portable.binned(codes, count, values[None])[0]


def _times(factors: Floats | None, strip: Strip) -> Floats | None:
    if strip.values is None:
        return factors
    values = to_host(as_float(strip.values))
    return values if factors is None else factors * values
