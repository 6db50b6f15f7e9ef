"""Ridge, lasso and elastic net: minimise RSS/2n + α·(ρ·‖b‖₁ + (1 − ρ)/2·‖b‖²).

b is on predictors scaled to unit variance, and the intercept is free. The solvers take rows whose
cross-products are the data's: a square root of the moments, or the data's own rows if fewer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.errors import OptionError
from leastwise.moments.moments import Moments
from leastwise.solve.lasso import lasso_exactly, lasso_path, later_twins
from leastwise.solve.solution import TARGET, Solution, has_intercept, residual_vectors

PATH_LENGTH = 100


@dataclass(frozen=True, eq=False)
class Path:
    """The fits along the penalties that were tried, the strongest first."""

    alphas: Floats
    coefs: Floats
    """On the scaled predictors, without the intercept."""
    mse: Floats
    """A row for each fold, on the model's scale."""


@dataclass(frozen=True, eq=False)
class Root:
    """Weighted rows of a block about a centre, or any rows with the same cross-products."""

    rows: Floats
    centre: Floats

    @classmethod
    def of(cls, moments: Moments) -> "Root":
        scales = np.sqrt(moments.gram.diagonal().clip(0))
        divisors = np.where(scales > 0, scales, 1)
        values, vectors = np.linalg.eigh(moments.gram / np.outer(divisors, divisors))
        return cls(np.sqrt(values.clip(0))[:, None] * vectors.T * scales, moments.centre)

    @classmethod
    def stacked(cls, roots: Sequence["Root"]) -> "Root":
        if len(roots) == 1:
            return roots[0]
        centre = np.sort([root.centre for root in roots], axis=0)[len(roots) // 2]
        rows = np.vstack([root.about(centre) for root in roots])
        return cls(np.asarray(np.linalg.qr(rows, "r")) if len(rows) > len(centre) else rows, centre)

    @property
    def weight(self) -> float:
        return float(self.rows[:, 0] @ self.rows[:, 0])

    def about(self, centre: Floats) -> Floats:
        if np.array_equal(centre, self.centre):
            return self.rows
        return self.rows + np.outer(self.rows[:, 0], self.centre - centre)

    def mse(self, coefs: Floats, columns: Integers) -> Floats:
        """The mean squared error of each row of coefficients."""
        errors = self.rows @ residual_vectors(coefs, columns, self.centre).T
        return np.einsum("ij,ij->j", errors, errors) / self.weight  # type: ignore[no-any-return]


class Scaled:
    """The problem with its predictors at unit variance, and its rows at unit total weight."""

    def __init__(self, root: Root, columns: Integers, l1_ratio: float) -> None:
        self.root, self.columns, self.l1_ratio = root, columns, l1_ratio
        self.intercept = has_intercept(columns)
        slopes = columns[int(self.intercept) :]
        if not len(slopes):
            raise OptionError("A penalty needs at least one predictor to shrink.")
        used = np.append(slopes, TARGET)
        unit = root.rows[:, 0] / math.sqrt(root.weight)
        values = root.rows.T[used] / math.sqrt(root.weight)
        offsets = values @ unit
        self.means = (root.centre[used] + offsets) * self.intercept
        values -= np.outer(offsets, unit)
        spreads = np.sqrt(np.einsum("ij,ij->i", values, values))
        varies = spreads > 1e-7 * np.abs(offsets)  # what is left of a constant is rounding
        values[~varies] = 0
        if not self.intercept:
            values += np.outer(root.centre[used] + offsets, unit)
        self.scales = np.where(varies, spreads, 1)[:-1]
        self.x, self.y = values[:-1] / self.scales[:, None], values[-1]
        if l1_ratio == 1:  # the lasso may split a weight among twins in any way, so choose one
            self.x[later_twins(self.x)] = 0

    def alphas(self) -> Floats:
        """From the least penalty that zeroes every coefficient, down to a slight one."""
        if self.l1_ratio == 0:
            return np.geomspace(1e3, 1e-6, PATH_LENGTH)
        most = (np.abs(self.x @ self.y).max() or 1.0) / max(self.l1_ratio, 1e-3)
        wide = len(self.x) > len(self.y)
        return np.geomspace(most, most * (1e-2 if wide else 1e-4), PATH_LENGTH)

    def path(self, alphas: Floats) -> Floats:
        """Scaled coefficients for each alpha, closely enough to compare their errors."""
        if self.l1_ratio > 0:
            return lasso_path(self.x, self.y, alphas, self.l1_ratio)
        left, values, right = np.linalg.svd(self.x, full_matrices=False)
        return (values * (right @ self.y) / (values**2 + alphas[:, None])) @ left.T  # type: ignore[no-any-return]

    def exactly(self, alpha: float) -> Floats:
        if self.l1_ratio == 0:
            return self.path(np.array([alpha]))[0]  # type: ignore[no-any-return]
        lead = self.alphas()[::5]
        start = self.path(np.append(lead[lead > alpha], alpha))[-1]
        return lasso_exactly(self.x, self.y, alpha, self.l1_ratio, start)

    def in_units(self, scaled: Floats) -> Floats:
        """Rows of scaled coefficients in the data's units, with their intercepts."""
        slopes = scaled / self.scales
        if not self.intercept:
            return slopes
        return np.column_stack([self.means[-1] - slopes @ self.means[:-1], slopes])

    def solution(self, alpha: float) -> Solution:
        scaled = self.exactly(alpha)
        coef, centre = self.in_units(scaled[None])[0], self.root.centre
        residual = residual_vectors(coef[None], self.columns, centre)[0]
        if self.intercept:  # the residuals add up to zero, which is surer than the far intercept
            unit, residual[0] = self.root.rows[:, 0], 0
            residual[0] = -(unit @ (self.root.rows @ residual)) / self.root.weight
        errors = self.y - scaled @ self.x
        rss, tss = (self.root.weight * float(v @ v) for v in (errors, self.y))
        nulls = np.zeros((0, len(centre)))
        return Solution(self.columns, centre, coef, residual, rss, tss - rss, nulls, coef[:0], None)
