"""The fitted surface over two predictors, and how a descent moved it there."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.design.spec import Spec
from leastwise.errors import OptionError, listing, quote
from leastwise.model.record import Model
from leastwise.plots.chart import Chart, Frame, Mark, Panel
from leastwise.plots.fitted import Quantity, known_predictors, target_axis
from leastwise.plots.sample import Shown, caption
from leastwise.plots.typical import Typical, is_factor
from leastwise.plots.weights import error_curves
from leastwise.show.numbers import number
from leastwise.solve.descent import Descent
from leastwise.solve.solution import residual_vectors

_STEPS = 30
_MOST_FRAMES = 40
_REACH = 3
"""How far beyond the points a moving surface is followed, in multiples of their own span."""


def plane(
    model: Model, names: Sequence[str], epoch: int | None, rows: Callable[[], Shown]
) -> Chart:
    """After a descent it moves, unless an epoch is chosen."""
    spec = model.spec
    numeric = quantities(spec)
    names = known_predictors(spec, names) or numeric[:2]
    if len(names) != 2 or not set(names) <= set(numeric):
        has = listing(map(quote, numeric)) or "none"
        raise OptionError(f"A plane needs two numeric predictors. This model has {has}.")
    model = model if epoch is None else _at_epoch(model, epoch)
    shown, (z, target) = rows(), target_axis(spec, model)
    typical = Typical.of(model, shown[0])
    a, b = (Quantity(spec, model, name, shown[0]) for name in names)
    x, y = a.grid(_STEPS), b.grid(_STEPS)
    grid = {a.name: np.tile(x, len(y)), b.name: np.repeat(y, len(x))}

    def surface(model: Model) -> Mark:
        heights = replace(typical, model=model).predicted(grid)[0]
        return Mark("surface", 2, "fitted surface", x, y, heights.reshape(len(y), len(x)))

    last = surface(model)
    if np.isnan(_heights([last])).mean() > 0.9:
        raise OptionError(
            f"The fit has no surface over {listing(map(quote, names))}, since one of them is tied "
            "to other terms. Name two other predictors."
        )
    points = [p.mark(a.places(p), b.places(p), p.values(spec, target)) for p in shown]
    panel = Panel(a.axis, b.axis, [*points, last], z)
    words = "The fitted surface" + ("" if epoch is None else f" at epoch {epoch:,}")
    if others := [name for name in spec.predictors if name not in names]:
        words += f", with {listing(map(typical.setting, others), 4)}"
    still = Chart(f"{z.title} over {listing(names)}", f"{words}.{caption(shown)}", [panel])
    if model.descent is None or epoch is not None:
        return still
    return _moving(still, model, model.descent, surface)


def quantities(spec: Spec) -> list[str]:
    """The predictors that can lie along a side of a plane."""
    return [name for name in spec.predictors if not is_factor(spec, name)]


def _moving(still: Chart, model: Model, run: Descent, surface: Callable[[Model], Mark]) -> Chart:
    def frame(place: int) -> Frame:
        epoch, error = int(run.epochs[place]), run.train_mse[[place]]
        dot = Mark("estimates", "fit", "", np.array([float(epoch)]), error)
        words = f"Epoch {epoch:,}: training MSE {number(error[0], 4)}"
        return Frame(epoch, words, [surface(_at_epoch(model, epoch)), dot])

    frames, (scene,) = [*map(frame, _framed_epochs(run))], still.panels
    assert scene.z
    final, every = _heights(scene.marks), _heights([frame.marks[0] for frame in frames])
    low, high = np.nanmin(final), np.nanmax(final)
    every = np.append(every.clip(low - _REACH * (high - low), high + _REACH * (high - low)), final)
    margin = 0.03 * (np.nanmax(every) - np.nanmin(every))
    ends = float(np.nanmin(every) - margin), float(np.nanmax(every) + margin)
    errors = error_curves(model, run)
    panels = [
        replace(scene, z=replace(scene.z, ends=ends)),
        replace(errors, marks=[*errors.marks, frames[-1].marks[1]]),
    ]
    words = f"{still.caption} Play the descent to watch the surface move as the error falls."
    return Chart(still.title, words, panels, frames)


def _framed_epochs(run: Descent) -> Integers:
    """Places in the history. Of a long one, each is some way farther than the one before."""
    count = len(run.epochs)
    if count <= _MOST_FRAMES:
        return np.arange(count)
    wanted = [float(f"{epoch:.2g}") for epoch in np.geomspace(1, run.epochs[-1], _MOST_FRAMES - 1)]
    return np.unique([0, *np.searchsorted(run.epochs, wanted[:-1]).clip(max=count - 1), count - 1])


def _heights(marks: Sequence[Mark]) -> Floats:
    return np.concatenate([mark.z.ravel() for mark in marks if mark.z is not None])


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
