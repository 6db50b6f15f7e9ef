"""Add rows to a model, from its saved moments."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.design.layout import Design
from leastwise.design.reduction import Reduction
from leastwise.design.select import Sample
from leastwise.design.spec import Spec
from leastwise.design.target import log_of_base
from leastwise.errors import DataError, OptionError, listing, quote
from leastwise.estimate.estimators import estimator_for
from leastwise.estimate.fit import assembled
from leastwise.estimate.robust import classical
from leastwise.estimate.training import TrainingSet
from leastwise.model.record import Estimate, Model
from leastwise.options.reading import Reading
from leastwise.options.roles import column_for
from leastwise.passes.arrange import refuse_subtotals
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import FittedRows
from leastwise.passes.new_rows import new_dataset, open_new
from leastwise.read.source import Kind, Source

_FEW_ROWS = 1000


def updated(
    model: Model, rows: Any, y: Any, weights: dict[str, Any], reading: Reading
) -> tuple[Model, Source]:
    """The fit on the model's rows and these, by the same estimator."""
    _require_updatable(model)
    spec, beside = _with_weights(replace(model.spec, time=None), weights)
    source, options = open_new(spec, reading, rows, y, beside), replace(model.options(), cv=None)
    if source.rough_rows() < _FEW_ROWS and not source.count():
        return model, source
    data = new_dataset(source, replace(model.design, spec=spec), reading)
    refuse_subtotals(data)
    earlier = Reduction(model.counts, replace(model.design, spec=spec), model.moments)
    estimate = estimator_for(options, spec).fit(TrainingSet(data, [0], earlier), options)
    if source.doubts_case:
        _refuse_recased(model.design, estimate.design)
    estimate = replace(estimate, design=replace(estimate.design, spec=_with_units(data)))

    remarks = [*source.notes, *_on_new_levels(model.design, estimate.design)]
    if 1e-9 < estimate.error < math.inf:
        remarks.append(
            f"The saved sums limit this update to a relative error of {estimate.error:.0e}. "
            "For every digit, fit all the rows at once."
        )
    if model.test or model.folds:
        remarks.append("The held-out errors were those of the earlier model, so they are dropped.")
    found: dict[str, Any] = {"covariance": classical(estimate)}
    if model.smearing is not None:
        found["smearing"] = _smearing(model, estimate, data)
        remarks.append("The 'average' prediction rests on the old rows' residuals as they were.")
    return assembled(estimate, options, remarks, found), source


def _smearing(old: Model, new: Estimate, data: Dataset) -> float:
    base = log_of_base(new.spec.target) or 1.0

    def work(sample: Sample) -> float:
        rows = FittedRows(new, sample)
        return rows.total(np.exp(rows.residuals * base))

    added = data.run(Pass(work, Used(data.spec, has_gaps=True))) or 0.0
    return float(((old.smearing or 1.0) * old.counts.n + added) / new.counts.n)


def _with_weights(spec: Spec, given: dict[str, Any]) -> tuple[Spec, dict[str, Any]]:
    """The spec, and the columns for those given as values. If the old rows had none, each had 1."""
    names, beside = dict[str, Any](), {}
    for role, value in given.items():
        if isinstance(value, str):
            names[role] = value
        elif value is not None:
            names[role] = getattr(spec, role) or column_for(role)
            beside[names[role]] = value
    kinds = dict.fromkeys(names.values(), Kind("number")) | spec.kinds
    return replace(spec, kinds=kinds, **names), beside


def _with_units(data: Dataset) -> Spec:
    """The spec, with the units that only the new rows spell out."""
    assert data.adapt
    kinds, found = dict(data.spec.kinds), data.adapt(data.source).kinds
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


def _on_new_levels(old: Design, new: Design) -> Iterator[str]:
    """Each is named, since a new level of text is often an old one in another spelling."""
    for factor, levels in old.levels.items():
        known = set(levels)
        added = [word for word in new.levels[factor] if isinstance(word, str) and word not in known]
        if not added:
            continue
        label, words = quote(old.spec.variables[factor].label), listing(map(quote, added))
        is_yes_or_no = {str(word).lower() for word in known} in ({"yes", "no"}, {"t", "f"})
        if is_yes_or_no and {word.lower() for word in added} <= {"true", "false"}:
            raise DataError(
                f"The new rows have {words} in {label}, where the model has "
                f"{listing(map(quote, levels))}. Read that column as text, in the model's words."
            )
        yield f"The new rows add {words} to the levels of {label}."


def _require_updatable(model: Model) -> None:
    needs = {
        "its robust standard errors": model.covariance and model.covariance.meat is not None,
        "the means that fill its gaps": model.spec.fills is not None,
        "its choice of alpha": model.penalised and model.penalised.path,
        "its choice of terms": model.selection,
        "its absorbed effects": model.absorbed,
        "a fit with more terms than rows": model.moments is None,
    }
    for what, applies in needs.items():
        if applies:
            raise OptionError(
                f"This model cannot be updated: {what} would need the old rows. Fit all the rows "
                "at once, or keep a model without it for updating."
            )
