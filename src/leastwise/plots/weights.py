"""The coefficients: where they ended, and how a descent or a penalty took them there."""

import math

import numpy as np

from leastwise.analyse.importance import ranked_terms
from leastwise.analyse.path import path_of
from leastwise.arrays import Floats, Integers
from leastwise.errors import OptionError, counted
from leastwise.model.record import Model
from leastwise.plots.chart import Axis, Chart, Mark, Panel
from leastwise.show.numbers import number
from leastwise.solve.descent import Descent

_MOST_TERMS = 60
_MOST_TRACED = 23
_MOST_NAMED = 6
_MOST_OF_A_TERM = 10
_STEPS = 250
_LONG_DESCENT = 1000


def coefficients(model: Model, level: float) -> Chart:
    table, names = model.coefficients(level), model.design.names
    live = ~np.isnan(table["estimate"])
    slopes = live & (model.design.term_of >= 0)
    terms = np.flatnonzero(slopes if slopes.any() else live)
    if not len(terms):
        raise OptionError("The model has no coefficients to plot.")
    sure = bool(np.isfinite(table["t"]).any())
    chosen = (
        terms if len(terms) <= _MOST_TERMS else np.sort(by_importance(model, terms)[:_MOST_TERMS])
    )
    places = np.arange(len(chosen), dtype=float)
    bounds = (table["low"][chosen], table["high"][chosen]) if sure else None
    marks = [
        Mark("line", "guide", "", np.zeros(2), np.array([-1.0, len(chosen)])),
        Mark("estimates", 0, "", table["estimate"][chosen], places, bounds=bounds),
    ]
    words = f"Estimates{f' with {100 * level:g}% intervals' * sure}, each per unit of its own term."
    if model.solution.intercept and slopes.any():
        words += " The intercept is left out."
    if not live.all():
        words += f" There is no estimate for {counted((~live).sum(), 'aliased term')}."
    if len(terms) > len(chosen):
        words += f" These are the {len(chosen)} of {len(terms):,} that matter most."
    panel = Panel(Axis("estimate"), Axis("", levels=[names[j] for j in chosen]), marks)
    return Chart("Coefficients", words, [panel])


def descent(model: Model) -> Chart:
    if (run := model.descent) is None:
        raise OptionError("Only a fit with solver=lw.GradientDescent() has a descent to plot.")
    kept, errors = _drawn_epochs(run), error_curves(model, run)
    x, epochs, panels = errors.x, errors.marks[0].x, [errors]
    live = np.flatnonzero(~np.isnan(run.weights[-1]))
    for j in (
        live if len(live) <= _MOST_TRACED else np.sort(by_importance(model, live)[:_MOST_TRACED])
    ):
        weight = Mark("line", 2, "weight", epochs, run.weights[kept, j])
        panels.append(Panel(x, Axis(model.design.names[j]), [weight]))
    words = f"The mean squared error and each weight, over {counted(epochs[-1], 'epoch')}. "
    words += "The descent " + ("reached" if run.converged else "stopped short of") + " the optimum."
    if len(live) > _MOST_TRACED:
        words += f" These are the {_MOST_TRACED} of {len(live):,} weights that matter most."
    return Chart("Gradient descent", words, panels)


def error_curves(model: Model, run: Descent) -> Panel:
    kept = _drawn_epochs(run)
    epochs = run.epochs[kept].astype(float)
    errors = [Mark("line", "train", "training error", epochs, run.train_mse[kept])]
    if model.test_history is not None:
        errors.append(Mark("line", "test", "test error", epochs, model.test_history[kept]))
    steep = 0 < 100 * errors[0].y.min() < errors[0].y.max()
    x = Axis("epoch", "count" if epochs[-1] > _LONG_DESCENT else "linear")
    return Panel(x, Axis("MSE", "log" if steep else "linear"), errors)


def _drawn_epochs(run: Descent) -> Integers:
    """Places in the history, which lie close at its start, where the fall is steep."""
    count = len(run.epochs)
    steps = np.concatenate([np.geomspace(1, count, _STEPS) - 1, np.linspace(0, count - 1, _STEPS)])
    return np.unique(steps.round().astype(int))


def path(model: Model) -> Chart:
    penalised, tried = path_of(model)
    alphas, chosen = tried.alphas, penalised.penalty.alpha or math.nan
    skip = int(model.solution.intercept)
    names = model.design.names[skip:]
    order = by_importance(model, np.arange(len(names)) + skip)[:_MOST_TERMS] - skip
    lines = [Mark("line", "crowd", "", alphas, tried.coefs[:, j]) for j in order[_MOST_NAMED:]]
    lines += [
        Mark("line", rank, names[j], alphas, tried.coefs[:, j])
        for rank, j in enumerate(order[:_MOST_NAMED])
    ]
    mean, margin = tried.errors
    error = Mark("line", "fit", "", alphas, mean, bounds=(mean - margin, mean + margin))

    def panel(title: str, marks: list[Mark], values: Floats) -> Panel:
        ends = np.array([values.min(initial=values.max(initial=0)), values.max(initial=0)])
        choice = Mark("line", "guide", "chosen alpha", np.full(2, chosen), ends)
        return Panel(Axis("alpha", "log"), Axis(title), [*marks, choice])

    words = (
        "Coefficients of the predictors scaled to unit variance, and the error over the folds with "
        f"a band of one standard error. Alpha {number(chosen, 4)} "
    )
    is_least = chosen == tried.choice("min")
    words += "has the least error." if is_least else "is the strongest that is that near the least."
    if len(names) > len(order):
        words += f" These are the {len(order)} of {len(names):,} coefficients that matter most."
    panels = [
        panel("scaled coefficient", lines, tried.coefs[:, order]),
        panel("cross-validated MSE", [error], np.array(error.bounds)),
    ]
    return Chart(f"The {penalised.penalty.name} path", words, panels)


def by_importance(model: Model, coefficients: Integers) -> Integers:
    """By their terms' importance, but so that one large factor cannot crowd out every other term.

    Within a term, those come first that move the prediction most.
    """
    term_of, columns = model.design.term_of[coefficients], model.design.columns[coefficients]
    margins = model.margins or model.moments
    sizes = np.abs(model.solution.coef[coefficients] * (margins.spreads[columns] if margins else 1))
    order = np.lexsort((-sizes, term_of))
    within = np.argsort(order) - np.searchsorted(term_of[order], term_of)
    ranks = np.append(np.argsort(ranked_terms(model)), -1)[term_of]
    return coefficients[np.lexsort((within, ranks, within >= _MOST_OF_A_TERM, sizes == 0))]
