"""The steps of a fit, in order."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.design.bind import Bound
from leastwise.design.dot import notes_on_counters
from leastwise.design.reduction import Reduction
from leastwise.estimate.estimators import estimator_for
from leastwise.estimate.robust import inference, refuse_conflicts
from leastwise.estimate.training import TrainingSet
from leastwise.model.record import Estimate, Model
from leastwise.options.fitting import Options
from leastwise.passes.arrange import arranged, refuse_subtotals
from leastwise.passes.attached import Attached
from leastwise.passes.dataset import Dataset
from leastwise.read.source import Source
from leastwise.solve.closed import solve

Lend = Callable[[TrainingSet], None]
"""Gives a training set sums that it shares with another fit."""


def fit_source(
    client: Any,
    source: Source,
    bind: Callable[[], Bound],
    options: Options,
    lend: Lend | None = None,
) -> tuple[Model, Attached]:
    """For `connected_job`. It binds the formula itself, since a restart may change a kind."""
    bound = bind()
    spec, holdout = bound.spec, options.holdout
    estimator = estimator_for(options, spec)
    refuse_conflicts(options, spec)
    if holdout.leaves_one_out:
        from leastwise.estimate.leave_one_out import require_leverage

        require_leverage(options, spec)
    if spec.rereads or options.rereads:
        source.expect_more_passes()
    data = Dataset(source, spec, None, client, is_provisional=True)
    refuse_subtotals(data)
    training = TrainingSet.of(arranged(data, holdout), holdout.folds, bound.from_dot)
    if lend:
        lend(training)
    data, estimate = training.data, estimator.fit(training, options)

    found: dict[str, Any] = inference(estimate, data, options)
    remarks, test = [*source.notes, *bound.notes], None
    if options.cv or options.test is not None:
        from leastwise.estimate.validate import validated

        scores, test = validated(training, estimate, options)
        found |= scores
    if bound.from_dot:
        remarks += notes_on_counters(
            source, estimate.spec, estimate.counts, bound.from_dot, holdout.test
        )
    if test:
        remarks += (f"In the test data: {note}" for note in test.source.notes)

    # A cluster that was started for the fit ends with it, so later passes run on threads.
    is_local = isinstance(options.scheduler, str) and options.scheduler == "local"
    data.scheduler, data.is_provisional = None if is_local else options.scheduler, False
    return assembled(estimate, options, remarks, found), Attached(data, test)


def assembled(
    estimate: Estimate, options: Options, remarks: Sequence[str], found: dict[str, Any]
) -> Model:
    """`found` has the fields that took more passes."""
    if not estimate.design.spec.intercept:
        estimate = replace(estimate, centred_total=_centred_total(estimate))
    return Model(
        **vars(estimate),
        **found,
        reading=options.reading,
        holdout=options.holdout,
        scale=options.scale,
        remarks=tuple(remarks),
    )


def _centred_total(estimate: Estimate) -> float | None:
    """The target's sum of squares about its mean, if an intercept would add nothing."""
    if estimate.moments is None or not len(estimate.design.columns):
        return None
    moments = estimate.moments
    problem = Reduction(estimate.counts, estimate.design, moments).problem()
    wider = solve(moments, replace(problem, columns=np.append(0, problem.columns))).solution
    own = solve(moments, problem).solution if estimate.penalised else estimate.solution
    if wider.rank > own.rank:
        return None
    return wider.rss + wider.explained
