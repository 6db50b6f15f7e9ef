"""`Fits`: the immutable front of a model for each group, or for each of several targets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from leastwise.analyse import group_tables
from leastwise.api.frames import frame, frame_records
from leastwise.api.front import Front, Name
from leastwise.api.keys import fresh, key_columns, worded
from leastwise.api.result import Fit
from leastwise.arrays import Floats
from leastwise.design.target import units
from leastwise.errors import quote, suggestion
from leastwise.estimate.alone import group_source
from leastwise.estimate.each import model_of
from leastwise.infer.linear import t_table
from leastwise.model.groups import GroupModels
from leastwise.passes.arrange import arranged
from leastwise.passes.attached import Attached
from leastwise.passes.dataset import Dataset
from leastwise.predict.groups import GroupPredictor
from leastwise.read.source import Source
from leastwise.write.output import write_model

if TYPE_CHECKING:
    import polars as pl

    from leastwise.show.markup import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Front):
    """A fit for each group, in the order of their labels; or one for each group and target.

    `fits[key]` is one group's ordinary `Fit`. The key is a value of the group column, or a tuple
    of the group columns' values and then the target. Iterating gives the keys.

    >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
    >>> list(fits), fits["east"].n
    (['centre', 'east', 'harbour', 'north'], 166)
    """

    _targets: tuple[GroupModels, ...]
    _source: Source | None = None
    _inputs: tuple[Path, ...] = ()
    _saved_at: tuple[Path, ...] = ()
    _pickled_as = "Fits"

    @property
    def by(self) -> tuple[str, ...]:
        return self._first.by

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(each.spec.target.label for each in self._targets)

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """Those that any group has."""
        return group_tables.terms_of(self._targets)

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return tuple(dict.fromkeys((*self.by, *self._first.spec.predictors)))

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the fits read."""
        return tuple({name: None for each in self._targets for name in each.spec.kinds})

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple({note: None for each in self._targets for note in each.remarks})

    @property
    def coef(self) -> Floats:
        """A row for each fit, and a column for each term. NaN where there is no estimate."""
        return np.array(self._estimates[0])

    @property
    def se(self) -> Floats:
        return np.array(self._estimates[1])

    def predicts(self, scale: str | None = None) -> str:
        """What the predictions are of.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.predicts()
        'price'
        """
        is_undone = self._scale(scale) == "target"
        targets = (each.spec.target for each in self._targets)
        return ", ".join(units(target) if is_undone else target.label for target in targets)

    def coefficients(self, level: float = 0.95) -> "pl.DataFrame":
        """A row for each fit and term: estimate, se, t, p, low, high, df and reason.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.coefficients().height
        8
        """
        coef, se, df = (values.ravel() for values in self._estimates)
        terms = worded(np.tile(np.arange(len(self.terms)), len(self)), [*self.terms])
        return self._table(
            {"term": terms, **t_table(coef, se, df, level), "df": df}, len(self.terms)
        )

    def statistics(self) -> "pl.DataFrame":
        """For each fit: n, rows_dropped, df_resid, r2, adj_r2, sigma, mse, aic, bic and reason.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.statistics()["n"].to_list()
        [124, 166, 84, 226]
        """
        import polars as pl

        own = [*map(group_tables.statistics, self._targets)]
        found: dict[str, Any] = {key: np.concatenate([each[key] for each in own]) for key in own[0]}
        for key in ("n", "rows_dropped", "df_resid"):
            found[key] = pl.Series(found[key]).cast(pl.Int64, strict=False)
        return self._table(found, 1)

    def predict(
        self, rows: Any, *, scale: str | None = None, unseen: str | None = None, **reading: Any
    ) -> Floats:
        """Each row by its group's model; NaN where that cannot tell. Each target has a column.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.predict({"area": 120, "district": "north"}).round()
        array([333207.])
        """
        predictor = GroupPredictor(self._targets, self._scale(scale), None, unseen)
        columns = [*predictor.table(self._to_predict(rows, reading)).values()]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def intervals(
        self,
        rows: Any,
        level: float = 0.95,
        *,
        scale: str | None = None,
        unseen: str | None = None,
        **reading: Any,
    ) -> "pl.DataFrame":
        """As `Fit.intervals`. With several targets, the columns are like prediction(price).

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.intervals({"area": 120, "district": "north"})["low"].round().item()
        249959.0
        """
        predictor = GroupPredictor(self._targets, self._scale(scale), level, unseen)
        return frame(predictor.table(self._to_predict(rows, reading)))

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
        """As `Fit.write_predictions`.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.write_predictions("examples/houses.csv", "priced.csv")
        0
        """
        from leastwise.predict.beside import copy_with_group_predictions
        from leastwise.write.tables import write_table

        source = self._to_predict(file, reading)
        to = self._output(output, source)
        predictor = GroupPredictor(self._targets, self._scale(scale), level, unseen)
        return copy_with_group_predictions(predictor, source, lambda each: write_table(each, to))

    def plot(self, *terms: str) -> Any:
        """A Plotly figure of each coefficient, or of those named, from group to group.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> figure = fits.plot("area")
        """
        from leastwise.plots import draw, many

        coef, se, df = self._estimates
        table = t_table(coef, se, df, 0.95)
        return draw.figure(many.groups(table, self._label, self.terms, terms))

    def save(self, file: Name | IO[Any]) -> None:
        """Write all the models as one JSON file, which `load` opens. It holds no rows.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.save("districts.json")
        """
        from leastwise.model.saved import as_json

        write_model(as_json(self._noted), file, self._inputs)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """What `leastwise each --json` prints.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> fits.to_dict()["by"]
        ['district']
        """
        tables = {"statistics": self.statistics(), "coefficients": self.coefficients(level)}
        found = {"by": [*self.by], "targets": [*self.targets], "notes": [*self.notes]}
        return found | {key: frame_records(table) for key, table in tables.items()}

    def summary(self) -> "Summary":
        """What printing it shows.

        >>> fits = lw.fit_each("examples/houses.csv", "price ~ area", by="district")
        >>> "harbour" in str(fits.summary())
        True
        """
        from leastwise.show.many import group_sections
        from leastwise.show.markup import Summary

        return Summary.of(group_sections(self._targets, self.terms, self._label))

    def __len__(self) -> int:
        return sum(len(each.groups) for each in self._targets)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __contains__(self, key: Any) -> bool:
        return key in self._places or key in self._places_by_label

    def __getitem__(self, key: Any) -> Fit:
        if key not in self:
            offer = suggestion(str(key), self._places_by_label, "groups")
            raise KeyError(f"There is no group {quote(key)}. {offer}")
        models, group = self._located(
            self._places[key] if key in self._places else self._places_by_label[key]
        )
        model, rows = model_of(models, group), Attached()
        if self._source:
            data = Dataset(group_source(self._source, models, group), model.spec)
            rows = Attached(arranged(data, model.holdout))
        return Fit(model, rows, self._inputs, self._saved_at)

    @property
    def _first(self) -> GroupModels:
        return self._targets[0]

    @property
    def _noted(self) -> tuple[GroupModels, ...]:
        return tuple(
            replace(each, alone={group: Fit(model)._noted for group, model in each.alone.items()})
            for each in self._targets
        )

    @cached_property
    def _estimates(self) -> Floats:
        return np.concatenate(
            [group_tables.estimates(m, self.terms) for m in self._targets], axis=1
        )

    @cached_property
    def _keys(self) -> "pl.DataFrame":
        import polars as pl

        def own(models: GroupModels) -> "pl.DataFrame":
            count = len(models.groups)
            by = dict(zip(models.by, models.types, strict=True))
            keys = key_columns(models.groups, by, models.spec.kinds, np.arange(count))
            if len(self._targets) > 1:
                keys[fresh("target", keys)] = worded(
                    np.zeros(count, int), [models.spec.target.label]
                )
            return frame(keys)

        return pl.concat(map(own, self._targets))

    @cached_property
    def _places(self) -> dict[Any, int]:
        keys = self._keys.rows() if self._keys.width > 1 else self._keys.to_series().to_list()
        return {key: place for place, key in enumerate(keys)}

    @cached_property
    def _places_by_label(self) -> dict[str, int]:
        return {self._label(place): place for place in range(len(self))}

    def _located(self, place: int) -> tuple[GroupModels, int]:
        for models in self._targets:
            if place < len(models.groups):
                break
            place -= len(models.groups)
        return models, place

    def _label(self, place: int) -> str:
        models, group = self._located(place)
        target = [models.spec.target.label] * (len(self._targets) > 1)
        return ", ".join(filter(None, [models.label(group), *target]))

    def _table(self, columns: Mapping[str, Any], rows_each: int) -> "pl.DataFrame":
        import polars as pl

        rows = np.repeat(np.arange(len(self)), rows_each)
        reasons = pl.concat(worded(*group_tables.reasons(m, self.terms)) for m in self._targets)
        keys = {column.name: column.gather(rows) for column in self._keys}
        columns = {**columns, "reason": reasons.gather(rows)}
        return frame(keys | {fresh(name, keys): values for name, values in columns.items()})
