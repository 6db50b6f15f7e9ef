"""The target against its predictors, with the fitted lines."""

from collections.abc import Callable, Sequence

import numpy as np

from leastwise.analyse.importance import ranked_terms
from leastwise.arrays import Floats
from leastwise.design.encode import Encoder
from leastwise.design.shown import level_names
from leastwise.design.spec import Spec
from leastwise.design.target import is_transformed, outcome, units
from leastwise.errors import OptionError, listing, quote, suggestion
from leastwise.formula.syntax import Node, columns_in
from leastwise.formula.syntax import name as column_named
from leastwise.model.record import Model
from leastwise.plots.chart import Axis, Chart, Mark, Panel
from leastwise.plots.sample import Points, Shown, caption, thinned
from leastwise.plots.typical import Typical, is_factor
from leastwise.read.labels import Labels
from leastwise.transforms.base import Variable

_MOST_PANELS = 48
_MOST_LEVELS = 20
_LINE_STEPS = 100
_GOLDEN = (5**0.5 - 1) / 2


def features(
    spec: Spec,
    model: Model | None,
    names: Sequence[str],
    rows: Callable[[], Shown],
    level: float = 0.95,
) -> Chart:
    """Without a model, the points alone."""
    absorbed = {name for variable in spec.absorbed for name in columns_in(variable.node)}
    own = [name for name in spec.predictors if name not in absorbed]
    names = known_predictors(spec, names) or own or spec.predictors
    if not names:
        raise OptionError("There are no predictors to plot the target against.")
    if model and len(names) > _MOST_PANELS:
        ranked = (n for i in ranked_terms(model) for n in sorted(spec.columns_of(spec.terms[i])))
        names = [name for name in dict.fromkeys([*ranked, *names]) if name in names]
    everything, chosen = rows(), names[:_MOST_PANELS]
    shown, (y, target) = thinned(everything, len(chosen)), target_axis(spec, model)
    heights = [points.values(spec, target) for points in shown]
    typical = Typical.of(model, everything[0]) if model else None
    panels, unknown = [], []
    for name in chosen:
        kind = _Factor if is_factor(spec, name) else Quantity
        across = kind(spec, model, name, everything[0])
        marks = [p.mark(across.places(p), h) for p, h in zip(shown, heights, strict=True)]
        if typical:
            marks.append(across.fitted(typical, level))
            unknown += [name] * bool(np.isnan(marks[-1].y).any())
        if any(len(mark.x) for mark in marks):
            panels.append(Panel(across.axis, y, marks))
    if not panels:
        raise OptionError(f"No row has both {quote(y.title)} and a predictor.")

    words = "The data, before any fit."
    if model:
        banded = any(panel.marks[-1].bounds for panel in panels)
        words = f"The fit{f' and its {100 * level:g}% interval' * banded}"
        words += " as one predictor varies, with the others at typical values."
    if unknown:
        words += f" The data leaves some of it undetermined for {listing(unknown, 4)}."
    if len(names) > len(chosen):
        words += f" These are the first {len(chosen)} of {len(names):,} predictors"
        words += ", in order of importance." if model else "."
    return Chart(f"{y.title} against each predictor", words + caption(shown), panels)


def known_predictors(spec: Spec, names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in spec.predictors:
            offer = suggestion(str(name), spec.predictors, "predictors") * bool(spec.predictors)
            raise OptionError(f"{quote(name)} is not a predictor of the model. {offer}".strip())
    return list(dict.fromkeys(names))


def target_axis(spec: Spec, model: Model | None) -> tuple[Axis, Node]:
    """On the scale of the model's predictions."""
    if model and model.scale == "target" and is_transformed(spec.target):
        return Axis(units(spec.target)), outcome(spec.target)[0]
    return Axis(spec.target.label), spec.target.node


class Quantity:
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

    def fitted(self, typical: Typical, level: float) -> Mark:
        x = self.grid(_LINE_STEPS)
        y, bounds = typical.predicted({self.name: x}, level)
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

    def fitted(self, typical: Typical, level: float) -> Mark:
        is_labels = isinstance(typical.row[self.name], Labels)
        levels = Labels(self._kept, self._known) if is_labels else self._known[self._kept]
        y, bounds = typical.predicted({self.name: levels}, level)
        return Mark("estimates", "fit", "fit", np.arange(len(y), dtype=float), y, bounds=bounds)
