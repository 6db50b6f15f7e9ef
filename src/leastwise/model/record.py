"""`Model`: everything that a fit found. It holds no rows, and refers to none."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from leastwise.arrays import Floats
from leastwise.design.census import Census
from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.design.split import Holdout
from leastwise.errors import OptionError
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import estimates
from leastwise.infer.quality import Score, log_likelihood, overall_test, ratio
from leastwise.moments.moments import Moments
from leastwise.options.reading import Reading
from leastwise.solve.absorb import Absorbed
from leastwise.solve.descent import Descent
from leastwise.solve.penalty import ElasticNet, Path
from leastwise.solve.solution import Solution


@dataclass(frozen=True, eq=False)
class Penalised:
    penalty: ElasticNet
    """With the alpha that was used."""
    path: Path | None = None
    """The alphas that were tried, if cross-validation chose."""


@dataclass(frozen=True, eq=False)
class Model:
    design: Design
    census: Census
    solution: Solution
    weight: float
    moments: Moments | None
    """Of the columns net of any absorbed effects. None if the fit worked on the rows."""
    absorbed: Absorbed | None = None
    descent: Descent | None = None
    penalised: Penalised | None = None
    covariance: Covariance | None = None
    """None if there are no standard errors."""
    smearing: float | None = None
    """For a logged target, the ratio of the average to the median."""
    train: Score | None = None
    test: Score | None = None
    folds: tuple[Score, ...] = ()
    reading: Reading = Reading()  # noqa: RUF009
    holdout: Holdout = Holdout()  # noqa: RUF009
    scale: str = "target"
    """Whether errors and predictions are in the target's own units, or on the model's scale."""
    notes: tuple[str, ...] = ()

    def but(self, **changes: Any) -> "Model":
        """`dataclasses.replace`, which on this many fields is a large part of a small fit."""
        changed = object.__new__(Model)
        vars(changed).update(vars(self), **changes)
        vars(changed).pop("statistics", None)
        return changed

    @property
    def spec(self) -> Spec:
        return self.design.spec

    @property
    def rank(self) -> int:
        return self.solution.rank + (self.absorbed.rank if self.absorbed else 0)

    @property
    def df(self) -> float:
        return self.census.n - self.rank

    @property
    def variance(self) -> float:
        """σ². A penalty uses an unknown part of each degree of freedom, so then it has none."""
        return math.nan if self.penalised else ratio(self.solution.rss, self.df)

    @property
    def total(self) -> float:
        """The sum of squares that R² is a share of."""
        return self.absorbed.total if self.absorbed else self.solution.rss + self.solution.explained

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are only rounding."""
        return self.df < 1 or self.solution.rss <= 1e-28 * self.total

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        assert self.census.ranges is not None
        return dict(zip(self.spec.numeric, map(tuple, self.census.ranges.T.tolist()), strict=True))

    def covariance_for(self, what: str) -> Covariance:
        if self.covariance is None:
            raise OptionError(
                f"{what} needs standard errors, and this fit has none. Its notes say why."
            )
        return self.covariance

    def standard_errors(self) -> Floats:
        if self.covariance is None:
            return self.solution.coef * math.nan
        return self.covariance.variances(self.solution.root()) ** 0.5

    def coefficients(self, level: float = 0.95) -> dict[str, Floats]:
        root = self.solution.root() if self.covariance else None
        return estimates(self.solution.coef, root, self.covariance, level)

    @cached_property
    def statistics(self) -> dict[str, Any]:
        solution, n, rss = self.solution, self.census.n, self.solution.rss
        explained = self.total - rss if self.absorbed else solution.explained
        likelihood = log_likelihood(rss, n, self.census.log_weights)
        likelihood = likelihood if solution.whitening else math.nan
        test = overall_test(solution, self.covariance)
        found = {
            "formula": self.spec.formula,
            "n": int(n),
            "rows_dropped": self.census.dropped,
            "df_resid": None if self.penalised else int(self.df),
            "r2": ratio(explained, self.total),
            "adj_r2": 1 - ratio(self.variance * (n - self.spec.intercept), self.total),
            "sigma": math.sqrt(self.variance),
            "mse": rss / n,
            "f": test.f,
            "f_p": test.p,
            "aic": -2 * likelihood + 2 * (self.rank + 1),
            "bic": -2 * likelihood + math.log(n) * (self.rank + 1),
            "se_kind": self.covariance.kind if self.covariance else None,
        }
        if self.absorbed:
            found["within_r2"] = ratio(solution.explained, solution.explained + rss)
        if self.covariance and self.covariance.clusters:
            found["clusters"] = list(self.covariance.clusters)
        if self.covariance and self.covariance.lags is not None:
            found["lags"] = self.covariance.lags
        if self.penalised:
            found["alpha"] = self.penalised.penalty.alpha
        if self.train and self.test:
            found |= {"train": self.train.metrics(), "test": self.test.metrics()}
        if self.folds:
            errors = [fold.mse for fold in self.folds]
            mean = sum(errors) / len(errors)
            spread = math.sqrt(ratio(sum((e - mean) ** 2 for e in errors), len(errors) - 1))
            found["cv"] = sum(self.folds, Score()).metrics() | {"mse_sd": spread, "folds": errors}
        return found
