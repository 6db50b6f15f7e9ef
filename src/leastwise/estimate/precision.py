"""Solve to the promised digits: go back to the rows for more precision only when it is needed."""

from collections.abc import Callable

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.precision import HIGH, HIGHEST, PLAIN, Precision
from leastwise.moments.products import overlaps
from leastwise.solve.closed import Attempt, refined, rounding_limits, solve
from leastwise.solve.solution import Problem, Solution

MOST_SLICES = 4
_TOLERANCES, _SMALL_TOLERANCES = (4e-12, 5e-12), (1e-13, 1e-12)
"""For the expected errors in coefficients and in variances."""
_REFINING_GAIN, _TWO_SLICES_GAIN = 40, 1e5
_MOST_DOUBTS = 12

Blocks = Callable[[Callable[[Block, Floats | None], Floats]], Floats]
"""A pass that adds up a function of each block of training rows and its weights."""


def is_small(rows: int, width: int) -> bool:
    """Whether more precision costs so little that more digits are asked for."""
    return rows * width <= 20_000


def first_precision(rows: int, width: int, is_text: bool, is_last: bool) -> Precision:
    """For a first pass over about so many rows. `is_last` if they cannot be asked for later."""
    if not is_last:
        return PLAIN
    return HIGHEST if is_small(rows, width) else HIGH


def solve_exactly(
    moments: Moments,
    reduce: Callable[[Precision], Moments],
    blocks: Blocks | None,
    problem: Problem,
    rows: int,
    first: Precision,
) -> tuple[Moments, Solution, float]:
    """The moments that sufficed, their solution, and the relative error to expect in it.

    `moments` were summed at the `first` precision, and `reduce` sums the rows again at another.
    There are no `blocks` if some of the rows are gone, as in an update.
    """
    slices = first.slices
    small = is_small(rows, len(moments.centre))
    tolerances = _SMALL_TOLERANCES if small else _TOLERANCES
    while True:
        attempt = solve(moments, problem)
        solution = attempt.solution
        error = max(attempt.errors)
        if slices == MOST_SLICES or (blocks is None and error < 1e-11 and not len(solution.nulls)):
            return moments, solution, error
        if blocks is None:
            slices, moments = MOST_SLICES, reduce(HIGHEST)
            continue
        in_coef, in_variance = attempt.errors[0] / tolerances[0], attempt.errors[1] / tolerances[1]
        if in_coef == np.inf and slices == 3 and in_variance <= 1:
            in_coef = 0 if _fits_exactly(solution, problem, blocks) else in_coef
        if in_variance > 1 or in_coef > (1 if small else _REFINING_GAIN):
            needed = 2 if max(in_coef, in_variance) < _TWO_SLICES_GAIN else 3
            slices = needed if slices == 1 and not small else MOST_SLICES
        elif len(attempt.doubts) and (small or not _dependent(attempt, blocks)):
            slices = MOST_SLICES
        elif in_coef > 1:
            sums = _measured(solution.residual[None], solution.centre, blocks)
            return moments, refined(solution, sums[0, :-1]), error
        else:
            return moments, solution, error
        # Zero wherever that costs no digit, since taking zero away leaves no rounding to carry.
        centre = np.where(np.abs(moments.centre) > 4 * moments.spreads, moments.centre, 0.0)
        moments = reduce(Precision(slices, centre))


def _measured(vectors: Floats, centre: Floats, blocks: Blocks) -> Floats:
    """The `overlaps` of each combination, over all the rows."""
    return blocks(lambda block, w: np.array([overlaps(block, centre, v, w) for v in vectors]))


def _fits_exactly(solution: Solution, problem: Problem, blocks: Blocks) -> bool:
    """Whether a residual that the sums could not hear is, on the rows, only their rounding."""
    sums = _measured(solution.residual[None], solution.centre, blocks)
    return bool(sums[0, -1] <= rounding_limits(solution.residual, problem))


def _dependent(attempt: Attempt, blocks: Blocks) -> bool:
    """Whether each doubted column's residual, measured on the rows, is only rounding."""
    solution, doubts = attempt.solution, attempt.doubts
    if len(doubts) > _MOST_DOUBTS:
        return False
    # The doubts are themselves a little off, which leaves a part that the earlier columns explain.
    assert solution.whitening
    sums = _measured(doubts, solution.centre, blocks)
    explained = (sums[:, :-1] @ solution.whitening.rows) ** 2
    last = [np.flatnonzero(doubt[solution.columns]).max() for doubt in doubts]
    explained *= np.flatnonzero(~np.isnan(solution.coef)) < np.array(last)[:, None]
    return bool((sums[:, -1] - explained.sum(axis=1) <= attempt.limits).all())
