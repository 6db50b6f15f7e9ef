"""Gather what the HTML report shows. A part that a fit cannot give is left out, with the reason."""

import os
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from leastwise import atomic
from leastwise.api import diagnose, effects, terms
from leastwise.api.charts.fitted import quantities
from leastwise.api.charts.sample import Shown, sample_of_fit
from leastwise.api.figures import chart
from leastwise.api.training import Training
from leastwise.errors import LeastwiseError
from leastwise.model.record import Model
from leastwise.show.report import LEVEL, Report, page

T = TypeVar("T")


def write_report(model: Model, training: Training, path: str | os.PathLike[str]) -> None:
    with atomic.replacing(path) as stream:
        stream.write(page(_gathered(model, training)).encode())


def _gathered(model: Model, training: Training) -> Report:
    # This comes first and is not excused, so that data that has changed is an error.
    sample = sample_of_fit(model, training) if training.data else None
    left_out: dict[str, list[str]] = {}

    def rows() -> Shown:
        return sample or sample_of_fit(model, training)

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
        "residuals": True,
        "influence": True,
    }
    charts = {
        kind: found
        for kind, wanted in expected.items()
        if wanted and (found := attempt(f"the {kind} plot", partial(chart, model, kind, rows)))
    }
    run = training.run
    return Report(
        model,
        charts,
        attempt("the effects", lambda: run(lambda data: effects.effects(model, data, None, LEVEL))),
        attempt("the checks", lambda: run(lambda data: diagnose.diagnostics(model, data()))),
        attempt("ANOVA", lambda: terms.anova(model)),
        attempt("variance inflation", lambda: terms.vif(model)),
        sum(points.batch.size for points in sample or ()),
        left_out,
    )
