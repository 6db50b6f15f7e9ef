"""The squared length of each row of a block times a matrix, without writing out the product."""

import numpy as np

from leastwise import arrays
from leastwise.arrays import Array, Floats, as_float, as_index, beside, namespace, on_host, per_row
from leastwise.moments import portable
from leastwise.moments.block import Block, even_slices
from leastwise.moments.engine import is_compiled
from leastwise.moments.products import densified, transformed

_WIDEST_FOR_KERNEL = 48
_CELLS = 1 << 19


class Lengths:
    """If the matrix `is_tame`, so that it can be squared, strips cost a look-up each."""

    def __init__(self, centre: Floats, matrix: Floats, is_tame: bool) -> None:
        self._centre, self._matrix = centre, matrix
        self._squared = matrix @ matrix.T if is_tame else None

    def __call__(self, block: Block) -> Array:
        if not block.strips:
            return self._dense(block)
        if self._squared is None:
            return _written_out(block, self._centre, self._matrix)
        dense = Block(block.panels, block.size)
        lengths, values = self._dense(dense), per_row(densified(dense, self._centre))
        xp, squared = namespace(values), beside(self._squared, values)
        filled = [
            (
                as_index(s.codes) + span.start,
                1.0 if s.values is None else per_row(as_float(s.values)),
            )
            for s, span in block.placed_strips()
        ]
        for columns, entries in filled:
            crossed = 2 * xp.einsum("ij,ji->i", squared[columns, : len(values)], values)
            for others, their_entries in filled:
                crossed += squared[columns, others] * their_entries
            lengths += crossed * entries
        return lengths

    def _dense(self, block: Block) -> Array:
        upper = self._matrix[: block.width].T
        uses_kernel = is_compiled(block) and block.width <= _WIDEST_FOR_KERNEL
        if uses_kernel or len(upper) > block.width:
            upper = np.asarray(np.linalg.qr(upper, "r"))  # a rotation keeps lengths
        if not uses_kernel:
            return _written_out(block, self._centre, upper.T)
        from leastwise.moments.compiled.lengths import squared_lengths

        return squared_lengths(block, self._centre, upper)


def _written_out(block: Block, centre: Floats, matrix: Floats) -> Array:
    model = portable.like(block)
    most = max((_CELLS if on_host(model) else arrays.DEVICE_CELLS) // block.width, 2048)
    xp = namespace(model)
    lengths = xp.empty(block.size, dtype=xp.float64, device=model.device)
    for rows in even_slices(block.size, most):
        z = transformed(block.rows(rows), centre, matrix)
        lengths[rows] = xp.einsum("ij,ij->j", z, z)
    return per_row(lengths)
