"""What a solver is asked, and what it returns."""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats, Integers, Mask

TARGET = 1
"""The target's column in a block, right after the constant."""


def has_intercept(columns: Integers) -> bool:
    """Whether the first coefficient is that of the constant."""
    return len(columns) > 0 and not columns[0]


@dataclass(frozen=True, eq=False)
class Problem:
    """Which columns of the moments to regress the target on."""

    columns: Integers
    """A column for each coefficient. With an intercept, the first is the constant."""
    rounding: Floats
    """How far each column of the moments may be from its true values, as a length."""
    indicators: Mask
    """Whether each column of the moments holds only 0 and 1."""
    n: float

    @property
    def intercept(self) -> bool:
        return has_intercept(self.columns)


@dataclass(frozen=True, eq=False)
class Whitening:
    """Orthonormal coordinates z for the rows, in which inference keeps its digits."""

    rows: Floats
    """Maps a centred row of the block to z. It is the inverse of the triangular factor."""
    intercept: Floats
    """The z of the row of zeros, which is too far from the centre to be formed in float64."""
    target: Floats
    """The fit's coefficients on z."""


@dataclass(frozen=True, eq=False)
class Solution:
    columns: Integers
    centre: Floats
    coef: Floats
    """In the data's units; NaN where aliased."""
    residual: Floats
    """Maps a centred row of the block to its residual."""
    rss: float
    explained: float
    """The total sum of squares, less `rss`."""
    nulls: Floats
    """A row for each aliased column: it maps the training rows, centred, to zero."""
    slack: Floats
    """How far from zero each of these may map a row that the fit can still predict."""
    whitening: Whitening | None
    """None unless the coefficients are the least-squares optimum."""

    @property
    def rank(self) -> int:
        return len(self.coef) - len(self.nulls)

    @property
    def intercept(self) -> bool:
        return has_intercept(self.columns)

    def root(self) -> Floats:
        """Each coefficient as a combination of those on z."""
        assert self.whitening
        root = self.whitening.rows.take(self.columns, axis=0)
        if self.intercept:
            root[0] = self.whitening.intercept
        if len(self.nulls):
            root[np.isnan(self.coef)] = np.nan
        return root


def minimum_norm(solution: Solution) -> Solution:
    """Of all the equally good coefficients of an aliased fit, those with the shortest slopes."""
    if not len(solution.nulls):
        return solution
    slopes = solution.columns[int(solution.intercept) :]
    shares = np.linalg.lstsq(solution.nulls[:, slopes].T, solution.residual[slopes])[0]
    residual = solution.residual - shares @ solution.nulls
    coef = -residual[solution.columns]
    if solution.intercept:
        coef[0] += residual @ solution.centre
    none = solution.nulls[:0]
    return replace(
        solution, coef=coef, residual=residual, nulls=none, slack=coef[:0], whitening=None
    )


def residual_vectors(coefs: Floats, columns: Integers, centre: Floats) -> Floats:
    """`Solution.residual` for each row of coefficients."""
    vectors = np.zeros((len(coefs), len(centre)))
    vectors[:, columns] = -np.nan_to_num(coefs)
    vectors[:, TARGET] = 1
    vectors[:, 0] += vectors @ centre
    return vectors
