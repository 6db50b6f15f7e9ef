"""The steps of a fit, and of an update, in order."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leastwise.api.dataset import Dataset
from leastwise.api.exact import MOST_SLICES
from leastwise.api.notes import notes_on, on_counters, refuse_heavy_loss
from leastwise.api.options import Options, column_for, column_roles
from leastwise.api.penalise import penalised
from leastwise.api.robust import classical, with_inference
from leastwise.api.tallies import Tallies
from leastwise.api.timing import in_time_order
from leastwise.api.train import Trainer, descended, problem_of
from leastwise.api.validate import cross_validated, with_test
from leastwise.design.formula import bind, bind_all
from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.design.syntax import columns_in, text
from leastwise.design.tally import Tally
from leastwise.errors import DataError, OptionError, quote
from leastwise.model.record import Model
from leastwise.moments.engine import warm_up_if_earned
from leastwise.read.open import open_like
from leastwise.read.source import Kind, Reading, Source, settled
from leastwise.solve.closed import solve
from leastwise.solve.penalty import Root


def build(
    source: Source, formula: str | None, target: str, options: Options
) -> tuple[Model, Dataset, Dataset | None]:
    """Fit a formula or, with none, the target on the other columns. Also returns the test data."""
    warm_up_if_earned()
    if options.scheduler is None:
        return settled(source, lambda: _build(source, formula, target, options, None))
    from leastwise.read.cluster import connected

    with connected(options.scheduler) as client:
        return settled(source, lambda: _build(source, formula, target, options, client))


def _build(
    source: Source, formula: str | None, target: str, options: Options, client: Any
) -> tuple[Model, Dataset, Dataset | None]:
    roles = options.roles
    bound = bind_all(source, target, roles) if formula is None else bind(source, formula, roles)
    options.refuse_conflicts(bound.spec)
    data = in_time_order(Dataset(source, bound.spec, client=client)).split_by(options.holdout)

    def vet(tally: Tally) -> None:
        refuse_heavy_loss(tally.census, text(bound.spec.target.node), bound.from_dot)

    trainer = Trainer(data, options)
    model = trainer.model(trainer.everything, vet if bound.from_dot else None)
    folds = cross_validated(trainer, options) if options.cv else ()
    model = model.but(
        folds=folds, reading=options.reading, holdout=options.holdout, scale=options.scale
    )
    if model.spec is not data.spec:
        data = replace(data, spec=model.spec)
    model = with_inference(model, data.training(), options.se, options.lags)
    other = None
    if options.test_data is not None:
        model, other = _with_other_test(model, data, options.test_data)
    elif options.test:
        model = with_test(model, data, None)
    notes = (
        *notes_on(model),
        *source.notes,
        *bound.notes,
        *on_counters(source, model, bound.from_dot),
    )
    notes += tuple(f"In the test data: {note}" for note in (other.source.notes if other else ()))
    if client is not None:
        # A cluster that was started for the fit ends with it, so later passes run on threads.
        is_local = isinstance(options.scheduler, str) and options.scheduler == "local"
        data = replace(data, scheduler=None if is_local else options.scheduler, client=None)
    return model.but(notes=notes), data, other


def _with_other_test(model: Model, data: Dataset, given: Any) -> tuple[Model, Dataset]:
    spec = replace(model.spec, cluster=(), time=None, complete=())
    is_pair = isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], str)
    source = _open_labelled(model, *(given if is_pair else (given, None)))
    # Weights that were given as values were for the training rows alone.
    spec = replace(
        spec,
        weights=None if spec.weights == column_for("weights") else spec.weights,
        frequency=None if spec.frequency == column_for("frequency") else spec.frequency,
    )

    def job() -> tuple[Model, Dataset]:
        other = Dataset.new_rows(source, spec, model.reading, _used(spec))
        return with_test(model, data, other), other

    return settled(source, job)


def _used(spec: Spec) -> list[str]:
    """The columns that new labelled rows must have."""
    named = (*spec.predictors, *columns_in(spec.where), *spec.cluster, *filter(None, [spec.time]))
    return list(dict.fromkeys((*spec.required, *named)))


def _open_labelled(
    model: Model, rows: Any, y: Any, more: Mapping[str, Any] | None = None
) -> Source:
    """New rows with their target, which is among their columns or else is `y`."""
    target = {} if y is None else {columns_in(model.spec.target.node)[0]: y}
    return open_like(rows, model.reading, {**target, **(more or {})}, model.spec.predictors)


def attached(model: Model, rows: Any, y: Any, columns: Mapping[str, Any]) -> Dataset:
    """The training data of a model that was loaded or updated."""
    source = _open_labelled(model, rows, y, column_roles(**columns)[1])

    def job() -> Dataset:
        data = Dataset.new_rows(source, model.spec, model.reading)
        return in_time_order(data).split_by(model.holdout)

    return settled(source, job)


def updated(model: Model, rows: Any, y: Any, weights: Any, frequency: Any) -> Model:
    """The fit on the model's rows and these, from the saved moments."""
    _require_updatable(model)
    warm_up_if_earned()
    spec, beside = replace(model.spec, time=None), {}
    for role, values in (("weights", weights), ("frequency", frequency)):
        if values is not None:  # if the old rows had none, each had 1
            column = getattr(spec, role) or column_for(role)
            changes: dict[str, Any] = {
                role: column,
                "kinds": {**spec.kinds, column: Kind("number")},
            }
            spec = replace(spec, **changes)
            beside[column] = values
    source = _open_labelled(model, rows, y, beside)

    def job() -> Tally:
        data = Dataset.new_rows(source, spec, model.reading, _used(spec))
        # These rows cannot be asked for again, so they get every digit at once.
        return Tallies(data).usable([0], MOST_SLICES)

    new = settled(source, job)
    tally = Tally(model.census, replace(model.design, spec=spec), model.moments) + new
    assert tally.design and tally.moments
    if getattr(source, "reading", Reading(fold_case=False)).fold_case is None:  # a file's rule
        _refuse_recased(model.design, tally.design)
    extra = []
    if model.penalised:
        fresh = penalised(tally, Root.of(tally.moments), model.penalised.penalty)
    else:
        attempt = solve(tally.moments, problem_of(tally))
        fresh = Model(
            tally.design, tally.census, attempt.solution, tally.moments.weight, tally.moments
        )
        fresh = descended(fresh, model.descent.settings if model.descent else None)
        if 1e-9 < (error := max(attempt.errors)) < math.inf:
            extra.append(
                f"The saved sums limit this update to a relative error of {error:.0e}. "
                "For every digit, fit all the rows at once."
            )
    if model.smearing is not None:
        extra.append("The 'average' prediction needs the old rows, so the update drops it.")
    fresh = fresh.but(covariance=classical(fresh), reading=model.reading, scale=model.scale)
    return fresh.but(notes=(*notes_on(fresh), *source.notes, *extra))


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
