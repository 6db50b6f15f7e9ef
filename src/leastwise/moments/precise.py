"""Cross-products to about 22 or 34 digits, from the same kernels that give 16.

Each column is cut into slices of few bits. The products of slices, and their sums over a tile, are
then exact in float64. Only the last slice, which holds whatever is left, is rounded.
"""

from itertools import product

import numpy as np

from leastwise.arrays import Array, Floats, as_float, beside, namespace, on_host
from leastwise.moments import portable
from leastwise.moments.block import Block, Strip, even_slices
from leastwise.moments.engine import compiled_for
from leastwise.moments.products import cross_products
from leastwise.moments.twofold import Twofold, two_sum
from leastwise.moments.wide import PARTS


def slice_bits(block: Block) -> int:
    """A device needs long tiles, and a longer sum leaves fewer bits for each slice."""
    return 20 if on_host(portable.like(block)) else 18


def precise_products(
    block: Block, centre: Floats, weights: Floats | None, ranges: Floats, slices: int
) -> Floats:
    """XᵀWX about the centre, as parts that add up to it."""
    bits = slice_bits(block)
    parts = np.zeros((PARTS, block.width, block.width))
    if slices <= 3 and not block.strips and compiled_for(block):
        from leastwise.moments.compiled.compensated import gram as compensated_gram

        parts[:2] = compensated_gram(block, centre, weights, ranges)
        return parts
    dense = block.dense_width
    # The sliced block has an unused constant, the dense slices, and then the strips' slices.
    sparse = block.width - dense
    where = [
        1 + np.append(np.arange(dense) + s * dense, np.arange(sparse) + slices * dense + s * sparse)
        for s in range(slices)
    ]
    for rows in even_slices(block.size, 2 ** (53 - 2 * bits)):
        roots = None if weights is None else np.sqrt(weights[rows])
        sliced = _sliced(block.rows(rows), centre, roots, ranges, slices, bits)
        gram = cross_products(sliced, np.zeros(sliced.width))
        for a, b in product(where, where):
            accumulate(parts, gram[a[:, None], b])
    parts[0], parts[1] = two_sum(parts[0], parts[1])
    return parts


def accumulate(parts: Floats, addend: Floats) -> None:
    """Add into parts, each of which takes the rounding error of the one before."""
    for part in parts[:-1]:
        part[:], addend = two_sum(part, addend)
    parts[-1] += addend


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
        Twofold(np.ones(block.size))
        if strip.values is None
        else Twofold(as_float(strip.values), 0.0 if strip.low is None else strip.low)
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
