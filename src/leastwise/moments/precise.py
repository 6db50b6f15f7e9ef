"""Cross-products to 27 or 34 digits.

A compiled kernel gives 27. Otherwise each column is cut into slices of few bits. The products of
slices, and their sums over a tile, are then exact in float64, whatever kernel forms them. Only the
last slice, which holds whatever is left, is rounded.
"""

from itertools import permutations, product

import numpy as np

from leastwise.arrays import (
    EPSILON,
    Array,
    Floats,
    Integers,
    Mask,
    as_float,
    beside,
    namespace,
    on_host,
    per_row,
)
from leastwise.moments import portable
from leastwise.moments.block import Block, Strip, even_slices
from leastwise.moments.engine import is_compiled, kernels
from leastwise.moments.parts import PARTS, accumulate, normalise
from leastwise.moments.precision import Precision
from leastwise.moments.products import cross_products, no_ranges
from leastwise.moments.twofold import Twofold, two_sum

NARROW = 48
"""Up to this width, more digits in every column cost no more than a second kernel for the rest."""
_SLICES = {27: 3, 34: 4}


def is_cheap(block: Block, weights: Floats | None) -> bool:
    """Whether 27 digits in every column take only about twice as long as 16."""
    return block.width <= NARROW and _suits_kernel(block, weights)


def precise_columns(block: Block, precision: Precision) -> Integers:
    """Strips go together, since batches with other levels number their columns differently."""
    dense, asked = block.dense_width, precision.columns
    if asked is None:
        return np.arange(block.width)
    own = range(dense) if dense <= NARROW else sorted({0, *(j for j in asked if j < dense)})
    return np.array([*own, *range(dense, block.width if max(asked) >= dense else dense)])


def relative_error(block: Block, precision: Precision) -> float:
    return 2 * EPSILON * 2.0 ** (-(_slice_bits(block) - 1) * (_SLICES[precision.digits] - 1))


def precise_products(
    block: Block,
    centre: Floats,
    weights: Floats | None,
    ranges: Floats,
    gaps: Mask | None,
    precision: Precision,
    columns: Integers,
) -> Floats:
    """These columns' rows of XᵀWX about the centre, as parts that add up to them."""
    slices = _SLICES[precision.digits]
    few = len(columns) < block.dense_width and columns[-1] < block.dense_width
    if not _suits_kernel(block, weights) or (precision.digits == 34 and not few):
        return _by_slices(block, centre, weights, ranges, columns, slices)
    parts = _by_kernel(block, centre, weights, ranges, gaps, columns)
    if precision.digits == 34:  # but 27 are plenty in a product with a column that has 16
        inner, every = block.columns(columns[1:].tolist()), np.arange(len(columns))
        parts[:, :, columns] = _by_slices(
            inner, centre[columns], weights, no_ranges(inner), every, slices
        )
    return parts


def _suits_kernel(block: Block, weights: Floats | None) -> bool:
    counted = all(weights is None and strip.values is None for strip in block.strips)
    return counted and is_compiled(block) and kernels(block).machine.processor().fuses


def _by_kernel(
    block: Block,
    centre: Floats,
    weights: Floats | None,
    ranges: Floats,
    gaps: Mask | None,
    columns: Integers,
) -> Floats:
    """The strips hold only ones, so their products with each other are exact counts."""
    compiled, dense = kernels(block), block.dense_width
    own, levels = columns[columns < dense], columns[columns >= dense]
    parts = np.zeros((PARTS, len(columns), block.width))
    gaps = None if block.strips else gaps
    parts[:2, : len(own), :dense] = compiled.gram(
        block, centre, weights, ranges, gaps, own.tolist()
    )
    for strip, span in block.placed_strips():
        sums = compiled.precise_level_sums(block, centre, strip.codes, strip.width)
        parts[:2, : len(own), span] = sums[:, :, own].mT
        if len(levels):
            parts[:2, np.searchsorted(columns, np.r_[span]), :dense] = sums
    if len(levels):
        np.fill_diagonal(parts[0, len(own) :, dense:], parts[0, len(own) :, 0])
        for (a, rows), (b, span) in permutations(block.placed_strips(), 2):
            pairs = np.bincount(
                a.codes.astype(np.int64) * b.width + b.codes, None, a.width * b.width
            )
            parts[0, np.searchsorted(columns, np.r_[rows]), span] = pairs.reshape(a.width, b.width)
    return parts


def _slice_bits(block: Block) -> int:
    """A device needs long tiles, and a longer sum leaves fewer bits for each slice."""
    return 20 if on_host(portable.like(block)) else 18


def _by_slices(
    block: Block,
    centre: Floats,
    weights: Floats | None,
    ranges: Floats,
    columns: Integers,
    slices: int,
) -> Floats:
    bits, dense = _slice_bits(block), block.dense_width
    parts = np.zeros((PARTS, len(columns), block.width))
    # The sliced block has an unused constant, the dense slices, and then the strips' slices.
    sparse = block.width - dense
    where = [
        1 + np.append(np.arange(dense) + s * dense, np.arange(sparse) + slices * dense + s * sparse)
        for s in range(slices)
    ]
    for rows in even_slices(block.size, 2 ** (53 - 2 * bits)):
        roots = None if weights is None else weights[rows] ** 0.5
        sliced = _sliced(block.rows(rows), centre, roots, ranges, slices, bits)
        gram = cross_products(sliced, np.zeros(sliced.width))
        for a, b in product(where, where):
            accumulate(parts, gram[a[columns, None], b])
    normalise(parts)
    return parts


def _sliced(
    block: Block, centre: Floats, roots: Floats | None, ranges: Floats, slices: int, bits: int
) -> Block:
    values = portable.tile(block)
    portable.widen(ranges, values)
    dense = Twofold(*two_sum(values, beside(-centre[: len(values), None], values)))
    if lows := block.errors():
        errors = beside(portable.tile(Block(lows, block.size)), values)
        errors[0] = 0
        dense += errors

    def cut(column: Twofold) -> list[Array]:
        weighted = column if roots is None else column * beside(roots, column.high)
        return _cut(weighted, slices, bits)

    columns = [
        Twofold(per_row(np.broadcast_to(1.0, block.size)))
        if strip.values is None
        else Twofold(
            per_row(as_float(strip.values)), 0.0 if strip.low is None else per_row(strip.low)
        )
        for strip in block.strips
    ]
    cuts = [cut(column) for column in columns]
    strips = [
        Strip(strip.codes, strip.width, pieces[s])
        for s in range(slices)
        for strip, pieces in zip(block.strips, cuts, strict=True)
    ]
    return Block([piece.T for piece in cut(dense)], block.size, strips)


def _cut(values: Twofold, slices: int, bits: int) -> list[Array]:
    """Slices that add up to the values. Within a row, each is a few bits times one power of two."""
    rest, low = values.high, values.low
    xp = namespace(rest)
    largest = np.asarray(beside(xp.max(xp.abs(rest), axis=-1, keepdims=True), np.zeros(0)))
    # Adding this and taking it away again rounds to a multiple of the slice's unit.
    rounder = beside(np.ldexp(1.5, np.frexp(largest)[1] + 52 - bits), rest)
    pieces = []
    for left in range(slices - 1, 0, -1):
        pieces.append((rest + rounder) - rounder)
        rest = rest - pieces[-1]
        if left > 1:
            rest, low = two_sum(rest, low)
        rounder = rounder * 2.0**-bits
    return [*pieces, rest + low]
