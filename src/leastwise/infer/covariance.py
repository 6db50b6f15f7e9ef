"""The covariance of the coefficients on z, the fit's orthonormal coordinates.

There the sandwich's bread is the identity, so a robust covariance is its meat alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import DataError

FULL_LEVERAGE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Covariance:
    kind: str
    df: float
    """For t and F."""
    variance: float = 0.0
    """σ², for the classical kind."""
    meat: Floats | None = None
    clusters: tuple[int, ...] = ()
    lags: int | None = None

    def between(self, z: Floats) -> Floats:
        """The covariance matrix of the combinations that are the rows of z."""
        return self.variance * (z @ z.T) if self.meat is None else z @ self.meat @ z.T

    def variances(self, z: Floats) -> Floats:
        lengths: Floats = np.einsum("ij,ij->i", z, z)
        if self.meat is None:
            return self.variance * lengths
        variances = np.einsum("ij,ij->i", z @ self.meat, z)
        if (variances < -1e-12 * lengths * np.abs(self.meat).max(initial=0)).any():
            raise DataError(
                "Clustering by two columns gives a negative variance here, as it can when one has "
                "few clusters. Cluster by one column, the one with fewer and larger clusters."
            )
        return np.maximum(variances, 0)  # type: ignore[no-any-return]


def sandwich_weights(kind: str, scores: Floats, leverage: Floats | None) -> Floats:
    """Each row's weight in the meat of HC0 to HC3, from its weighted residual."""
    if leverage is None:
        return scores * scores
    return scores * scores / (1 - leverage) ** (1 if kind == "HC2" else 2)


def clustered_meat(
    groupings: Sequence[Floats], n: float, parameters: int, smallest_count: bool
) -> Floats:
    """From the scores' sums by cluster: one table, or one each for two columns and their pairs.

    Each table is scaled by G/(G − 1), as in sandwich, or by that of the smallest G, as in fixest.
    """
    meat = np.zeros((groupings[0].shape[1],) * 2)
    for sums, sign in zip(groupings, (1, 1, -1), strict=False):
        count = min(map(len, groupings)) if smallest_count else len(sums)
        meat += sign * count / (count - 1) * (sums.T @ sums)
    return meat * ((n - 1) / (n - parameters))
