"""Products with a whole block. Strips cost counts and per-level sums, never dummy columns."""

import numpy as np

from leastwise.arrays import (
    Array,
    Floats,
    Integers,
    Mask,
    as_float,
    as_index,
    beside,
    bin_sums,
    looked_up,
    namespace,
    per_row,
    to_host,
)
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
        columns = densified(block, centre)
        columns = columns if weights is None else columns * beside(weights**0.5, columns)
        return to_host(columns @ columns.T)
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
        pairs = as_index(codes) * strip.width + strip.codes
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
        out += beside(_times(looked_up(vector[span], strip.codes), strip), out)
    return out


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Floats | None) -> Floats:
    """A combination's weighted products with each centred column, and then with itself."""
    if not block.strips:
        return kernels(block).overlaps(block, centre, vector, weights)  # type: ignore[no-any-return]
    values = per_row(dot(block, centre, vector))
    weighted = values if weights is None else values * weights
    sums = level_sums(
        block, centre, weighted, namespace(values).zeros_like(block.strips[0].codes), 1
    )
    return np.append(sums, float(weighted @ values))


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
        table = np.ascontiguousarray(matrix[span].T)
        picked = (
            table.take(strip.codes, axis=1)
            if xp is np
            else beside(table, out)[:, as_index(beside(strip.codes, out))]
        )
        out += picked if strip.values is None else picked * beside(as_float(strip.values), out)
    return out


def densified(block: Block, centre: Floats) -> Array:
    """Every column written out and centred, the constant first: a row of the result a column."""
    values = kernels(block).centred_tile(block, centre)
    if not block.strips:
        return values
    xp, device = namespace(values), values.device
    dummies = xp.zeros((block.width - len(values), block.size), dtype=xp.float64, device=device)
    for strip, span in block.placed_strips():
        columns = as_index(beside(strip.codes, values)) + (span.start - len(values))
        filled = 1.0 if strip.values is None else beside(as_float(strip.values), values)
        dummies[columns, xp.arange(block.size, device=device)] = filled
    return xp.concat([values, dummies])


def _bin_sums(codes: Array, count: int, values: Array | None) -> Array:
    if values is None:
        return to_host(bin_sums(codes, count))
    return to_host(portable.binned(codes, count, values[None])[0])


def _times(factors: Array | None, strip: Strip) -> Array | None:
    if strip.values is None:
        return factors
    values = per_row(as_float(strip.values))
    return values if factors is None else factors * values
