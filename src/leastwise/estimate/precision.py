"""Solve to the promised digits: go back to the rows for more precision only when it is needed."""

from collections.abc import Callable

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers
from leastwise.moments import engine
from leastwise.moments.block import Block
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
_WORTH_A_PILOT = 1 << 22

Blocks = Callable[[Callable[[Block, Floats | None], Floats]], Floats]
"""A pass that adds up a function of each block of training rows and its weights."""


def is_small(rows: int, width: int) -> bool:
    """Whether more precision costs so little that more digits are asked for."""
    return rows * width <= 20_000


def first_precision(
    rows: int,
    width: int,
    is_text: bool,
    is_last: bool,
    pilot: Callable[[], Moments | None] | None = None,
) -> Precision:
    """For a first pass over about so many rows. `is_last` if they cannot be asked for later.

    `pilot` gives the moments of a few of the rows.
    """
    if width > NARROW:
        return PLAIN
    if is_last:
        return HIGHEST if is_small(rows, width) else HIGH
    if is_text:  # beside parsing, more digits cost little, and they may well spare a second parse
        return Precision(27, if_cheap=True) if rows * width >= engine.LARGE else PLAIN
    if pilot and rows * width >= _WORTH_A_PILOT and (few := pilot()) and _is_collinear(few):
        return Precision(27, centre=_shared_centre(few), if_cheap=True)
    return PLAIN


def _is_collinear(moments: Moments) -> bool:
    """Whether the dense columns are too alike for 16 digits, without being plainly dependent."""
    varying = np.flatnonzero(moments.gram.diagonal()[: moments.ranges.shape[1]] > 0)
    lengths = np.sqrt(moments.gram.diagonal()[varying])
    least = np.linalg.eigvalsh(
        moments.gram[varying[:, None], varying] / np.outer(lengths, lengths)
    )[0]
    return bool(1e-13 < least < 2 * EPSILON / _TOLERANCES.variance)


def _shared_centre(moments: Moments) -> Floats:
    """Within five deviations of the usual one, but so placed that subtracting it seldom rounds.

    A short number is taken exactly from any value that is at least half as large.
    """
    lowered = 2 * (np.abs(moments.centre) - 5 * moments.spreads).clip(0)
    fraction, exponent = np.frexp(lowered)
    short = np.copysign(np.ldexp(np.floor(fraction * 256), exponent - 8), moments.centre)
    return np.where(lowered < np.abs(moments.centre), short + 0.0, moments.centre)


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
        gain = _refining_gain(rows) if blocks and moments.low is None else 1
        allowed = Errors(gain * tolerances.coef, tolerances.variance)
        lacking, doubts, sums = not errors.within(allowed), attempt.doubts, None
        # Measuring a residual on the rows costs far less than summing them to more digits.
        if blocks and precision.digits < 34 and not small:
            if errors.coef == np.inf:
                exact = sensitivity.errors(exact=True)
                if (exact if moments.low is None else exact._replace(coef=0)).within(allowed):
                    sums = _measured(solution.residual[None], solution, blocks)
                    lacking = not _fits_exactly(solution, sums, problem)
            if len(doubts) and not lacking and _dependent(attempt, blocks):
                doubts = doubts[:0]
        rounded = doubts[:0] if precision.reads_coarseness else perhaps_rounded(attempt, doubts)
        if not (lacking or len(doubts) or len(rounded)):
            if blocks and gain > 1 and errors.coef > tolerances.coef:
                sums = (
                    _measured(solution.residual[None], solution, blocks) if sums is None else sums
                )
                solution = refined(solution, sums[0, :-1])
            return moments, solution, max(errors)

        # A near miss that 16 digits cannot see is too near for 27, but rounding is not.
        unseen = precision.digits > 16 or (len(doubts) and not lacking)
        wanted = Precision(
            34 if small or precision.digits == 34 or (unseen and not len(rounded)) else 27,
            _columns_in_need(
                precision, sensitivity, tolerances, moments, np.vstack([doubts, rounded])
            ),
            _shared_centre(moments),
            reads_coarseness=precision.reads_coarseness or len(rounded) > 0,
        )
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


def _measured(vectors: Floats, solution: Solution, blocks: Blocks) -> Floats:
    """The `overlaps` of each combination, over all the rows."""
    centre = solution.centre
    return blocks(lambda block, w: np.array([overlaps(block, centre, v, w) for v in vectors]))


def _fits_exactly(solution: Solution, sums: Floats, problem: Problem) -> bool:
    """Whether a residual that the sums could not hear is, on the rows, only their rounding."""
    left = _unexplained(sums, np.array([len(solution.coef)]), solution)
    return bool(left[0] <= rounding_limits(solution.residual, problem))


def _dependent(attempt: Attempt, blocks: Blocks) -> bool:
    """Whether each doubted column's residual, measured on the rows, is only rounding."""
    solution, doubts = attempt.solution, attempt.doubts
    if len(doubts) > _MOST_DOUBTS:
        return False
    left = _unexplained(_measured(doubts, solution, blocks), own_terms(doubts, solution), solution)
    return bool((left <= attempt.limits).all())


def _unexplained(sums: Floats, places: Integers, solution: Solution) -> Floats:
    """Measured residuals are a little off, by a part that the terms before their places explain."""
    assert solution.whitening
    explained = (sums[:, :-1] @ solution.whitening.rows) ** 2
    explained *= np.flatnonzero(~np.isnan(solution.coef)) < places[:, None]
    left: Floats = sums[:, -1] - explained.sum(axis=1)
    return left
