"""`Fit`: the immutable front of a fitted model. Each method hands its work to a plain function."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from leastwise.api import diagnose, effects, hypothesis, terms
from leastwise.api.frames import frame, records, strict
from leastwise.api.labelled import attached
from leastwise.api.predict import Predictor
from leastwise.api.training import Training, refuse_overwriting
from leastwise.api.update import updated
from leastwise.arrays import Array, Floats
from leastwise.errors import OptionError
from leastwise.model.record import Model
from leastwise.show.markup import Summary
from leastwise.show.results import check_sections
from leastwise.show.summary import summary

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")
Path = str | os.PathLike[str]


class _Statistic(Generic[T]):
    """One of the model's statistics, by the attribute's own name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: "Fit", owner: type) -> T:
        value = self if fit is None else fit._model.statistics.get(self._name)
        return dict(value) if isinstance(value, dict) else value  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. Arrays have an entry a term, the intercept first; tables are Polars frames.

    A statistic that is undefined is NaN, or null in a table. One that was not asked for is None.
    """

    _model: Model
    _training: Training = field(default_factory=Training)

    formula = _Statistic[str]()
    n = _Statistic[int]()
    rows_dropped = _Statistic[int]()
    df_resid = _Statistic[int | None]()
    r2 = _Statistic[float]()
    adj_r2 = _Statistic[float]()
    within_r2 = _Statistic[float | None]()
    sigma = _Statistic[float]()
    mse = _Statistic[float]()
    f = _Statistic[float]()
    f_p = _Statistic[float]()
    aic = _Statistic[float]()
    bic = _Statistic[float]()
    se_kind = _Statistic[str | None]()
    alpha = _Statistic[float | None]()
    train = _Statistic[dict[str, float] | None]()
    test = _Statistic[dict[str, float] | None]()
    cv = _Statistic[dict[str, Any] | None]()

    @property
    def terms(self) -> tuple[str, ...]:
        return self._model.design.names

    @property
    def notes(self) -> tuple[str, ...]:
        return self._model.notes

    @property
    def coef(self) -> Floats:
        """NaN for an aliased term."""
        return self._model.solution.coef.copy()

    @property
    def se(self) -> Floats:
        return self._model.standard_errors()

    @property
    def t(self) -> Floats:
        return self._model.coefficients()["t"]

    @property
    def p(self) -> Floats:
        return self._model.coefficients()["p"]

    @property
    def vcov(self) -> Floats:
        if (covariance := self._model.covariance) is None:
            return np.full((len(self.terms),) * 2, np.nan)
        return covariance.between(self._model.solution.root())

    @property
    def history(self) -> "pl.DataFrame":
        """After gradient descent: epoch, train_mse, test_mse, and each term's weight."""
        if (descent := self._model.descent) is None:
            raise OptionError("Only a fit with solver=lw.GradientDescent() has a history.")
        return frame(descent.columns(self.terms))

    def coefficients(self, level: float = 0.95) -> "pl.DataFrame":
        """One row a coefficient: term, estimate, se, t, p, low and high."""
        return frame({"term": self.terms, **self._model.coefficients(level)})

    def predict(self, rows: Any, *, scale: str | None = None) -> Array:
        """One value a row, in the target's own units; NaN where a predictor is missing."""
        return Predictor(self._model, scale).values(rows)

    def intervals(
        self, rows: Any, level: float = 0.95, *, scale: str | None = None
    ) -> "pl.DataFrame":
        """prediction; mean_low and mean_high for the mean; low and high for one new row."""
        return frame(Predictor(self._model, scale, level).intervals(rows))

    def write_predictions(
        self, file: Any, output: Path, level: float = 0.95, *, scale: str | None = None
    ) -> int:
        """Copy a file's rows to `output` with `intervals` beside them, at any size.

        Returns how many rows have no prediction. The column `reason` says why.
        """
        return Predictor(self._model, scale, level).write(file, output, self._training.paths)

    def hypothesis(self, restrictions: str | Sequence[str], level: float = 0.95) -> "pl.DataFrame":
        """Test linear restrictions like "TV = Radio, Newspaper = 0": each, and jointly by F."""
        return frame(hypothesis.hypothesis(self._model, restrictions, level))

    def anova(self) -> "pl.DataFrame":
        """Type II: each term, given all the others that do not contain it."""
        return frame(terms.anova(self._model))

    def vif(self) -> "pl.DataFrame":
        """The generalised variance inflation factor of each term."""
        return frame(terms.vif(self._model))

    def diagnostics(self) -> "pl.DataFrame":
        """Checks of the model's assumptions, each with what it means and what to try."""
        checks = self._training.run(lambda rows: diagnose.diagnostics(self._model, rows()))
        return frame(checks, check_sections(checks))

    def rows(self) -> "pl.DataFrame":
        """Each training row's fitted value, residual, leverage and influence."""
        return self._training.run(lambda rows: diagnose.row_table(self._model, rows()))

    def write_rows(self, output: Path) -> None:
        """Write `rows()` as CSV or Parquet, at any size."""
        from leastwise.show.export import write_table

        refuse_overwriting(output, self._training.paths)
        self._training.run(
            lambda rows: write_table(diagnose.row_frames(self._model, rows()), output)
        )

    def effects(self, by: str | None = None, level: float = 0.95) -> "pl.DataFrame":
        """The average effect of each predictor, and of each level against its baseline."""
        return frame(self._training.run(lambda rows: effects.effects(self._model, rows, by, level)))

    def contrast(self, a: Any, b: Any, level: float = 0.95) -> "pl.DataFrame":
        """The change from scenario `a` to `b`. What neither names keeps each row's own value."""
        return frame(
            self._training.run(lambda rows: effects.contrast(self._model, rows, a, b, level))
        )

    def plot(self, kind: str = "features", *predictors: str, epoch: int | None = None) -> Any:
        """A Plotly figure: features, plane, descent, coefficients, residuals, influence or path."""
        from leastwise.api.figures import figure

        return figure(self._model, self._training, kind, predictors, epoch)

    def report(self, path: Path) -> None:
        """Write one HTML file that opens offline. It holds the rows that it plots."""
        from leastwise.api.report import write_report

        refuse_overwriting(path, self._training.paths)
        write_report(self._model, self._training, path)

    def update(
        self, rows: Any, y: Any = None, *, weights: Any = None, frequency: Any = None
    ) -> "Fit":
        """The fit on the rows so far and these. For arrays, give y and any weights as in `fit`."""
        return Fit(updated(self._model, rows, y, weights, frequency))

    def attach(self, data: Any, y: Any = None, **columns: Any) -> "Fit":
        """The same fit with its training rows at hand, for a model that was loaded or updated.

        `columns` takes the weights, frequency, cluster or time that `fit` was given as values.
        """
        return Fit(self._model, Training(attached(self._model, data, y, columns)))

    def save(self, path: Path) -> None:
        """Write the model as JSON, with no rows and no source path."""
        from leastwise.model import saved

        refuse_overwriting(path, self._training.paths)
        saved.save(self._model, path)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """What `leastwise fit --json` prints."""
        table = records({"term": self.terms, **self._model.coefficients(level)})
        return {**strict(self._model.statistics), "notes": [*self.notes], "coefficients": table}

    def summary(self, level: float = 0.95) -> Summary:
        return Summary.of(summary(self._model, level))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._model,)  # a pickle holds no rows either
