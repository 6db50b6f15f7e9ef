"""The steps of a fit, in order."""

from dataclasses import replace
from typing import Any

from leastwise.api.dataset import Dataset
from leastwise.api.labelled import with_other_test
from leastwise.api.notes import notes_on, on_counters, refuse_heavy_loss
from leastwise.api.options import Options
from leastwise.api.robust import with_inference
from leastwise.api.timing import in_time_order
from leastwise.api.train import Trainer
from leastwise.api.validate import cross_validated, with_test
from leastwise.design.formula import bind, bind_all
from leastwise.design.tally import Tally
from leastwise.formula.syntax import text
from leastwise.model.record import Model
from leastwise.moments.engine import warm_up_if_earned
from leastwise.read.source import Source, settled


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
    data = Dataset(source, bound.spec, client=client)
    data.refuse_subtotals()
    data = in_time_order(data).split_by(options.holdout)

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
        model, other = with_other_test(model, data, options.test_data)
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
