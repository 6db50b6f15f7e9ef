"""Absorb one or two factors: regress every column on their levels, with no dummy columns.

With one factor the effects are the levels' means. With two, the larger is eliminated, and the
system that is left for the smaller is solved by conjugate gradients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats, Integers, beside
from leastwise.errors import DataError
from leastwise.moments.block import Block
from leastwise.moments.products import densified

TOLERANCE = 1e-11
"""The relative residual at which conjugate gradients stop. It enters the moments squared."""


@dataclass(frozen=True, eq=False)
class Effects:
    """One absorbed factor."""

    levels: NDArray[Any]
    weights: Floats
    """Each level's total."""
    table: Floats
    """A row a level: its effect on each centred column of the block after the constant."""
    component: Integers
    """Levels of two factors can be compared only within a connected component."""


@dataclass(frozen=True, eq=False)
class Absorbed:
    factors: tuple[Effects, ...]
    centre: Floats
    total: float
    """The target's sum of squares about its mean."""

    @property
    def rank(self) -> int:
        """How many independent dummy columns the factors stand for."""
        shared = (len(self.factors) - 1) * (int(self.factors[0].component.max()) + 1)
        return sum(len(factor.levels) for factor in self.factors) - shared

    def within(self, block: Block, codes: Sequence[Integers]) -> Block:
        """The block less its levels' effects."""
        values = densified(block, self.centre)[1:].T
        for factor, own in zip(self.factors, codes, strict=True):
            values = values - beside(factor.table.take(own, axis=0), values)
        return Block([values], block.size)


def one_way(levels: NDArray[Any], sums: Floats) -> tuple[Effects]:
    """`sums` has a row a level: its weight, and then its sum of each column."""
    return (Effects(levels, sums[:, 0], sums[:, 1:] / sums[:, :1], np.zeros(len(levels), int)),)


def two_way(
    levels: Sequence[NDArray[Any]],
    sums: Sequence[Floats],
    pairs: Sequence[Integers],
    counts: Floats,
) -> tuple[Effects, ...]:
    """`counts` is the weight in each pair of levels."""
    if len(levels[0]) < len(levels[1]):
        return two_way(levels[::-1], sums[::-1], pairs[::-1], counts)[::-1]
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    (large, small), weights = (s[:, 1:] for s in sums), [s[:, 0] for s in sums]
    table = sparse.csr_array((counts, tuple(pairs)), shape=(len(large), len(small)))
    shares = sparse.diags_array(1 / weights[0]) @ table
    links = (table.T @ shares).tocsr()
    # The diagonal as the sum of the links, since taking it from the weights would cancel.
    links -= sparse.diags_array(links.diagonal())
    links.eliminate_zeros()
    degrees = links.sum(axis=1)
    count, component = connected_components(links, directed=False)
    pulls = small - shares.T @ large
    pulls[degrees == 0] = 0
    sizes = np.bincount(component, minlength=count)
    for column in pulls.T:  # within a component they add up to zero, but for rounding
        column -= (np.bincount(component, column, count) / sizes)[component]
    effects = _conjugate_gradients(sparse.diags_array(degrees) - links, degrees, pulls)
    others = large / weights[0][:, None] - shares @ effects
    of_large = component[table.indices[table.indptr[:-1]]]
    return (
        Effects(levels[0], weights[0], others, of_large),
        Effects(levels[1], weights[1], effects, component),
    )


def _conjugate_gradients(matrix: Any, diagonal: Floats, right: Floats) -> Floats:
    """Solve for all the columns at once, preconditioned by the diagonal."""

    def dots(a: Floats, b: Floats) -> Floats:
        return np.einsum("ij,ij->j", a, b)  # type: ignore[no-any-return]

    scale = 1 / np.where(diagonal > 0, diagonal, np.inf)[:, None]
    solution, residual = np.zeros_like(right), right.copy()
    direction = residual * scale
    sizes = dots(residual, direction)
    goal = sizes * TOLERANCE**2
    for _ in range(10 * len(right) + 1000):
        if not (going := sizes > goal).any():
            return solution
        image = matrix @ direction
        step = np.divide(sizes, dots(direction, image), out=np.zeros_like(sizes), where=going)
        solution += step * direction
        residual -= step * image
        eased = residual * scale
        before, sizes = sizes, dots(residual, eased)
        direction *= np.divide(sizes, before, out=np.zeros_like(sizes), where=going)
        direction += eased
    raise DataError(
        "The two absorbed factors are linked too weakly to be told apart. Absorb one of them."
    )
