"""The closed form: solve XᵀX·b = Xᵀy.

Columns are taken from left to right, as in R, so the later of two dependent ones is aliased. A
column is dependent when its residual on those before it is no more than their rounding explains.
"""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.moments.moments import Moments
from leastwise.solve.factor import Factor, factorise, factorise_precisely
from leastwise.solve.solution import TARGET, Problem, Solution, Whitening

_ROUNDING_MARGIN = 2.0
_NOISE_MARGIN = 64.0
R_TOLERANCE = 1e-7
"""R aliases a column whose residual is less than this share of its length."""
SLACK_MARGIN = 100.0
"""How many times the typical training row a new row may stray from a dependency."""
_NEGLIGIBLE = 1e-7
"""The share of a dependency below which a column plays no part in it."""
_TARGET = np.array([TARGET])


@dataclass(frozen=True)
class Attempt:
    solution: Solution
    moments: Moments
    """About the solution's centre."""
    df: float
    doubts: Floats
    """Those of the solution's nulls that only noise in the sums may have made zero."""
    limits: Floats
    """The sum of squares up to which each doubt is a true dependency."""


def solve(moments: Moments, problem: Problem) -> Attempt:
    intercept = problem.intercept
    if not intercept:
        moments = moments.about(np.zeros(len(moments.centre)))
    used = np.concatenate((problem.columns, _TARGET))
    noise = np.sqrt(moments.noise[used])
    factor, overlaps, at_origin = _factor(moments, problem, used, noise)
    vectors = np.zeros((len(moments.centre), len(used)))  # the residuals, in the block's columns
    vectors[used] = factor.residuals
    aliased = ~factor.kept[:-1]
    lost = np.count_nonzero(aliased)
    kept = np.flatnonzero(~aliased) if lost else slice(-1)

    lengths = np.sqrt(factor.squares[kept])
    whitening = Whitening(
        vectors[:, kept] / lengths, at_origin[kept] / lengths, overlaps[kept] / lengths
    )
    coef = 0.0 - factor.residuals[:-1, -1]
    if intercept:
        coef[0] = 0.0 - at_origin[-1]
    df, rss = problem.n - len(lengths), float(factor.squares[-1])
    # A residual that the sums cannot tell from zero is zero, as it is with no degree of freedom.
    if df <= 0 or not rss > noise.dot(np.abs(factor.residuals[:, -1])) ** 2:
        rss = 0.0
    explained = whitening.target[int(intercept) :]

    nulls = doubts = np.zeros((0, len(vectors)))
    slack = limits = np.zeros(0)
    if lost:
        coef[aliased], nulls = np.nan, vectors[:, :-1][:, aliased].T.copy()
        limits = rounding_limits(nulls, problem)
        if moments.coarseness is not None:
            limits = np.maximum(limits, coarse_limits(nulls, problem.columns[aliased], moments))
        slack, doubtful = _examine(nulls, factor.squares[:-1][aliased], limits, moments, problem)
        doubts, limits = nulls[doubtful], limits[doubtful]
    solution = Solution(
        problem.columns,
        moments.centre,
        coef,
        vectors[:, -1].copy(),
        rss,
        float(explained.dot(explained)),
        nulls,
        slack,
        whitening,
    )
    return Attempt(solution, moments, df, doubts, limits)


def _factor(
    moments: Moments, problem: Problem, used: Integers, noise: Floats
) -> tuple[Factor, Floats, Floats]:
    """Also each residual's product with the target, and its value for the row of zeros."""
    errors = np.array([_ROUNDING_MARGIN * problem.rounding[used], _NOISE_MARGIN**0.5 * noise])

    def floor(vectors: Floats, columns: Integers | slice) -> Floats:
        lengths = errors[:, columns].dot(np.abs(vectors))
        lengths *= lengths
        floors: Floats = lengths[0] + lengths[1]
        if moments.coarseness is None:
            return floors
        whole = np.zeros((len(floors), len(moments.centre)))
        whole[:, used[columns]] = vectors.T
        return np.maximum(floors, coarse_limits(whole, used[columns][-len(floors) :], moments))

    gram, origin = moments.gram.take(used, 0).take(used, 1), -moments.centre[used]
    origin[0] = problem.intercept
    if moments.low is None:
        factor = factorise(gram, floor)
        return factor, gram[-1].dot(factor.residuals), origin.dot(factor.residuals)
    precise = np.flatnonzero(moments.precise[used] | (used <= TARGET))
    return factorise_precisely(
        gram, precise, moments.parts(used[precise])[..., used], floor, origin
    )


def refined(solution: Solution, overlaps: Floats) -> Solution:
    """One step of iterative refinement, from the residuals' products with the columns."""
    whitening = solution.whitening
    assert whitening
    step = overlaps @ whitening.rows
    return replace(
        solution,
        coef=solution.coef + solution.root() @ step,
        residual=solution.residual - whitening.rows @ step,
        whitening=Whitening(whitening.rows, whitening.intercept, whitening.target + step),
    )


def _examine(
    nulls: Floats, squares: Floats, limits: Floats, moments: Moments, problem: Problem
) -> tuple[Floats, Mask]:
    """The slack of each null, and whether it is in doubt."""
    noises = (np.abs(nulls) @ np.sqrt(moments.noise)) ** 2
    # Whole counts leave no room for a near miss, so a dependency among indicators is certain.
    counted = ~(participants(nulls, moments, 0.0) & ~problem.indicators).any(axis=1)
    slack = SLACK_MARGIN * np.sqrt((limits + _NOISE_MARGIN * noises) / moments.weight)
    return slack, (squares.clip(0) + noises > limits) & ~counted


def rounding_limits(vectors: Floats, problem: Problem) -> Floats:
    """The sum of squares that the rounding of the inputs' types can leave in each combination."""
    return (_ROUNDING_MARGIN * np.abs(vectors) @ problem.rounding) ** 2


def coarse_limits(residuals: Floats, columns: Integers, moments: Moments) -> Floats:
    """The same for the rounding that the values show, in these columns' residuals.

    That is weaker evidence, so it counts only within R's tolerance. Nor does it count for a column
    with all its digits, such as a power: that was computed from the others after their rounding.
    """
    assert moments.coarseness is not None
    shown = _ROUNDING_MARGIN * np.abs(residuals) @ np.sqrt(np.nan_to_num(moments.coarseness))
    lengths = np.minimum(shown, R_TOLERANCE * moments.sizes[columns])
    return np.where(np.isnan(moments.coarseness[columns]), 0.0, lengths**2)


def participants(nulls: Floats, moments: Moments, floor: Floats | float) -> Mask:
    """Which columns take a real part in each dependency: more than `floor`, for a typical row."""
    shares = np.abs(nulls) * np.sqrt(moments.gram.diagonal().clip(0) / moments.weight)
    real: Mask = shares > np.maximum(_NEGLIGIBLE * shares.max(axis=1), floor)[:, None]
    return real
