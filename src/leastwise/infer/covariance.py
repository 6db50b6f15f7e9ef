"""The covariance of the coefficients on z, the fit's orthonormal coordinates.

There the sandwich's bread is the identity, so a robust covariance is its meat alone.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.errors import DataError

if TYPE_CHECKING:
    from leastwise.infer.satterthwaite import Satterthwaite

UNSEEN_SHARE = 1e-4
"""Of an estimate's variance, the most that its standard error may be unable to see."""


@dataclass(frozen=True, eq=False)
class Covariance:
    kind: str
    df: float
    """For t and F; with `satterthwaite`, the most that a combination can have."""
    variance: float = 0.0
    """σ², for the classical kind."""
    meat: Floats | None = None
    clusters: tuple[int, ...] = ()
    lags: int | None = None
    chose_lags: bool = False
    periods: int | None = None
    """For Driscoll-Kraay."""
    decided: Floats | None = None
    """Orthonormal rows: the combinations that one row or one cluster decides. It fits itself
    exactly there, so the residuals say nothing of their error."""
    satterthwaite: "tuple[Satterthwaite, ...]" = ()
    """For each cluster column. A combination has the fewest degrees of freedom that any gives."""
    remarks: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """As a table would give it."""
        if self.kind == "HAC":
            return "Driscoll-Kraay" if self.periods else "Newey-West"
        return "CR1" if self.kind == "cluster" else self.kind  # as formats 1 and 2 have it

    def is_decided(self, z: Floats) -> Mask:
        """Whether each of the combinations that are the rows of z has no standard error."""
        if self.decided is None:
            return np.zeros(len(z), bool)
        unseen = z @ self.decided.T
        return np.vecdot(unseen, unseen) > UNSEEN_SHARE * np.vecdot(z, z)  # type: ignore[no-any-return]

    def between(self, z: Floats) -> Floats:
        """The covariance matrix of the combinations."""
        if self.meat is None:
            return self.variance * (z @ z.T)
        decided = self.is_decided(z)
        return np.where(decided | decided[:, None], np.nan, z @ self.meat @ z.T)

    def variances(self, z: Floats) -> Floats:
        lengths: Floats = np.einsum("ij,ij->i", z, z)
        if self.meat is None:
            return self.variance * lengths
        variances = np.einsum("ij,ij->i", z @ self.meat, z)
        if (variances < -1e-12 * lengths * np.abs(self.meat).max(initial=0)).any():
            raise DataError(
                "This model was saved with a two-way covariance that gives a negative variance "
                "here. Fit it again."
            )
        return np.where(self.is_decided(z), np.nan, np.maximum(variances, 0))

    def degrees(self, z: Floats) -> Floats:
        """Each combination's degrees of freedom; NaN if it has no standard error."""
        degrees = np.where(np.isnan(z).any(axis=1) | self.is_decided(z), np.nan, self.df)
        for column in self.satterthwaite:
            known = ~np.isnan(degrees)
            degrees[known] = np.fmin(column.each(z[known]).clip(1), degrees[known])
        return degrees

    def joint_correction(self, basis: Floats) -> tuple[float, float]:
        """The factor on the F of orthonormal combinations, and its denominator's df.

        Where the covariance is known to be noisy, the statistic is taken as Hotelling's T².
        """
        if not (self.satterthwaite or self.chose_lags):
            return 1.0, self.df
        df = min([self.df, *(max(column.together(basis), 1) for column in self.satterthwaite)])
        left = df - len(basis) + 1
        return (left / df, left) if left > 0 else (np.nan, np.nan)
