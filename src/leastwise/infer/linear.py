"""Intervals and tests for linear functions of the coefficients.

Coefficients, hypotheses, effects and contrasts all come through here.
"""

import math
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.errors import OptionError
from leastwise.infer.covariance import Covariance
from leastwise.solve.solution import Solution


class Test(NamedTuple):
    f: float
    df: int
    p: float


def critical_t(level: float, df: float) -> float:
    from scipy.special import stdtrit

    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise OptionError(f"The level must be between 0 and 1, like 0.95, not {level!r}.")
    return float(-stdtrit(df, (1 - level) / 2))


def estimates(
    values: Floats, z: Floats | None, covariance: Covariance | None, level: float
) -> dict[str, Floats]:
    """The usual table, for combinations whose orthonormal coordinates are the rows of z."""
    from scipy.special import stdtr

    df = math.nan if covariance is None else covariance.df
    se = values * np.nan if covariance is None or z is None else np.sqrt(covariance.variances(z))
    with np.errstate(all="ignore"):
        t = np.where(se > 0, values / se, np.nan)
    margin = critical_t(level, df) * se
    return {
        "estimate": values,
        "se": se,
        "t": t,
        "p": 2 * stdtr(df, -np.abs(t)),
        "low": values - margin,
        "high": values + margin,
    }


def centred(solution: Solution, rows: Floats) -> Floats:
    """Combinations of a block's raw rows, as the same combinations of its centred rows."""
    return rows - rows[:, :1] * solution.centre


def combinations(
    solution: Solution,
    rows: Floats,
    covariance: Covariance | None,
    level: float,
    offset: Floats | float = 0.0,
) -> dict[str, Floats]:
    """The table for the fitted values of centred rows, each plus an offset."""
    z = None if solution.whitening is None else rows @ solution.whitening.rows
    return estimates(offset - rows @ solution.residual, z, covariance, level)


def undetermined(solution: Solution, images: Floats, sizes: Floats) -> Mask:
    """Whether rows, of these absolute values, break each dependency that aliased a column."""
    return np.abs(images) > solution.slack + 1e-9 * sizes @ np.abs(solution.nulls).T


def wald(z: Floats, gaps: Floats, covariance: Covariance) -> float:
    """The χ² statistic that independent combinations are `gaps` away from their null values.

    It is NaN if their covariance is singular.
    """
    if not len(z):
        return 0.0
    lengths = np.linalg.norm(z, axis=1)
    basis, triangle = np.linalg.qr((z / lengths[:, None]).T)
    return wald_in(basis.T, np.linalg.solve(triangle.T, gaps / lengths), covariance)


def wald_in(basis: Floats, gaps: Floats, covariance: Covariance) -> float:
    """As `wald`, for combinations that are orthonormal."""
    if covariance.meat is None:
        return float(gaps @ gaps) / covariance.variance if covariance.variance else math.nan
    values, vectors = np.linalg.eigh(covariance.between(basis))
    if values[0] <= 1e-12 * np.abs(covariance.meat).max():
        return math.nan
    return float(((gaps @ vectors) ** 2 / values).sum())


def f_test(chi_square: float, count: int, df: float) -> Test:
    from scipy.special import fdtrc

    f = max(chi_square, 0) / count if count and not math.isnan(chi_square) else math.nan
    return Test(f, count, float(fdtrc(count, df, f)))
