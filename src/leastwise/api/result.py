"""`Fit`: the immutable front of a fitted model. Each method hands its work to a plain function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from leastwise.api.frames import frame, records, strict
from leastwise.api.front import Front, Name
from leastwise.arrays import Array, Floats
from leastwise.design.target import units
from leastwise.errors import OptionError
from leastwise.model.record import Model
from leastwise.options.roles import column_roles
from leastwise.passes.attached import Attached
from leastwise.passes.new_rows import open_new
from leastwise.solve.solution import minimum_norm
from leastwise.write.output import PAGE, write_model

if TYPE_CHECKING:
    import polars as pl

    from leastwise.analyse.terms import Coefficient
    from leastwise.predict.predictor import Predictor
    from leastwise.show.markup import Summary

T = TypeVar("T")


class _Statistic(Generic[T]):
    """One of the model's statistics, by the attribute's own name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: "Fit", owner: type) -> T:
        value = self if fit is None else fit._model.statistics.get(self._name)
        return dict(value) if isinstance(value, dict) else value  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Front):
    """A fitted model. Arrays have an entry a term, the intercept first; tables are Polars frames.

    A statistic that is undefined is NaN, or null in a table. One that was not asked for is None.
    A method that takes rows also takes the file options of `fit`, such as `sheet=`.
    The examples follow `import leastwise as lw`, in the project's folder.

    >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
    >>> fit.n, round(fit.r2, 2)
    (600, 0.82)
    """

    _model: Model
    _rows: Attached = Attached()  # noqa: RUF009
    _inputs: tuple[Path, ...] = ()
    _saved_at: tuple[Path, ...] = ()
    _pickled_as = "Fit"

    formula = _Statistic[str]()
    n = _Statistic[int]()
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
    def rows_dropped(self) -> int:
        return self._model.counts.dropped

    @property
    def terms(self) -> tuple[str, ...]:
        return self._model.design.names

    @property
    def notes(self) -> tuple[str, ...]:
        from leastwise.show.notes import notes_on

        return notes_on(self._model)

    @property
    def target(self) -> str:
        """As the formula has it, such as "log(price)"."""
        return self._model.spec.target.label

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return self._model.spec.predictors

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the fit read."""
        return tuple(self._model.spec.kinds)

    @property
    def rank(self) -> int:
        """How many coefficients the data determines, with those of any absorbed levels."""
        return self._model.rank

    def predicts(self, scale: str | None = None) -> str:
        """What the predictions are of: "price", say, or on the model's scale "log(price)".

        >>> lw.fit("examples/houses.csv", "log(price) ~ area").predicts()
        'price'
        """
        return units(self._model.spec.target) if self._scale(scale) == "target" else self.target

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
        return frame(descent.columns(self.terms, self._model.test_history))

    @property
    def path(self) -> "pl.DataFrame":
        """The alphas that were tried: alpha, mse, mse_se, kept, chosen, and each coefficient.

        >>> rows = {"x": range(10), "y": [0, 2, 3, 7, 8, 9, 13, 14, 15, 19]}
        >>> lasso = lw.Lasso(alphas=[0.1, 9])
        >>> lw.fit(rows, "y", penalty=lasso).path["kept"].to_list()
        [0, 1]
        """
        from leastwise.analyse.path import path_columns

        return frame(path_columns(self._model))

    @property
    def selection(self) -> "pl.DataFrame":
        """After `select`: the best model of each size, with RSS, adjusted R², Cp, AIC and BIC."""
        if (found := self._model.selection) is None:
            raise OptionError("Only a fit from lw.select has a selection.")
        return frame(found.columns())

    def write_selection(self, output: Name) -> None:
        """Write `selection` as CSV, Parquet or Excel.

        >>> lw.select("examples/houses.csv", "price ~ .").write_selection("sizes.csv")
        """
        from leastwise.write.tables import write_table

        write_table([self.selection], self._output(output))

    def coefficients(self, level: float = 0.95) -> "pl.DataFrame":
        """One row a coefficient: term, estimate, se, t, p, low, high and df.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.coefficients(0.9)["term", "low", "high"].shape
        (5, 3)
        """
        return frame({"term": self.terms, **self._model.coefficients(level)})

    def coefficient(self, term: str, level: float = 0.95) -> "Coefficient":
        """One row of `coefficients`, by the term's name.

        >>> rows = {"x": [1, 2, 3, 4, 5], "y": [3, 5, 6, 9, 12]}
        >>> round(lw.fit(rows, "y ~ x").coefficient("x").estimate, 9)
        2.2
        """
        from leastwise.analyse.terms import coefficient

        return coefficient(self._model, term, level)

    def predict(
        self,
        rows: Any,
        *,
        scale: str | None = None,
        unseen: str | None = None,
        check_range: bool = True,
        **reading: Any,
    ) -> Array:
        """One value a row, in the target's own units; NaN where a predictor is missing.

        With `check_range`, a value outside those of training gets a warning. `unseen` is what a
        new level gets: an "error", "null", or the "average" level, as a filled model's does.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.predict({"area": 120, "district": "north"}).round()
        array([333940.])
        """
        predictor = self._predictor(scale, 0.95, check_range, unseen)
        return predictor.values(self._to_predict(rows, reading))

    def intervals(
        self,
        rows: Any,
        level: float = 0.95,
        *,
        scale: str | None = None,
        unseen: str | None = None,
        **reading: Any,
    ) -> "pl.DataFrame":
        """prediction; mean_low and mean_high for the mean; low and high for one new row.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.intervals({"area": 120, "district": "north"})["low"].round().item()
        240118.0
        """
        predictor = self._predictor(scale, level, unseen=unseen)
        return frame(predictor.intervals(self._to_predict(rows, reading)))

    def write_predictions(
        self,
        file: Any,
        output: Name,
        level: float = 0.95,
        *,
        scale: str | None = None,
        unseen: str | None = None,
        **reading: Any,
    ) -> int:
        """Copy a file's rows to `output` with `intervals` beside them, at any size.

        Returns how many rows have no prediction. The column `reason` says why.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.write_predictions("examples/new_houses.csv", "priced.csv")
        0
        """
        from leastwise.predict.beside import copy_with_predictions
        from leastwise.write.tables import write_table

        source = self._to_predict(file, reading)
        predictor, to = (
            self._predictor(scale, level, unseen=unseen),
            self._output(output, source),
        )
        return copy_with_predictions(predictor, source, lambda frames: write_table(frames, to))

    def score(
        self,
        rows: Any,
        y: Any = None,
        level: float = 0.95,
        *,
        scale: str | None = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """Judge the model on new rows whose target is known: n, mse, rmse, mae, r2, bias, and the
        `coverage` of the intervals for one new row.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> round(fit.score("examples/houses.csv")["coverage"], 2)
        0.95
        """
        from leastwise.analyse.score import score

        own = self._reading(reading)
        predictor = self._predictor(scale, level)
        return score(predictor, open_new(self._model.spec, own, rows, y), own)

    def hypothesis(self, restrictions: str | Sequence[str], level: float = 0.95) -> "pl.DataFrame":
        """Test linear restrictions like "TV = Radio, Newspaper = 0": each, and jointly by F.

        The name of a factor stands for all the coefficients that involve it.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.hypothesis("area = 2300")["p"].round(2).item()
        0.13
        """
        from leastwise.analyse.hypothesis import hypothesis

        return frame(hypothesis(self._model, restrictions, level))

    def anova(self, type: int = 2) -> "pl.DataFrame":
        """Test each term given: 1, those before it; 2, all that do not contain it; 3, all others.

        >>> rows = {"a": list("ppqqq"), "x": [1, 2, 3, 4, 5], "y": [4, 5, 7, 10, 11]}
        >>> lw.fit(rows, "y ~ a + x").anova(type=1)["sum_sq"].round(2).to_list()
        [28.03, 8.1]
        """
        from leastwise.analyse.anova import anova

        return frame(anova(self._model, type))

    def means(
        self, factor: str, by: str | None = None, level: float = 0.95, *, over: str = "levels"
    ) -> "pl.DataFrame":
        """Each level's mean, with numbers at their means and other factors' levels in equal shares.

        With over="rows", the other predictors keep the values that the training rows have.

        >>> rows = {"a": list("ppqqq"), "y": [4, 6, 7, 10, 13]}
        >>> lw.fit(rows, "y ~ a").means("a")["estimate"].round(9).to_list()
        [5.0, 10.0]
        """
        from leastwise.analyse.means import Adjusted
        from leastwise.show.means import mean_sections

        adjusted = Adjusted(self._model, self._rows.training, factor, by, over)
        columns = adjusted.means(level)
        return frame(columns, mean_sections(adjusted, columns, level))

    def pairs(
        self, factor: str, by: str | None = None, level: float = 0.95, *, over: str = "levels"
    ) -> "pl.DataFrame":
        """Each of the `means` less each later one, with Tukey's p-values and intervals.

        >>> rows = {"a": list("ppqqq"), "y": [4, 6, 7, 10, 13]}
        >>> lw.fit(rows, "y ~ a").pairs("a")["a", "versus"].rows()
        [('p', 'q')]
        """
        from leastwise.analyse.means import Adjusted
        from leastwise.show.means import pair_sections

        adjusted = Adjusted(self._model, self._rows.training, factor, by, over)
        columns = adjusted.pairs(level)
        return frame(columns, pair_sections(adjusted, columns, level))

    def absorbed_effects(self) -> "pl.DataFrame":
        """Each absorbed level's own intercept: factor, level, rows and effect.

        >>> rows = {"a": list("ppqqq"), "x": [1, 2, 3, 4, 5], "y": [3, 5, 10, 12, 14]}
        >>> lw.fit(rows, "y ~ x | a").absorbed_effects()["effect"].round(9).to_list()
        [1.0, 4.0]
        """
        from leastwise.analyse.absorbed import absorbed_effects

        return frame(absorbed_effects(self._model))

    def vif(self) -> "pl.DataFrame":
        """The generalised variance inflation factor of each term.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.vif()["vif"].round(2).to_list()
        [1.01, 1.01]
        """
        from leastwise.analyse.terms import vif

        return frame(vif(self._model))

    def diagnostics(self) -> "pl.DataFrame":
        """Checks of the model's assumptions, each with what it means and what to try.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.diagnostics().filter("concern")["check"].to_list()
        ['Breusch-Pagan', 'Jarque-Bera']
        """
        from leastwise.analyse.diagnostics import diagnostics
        from leastwise.show.results import check_sections

        checks = diagnostics(self._model, self._rows.training())
        return frame(checks, check_sections(checks))

    def rows(self) -> "pl.DataFrame":
        """Each training row's fitted value, residual, leverage and influence.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> round(fit.rows()["leverage"].sum())
        5
        """
        from leastwise.analyse.rows import row_frames
        from leastwise.show.frame import Frame

        return row_frames(self._model, self._rows.training(), Frame.of_pieces)

    def fitted(self) -> Floats:
        """On the model's scale: a value for each row of the data, and NaN where it was not used.

        >>> rows = {"x": [1, 2, None, 3], "y": [3, 5, 6, 7]}
        >>> lw.fit(rows, "y ~ x").fitted().round(9).tolist()
        [3.0, 5.0, nan, 7.0]
        """
        from leastwise.analyse.rows import row_values

        return row_values(self._model, self._rows.training(), fitted=True)

    def residuals(self) -> Floats:
        """The target less `fitted`.

        >>> lw.fit({"y": [1, 2, 6]}, "y ~ 1").residuals().round(9).tolist()
        [-2.0, -1.0, 3.0]
        """
        from leastwise.analyse.rows import row_values

        return row_values(self._model, self._rows.training(), fitted=False)

    def write_rows(self, output: Name) -> None:
        """Write `rows()` as CSV, Parquet or Excel, at any size.

        >>> lw.fit("examples/houses.csv", "price ~ area").write_rows("residuals.csv")
        """
        from leastwise.analyse.rows import row_frames
        from leastwise.write.tables import write_table

        to = self._output(output)
        row_frames(self._model, self._rows.training(), lambda frames: write_table(frames, to))

    def importance(self) -> "pl.DataFrame":
        """Whole terms, by the R² lost without each; and the change across each one's usual range.

        >>> rows = {"a": [1, 0, 0, 1, 0], "x": [1, 2, 3, 4, 5], "y": [4, 5, 7, 10, 11]}
        >>> lw.fit(rows, "y ~ a + x").importance()["term", "from", "to"].rows()
        [('x', '1', '5'), ('a', '0', '1')]
        """
        from leastwise.analyse.importance import importance

        return frame(importance(self._model, self._rows))

    def effects(
        self, by: str | None = None, level: float = 0.95, *, at: Any = None, **reading: Any
    ) -> "pl.DataFrame":
        """The average effect of each predictor, and of each level against its baseline.

        `at` gives every row these values first, in each combination: {"TV": [50, 100]}.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.effects()["estimate"].round().to_list()
        [2377.0, -110498.0, -54043.0, -83725.0]
        """
        from leastwise.analyse.effects import effects

        return frame(
            effects(self._model, self._rows.training, by, level, at, self._reading(reading))
        )

    def contrast(
        self, a: Any, b: Any = None, level: float = 0.95, **reading: Any
    ) -> "pl.DataFrame":
        """The change from scenario `a` to `b`. What neither names keeps each row's own value.

        A scenario sets values, as {"TV": 100} does, or steps from them, as "TV +10%" does. One
        scenario alone is compared with the rows as they are.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.contrast({"area": 100}, {"area": 120})["estimate"].round().item()
        47542.0
        """
        from leastwise.analyse.effects import contrast

        a, b = ({}, a) if b is None else (a, b)
        return frame(
            contrast(self._model, self._rows.training, a, b, level, self._reading(reading))
        )

    def plot(self, kind: str = "features", *predictors: str, epoch: int | None = None) -> Any:
        """A Plotly figure of the features, plane, descent, coefficients, residuals, influence, path
        or selection.

        >>> figure = lw.fit("examples/houses.csv", "price ~ area").plot("residuals")
        """
        from leastwise.plots import draw, kinds, sample

        rows = partial(sample.sample_of_fit, self._model, self._rows)
        return draw.figure(kinds.chart(self._model, kind, rows, predictors, epoch))

    def report(self, path: Name, level: float = 0.95) -> None:
        """Write one HTML file that opens offline. It holds the rows that it plots.

        >>> lw.fit("examples/houses.csv", "price ~ area").report("houses.html")
        """
        from leastwise.report.contents import contents
        from leastwise.report.page import page

        with self._output(path).replacing(*PAGE) as stream:
            stream.write(page(contents(self._model, self._rows, level)).encode())

    def update(
        self,
        rows: Any,
        y: Any = None,
        *,
        weights: Any = None,
        frequency: Any = None,
        **reading: Any,
    ) -> "Fit":
        """The fit on the rows so far and these. For arrays, give y and any weights as in `fit`.

        >>> fit = lw.fit("examples/houses.csv", "price ~ area + district")
        >>> fit.update({"area": [80], "district": ["east"], "price": [210_000]}).n
        601
        """
        from leastwise.estimate.update import updated

        given = {"weights": weights, "frequency": frequency}
        model, source = updated(self._model, rows, y, given, self._reading(reading))
        return Fit(model, Attached(), (*self._inputs, *source.paths), self._saved_at)

    def attach(self, data: Any, y: Any = None, **options: Any) -> "Fit":
        """The same fit with its training rows at hand, for a model that was loaded or updated.

        `options` takes the weights, frequency, cluster or time that `fit` was given as values.

        >>> lw.fit("examples/houses.csv", "price ~ area").save("model.json")
        >>> lw.load("model.json").attach("examples/houses.csv").rows().height
        600
        """
        from leastwise.passes.arrange import reattached

        roles = {k: options.pop(k, None) for k in ("weights", "frequency", "cluster", "time")}
        reading = self._reading(options)
        source = open_new(self._model.spec, reading, data, y, column_roles(**roles)[1])
        rows = Attached(reattached(self._model, source, reading))
        return replace(self, _rows=rows, _inputs=(*self._inputs, *source.paths))

    def least_norm(self) -> "Fit":
        """With no aliased term: of all the equally good coefficients, those of the least length.

        If that changes any, there are no standard errors.

        >>> twins = {"a": [1, 2, 4], "b": [1, 2, 4], "y": [2, 4, 8]}
        >>> lw.fit(twins, "y ~ a + b - 1").least_norm().coef.round(9).tolist()
        [1.0, 1.0]
        """
        model = self._model
        if (solution := minimum_norm(model.solution)) is model.solution:
            return self
        return Fit(
            replace(model, solution=solution, covariance=None, saved_notes=None),
            Attached(),
            self._inputs,
        )

    def save(self, file: Name | IO[Any]) -> None:
        """Write the model as JSON, to a path or an open file. It holds no rows and no path.

        >>> lw.fit("examples/houses.csv", "price ~ area").save("model.json")
        """
        from leastwise.model.saved import as_json

        write_model(as_json(self._noted), file, self._inputs)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "duckdb",
        *,
        column: str = "prediction",
        scale: str | None = None,
        unseen: str | None = None,
    ) -> str:
        """A query for a table's rows and their predictions, in duckdb, sqlite or postgresql.

        >>> print(lw.fit({"y": [1, 2, 6]}, "y ~ 1").to_sql("houses", "postgresql"))
        SELECT *, 3.0 AS "prediction"
        FROM "houses"
        """
        from leastwise.export.equation import Equation
        from leastwise.export.sql import sql

        return sql(Equation(self._model, self._scale(scale), unseen), table, dialect, column)

    def export(
        self, path: Name, *, scale: str | None = None, unseen: str | None = None, **query: Any
    ) -> None:
        """Write the model as .sql, .xlsx or .py, to predict where leastwise is not installed.

        For SQL, it takes the `table`, `dialect` and `column` of `to_sql`. The table is "data".

        >>> lw.fit("examples/houses.csv", "price ~ area").export("model.xlsx")
        """
        from leastwise.export.equation import Equation
        from leastwise.export.files import write_export

        equation = Equation(self._model, self._scale(scale), unseen)
        write_export(equation, self._output(path), **query)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """What `leastwise fit --json` prints.

        >>> lw.fit("examples/houses.csv", "price ~ area").to_dict()["n"]
        600
        """
        table = records({"term": self.terms, **self._model.coefficients(level)})
        return {**strict(self._model.statistics), "notes": [*self.notes], "coefficients": table}

    def summary(self, level: float = 0.95) -> "Summary":
        """What printing it shows, with intervals at this level.

        >>> "90% low" in str(lw.fit("examples/houses.csv", "price ~ area").summary(0.9))
        True
        """
        from leastwise.show.markup import Summary
        from leastwise.show.summary import summary

        return Summary.of(summary(self._model, level))

    @property
    def _first(self) -> Model:
        return self._model

    @property
    def _noted(self) -> Model:
        return replace(self._model, saved_notes=self.notes)

    def _predictor(
        self, scale: str | None, level: float, check_range: bool = True, unseen: str | None = None
    ) -> "Predictor":
        from leastwise.predict.predictor import Predictor

        return Predictor(self._model, self._scale(scale), level, check_range, unseen)
