"""Gather what the HTML report shows. A part that a fit cannot give is left out, with the reason."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from leastwise.analyse import diagnostics, effects, terms
from leastwise.analyse.anova import anova
from leastwise.analyse.importance import importance
from leastwise.design.target import is_transformed
from leastwise.errors import LeastwiseError
from leastwise.estimate.scores import scored_rows
from leastwise.infer.linear import critical_t
from leastwise.model.record import Model
from leastwise.passes.attached import Attached
from leastwise.passes.base import Pass
from leastwise.passes.fitted import Fitted
from leastwise.plots.kinds import chart
from leastwise.plots.plane import quantities
from leastwise.plots.sample import Shown, sample_of_fit
from leastwise.report.calculator import calculator
from leastwise.report.findings import findings
from leastwise.report.page import Report

T = TypeVar("T")


def contents(model: Model, attached: Attached, level: float) -> Report:
    critical_t(level, 1)  # a bad level is an error, not a reason to leave parts out
    # This comes first and is not excused, so that data that has changed is an error.
    sample = sample_of_fit(model, attached) if attached.data else None
    left_out: dict[str, list[str]] = {}

    def rows() -> Shown:
        return sample or sample_of_fit(model, attached)

    def attempt(name: str, part: Callable[[], T]) -> T | None:
        try:
            return part()
        except LeastwiseError as error:
            left_out.setdefault(str(error), []).append(name)
            return None

    expected = {
        "coefficients": True,
        "features": model.spec.predictors,
        "plane": len(quantities(model.spec)) > 1,
        "descent": model.descent,
        "path": model.penalised and model.penalised.path,
        "selection": model.selection,
        "residuals": True,
        "influence": True,
    }
    plot = partial(chart, model, rows=rows, level=level)
    charts = {
        kind: found
        for kind, wanted in expected.items()
        if wanted and (found := attempt(f"the {kind} plot", partial(plot, kind)))
    }
    ranking = importance(model, attached)
    headlines = findings(model, ranking, level)
    return Report(
        model,
        level,
        _training_miss(model, attached),
        attempt("the calculator", lambda: calculator(model, headlines, sample, level)),
        charts,
        ranking,
        headlines,
        attempt("the effects", lambda: effects.effects(model, attached.training, None, level)),
        attempt("the checks", lambda: diagnostics.diagnostics(model, attached.training())),
        attempt("ANOVA", lambda: anova(model)),
        attempt("variance inflation", lambda: terms.vif(model)),
        sum(points.batch.size for points in sample or ()),
        left_out,
    )


def _training_miss(model: Model, attached: Attached) -> float | None:
    """In the units of the held-out errors. Only then is it worth a reading of its own."""
    if model.train:
        return math.sqrt(model.train.mse)
    if model.scale != "target" or not is_transformed(model.spec.target):
        return math.sqrt(model.solution.rss / model.weight)
    if not (model.folds and attached.data):
        return None
    scoring = Pass(lambda rows: scored_rows(model, model.scale, rows.sample)[0], Fitted(model))
    return math.sqrt(attached.training().run(scoring).mse)
