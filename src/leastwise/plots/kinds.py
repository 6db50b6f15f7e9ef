"""From the name of a kind of plot to its chart."""

from collections.abc import Callable, Sequence

import numpy as np

from leastwise.errors import OptionError, quote, suggestion
from leastwise.model.record import Model
from leastwise.options.declare import whole
from leastwise.options.methods import MOST_EPOCHS
from leastwise.plots import fitted, plane, residuals, selection, weights
from leastwise.plots.chart import Chart
from leastwise.plots.sample import Shown


def chart(
    model: Model,
    kind: str,
    rows: Callable[[], Shown],
    predictors: Sequence[str] = (),
    epoch: int | None = None,
    level: float = 0.95,
) -> Chart:
    """`rows` is called only if the kind needs rows, and the fit can give that kind."""
    kinds: dict[str, Callable[[], Chart]] = {
        "features": lambda: fitted.features(model.spec, model, predictors, rows, level),
        "plane": lambda: plane.plane(model, predictors, epoch, rows),
        "descent": lambda: weights.descent(model),
        "coefficients": lambda: weights.coefficients(model, level),
        "residuals": lambda: residuals.residuals(model, rows),
        "influence": lambda: residuals.influence(model, rows),
        "selection": lambda: selection.selection(model),
        "path": lambda: weights.path(model),
    }
    if not isinstance(kind, str) or kind not in kinds:
        raise OptionError(
            f"There is no plot {quote(kind)}. {suggestion(str(kind), kinds, 'plots')}"
        )
    if predictors and kind not in ("features", "plane"):
        raise OptionError(f"Only the plots 'features' and 'plane' take predictors, not '{kind}'.")
    if epoch is not None:
        epoch = whole(0, MOST_EPOCHS)("epoch", epoch)
        if kind != "plane":
            raise OptionError(f"Only the plot 'plane' takes an epoch, not '{kind}'.")
    with np.errstate(all="ignore"):  # what has no finite value is not drawn
        return kinds[kind]()
