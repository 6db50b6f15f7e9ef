"""How well a model fits, by R's definitions; and how well it predicts."""

import math
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Array, Floats, fetched
from leastwise.errors import counted, listing
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import Test, f_test, joint_test_in
from leastwise.solve.solution import Solution


def ratio(a: float, b: float) -> float:
    return a / b if b > 0 else math.nan


def log_likelihood(rss: float, n: float, log_weights: float) -> float:
    if rss <= 0:
        return math.nan
    return (log_weights - n * (math.log(2 * math.pi * rss / n) + 1)) / 2


def overall_test(solution: Solution, covariance: Covariance | None) -> Test:
    """That every coefficient but the intercept is zero."""
    skip = int(solution.intercept)
    if covariance is None or solution.whitening is None or solution.rank == skip:
        return Test(math.nan, solution.rank - skip, math.nan)
    return joint_test_in(np.eye(solution.rank)[skip:], solution.whitening.target[skip:], covariance)


def beyond_constant(
    target: Floats, constant: Floats, explained: float, covariance: Covariance
) -> Test:
    """That the fit is constant, given the coefficients on z of the target and of the constant."""
    count = len(target) - 1
    if covariance.meat is None or not count:
        return f_test(ratio(explained, covariance.variance), count, covariance.df)
    others = np.linalg.qr(constant[:, None], "complete")[0][:, 1:].T
    return joint_test_in(others, others @ target, covariance)


@dataclass(frozen=True)
class Score:
    """Errors on some rows, as weighted means. The scores of two sets of rows add."""

    n: float = 0.0
    weight: float = 0.0
    squared: float = 0.0
    absolute: float = 0.0
    mean: float = 0.0
    spread: float = 0.0
    """The actual values' sum of squares about their mean."""
    left_out: int = 0
    """Rows that the model could not predict."""
    dropped: int = 0
    """Rows with a missing value."""
    excluded: int = 0
    """Rows that the condition left out."""

    @classmethod
    def of(cls, actual: Array, errors: Array, weights: Array | None, n: float) -> "Score":
        def total(values: Array, times: Array | None = None) -> Array:
            values = values if weights is None else values * weights
            return values.sum() if times is None else values @ times

        weight = float(len(actual) if weights is None else weights.sum())
        mean = total(actual) / weight
        centred = actual - mean
        sums = total(errors, errors), total(abs(errors)), mean, total(centred, centred)
        squared, absolute, mean, spread = fetched(sums)
        return cls(float(n), weight, squared, absolute, mean, spread)

    def __add__(self, other: "Score") -> "Score":
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        return Score(
            self.n + other.n,
            weight,
            self.squared + other.squared,
            self.absolute + other.absolute,
            self.mean + share * step,
            self.spread + other.spread + step * step * share * self.weight,
            self.left_out + other.left_out,
            self.dropped + other.dropped,
            self.excluded + other.excluded,
        )

    @property
    def mse(self) -> float:
        return ratio(self.squared, self.weight)

    @property
    def why_no_rows(self) -> str:
        causes = {
            "outside the model's condition": self.excluded,
            "with a missing value": self.dropped,
            "with a level or a mix of values not seen in training": self.left_out,
        }
        found = listing(f"{counted(n, 'row')} {cause}" for cause, n in causes.items() if n)
        return f"the score leaves out {found}" if found else "there are none, or every weight is 0"

    def metrics(self) -> dict[str, float]:
        return {
            "n": int(self.n),
            "mse": self.mse,
            "rmse": math.sqrt(self.mse),
            "mae": ratio(self.absolute, self.weight),
            "r2": 1 - ratio(self.squared, self.spread),
        }
