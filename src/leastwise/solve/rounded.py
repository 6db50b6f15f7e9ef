"""Spot dependencies that rounding may have blurred, such as shares that no longer add up to 1."""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.coarseness import COARSEST, rounding_error
from leastwise.solve.closed import R_TOLERANCE, Attempt, coarse_limits, participants
from leastwise.solve.solution import Solution

_HALF_A_TENTH = 0.05


def perhaps_rounded(attempt: Attempt, doubts: Floats) -> Floats:
    """Of these doubts and the kept columns' residuals, those worth a look at the rows."""
    solution, moments = attempt.solution, attempt.moments
    assert solution.whitening
    rows, kept = solution.whitening.rows, solution.columns
    if len(solution.nulls):
        kept = kept[~np.isnan(solution.coef)]
    inverse_lengths = rows.take(kept, 0).diagonal()
    short = inverse_lengths * moments.sizes[kept] > 1 / R_TOLERANCE
    if not (len(doubts) or np.count_nonzero(short)):
        return doubts
    residuals = np.vstack([doubts, (rows[:, short] / inverse_lengths[short]).T])
    columns = solution.columns[own_terms(residuals, solution)]
    squares = np.append(np.zeros(len(doubts)), inverse_lengths[short] ** -2)
    # A column's ends show no more digits than all its values. If both are whole, they say nothing.
    most = np.minimum(COARSEST * moments.sizes, _HALF_A_TENTH * moments.weight**0.5) ** 2
    involved = participants(residuals, moments, 0.0)
    for j in np.flatnonzero(involved[:, : moments.ranges.shape[1]].any(axis=0)):
        most[j] = rounding_error(moments.ranges[:, j]) ** 2 * moments.weight or most[j]
    return residuals[squares < coarse_limits(residuals, columns, replace(moments, coarseness=most))]


def own_terms(residuals: Floats, solution: Solution) -> Integers:
    """The place among the coefficients of the column that each residual belongs to."""
    return np.array([np.flatnonzero(each[solution.columns]).max() for each in residuals], int)
