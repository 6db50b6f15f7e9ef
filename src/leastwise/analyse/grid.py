"""A block's average row in each cell of some factors. Means and type III tests are made of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.layout import Design


def cell_rows(design: Design, chosen: Sequence[int], usual: Mapping[int, Floats]) -> Floats:
    """An axis for each chosen factor, and then one for the block's columns.

    `usual` has the average of some pieces' columns, with an axis for each of the piece's factors.
    That of a chosen factor is summed over, and put wholly in each level in turn.
    """
    shape = design.shape(tuple(chosen))
    rows = np.zeros((*shape, design.width))
    for index, values in usual.items():
        factors = design.spec.pieces[index].factors
        set_axes = tuple(axis for axis, factor in enumerate(factors) if factor in chosen)
        values = values.sum(axis=set_axes, keepdims=True)
        levels = np.indices((*shape, *design.shape(factors)), sparse=True)
        for axis in set_axes:
            values = values * (levels[chosen.index(factors[axis])] == levels[len(shape) + axis])
        values = np.broadcast_to(values, (*shape, *design.shape(factors)))
        rows[..., slice(*design.starts[index : index + 2])] = values.reshape(*shape, -1)
    return rows


def evenly(design: Design, index: int) -> Floats:
    """An equal share for each of a piece's cells."""
    ones = np.ones(design.shape(design.spec.pieces[index].factors))
    return np.asarray(ones / ones.size)
