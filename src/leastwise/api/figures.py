"""`fit.plot` and `lw.plot`: from the name of a kind of plot to its figure."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from leastwise.api.charts import fitted, residuals, weights
from leastwise.api.charts.sample import Shown, sample_of_data, sample_of_fit
from leastwise.api.dataset import Dataset
from leastwise.api.options import reading_of, whole
from leastwise.api.training import Training
from leastwise.design.formula import Roles, bind
from leastwise.errors import OptionError, quote, suggestion
from leastwise.model.record import Model
from leastwise.read.source import settled
from leastwise.read.sources.open import open_source
from leastwise.show import plots
from leastwise.show.chart import Chart
from leastwise.solve.descent import MOST_EPOCHS


def plot(data: Any, target: str, **reading: Any) -> Any:
    """A Plotly figure of the target against each other column, before any fit.

    `reading` takes `na=` and the file options of `fit`. Large data is shown by a seeded sample.
    """
    if not isinstance(target, str):
        raise OptionError("The target is the name of a column, as in lw.plot(data, 'Sales').")
    source = open_source(data, reading_of(**reading))

    def job() -> Chart:
        spec = bind(source, source.match(target), Roles()).spec
        return fitted.features(spec, None, (), lambda: sample_of_data(Dataset(source, spec)))

    return plots.figure(settled(source, job))


def figure(
    model: Model, training: Training, kind: str, predictors: Sequence[str], epoch: int | None
) -> Any:
    return plots.figure(
        chart(model, kind, lambda: sample_of_fit(model, training), predictors, epoch)
    )


def chart(
    model: Model,
    kind: str,
    rows: Callable[[], Shown],
    predictors: Sequence[str] = (),
    epoch: int | None = None,
) -> Chart:
    """`rows` is called only if the kind needs rows, and the fit can give that kind."""
    kinds: dict[str, Callable[[], Chart]] = {
        "features": lambda: fitted.features(model.spec, model, predictors, rows),
        "plane": lambda: fitted.plane(model, predictors, epoch, rows),
        "descent": lambda: weights.descent(model),
        "coefficients": lambda: weights.coefficients(model),
        "residuals": lambda: residuals.residuals(model, rows),
        "influence": lambda: residuals.influence(model, rows),
        "path": lambda: weights.path(model),
    }
    if not isinstance(kind, str) or kind not in kinds:
        raise OptionError(
            f"There is no plot {quote(kind)}. {suggestion(str(kind), kinds, 'plots')}"
        )
    if predictors and kind not in ("features", "plane"):
        raise OptionError(f"Only the plots 'features' and 'plane' take predictors, not '{kind}'.")
    if epoch is not None:
        epoch = whole("epoch", epoch, 0, MOST_EPOCHS)
        if kind != "plane":
            raise OptionError(f"Only the plot 'plane' takes an epoch, not '{kind}'.")
    with np.errstate(all="ignore"):  # what has no finite value is not drawn
        return kinds[kind]()
