"""Add rows to a model, from its saved moments."""

import math
from dataclasses import replace
from typing import Any

from leastwise.api.dataset import Dataset
from leastwise.api.labelled import needed_columns, open_labelled
from leastwise.api.notes import notes_on
from leastwise.api.options import column_for
from leastwise.api.penalise import penalised
from leastwise.api.robust import classical
from leastwise.api.tallies import Tallies
from leastwise.api.train import descended, problem_of
from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.design.tally import Tally
from leastwise.errors import DataError, OptionError, quote
from leastwise.estimate.precision import first_precision, solve_exactly
from leastwise.model.record import Model
from leastwise.moments.engine import warm_up_if_earned
from leastwise.read.source import Kind, settled
from leastwise.solve.penalty import Root


def updated(model: Model, rows: Any, y: Any, weights: Any, frequency: Any) -> Model:
    """The fit on the model's rows and these, from the saved moments."""
    _require_updatable(model)
    warm_up_if_earned()
    spec, beside = _with_weights(replace(model.spec, time=None), weights, frequency)
    source = open_labelled(model, rows, y, beside)

    def job() -> tuple[Model, float]:
        data = Dataset.new_rows(source, spec, model.reading, needed_columns(spec))
        data.refuse_subtotals()
        return _refitted(model, data)

    (fresh, error), extra = settled(source, job), []
    if 1e-9 < error < math.inf:
        extra.append(
            f"The saved sums limit this update to a relative error of {error:.0e}. "
            "For every digit, fit all the rows at once."
        )
    if model.smearing is not None:
        extra.append("The 'average' prediction needs the old rows, so the update drops it.")
    fresh = fresh.but(covariance=classical(fresh), reading=model.reading, scale=model.scale)
    return fresh.but(notes=(*notes_on(fresh), *source.notes, *extra))


def _refitted(model: Model, data: Dataset) -> tuple[Model, float]:
    """Also the relative error to expect."""
    first = first_precision(data.source.rough_rows(), model.design.width, data.source.is_text, True)
    tallies = Tallies(data)
    new = tallies.usable([0], first)
    old = Tally(model.census, replace(model.design, spec=_with_units(data)), model.moments)
    tally = old + new
    design, moments = tally.design, tally.moments
    assert design and moments
    if data.source.doubts_case:
        _refuse_recased(model.design, design)
    if model.penalised:
        return penalised(tally, Root.of(moments), model.penalised.penalty), 0.0
    moments, solution, error = solve_exactly(
        moments,
        lambda precision: (old + tallies.of([0], precision)).moments_in(design),
        None,
        problem_of(tally),
        tally.census.rows,
        first,
    )
    fresh = Model(design, tally.census, solution, moments.weight, moments)
    return descended(fresh, model.descent.settings if model.descent else None), error


def _with_weights(spec: Spec, weights: Any, frequency: Any) -> tuple[Spec, dict[str, Any]]:
    """The spec and the columns for those given as values. If the old rows had none, each had 1."""
    names, beside = dict[str, Any](), {}
    for role, values in (("weights", weights), ("frequency", frequency)):
        if values is not None:
            names[role] = getattr(spec, role) or column_for(role)
            beside[names[role]] = values
    return replace(spec, kinds=spec.kinds | dict.fromkeys(beside, Kind("number")), **names), beside


def _with_units(data: Dataset) -> Spec:
    """The spec, with the units that only the new rows spell out."""
    assert data.conformity
    kinds, found = dict(data.spec.kinds), data.conformity.kinds
    for name, kind in kinds.items():
        if kind.unit is None and name in found:
            kinds[name] = kind._replace(unit=found[name].unit)
    return replace(data.spec, kinds=kinds)


def _refuse_recased(old: Design, new: Design) -> None:
    for factor, levels in old.levels.items():
        known = {word.lower(): word for word in levels} if levels.dtype == object else {}
        for word in set(new.levels[factor]) - set(levels) if known else ():
            if word.lower() in known:
                raise DataError(
                    f"The new rows have the level {quote(word)} where the model has "
                    f"{quote(known[word.lower()])}. Spell them alike, or pass --keep-case."
                )


def _require_updatable(model: Model) -> None:
    needs = {
        "its robust standard errors": model.covariance and model.covariance.meat is not None,
        "its held-out score": model.test,
        "its cross-validated error": model.folds,
        "its choice of alpha": model.penalised and model.penalised.path,
        "its absorbed effects": model.absorbed,
        "a fit with more terms than rows": model.moments is None,
    }
    for what, applies in needs.items():
        if applies:
            raise OptionError(
                f"This model cannot be updated: {what} would need the old rows. Fit all the rows "
                "at once, or keep a model without it for updating."
            )
