"""The target against its predictors, with the fitted lines or the fitted surface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.encode import Encoder
from leastwise.design.shown import level_names, shown_level, value_of
from leastwise.design.spec import Spec
from leastwise.design.target import is_transformed, outcome, units
from leastwise.errors import OptionError, listing, quote, suggestion
from leastwise.formula.syntax import Node, columns_in
from leastwise.formula.syntax import name as column_named
from leastwise.model.record import Model
from leastwise.plots.chart import Axis, Chart, Mark, Panel
from leastwise.plots.sample import Points, Shown, caption, thinned
from leastwise.predict.forecast import forecast
from leastwise.predict.predictor import Predictor
from leastwise.read.batch import Batch, Column, as_labels, take_rows
from leastwise.read.labels import Labels
from leastwise.solve.solution import residual_vectors
from leastwise.transforms.base import Variable

_MOST_PANELS = 48
_MOST_LEVELS = 20
_LINE_STEPS, _SURFACE_STEPS = 100, 30
_GOLDEN = (5**0.5 - 1) / 2


def features(
    spec: Spec, model: Model | None, names: Sequence[str], rows: Callable[[], Shown]
) -> Chart:
    """Without a model, the points alone."""
    absorbed = {name for variable in spec.absorbed for name in columns_in(variable.node)}
    own = [name for name in spec.predictors if name not in absorbed]
    names = _known(spec, names) or own or spec.predictors
    if not names:
        raise OptionError("There are no predictors to plot the target against.")
    everything, chosen = rows(), names[:_MOST_PANELS]
    shown, (y, target) = thinned(everything, len(chosen)), _target(spec, model)
    heights = [points.values(spec, target) for points in shown]
    typical = _Typical.of(model, everything[0]) if model else None
    panels, unknown = [], []
    for name in chosen:
        kind = _Factor if _is_factor(spec, name) else _Quantity
        across = kind(spec, model, name, everything[0])
        marks = [p.mark(across.places(p), h) for p, h in zip(shown, heights, strict=True)]
        if typical:
            marks.append(across.fitted(typical))
            unknown += [name] * bool(np.isnan(marks[-1].y).any())
        if any(len(mark.x) for mark in marks):
            panels.append(Panel(across.axis, y, marks))
    if not panels:
        raise OptionError(f"No row has both {quote(y.title)} and a predictor.")

    words = "The data, before any fit."
    if model:
        banded = any(panel.marks[-1].bounds for panel in panels)
        words = f"The fit{' and its 95% interval' * banded}"
        words += " as one predictor varies, with the others at typical values."
    if unknown:
        words += f" The data leaves some of it undetermined for {listing(unknown, 4)}."
    if len(names) > len(chosen):
        words += f" These are the first {len(chosen)} of {len(names):,} predictors."
    return Chart(f"{y.title} against each predictor", words + caption(shown), panels)


def plane(
    model: Model, names: Sequence[str], epoch: int | None, rows: Callable[[], Shown]
) -> Chart:
    spec = model.spec
    numeric = quantities(spec)
    names = _known(spec, names) or numeric[:2]
    if len(names) != 2 or not set(names) <= set(numeric):
        has = listing(map(quote, numeric)) or "none"
        raise OptionError(f"A plane needs two numeric predictors. This model has {has}.")
    model = model if epoch is None else _at_epoch(model, epoch)
    shown, (z, target) = rows(), _target(spec, model)
    typical = _Typical.of(model, shown[0])
    a, b = (_Quantity(spec, model, name, shown[0]) for name in names)
    x, y = a.grid(_SURFACE_STEPS), b.grid(_SURFACE_STEPS)
    heights = typical.predicted({a.name: np.tile(x, len(y)), b.name: np.repeat(y, len(x))})[0]
    if np.isnan(heights).mean() > 0.9:
        raise OptionError(
            f"The fit has no surface over {listing(map(quote, names))}, since one of them is tied "
            "to other terms. Name two other predictors."
        )
    marks = [p.mark(a.places(p), b.places(p), p.values(spec, target)) for p in shown]
    marks.append(Mark("surface", 2, "fitted surface", x, y, heights.reshape(len(y), len(x))))
    words = "The fitted surface" + ("" if epoch is None else f" at epoch {epoch:,}")
    if others := [name for name in spec.predictors if name not in names]:
        words += f", with {listing(map(typical.setting, others), 4)}"
    title = f"{z.title} over {listing(names)}"
    return Chart(title, f"{words}.{caption(shown)}", [Panel(a.axis, b.axis, marks, z)])


def quantities(spec: Spec) -> list[str]:
    """The predictors that can lie along a side of a plane."""
    return [name for name in spec.predictors if not _is_factor(spec, name)]


def _is_factor(spec: Spec, name: str) -> bool:
    if spec.kinds[name].type in ("text", "boolean") and name not in spec.periods:
        return True
    factors = (*(spec.variables[i] for i in spec.factors), *spec.absorbed)
    return any(variable.column == name for variable in factors)


def _known(spec: Spec, names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in spec.predictors:
            offer = suggestion(str(name), spec.predictors, "predictors") * bool(spec.predictors)
            raise OptionError(f"{quote(name)} is not a predictor of the model. {offer}".strip())
    return list(dict.fromkeys(names))


def _target(spec: Spec, model: Model | None) -> tuple[Axis, Node]:
    """On the scale of the model's predictions."""
    if model and model.scale == "target" and is_transformed(spec.target):
        return Axis(units(spec.target)), outcome(spec.target)[0]
    return Axis(spec.target.label), spec.target.node


def _at_epoch(model: Model, epoch: int) -> Model:
    if (descent := model.descent) is None:
        raise OptionError("Only a fit with solver=lw.GradientDescent() has epochs.")
    nearest = int(np.abs(descent.epochs - epoch).argmin())
    if descent.epochs[nearest] != epoch:
        raise OptionError(
            f"The history has no epoch {epoch:,}. The nearest is {descent.epochs[nearest]:,}."
        )
    solution = model.solution
    (residual,) = residual_vectors(descent.weights[[nearest]], solution.columns, solution.centre)
    return replace(model, solution=replace(solution, residual=residual), covariance=None)


@dataclass(frozen=True)
class _Typical:
    """A row that has each number's median and each factor's commonest level."""

    model: Model
    row: dict[str, Column]

    @classmethod
    def of(cls, model: Model, points: Points) -> "_Typical":
        batch, row, distance = points.batch, {}, np.zeros(points.batch.size)
        for name in model.spec.predictors:
            codes = as_labels(batch[name]).codes.astype(int) + 1
            if _is_factor(model.spec, name):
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
        self, varied: Mapping[str, Column]
    ) -> tuple[Floats, tuple[Floats, Floats] | None]:
        """The fit as some columns vary, NaN where it is undetermined; and its interval."""
        copies = np.zeros(len(next(iter(varied.values()))), np.intp)
        columns = {name: take_rows(value, copies) for name, value in self.row.items()}
        found = Predictor(self.model, self.model.scale).columns(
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


class _Quantity:
    """A numeric predictor, laid along an axis."""

    def __init__(self, spec: Spec, model: Model | None, name: str, points: Points) -> None:
        self.spec, self.name = spec, name
        is_date = spec.kinds[name].type == "date" or name in spec.periods
        self.axis = Axis(name, "date" if is_date else "linear")
        self._seen = self.places(points)
        self._range = model.ranges.get(name) if model else None

    def places(self, points: Points) -> Floats:
        return points.values(self.spec, column_named(self.name))

    def grid(self, steps: int) -> Floats:
        if self._range:
            return np.linspace(*self._range, steps)
        # It only makes a factor, as in I(x > 3), which may have no level for values between these.
        return np.unique(np.nanquantile(self._seen, np.linspace(0, 1, steps), method="nearest"))

    def fitted(self, typical: _Typical) -> Mark:
        x = self.grid(_LINE_STEPS)
        y, bounds = typical.predicted({self.name: x})
        return Mark("line", "fit", "fit", x, y, bounds=bounds)


class _Factor:
    """A factor's levels, laid along an axis. If they are many, the commonest."""

    def __init__(self, spec: Spec, model: Model | None, name: str, points: Points) -> None:
        self.spec, self.name = spec, name
        index = next((i for i in spec.factors if spec.variables[i].column == name), None)
        self._variable = spec.variables[index] if index else Variable(name, column_named(name))
        labels = self._labels(points)
        known = model.design.levels[index] if model and index else labels.levels
        order = np.array(model.design.order(index) if model and index else range(len(known)), int)
        counts = np.bincount(labels.recoded(known).astype(int) + 1, minlength=len(known) + 1)[1:]
        kept = order[np.sort(np.argsort(-counts[order], kind="stable")[:_MOST_LEVELS])]
        self._known, self._kept = known, kept
        title = name if len(kept) == len(known) else f"{name} ({len(kept)} commonest)"
        self.axis = Axis(title, levels=level_names(known[kept], spec.kinds[name]))

    def _labels(self, points: Points) -> Labels:
        return Encoder(self.spec, points.batch).labels(self._variable)

    def places(self, points: Points) -> Floats:
        """Spread evenly about each level's position, so that the points do not hide each other."""
        positions = np.full(len(self._known) + 1, np.nan)
        positions[self._kept] = range(len(self._kept))
        spread = np.arange(points.batch.size) * _GOLDEN % 1 - 0.5
        centres: Floats = positions[self._labels(points).recoded(self._known)]
        return centres + 0.5 * spread

    def fitted(self, typical: _Typical) -> Mark:
        is_labels = isinstance(typical.row[self.name], Labels)
        levels = Labels(self._kept, self._known) if is_labels else self._known[self._kept]
        y, bounds = typical.predicted({self.name: levels})
        return Mark("estimates", "fit", "fit", np.arange(len(y), dtype=float), y, bounds=bounds)
