"""Solve to the promised digits: go back to the rows for more precision only when it is needed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.block import Block
from leastwise.moments.engine import LARGE
from leastwise.moments.moments import Moments
from leastwise.moments.precise import NARROW
from leastwise.moments.precision import HIGH, HIGHEST, PLAIN, Precision
from leastwise.moments.products import overlaps
from leastwise.solve.closed import (
    Attempt,
    participants,
    refined,
    rounding_limits,
    solve,
)
from leastwise.solve.errors import Errors, Sensitivity
from leastwise.solve.rounded import own_terms, perhaps_rounded
from leastwise.solve.solution import TARGET, Problem, Solution

_TOLERANCES, _SMALL_TOLERANCES = Errors(4e-12, 5e-12), Errors(1e-13, 1e-12)
_UPDATE_TOLERANCES = Errors(1e-11, 1e-11)
_MOST_REFINING_GAIN = 40
_MOST_DOUBTS = 12
_WHILE_PARSING = Precision(27, if_cheap=True)

Blocks = Callable[[Callable[[Block, Floats | None], Floats]], Floats]
"""A pass that adds up a function of each block of training rows and its weights."""


def is_small(rows: int, width: int) -> bool:
    """Whether more precision costs so little that more digits are asked for."""
    return rows * width <= 20_000


def first_precision(rows: int, width: int, is_text: bool, is_last: bool) -> Precision:
    """For a first pass over about so many rows. `is_last` if they cannot be asked for later."""
    if is_last and width <= NARROW:
        return HIGHEST if is_small(rows, width) else HIGH
    # Beside parsing, more digits cost little, and they may well spare a second parse.
    return _WHILE_PARSING if is_text and rows * width >= LARGE and width <= NARROW else PLAIN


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
    small = is_small(rows, len(moments.centre))
    tolerances = (
        _UPDATE_TOLERANCES if blocks is None else _SMALL_TOLERANCES if small else _TOLERANCES
    )
    precision = first
    if first.if_cheap:
        precision = HIGH if (moments.precise | (moments.noise == 0)).all() else PLAIN
    while True:
        attempt = solve(moments, problem)
        solution, sensitivity = attempt.solution, Sensitivity(attempt)
        if not (errors := sensitivity.bound()).within(tolerances):
            errors = sensitivity.errors()
        # A probe reads the rows for a fraction of the cost of summing them to more digits.
        probe = blocks if precision.digits < 34 and not small else None
        gain = _refining_gain(rows) if blocks and moments.low is None else 1
        lacking = not errors.within(Errors(gain * tolerances.coef, tolerances.variance))
        if probe and precision.digits == 27 and errors.coef == np.inf:
            lacking = errors.variance > tolerances.variance or not _fits_exactly(
                solution, problem, probe
            )
        doubts = attempt.doubts
        if len(doubts) and probe and not lacking and _dependent(attempt, probe):
            doubts = doubts[:0]
        rounded = doubts[:0] if precision.reads_coarseness else perhaps_rounded(attempt, doubts)
        if not (lacking or len(doubts) or len(rounded)):
            if blocks and gain > 1 and errors.coef > tolerances.coef:
                sums = _measured(solution.residual[None], solution.centre, blocks)
                solution = refined(solution, sums[0, :-1])
            return moments, solution, max(errors)

        # A near miss that 16 digits cannot see is too near for 27.
        unseen = len(doubts) and not lacking
        wanted = Precision(
            34 if small or unseen or precision.digits > 16 else 27,
            _columns_in_need(
                precision, sensitivity, tolerances, moments, np.vstack([doubts, rounded])
            ),
            # Zero wherever that costs no digit, since taking zero away leaves no rounding to carry.
            np.where(np.abs(moments.centre) > 4 * moments.spreads, moments.centre, 0.0),
            reads_coarseness=precision.reads_coarseness or len(rounded) > 0,
        )
        if len(rounded) and not small:
            wanted = replace(wanted, digits=max(precision.digits, HIGH.digits))
        if precision.covers(wanted):
            return moments, solution, max(errors)
        precision, moments = wanted, reduce(wanted)


def _refining_gain(rows: int) -> float:
    """The residuals round row by row, so their errors partly cancel, where a sum's error cannot."""
    return float(min(max(rows**0.5 / 2, 1), _MOST_REFINING_GAIN))


def _columns_in_need(
    before: Precision, sensitivity: Sensitivity, tolerances: Errors, moments: Moments, nulls: Floats
) -> frozenset[int] | None:
    """Those that the errors come from, those in doubtful dependencies, and those chosen before."""
    if len(moments.centre) <= NARROW or (before.digits > 16 and before.columns is None):
        return None
    chosen = {0, TARGET, *(before.columns or ()), *sensitivity.culprits(tolerances).tolist()}
    if len(nulls):
        chosen.update(np.flatnonzero(participants(nulls, moments, 0.0).any(axis=0)).tolist())
    return frozenset(chosen)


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
    explained *= np.flatnonzero(~np.isnan(solution.coef)) < own_terms(doubts, solution)[:, None]
    return bool((sums[:, -1] - explained.sum(axis=1) <= attempt.limits).all())
