"""Solve to the promised digits: go back to the rows for more precision only when it is needed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from leastwise.arrays import Floats, to_host
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.products import dot, level_sums
from leastwise.solve.closed import Attempt, refined, solve
from leastwise.solve.solution import Problem, Solution

MOST_SLICES = 4
_SMALL_CELLS = 20_000
"""Up to this size more precision costs little, so more digits are asked for."""
_TOLERANCES, _SMALL_TOLERANCES = (4e-12, 5e-12), (1e-13, 1e-12)
"""For the expected errors in coefficients and in variances."""
_REFINING_GAIN, _SLICE_GAIN = 40, 1e5
_MOST_DOUBTS = 12

Blocks = Callable[[Callable[[Block, Floats | None], Floats]], Floats]
"""A pass that adds up a function of each block of training rows and its weights."""


def solve_exactly(
    reduce: Callable[[int], Moments], blocks: Blocks, problem: Problem, rows: int
) -> tuple[Moments, Solution]:
    """`reduce` gives the training rows' moments, with so many slices."""
    slices, moments = 1, reduce(1)
    small = rows * len(moments.centre) <= _SMALL_CELLS
    tolerances = _SMALL_TOLERANCES if small else _TOLERANCES
    while True:
        attempt = solve(moments, problem)
        if slices == MOST_SLICES:
            return moments, attempt.solution
        in_coef, in_variance = attempt.errors[0] / tolerances[0], attempt.errors[1] / tolerances[1]
        if in_variance > 1 or in_coef > (1 if small else _REFINING_GAIN):
            short = max(in_coef, in_variance)
            enough = (more for more in (2, 3) if short < _SLICE_GAIN ** (more - 1))
            slices = next(enough, MOST_SLICES) if slices == 1 and not small else MOST_SLICES
        elif len(attempt.doubts) and (small or not _dependent(attempt, blocks)):
            slices = MOST_SLICES
        elif in_coef > 1:
            solution = attempt.solution
            sums = blocks(partial(_residual_sums, solution.centre, solution.residual[None], True))
            return moments, refined(solution, sums[0, 1:])
        else:
            return moments, attempt.solution
        moments = reduce(slices)


def _residual_sums(
    centre: Floats, vectors: Floats, overlaps: bool, block: Block, weights: Floats | None
) -> Floats:
    """For each combination of the columns: its sum of squares, and then its products with them."""
    found = []
    for vector in vectors:
        residuals = to_host(dot(block, centre, vector))
        weighted = residuals if weights is None else residuals * weights
        found.append([weighted @ residuals])
        if overlaps:
            found[-1] += [*level_sums(block, centre, weighted, np.zeros(block.size, int), 1)[0]]
    return np.array(found)


def _dependent(attempt: Attempt, blocks: Blocks) -> bool:
    """Whether each doubted column's residual, measured on the rows, is only rounding."""
    solution, doubts = attempt.solution, attempt.doubts
    if len(doubts) > _MOST_DOUBTS:
        return False
    measure = partial(_residual_sums, solution.centre, doubts)
    if (blocks(partial(measure, False))[:, 0] <= attempt.limits).all():
        return True
    # The doubts are themselves a little off, which leaves a part that the earlier columns explain.
    assert solution.whitening
    sums = blocks(partial(measure, True))
    explained = (sums[:, 1:] @ solution.whitening.rows) ** 2
    last = [np.flatnonzero(doubt[solution.columns]).max() for doubt in doubts]
    explained *= np.flatnonzero(~np.isnan(solution.coef)) < np.array(last)[:, None]
    return bool((sums[:, 0] - explained.sum(axis=1) <= attempt.limits).all())
