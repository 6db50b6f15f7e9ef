"""`Estimate` and `Model`: everything that a fit found. They hold no rows, and refer to none."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from leastwise.arrays import Floats
from leastwise.design.counts import Counts
from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.errors import OptionError
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import Test, estimates
from leastwise.infer.quality import Score, beyond_constant, log_likelihood, overall_test, ratio
from leastwise.moments.moments import Moments
from leastwise.options.declare import declared
from leastwise.options.fitting import Options
from leastwise.options.holdout import Holdout
from leastwise.options.methods import ElasticNet
from leastwise.options.reading import FileOptions, Reading
from leastwise.solve.solution import Solution, Whitening

if TYPE_CHECKING:
    from leastwise.model.selection import Selection
    from leastwise.solve.absorb import Absorbed
    from leastwise.solve.descent import Descent
    from leastwise.solve.penalty import Path


@dataclass(frozen=True, eq=False)
class Penalised:
    penalty: ElasticNet
    """With the alpha that was used."""
    path: "Path | None" = None
    """The alphas that were tried, if cross-validation chose."""
    search: ElasticNet | None = None
    """How it was asked to choose."""


class Margins(NamedTuple):
    """The mean and the standard deviation of each column of a block."""

    means: Floats
    spreads: Floats


@dataclass(eq=False)
class Estimate:
    """What an estimator finds: enough to predict with."""

    design: Design
    counts: Counts
    solution: Solution
    weight: float
    moments: Moments | None
    """Of the columns net of any absorbed effects. None if the fit worked on the rows."""
    absorbed: "Absorbed | None" = None
    descent: "Descent | None" = None
    penalised: Penalised | None = None
    selection: "Selection | None" = None
    error: float = 0.0
    """The relative error to expect in the coefficients."""
    centred_total: float | None = None
    """The target's sum of squares about its mean, if the columns add up to a constant though the
    model has no intercept."""
    positive: bool = False
    """Whether the slopes were kept from being negative."""
    margins: Margins | None = None
    """Of the raw columns, if the moments do not tell them."""
    wide_rank: int | None = None
    """The rank, if the terms outnumbered the rows and got the solution of least norm."""

    @property
    def is_shrunk(self) -> bool:
        """Whether a penalty or a bound holds the coefficients back from least squares."""
        return bool(self.penalised) or (self.positive and self.solution.whitening is None)

    @property
    def spec(self) -> Spec:
        return self.design.spec

    @property
    def rank(self) -> int:
        return (self.wide_rank or self.solution.rank) + (self.absorbed.rank if self.absorbed else 0)

    @property
    def df(self) -> float:
        return self.counts.n - self.rank

    @property
    def variance(self) -> float:
        """σ². A penalty or a bound uses an unknown part of each degree of freedom: then NaN."""
        return math.nan if self.is_shrunk else ratio(self.solution.rss, self.df)

    @property
    def whitening(self) -> Whitening:
        if self.solution.whitening is None:
            raise OptionError("This is for a least-squares optimum, which the fit is not.")
        return self.solution.whitening

    @property
    def has_constant(self) -> bool:
        """Whether it can fit any constant, so that R² and F are about the mean."""
        return self.spec.intercept or self.centred_total is not None

    @property
    def total(self) -> float:
        """The sum of squares that R² is a share of."""
        about_mean = self.absorbed.total if self.absorbed else self.centred_total
        return self.solution.rss + self.solution.explained if about_mean is None else about_mean

    @property
    def explained(self) -> float:
        if self.absorbed or self.centred_total is not None:
            return self.total - self.solution.rss
        return self.solution.explained

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are only rounding."""
        return self.df < 1 or self.solution.rss <= 1e-28 * self.total

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return dict(zip(self.spec.numeric, map(tuple, self.counts.ranges.T.tolist()), strict=True))


@dataclass(eq=False)
class Model(Estimate):
    """An estimate with its errors, its scores and its settings. It is made whole, and left so."""

    covariance: Covariance | None = None
    """None if there are no standard errors."""
    smearing: float | None = None
    """For a logged target, the ratio of the average to the median."""
    train: Score | None = None
    test: Score | None = None
    test_history: Floats | None = None
    """After a descent, the test error at each of its epochs."""
    folds: tuple[Score, ...] = ()
    reading: Reading = Reading()  # noqa: RUF009
    holdout: Holdout = Holdout()  # noqa: RUF009
    scale: str = "target"
    """Whether errors and predictions are in the target's own units, or on the model's scale."""
    remarks: tuple[str, ...] = ()
    """The notes that do not follow from the rest, such as how a file was read."""
    saved_notes: tuple[str, ...] | None = None
    """All the notes, in the words of the release that saved the model."""

    def options(self) -> Options:
        """Those that would estimate it again, and score it in the same way."""
        penalty = self.penalised.penalty if self.penalised else None
        if self.penalised and self.penalised.path:
            penalty = self.penalised.search or ElasticNet(None, self.penalised.penalty.l1_ratio)
        return Options(
            solver=self.descent.settings if self.descent else None,
            penalty=penalty,
            positive=self.positive,
            cv=max(len(self.folds), 3) if self.folds else None,
            scale=self.scale,
            search=self.selection.search if self.selection else None,
            **{name: getattr(self.reading, name) for name in declared(FileOptions)},
        )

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
        return estimates(self.solution.coef, root, self.covariance, level, with_df=True)

    def overall_test(self) -> Test:
        """That the fit is no better than a constant or, if it can fit none, than zero."""
        if self.centred_total is None or self.moments is None or self.covariance is None:
            return overall_test(self.solution, self.covariance)
        constant = self.moments.about(self.solution.centre).gram[0] @ self.whitening.rows
        return beyond_constant(self.whitening.target, constant, self.explained, self.covariance)

    @cached_property
    def statistics(self) -> dict[str, Any]:
        solution, n, rss = self.solution, self.counts.n, self.solution.rss
        likelihood = log_likelihood(rss, n, self.counts.log_weights)
        likelihood = likelihood if solution.whitening else math.nan
        test = self.overall_test()
        found = {
            "formula": self.spec.formula,
            "n": int(n),
            "rows_dropped": self.counts.dropped,
            "df_resid": None if self.is_shrunk else int(self.df),
            "r2": ratio(self.explained, self.total),
            "adj_r2": 1 - ratio(self.variance * (n - self.has_constant), self.total),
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
