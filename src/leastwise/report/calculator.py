"""The report's calculator: a field for each predictor, and the model as a script."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.design.target import outcome
from leastwise.errors import OptionError
from leastwise.export.equation import Equation
from leastwise.export.javascript import javascript
from leastwise.model.record import Model
from leastwise.plots.sample import Shown
from leastwise.plots.typical import Typical
from leastwise.report.fields import Field, fields
from leastwise.report.findings import Finding
from leastwise.report.intervals import interval_data, why_no_intervals
from leastwise.solve.absorb import Effects

_MOST_PREDICTORS = 300
_MOST_LEVELS = 1000
"""Of each absorbed factor."""


@dataclass(frozen=True, eq=False)
class Calculator:
    label: str
    fields: list[Field]
    """Those of the headline effects first."""
    script: str
    settings: dict[str, Any]
    remarks: list[str]


def calculator(
    model: Model, headlines: Sequence[Finding], sample: Shown | None, level: float
) -> Calculator:
    spec = model.spec
    if len(spec.predictors) > _MOST_PREDICTORS:
        raise OptionError(
            f"It takes at most {_MOST_PREDICTORS} predictors, and the model has "
            f"{len(spec.predictors):,}. Use the command leastwise predict."
        )
    offered, why = _with_fewer_levels(model), why_no_intervals(model)
    remarks = [f"There are no intervals: {why}."] * bool(why)
    if spec.weights and not why:
        remarks.append("The interval for one case is for a row of average weight.")
    if offered is not model:
        remarks.append(
            f"Only the {_MOST_LEVELS:,} commonest levels of an absorbed factor are here."
        )

    equation = Equation(offered, model.scale, None if offered is model else "null")
    ranks = {name: rank for rank, each in [*enumerate(headlines)][::-1] for name in each.names}
    own = fields(equation, Typical.of(model, sample[0]).row if sample else {})
    in_units = model.scale == "target"
    settings = {
        "quantities": [*spec.quantities],
        "ranges": model.counts.ranges[:, [*spec.quantities.values()]].T,
        "isAliased": bool(len(model.solution.nulls)),
        "inUnits": in_units,
        "smearing": model.smearing if in_units else None,
        "shift": outcome(spec.target)[1],
        "errors": None if why else interval_data(model, level),
    }
    return Calculator(
        equation.label,
        sorted(own, key=lambda field: ranks.get(field.name, len(headlines))),
        javascript(equation, columns=not why),
        settings,
        remarks,
    )


def _with_fewer_levels(model: Model) -> Model:
    def fewer(effects: Effects) -> Effects:
        kept = np.sort(np.argsort(-effects.weights, kind="stable")[:_MOST_LEVELS])
        by_level = ("levels", "weights", "table", "component", "rows", "drift")
        own = {key: getattr(effects, key) for key in by_level}
        return replace(effects, **{key: x[kept] for key, x in own.items() if x is not None})

    absorbed = model.absorbed
    if absorbed is None or all(len(each.levels) <= _MOST_LEVELS for each in absorbed.factors):
        return model
    return replace(model, absorbed=replace(absorbed, factors=tuple(map(fewer, absorbed.factors))))
