"""How many digits a solution can be trusted to, given the noise in its sums."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.solve.closed import Attempt


class Errors(NamedTuple):
    """The largest relative errors to expect."""

    coef: float
    """Relative to the larger of a coefficient and its standard error."""
    variance: float
    """In a coefficient's variance."""

    def within(self, tolerances: "Errors") -> bool:
        return self.coef <= tolerances.coef and self.variance <= tolerances.variance


class Sensitivity:
    """Carries the noise in the sums through to the coefficients, their variances and the RSS."""

    def __init__(self, attempt: Attempt) -> None:
        assert attempt.solution.whitening
        self.solution, self.noise, self.df = attempt.solution, attempt.moments.noise, attempt.df
        self.rows = attempt.solution.whitening.rows

    def bound(self) -> Errors:
        """No less than `errors`, by Cauchy and Schwarz, and far cheaper."""
        residual, rss = self.solution.residual, self.solution.rss
        if not rss:
            return Errors(math.inf, math.inf)
        in_design = float(self.noise.dot(np.vecdot(self.rows, self.rows)))
        in_rss = float(self.noise.dot(residual * residual)) / rss
        return Errors(math.sqrt(in_design * in_rss * max(self.df, 1)), in_design + in_rss)

    def errors(self, noise: Floats | None = None, exact: bool = False) -> Errors:
        """With the sums' own noise, or with another.

        A residual that is lost in the noise leaves no digit sure, unless the fit is `exact`.
        """
        solution, df, noise = self.solution, self.df, self.noise if noise is None else noise
        if not solution.rank:
            return Errors(0.0, 0.0)
        coef, variances, pulls = self._pulls
        leverage, in_residual = pulls @ noise, float(solution.residual**2 @ noise)
        in_design = float((leverage / variances).max())
        if not in_residual:
            return Errors(0.0, in_design)
        if df > 0 and not (solution.rss or exact):
            return Errors(math.inf, in_design)
        sizes = np.maximum(coef**2, variances * (solution.rss / max(df, 1)) + 1e-300)
        in_variances = in_design + (in_residual / solution.rss if solution.rss else 0)
        with np.errstate(over="ignore"):  # for a coefficient of zero in an exact fit
            return Errors(math.sqrt(float((leverage / sizes).max()) * in_residual), in_variances)

    def culprits(self, tolerances: Errors) -> Integers:
        """A few columns without whose noise the errors would be within the tolerances."""
        _, variances, pulls = self._pulls
        in_design = (pulls / variances[:, None]).max(axis=0, initial=0) * self.noise
        in_residual = self.solution.residual**2 * self.noise
        order = np.argsort(-in_design - in_residual / (self.solution.rss or in_residual.sum() or 1))
        noise, count = self.noise.copy(), 0
        while count < len(order) and not self.errors(noise).within(tolerances):
            count += 1 + count // 2
            noise[order[:count]] = 0
        return order[:count]

    @cached_property
    def _pulls(self) -> tuple[Floats, Floats, Floats]:
        """The kept coefficients, their unscaled variances, and how hard each column pulls each."""
        root, coef = self.solution.root(), self.solution.coef
        # A matrix times its own transpose takes half as long, and holds all but the intercept's.
        pulls = (self.rows @ self.rows.T).take(self.solution.columns, axis=0)
        pulls[0] = self.rows @ root[0]
        if len(self.solution.nulls):
            root, pulls, coef = (each[~np.isnan(coef)] for each in (root, pulls, coef))
        return coef, np.vecdot(root, root), np.square(pulls, out=pulls)
