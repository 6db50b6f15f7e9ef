"""What the fit leaves unexplained, and which rows it leans on. All on the model's scale."""

import math
from collections.abc import Callable

import numpy as np

from leastwise.analyse.rows import require_diagnosable, row_columns
from leastwise.arrays import Floats
from leastwise.design.select import select
from leastwise.model.record import Model
from leastwise.passes.fitted import FittedRows
from leastwise.plots.chart import Axis, Chart, Mark, Panel
from leastwise.plots.sample import Points, Shown, caption, thinned
from leastwise.plots.weights import by_importance
from leastwise.predict.forecast import forecast

_MOST_ADDED = 10
_TELLING_DISTANCE = 0.5


def residuals(model: Model, rows: Callable[[], Shown]) -> Chart:
    from scipy.special import ndtri

    shown, spec = rows(), model.spec
    agreement, scatter = [], []
    for points in shown:
        actual, fitted = points.values(spec, spec.target.node), forecast(model, points.batch).values
        agreement.append(points.mark(actual, fitted))
        scatter.append(points.mark(fitted, actual - fitted))
    ends = _ends(np.concatenate([mark.x for mark in agreement]))
    span = _ends(np.concatenate([mark.x for mark in scatter]))

    scaled = _under(model, shown[0]).scaled_residuals
    order, count = np.argsort(scaled), len(scaled)
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    size = math.sqrt(model.statistics["mse"])
    normal = shown[0].take(order).mark(quantiles, scaled[order])

    name = spec.target.label
    weighted = "weighted residual" if spec.weights else "residual"
    panels = [
        Panel(Axis(f"actual {name}"), Axis(f"predicted {name}"), [*agreement, _guide(ends, ends)]),
        Panel(
            Axis(f"fitted {name}"),
            Axis("residual"),
            [*scatter, _guide(span, span * 0), _trend(scatter[0])],
        ),
        Panel(
            Axis("normal quantile"),
            Axis(weighted),
            [normal, _guide(_ends(quantiles), _ends(quantiles) * size)],
        ),
    ]
    words = (
        "In a good fit, all three follow their dashed lines. A bend in the trend suggests a "
        "missing term; a fan, unequal variance; a curl in the Q–Q plot, errors that are not normal."
    )
    return Chart("Residuals", words + caption(shown), panels)


def influence(model: Model, rows: Callable[[], Shown]) -> Chart:
    require_diagnosable(model, "Influence plots")
    live = np.flatnonzero(~np.isnan(model.solution.coef) & (model.design.term_of >= 0))
    chosen = np.sort(by_importance(model, live)[:_MOST_ADDED])
    points = rows()[0]
    (fewer,) = thinned([points], max(len(chosen), 1))
    columns, under = row_columns(_under(model, points)), _under(model, fewer)
    standardised = columns["standardised"]
    spread = points.mark(columns["fitted"], np.sqrt(np.abs(standardised)))
    pull = points.mark(columns["leverage"], standardised)
    panels = [
        Panel(
            Axis(f"fitted {model.spec.target.label}"),
            Axis("√|standardised residual|"),
            [spread, _trend(spread)],
        ),
        Panel(Axis("leverage"), Axis("standardised residual"), [pull, *_cook(pull, model.rank)]),
        *(_added_variable(model, under, fewer, j) for j in chosen),
    ]
    words = (
        "A rising trend means that the variance grows with the fit. A large residual at high "
        "leverage moves the fit. The added-variable plots take the other terms out of both axes, "
        "so each slope is a coefficient."
    )
    if len(live) > len(chosen):
        words += f" They show the {len(chosen)} of {len(live):,} terms that matter most."
    words += caption([points])
    if fewer.batch.size < points.batch.size:
        words += f" The added-variable plots have a sample of {fewer.batch.size:,} rows."
    return Chart("Spread, leverage and added variables", words, panels)


def _under(model: Model, points: Points) -> FittedRows:
    return FittedRows(model, select(model.spec, points.batch))


def _added_variable(model: Model, under: FittedRows, points: Points, j: int) -> Panel:
    # A coefficient's direction in z is at right angles to every other column.
    direction, slope = model.solution.root()[j], model.solution.coef[j]
    x = direction @ under.z / (direction @ direction)
    line = Mark("line", "fit", "", _ends(x), slope * _ends(x))
    return Panel(
        Axis(f"{model.design.names[j]} | others"),
        Axis(f"{model.spec.target.label} | others"),
        [points.mark(x, under.residuals + slope * x), line],
    )


def _cook(pull: Mark, rank: int) -> list[Mark]:
    """Where Cook's distance is large, if that is near any point."""
    leverage = np.linspace(0, pull.x.max(initial=0), 60)[1:]
    reach = np.sqrt(_TELLING_DISTANCE * rank * (1 - leverage) / leverage.clip(1e-300))
    near = reach < 1.2 * np.abs(pull.y).max(initial=0)
    name = f"Cook's distance {_TELLING_DISTANCE}"
    curves = (Mark("line", "guide", name, leverage[near], side * reach[near]) for side in (1, -1))
    return list(curves) if near.sum() > 1 else []


def _trend(points: Mark) -> Mark:
    """A running mean, each step of which weighs about a third of the points."""
    order = np.argsort(points.x)
    ranks = (np.arange(len(order)) + 0.5) / max(len(order), 1)
    weights = np.exp(-0.5 * ((np.linspace(0, 1, 40)[:, None] - ranks) / 0.12) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return Mark("line", 1, "trend", weights @ points.x[order], weights @ points.y[order])


def _ends(values: Floats) -> Floats:
    return np.array([values.min(), values.max()])


def _guide(x: Floats, y: Floats) -> Mark:
    return Mark("line", "guide", "", x, y)
