"""Gather what the HTML report shows. A part that a fit cannot give is left out, with the reason."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from leastwise.analyse import diagnostics, effects, terms
from leastwise.analyse.anova import anova
from leastwise.errors import LeastwiseError
from leastwise.model.record import Model
from leastwise.passes.attached import Attached
from leastwise.plots.kinds import chart
from leastwise.plots.plane import quantities
from leastwise.plots.sample import Shown, sample_of_fit
from leastwise.report.page import LEVEL, Report

T = TypeVar("T")


def contents(model: Model, attached: Attached) -> Report:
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
    charts = {
        kind: found
        for kind, wanted in expected.items()
        if wanted and (found := attempt(f"the {kind} plot", partial(chart, model, kind, rows)))
    }
    return Report(
        model,
        charts,
        attempt("the effects", lambda: effects.effects(model, attached.training, None, LEVEL)),
        attempt("the checks", lambda: diagnostics.diagnostics(model, attached.training())),
        attempt("ANOVA", lambda: anova(model)),
        attempt("variance inflation", lambda: terms.vif(model)),
        sum(points.batch.size for points in sample or ()),
        left_out,
    )
