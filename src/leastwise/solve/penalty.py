"""Ridge, lasso and elastic net: minimise RSS/2n + α·(ρ·‖b‖₁ + (1 − ρ)/2·‖b‖²).

b is on predictors scaled to unit variance, and the intercept is free. Some of b may be bounded, so
that they cannot be negative; α may then be 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.solve.lasso import lasso_exactly, lasso_path, later_twins
from leastwise.solve.standardised import Standardised, Sums

PATH_LENGTH = 100


@dataclass(frozen=True, eq=False)
class Path:
    """The fits along the penalties that were tried, the strongest first."""

    alphas: Floats
    coefs: Floats
    """On the scaled predictors, without the intercept."""
    mse: Floats
    """A row for each fold, on the model's scale."""

    @property
    def errors(self) -> tuple[Floats, Floats]:
        """The mean over the folds, and its standard error."""
        return self.mse.mean(axis=0), self.mse.std(axis=0) / math.sqrt(max(len(self.mse) - 1, 1))

    def choice(self, rule: str) -> float:
        """The alpha of least error or, by "1se", the strongest within a standard error of that."""
        mean, se = self.errors
        best = mean.argmin()
        return float(self.alphas[(mean <= mean[best] + se[best] * (rule == "1se")).argmax()])


class Shrinkage(Standardised):
    def __init__(
        self, sums: Sums, columns: Integers, l1_ratio: float, bounded: Mask | None
    ) -> None:
        """`bounded` has an entry for each of the columns."""
        super().__init__(sums, columns)
        marks = np.zeros(len(columns), bool) if bounded is None else bounded
        self.l1_ratio, self.bounded = l1_ratio, marks[int(self.intercept) :]
        self._is_ridge = l1_ratio == 0 and not self.bounded.any()

    @cached_property
    def _problem(self) -> tuple[Floats, Floats]:
        x, y = self.root
        if self.l1_ratio == 1 and not self.bounded.any():
            x[later_twins(x)] = 0  # the lasso may split a weight among twins in any way
        return x, y

    def alphas(self) -> Floats:
        """From the least penalty that zeroes every coefficient, down to a slight one."""
        if self.l1_ratio == 0:
            return np.geomspace(1e3, 1e-6, PATH_LENGTH)
        x, y = self._problem
        most = (np.abs(x @ y).max() or 1.0) / max(self.l1_ratio, 1e-3)
        return np.geomspace(most, most * (1e-2 if len(x) > len(y) else 1e-4), PATH_LENGTH)

    def path(self, alphas: Floats, exact: bool = False) -> Floats:
        """Scaled coefficients for each alpha: exact, or close enough to compare their errors."""
        if self._is_ridge:
            values, vectors, pulls = self.spectrum
            return (pulls / (values + alphas[:, None])) @ vectors.T
        (x, y), settings = self._problem, (self.l1_ratio, self.bounded)
        coefs = lasso_path(x, y, alphas, *settings)
        for step, alpha in enumerate(alphas) if exact else ():
            coefs[step] = lasso_exactly(x, y, alpha, *settings, coefs[step])
        return coefs

    def exactly(self, alpha: float) -> Floats:
        if self._is_ridge:
            return self.path(np.array([alpha]))[0]  # type: ignore[no-any-return]
        lead = self.alphas()[::5]
        start = self.path(np.append(lead[lead > alpha], alpha))[-1]
        return lasso_exactly(*self._problem, alpha, self.l1_ratio, self.bounded, start)

    def rss_gains(self, alpha: float, coef: Floats, sets: Sequence[Integers]) -> Floats:
        """From the optimum `coef` to the optimum without each set of its coefficients."""
        skip = int(self.intercept)
        scaled, gains = np.nan_to_num(coef[skip:]) * self.scales, np.zeros(len(sets))
        live = [i for i, own in enumerate(sets) if scaled[own - skip].any()]
        for start in range(0, len(live), 256):
            chunk = live[start : start + 256]
            rss = self.rss([scaled, *(self._without(alpha, scaled, sets[i] - skip) for i in chunk)])
            gains[chunk] = rss[1:] - rss[0]
        return gains

    def _without(self, alpha: float, scaled: Floats, gone: Integers) -> Floats:
        if self._is_ridge:
            values, vectors, _ = self.spectrum
            # These columns of α·(xxᵀ + α)⁻¹, written so that the vectors need not be a full set.
            inverse = vectors @ (vectors[gone] * -(values / (values + alpha))).T
            inverse[gone, range(len(gone))] += 1
            if len(vectors) <= len(values) and vectors[gone].any(axis=1).all():
                inverse = vectors @ (vectors[gone] * (alpha / (values + alpha))).T
            return scaled - inverse @ np.linalg.solve(inverse[gone], scaled[gone])
        x, y = self.root[0].copy(), self.root[1]
        start, x[gone] = scaled.copy(), 0
        start[gone] = 0
        start = lasso_path(x, y, np.array([alpha]), self.l1_ratio, self.bounded, start)[0]
        return lasso_exactly(x, y, alpha, self.l1_ratio, self.bounded, start)
