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
    df_denominator: float = math.nan


def critical_t(level: float, df: Floats | float) -> Floats:
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise OptionError(f"The level must be between 0 and 1, like 0.95, not {level!r}.")
    if np.isnan(df).all():  # as after a penalty, which then need not wait for SciPy to load
        return np.array(df, float)
    from scipy.special import stdtrit

    distinct, places = np.unique(df, return_inverse=True)  # the quantile is slow
    return -stdtrit(distinct, (1 - level) / 2)[places]  # type: ignore[no-any-return]


def estimates(
    values: Floats,
    z: Floats | None,
    covariance: Covariance | None,
    level: float,
    *,
    with_df: bool = False,
) -> dict[str, Floats]:
    """The usual table, for combinations whose orthonormal coordinates are the rows of z.

    Each has its own degrees of freedom, which `with_df` adds as a last column.
    """
    se = df = values * np.nan
    if covariance is not None and z is not None:
        se, df = np.sqrt(covariance.variances(z)), covariance.degrees(z)
    return t_table(values, se, df, level) | ({"df": df} if with_df else {})


def t_table(values: Floats, se: Floats, df: Floats, level: float) -> dict[str, Floats]:
    with np.errstate(all="ignore"):
        t, p = np.where(se > 0, values / se, np.nan), values * np.nan
    if not np.isnan(t).all():
        from scipy.special import stdtr

        p = 2 * stdtr(df, -np.abs(t))
    margin = critical_t(level, df) * se
    return {
        "estimate": values,
        "se": se,
        "t": t,
        "p": p,
        "low": values - margin,
        "high": values + margin,
    }


def margins(
    z: Floats,
    covariance: Covariance,
    variance: float,
    of_effect: Floats | float,
    of_row: Floats | float,
    level: float,
) -> tuple[Floats, Floats]:
    """The half-widths of the intervals for a mean, and for one new row.

    `of_effect` and `of_row` are the variances of an absorbed effect and of a new row, over σ².
    """
    mean = covariance.variances(z) + variance * of_effect
    df = both = covariance.degrees(z) if covariance.satterthwaite else covariance.df
    total = mean + variance * of_row
    if covariance.satterthwaite:
        with np.errstate(all="ignore"):
            both = total**2 / (mean**2 / df + (total - mean) ** 2 / covariance.df)
        both = np.fmin(both, covariance.df)
    if (decided := covariance.is_decided(z)).any():  # a new row's interval rests on σ² anyway
        total = np.where(decided, variance * (np.vecdot(z, z) + of_effect + of_row), total)
    return critical_t(level, df) * np.sqrt(mean), critical_t(level, both) * np.sqrt(total)


def centred(solution: Solution, rows: Floats) -> Floats:
    """Combinations of a block's raw rows, as the same combinations of its centred rows."""
    return rows - rows[:, :1] * solution.centre


def combinations(
    solution: Solution,
    rows: Floats,
    covariance: Covariance | None,
    level: float,
    offset: Floats | float = 0.0,
    *,
    with_df: bool = False,
) -> dict[str, Floats]:
    """The table for the fitted values of centred rows, each plus an offset."""
    z = None if solution.whitening is None else rows @ solution.whitening.rows
    return estimates(offset - rows @ solution.residual, z, covariance, level, with_df=with_df)


def undetermined(solution: Solution, images: Floats, sizes: Floats) -> Mask:
    """Whether rows, of these absolute values, break each dependency that aliased a column."""
    return np.abs(images) > solution.slack + 1e-9 * sizes @ np.abs(solution.nulls).T


def joint_test(z: Floats, gaps: Floats, covariance: Covariance) -> Test:
    """The F test that independent combinations, `gaps` away from their null values, have them.

    It has the small-sample correction that the kind of error needs. It is NaN if their covariance
    is singular, or if one row or cluster decides any of them.
    """
    if not len(z):
        return Test(math.nan, 0, math.nan)
    return joint_test_in(*_orthonormal(z, gaps), covariance)


def joint_test_in(basis: Floats, gaps: Floats, covariance: Covariance) -> Test:
    """As `joint_test`, for combinations that are orthonormal."""
    if math.isnan(chi_square := _wald_in(basis, gaps, covariance)):
        return Test(math.nan, len(basis), math.nan)
    factor, df = covariance.joint_correction(basis)
    return f_test(factor * chi_square, len(basis), df)


def wald(z: Floats, gaps: Floats, covariance: Covariance) -> float:
    """The χ² statistic behind `joint_test`. With a variance of 1, it is a sum of squares."""
    return _wald_in(*_orthonormal(z, gaps), covariance) if len(z) else 0.0


def _orthonormal(z: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    lengths = np.linalg.norm(z, axis=1)
    basis, triangle = np.linalg.qr((z / lengths[:, None]).T)
    return basis.T, np.linalg.solve(triangle.T, gaps / lengths)


def _wald_in(basis: Floats, gaps: Floats, covariance: Covariance) -> float:
    if covariance.meat is None:
        return float(gaps @ gaps) / covariance.variance if covariance.variance else math.nan
    if covariance.is_decided(basis).any():
        return math.nan
    values, vectors = np.linalg.eigh(covariance.between(basis))
    if values[0] <= 1e-12 * np.abs(covariance.meat).max():
        return math.nan
    return float(((gaps @ vectors) ** 2 / values).sum())


def f_test(chi_square: float, count: int, df: float) -> Test:
    from scipy.special import fdtrc

    f = max(chi_square, 0) / count if count and not math.isnan(chi_square) else math.nan
    return Test(f, count, float(fdtrc(count, df, f)), df)
