"""Solve to the promised digits: go back to the rows for more precision only when it is needed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from leastwise.arrays import Floats, to_host
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.products import dot, level_sums
from leastwise.solve.closed import Attempt, solve
from leastwise.solve.solution import Problem, Solution

MOST_SLICES = 4
_SMALL_CELLS = 20_000
"""Up to this size more precision costs little, so more digits are asked for."""
_TOLERANCE, _SMALL_TOLERANCE = 3e-11, 1e-13
_TWO_SLICES_GAIN = 1e5
_MOST_DOUBTS = 12

Blocks = Callable[[Callable[[Block, Floats | None], Floats]], Floats]
"""A pass that adds up a function of each block of training rows and its weights."""


def solve_exactly(
    reduce: Callable[[int], Moments], blocks: Blocks, problem: Problem, rows: int
) -> tuple[Moments, Solution]:
    """`reduce` gives the training rows' moments, with so many slices."""
    slices, moments = 1, reduce(1)
    small = rows * len(moments.centre) <= _SMALL_CELLS
    tolerance = _SMALL_TOLERANCE if small else _TOLERANCE
    while True:
        attempt = solve(moments, problem)
        if slices == MOST_SLICES:
            return moments, attempt.solution
        if attempt.error > tolerance:
            near = slices == 1 and attempt.error < tolerance * _TWO_SLICES_GAIN
            slices = 2 if near and not small else MOST_SLICES
        elif len(attempt.doubts) and (small or not _dependent(attempt, blocks)):
            slices = MOST_SLICES
        else:
            return moments, attempt.solution
        moments = reduce(slices)


def _dependent(attempt: Attempt, blocks: Blocks) -> bool:
    """Whether each doubted column's residual, measured on the rows, is only rounding."""
    solution, doubts = attempt.solution, attempt.doubts
    if len(doubts) > _MOST_DOUBTS:
        return False

    def measure(block: Block, weights: Floats | None, refining: bool) -> Floats:
        found, everywhere = [], np.zeros(block.size * refining, np.int64)
        for doubt in doubts:
            residuals = to_host(dot(block, solution.centre, doubt))
            weighted = residuals if weights is None else residuals * weights
            overlaps = (
                level_sums(block, solution.centre, weighted, everywhere, 1)
                if refining
                else np.zeros(0)
            )
            found.append(np.append(weighted @ residuals, overlaps))
        return np.array(found)

    if (blocks(partial(measure, refining=False))[:, 0] <= attempt.limits).all():
        return True
    # The doubts are themselves a little off, which leaves a part that the earlier columns explain.
    assert solution.whitening
    sums = blocks(partial(measure, refining=True))
    explained = (sums[:, 1:] @ solution.whitening.rows) ** 2
    last = [np.flatnonzero(doubt[solution.columns]).max() for doubt in doubts]
    explained *= np.flatnonzero(~np.isnan(solution.coef)) < np.array(last)[:, None]
    return bool((sums[:, 0] - explained.sum(axis=1) <= attempt.limits).all())
