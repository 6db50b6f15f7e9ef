"""The row at which a plot holds the predictors that it does not vary."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.shown import shown_level, value_of
from leastwise.design.spec import Spec
from leastwise.model.record import Model
from leastwise.plots.sample import Points
from leastwise.predict.forecast import forecast
from leastwise.predict.predictor import Predictor
from leastwise.read.batch import Batch, Column, as_labels, take_rows
from leastwise.read.labels import Labels


def is_factor(spec: Spec, name: str) -> bool:
    if spec.kinds[name].type in ("text", "boolean") and name not in spec.periods:
        return True
    factors = (*(spec.variables[i] for i in spec.factors), *spec.absorbed)
    return any(variable.column == name for variable in factors)


@dataclass(frozen=True)
class Typical:
    """A row that has each number's median and each factor's commonest level."""

    model: Model
    row: dict[str, Column]

    @classmethod
    def of(cls, model: Model, points: Points) -> "Typical":
        batch, row, distance = points.batch, {}, np.zeros(points.batch.size)
        for name in model.spec.predictors:
            codes = as_labels(batch[name]).codes.astype(int) + 1
            if is_factor(model.spec, name):
                code = np.bincount(codes).argmax()
                distance += codes != code
            else:
                present = np.sort(codes[codes > 0] if codes.any() else codes)
                code = present[len(present) // 2]
                distance += np.abs(codes - code) / max(codes.max(), 1)
            row[name] = take_rows(batch[name], np.flatnonzero(codes == code)[:1])
        if forecast(model, Batch(row, 1)).refusals:  # no real row is like it, so take the nearest
            row = {name: take_rows(batch[name], distance.argsort()[:1]) for name in row}
        return cls(model, row)

    def predicted(
        self, varied: Mapping[str, Column], level: float = 0.95
    ) -> tuple[Floats, tuple[Floats, Floats] | None]:
        """The fit as some columns vary, NaN where it is undetermined; and its interval."""
        copies = np.zeros(len(next(iter(varied.values()))), np.intp)
        columns = {name: take_rows(value, copies) for name, value in self.row.items()}
        found = Predictor(self.model, self.model.scale, level).columns(
            forecast(self.model, Batch({**columns, **varied}, len(copies)))
        )
        bounds = found["mean_low"], found["mean_high"]
        return found["prediction"], None if np.isnan(bounds[0]).all() else bounds

    def setting(self, name: str) -> str:
        value, kind = self.row[name], self.model.spec.kinds[name]
        if not isinstance(value, Labels):
            return f"{name} at {value_of(float(f'{value[0]:.7g}'), kind)}"
        code = value.codes[0]
        return (
            f"{name} at {shown_level(value.levels[code], kind)}" if code >= 0 else f"{name} missing"
        )
