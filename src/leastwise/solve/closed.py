"""The closed form: solve XᵀX·b = Xᵀy, and say how many digits the answer can be trusted to.

Columns are taken from left to right, as in R, so the later of two dependent ones is aliased. A
column is dependent when its residual on those before it is no more than their rounding explains.
"""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.moments.moments import Moments
from leastwise.moments.wide import like, matmul
from leastwise.solve.factor import factorise
from leastwise.solve.solution import TARGET, Problem, Solution, Whitening

_ROUNDING_MARGIN = 2.0
_NOISE_MARGIN = 64.0
SLACK_MARGIN = 100.0
"""How many times the typical training row a new row may stray from a dependency."""
_NEGLIGIBLE = 1e-7
"""The share of a dependency below which a column plays no part in it."""


@dataclass(frozen=True)
class Attempt:
    solution: Solution
    errors: tuple[float, float]
    """The largest relative errors to expect: in a coefficient, and in a coefficient's variance."""
    doubts: Floats
    """Those of the solution's nulls that only noise in the sums may have made zero."""
    limits: Floats
    """The sum of squares up to which each doubt is a true dependency."""


def solve(moments: Moments, problem: Problem) -> Attempt:
    if not problem.intercept:
        moments = moments.about(np.zeros(len(moments.centre)))
    used = np.concatenate((problem.columns, (TARGET,)))
    noise = np.sqrt(moments.noise[used])
    rounding = _ROUNDING_MARGIN * problem.rounding[used]

    def floor(vectors: Floats) -> Floats:
        sizes = np.abs(vectors)
        floors: Floats = (rounding[: len(sizes)] @ sizes) ** 2
        floors += _NOISE_MARGIN * (noise[: len(sizes)] @ sizes) ** 2
        return floors

    with moments.numbers() as sums:
        factor = factorise(sums[used[:, None], used], floor)
        kept = factor.kept[:-1].nonzero()[0]
        # The row of zeros lies far from the centre, so its value needs the sums' full precision.
        origin = -moments.centre[used]
        origin[0] = problem.intercept
        rows = np.array([sums[TARGET, used], like(origin, sums)])
        overlaps, at_origin = matmul(rows, factor.residuals).astype(float, copy=False)
        residuals = factor.residuals.astype(float, copy=False)
        squares = factor.squares.astype(float, copy=False)

    def in_block(columns: Integers) -> Floats:
        """These columns' residuals, as combinations of all the block's columns."""
        vectors = np.zeros((len(moments.centre), len(columns)))
        vectors[used] = residuals.take(columns, axis=1)
        return vectors

    lengths, basis = np.sqrt(squares[kept]), in_block(kept)
    basis /= lengths
    whitening = Whitening(basis, at_origin[kept] / lengths, overlaps[kept] / lengths)
    coef = 0.0 - residuals[:-1, -1]
    if problem.intercept:
        coef[0] = 0.0 - at_origin[-1]
    df = problem.n - len(kept)
    # A residual that the sums cannot tell from zero is zero, as it is with no degree of freedom.
    heard = (noise @ np.abs(residuals[:, -1])) ** 2
    rss = float(squares[-1]) if df > 0 and squares[-1] > heard else 0.0
    explained = whitening.target[int(problem.intercept) :]

    nulls, slack, doubts, limits = basis.T[:0], lengths[:0], basis.T[:0], lengths[:0]
    if len(kept) < len(coef):
        aliased = ~factor.kept[:-1]
        coef[aliased] = np.nan
        nulls = in_block(aliased.nonzero()[0]).T.copy()
        nulls, slack, doubts, limits = _examine(nulls, squares[:-1][aliased], moments, problem)
    solution = Solution(
        problem.columns,
        moments.centre,
        coef,
        in_block(np.array([-1])).ravel(),
        rss,
        float(explained @ explained),
        nulls,
        slack,
        whitening,
    )
    return Attempt(solution, _errors(solution, moments.noise, df), doubts, limits)


def refined(solution: Solution, overlaps: Floats) -> Solution:
    """One step of iterative refinement, from the residuals' products with the columns."""
    whitening = solution.whitening
    assert whitening
    step = overlaps @ whitening.rows
    return replace(
        solution,
        coef=solution.coef + solution.root() @ step,
        residual=solution.residual - whitening.rows @ step,
        whitening=replace(whitening, target=whitening.target + step),
    )


def _examine(
    nulls: Floats, squares: Floats, moments: Moments, problem: Problem
) -> tuple[Floats, Floats, Floats, Floats]:
    """The nulls and their slack; then those in doubt, and their limits."""
    sizes = np.abs(nulls)
    limits = rounding_limits(nulls, problem)
    noises = _NOISE_MARGIN * (sizes @ np.sqrt(moments.noise)) ** 2
    # Whole counts leave no room for a near miss, so a dependency among indicators is certain.
    counted = ~(participants(nulls, moments, 0.0) & ~problem.indicators).any(axis=1)
    doubtful = (squares + noises / _NOISE_MARGIN > limits) & ~counted
    slack = SLACK_MARGIN * np.sqrt((limits + noises) / moments.weight)
    return nulls, slack, nulls[doubtful], limits[doubtful]


def rounding_limits(vectors: Floats, problem: Problem) -> Floats:
    """The sum of squares that the inputs' rounding can leave in each combination of columns."""
    return (_ROUNDING_MARGIN * np.abs(vectors) @ problem.rounding) ** 2


def participants(nulls: Floats, moments: Moments, floor: Floats | float) -> Mask:
    """Which columns take a real part in each dependency: more than `floor`, for a typical row."""
    shares = np.abs(nulls) * np.sqrt(moments.gram.diagonal().clip(0) / moments.weight)
    real: Mask = shares > np.maximum(_NEGLIGIBLE * shares.max(axis=1), floor)[:, None]
    return real


def _errors(solution: Solution, noise: Floats, df: float) -> tuple[float, float]:
    """Carry the noise in the sums through to the coefficients, their variances and the RSS."""
    assert solution.whitening
    if not solution.rank:
        return 0.0, 0.0
    root, coef = solution.root(), solution.coef
    if len(solution.nulls):
        root, coef = root[~np.isnan(coef)], coef[~np.isnan(coef)]
    pulls = root @ solution.whitening.rows.T
    leverage, variances = np.square(pulls, out=pulls) @ noise, np.vecdot(root, root)
    in_residual = float(solution.residual**2 @ noise)
    in_design = float((leverage / variances).max())
    if not in_residual:
        return 0.0, in_design
    if df > 0 and not solution.rss:
        return np.inf, in_design
    sizes = np.maximum(coef**2, variances * (solution.rss / max(df, 1)) + 1e-300)
    in_variances = in_design + (in_residual / solution.rss if df > 0 else 0)
    return float(np.sqrt((leverage / sizes).max() * in_residual)), in_variances
