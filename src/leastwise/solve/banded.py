"""A preconditioner for levels that link in a chain, as days do through short-lived contracts.

Conjugate gradients would take a step for each link. But in the right order, the system for such a
factor is a narrow band, which is quick to solve outright.
"""

from collections.abc import Callable

import numpy as np

from leastwise.arrays import Floats, Integers

_MOST_CELLS, _WIDEST = 1 << 24, 1000
_RIDGE = 1e-12
"""Enough that rounding cannot stop the factorisation."""


def banded_solver(
    eliminated: Integers, levels: Integers, weights: Floats | None
) -> Callable[[Floats], Floats] | None:
    """For one factor net of another, given their meetings. None if the band would be too wide."""
    from scipy import linalg, sparse
    from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

    weights = np.ones(len(levels)) if weights is None else weights
    table = sparse.csr_array((weights, (eliminated, levels)))
    count, partners = table.shape[1], np.diff(table.indptr).astype(float)
    if min(partners @ partners, count**2) > _MOST_CELLS:
        return None
    links = sparse.csr_array(table.T @ (sparse.diags_array(1 / table.sum(axis=1)) @ table))
    order = reverse_cuthill_mckee(links, symmetric_mode=True)
    below = sparse.tril(links[order][:, order], -1, "coo")
    width = int((below.row - below.col).max(initial=0))
    if width > _WIDEST or width * count > _MOST_CELLS:
        return None
    band = np.zeros((width + 1, count))
    band[below.row - below.col, below.col] = -below.data
    degrees = below.sum(axis=0) + below.sum(axis=1)
    band[0] = np.where(degrees > 0, degrees * (1 + _RIDGE), 1)
    # A constant can move between the factors, so one level in each linked set is tied down.
    band[0, np.unique(connected_components(below, directed=False)[1], return_index=True)[1]] *= 2
    factor, back = linalg.cholesky_banded(band, lower=True), np.argsort(order)

    def solve(right: Floats) -> Floats:
        found = linalg.cho_solve_banded((factor, True), right[order], check_finite=False)
        return (found * (degrees > 0)[:, None])[back]  # type: ignore[no-any-return]

    return solve
