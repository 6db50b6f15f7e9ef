"""Score estimates on rows: the held-out ones, and each fold of a cross-validation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Integers, to_host
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.design.target import in_units, is_transformed, outcome
from leastwise.errors import DataError, LeastwiseError, NotFinite
from leastwise.estimate.estimators import estimator_for
from leastwise.estimate.refits import refits
from leastwise.estimate.training import TrainingSet
from leastwise.infer.quality import Score
from leastwise.model.record import Estimate
from leastwise.moments.moments import Moments
from leastwise.options.fitting import Options
from leastwise.options.roles import column_for
from leastwise.passes.arrange import refuse_subtotals
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import training_block
from leastwise.passes.new_rows import new_dataset, open_new, reading_for
from leastwise.passes.split import TEST
from leastwise.predict.forecast import forecast
from leastwise.predict.unseen import with_level_rows
from leastwise.read.merging import merge_all
from leastwise.solve.solution import residual_vectors


def test_dataset(design: Design, options: Options) -> Dataset:
    """Clusters, times and weights that were given as values were for the training rows alone."""
    spec, given, reading = (
        design.spec,
        options.test_data,
        reading_for(options.reading, design.spec, {}),
    )
    own: dict[str, Any] = {
        r: None for r in ("weights", "frequency") if getattr(spec, r) == column_for(r)
    }
    spec = replace(spec, cluster=(), time=None, complete=(), **own)
    is_pair = isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], str)
    source = open_new(spec, reading, *(given if is_pair else (given,)))
    data = new_dataset(source, replace(design, spec=spec), reading)
    refuse_subtotals(data)
    return data


def tested(estimate: Estimate, data: Dataset, other: Dataset | None, scale: str) -> dict[str, Any]:
    """Score the training rows, and those of the split's test group or else of `other`."""

    def work(sample: Sample) -> tuple[Score, Moments | None]:
        score, scored = scored_rows(estimate, scale, sample)
        if not (estimate.descent and scored.batch.size and sample.group in (TEST, None)):
            return score, None
        block = training_block(estimate.design, None, scored.batch)[0]
        return score, Moments.of(block, scored.weights)  # which give the error at each epoch

    found = data.run(Pass(work, _every_row(data), "fold"))
    if other:
        found[TEST] = other.run(Pass(work, _every_row(other)))
    test, moments = found.pop(TEST, None) or (Score(), None)
    _require_scored(test, "test")
    history = None
    if estimate.descent and moments:
        vectors = residual_vectors(
            estimate.descent.weights, estimate.solution.columns, moments.centre
        )
        history = moments.squares(vectors, moments.centre) / moments.weight
    return {"train": merge_all(found.values())[0], "test": test, "test_history": history}


def cross_validated(training: TrainingSet, options: Options) -> tuple[Score, ...]:
    scores = fold_scores(training.data, fold_estimates(training, options), options.scale)
    _require_scored(sum(scores, Score()), "cross-validation")
    # A fold with nothing to score has no error of its own, but its rows are still counted.
    empty = sum((score for score in scores if not score.n), Score())
    first, *rest = (score for score in scores if score.n)
    return first + empty, *rest


def fold_estimates(training: TrainingSet, options: Options) -> dict[int, Estimate]:
    """For each fold, what the other folds give: only what prediction needs, as they may be many."""
    assert training.data.split
    turns = training.data.split.holdout.turns(training.folds, options.warm_up)
    estimator, found = estimator_for(options, training.spec), {}
    try:
        for held, others in refits(training, turns, options):
            own = estimator.fit(others, options)
            solution = replace(own.solution, whitening=None)
            counts = own.counts if own.spec.fills is None else with_level_rows(own)
            found[held] = Estimate(own.design, counts, solution, own.weight, None, own.absorbed)
    except LeastwiseError as error:
        raise type(error)(f"In one of the {len(turns)} folds: {error}") from error
    return found


def fold_scores(
    data: Dataset, estimates: Mapping[int, Estimate], scale: str, among: Integers | None = None
) -> list[Score]:
    """Each estimate's score on its fold; if `among` gives some positions, only on those rows."""

    def work(sample: Sample) -> Score:
        if among is not None:
            sample = sample.keep(np.isin(_positions(sample), among))
        return scored_rows(estimates[sample.group], scale, sample)[0]

    found = data.run(Pass(work, _every_row(data), "fold", [*estimates], numbered=among is not None))
    return [found[held] for held in sorted(found)]


def scorable_positions(data: Dataset, estimates: Mapping[int, Estimate]) -> Integers:
    """The rows that each estimate can score in its fold."""

    def work(sample: Sample) -> list[Integers]:
        return [_positions(scored_rows(estimates[sample.group], "model", sample)[1])]

    found = data.run(Pass(work, _every_row(data), "fold", [*estimates], numbered=True))
    return np.concatenate(merge_all(found.values()))


def scored_rows(estimate: Estimate, scale: str, sample: Sample) -> tuple[Score, Sample]:
    """The score, and the rows that it is of."""
    spec, target = estimate.spec, estimate.spec.target
    found = forecast(estimate, sample.batch)
    evaluate = Encoder(spec, found.usable).evaluate
    actual = to_host(evaluate.plain(target.node))
    doubtful = any(sample.may_have_gaps or each.cause != "unknown" for each in found.refusals)
    if doubtful or not np.isfinite(actual.sum()):
        raise NotFinite(spec)
    left_out = sample.batch.size - found.usable.size
    losses = Score(left_out=left_out, dropped=sample.dropped, excluded=sample.excluded)
    if left_out:
        sample = sample.keep(np.bincount(found.usable.rows, minlength=sample.batch.size) > 0)
    if not found.usable.size:
        return losses, sample
    predicted = to_host(found.values)
    if scale == "target" and is_transformed(target):
        predicted, actual = in_units(target, predicted), to_host(evaluate.plain(outcome(target)[0]))
    return losses + Score.of(actual, actual - predicted, sample.weights, sample.n), sample


def _positions(sample: Sample) -> Integers:
    return sample.batch.origin.start + sample.batch.rows


def _every_row(data: Dataset) -> Used:
    """Even a batch with no usable row has losses to count."""
    return Used(data.spec, even_if_empty=True)


def _require_scored(score: Score, what: str) -> None:
    if not score.n:
        raise DataError(
            f"No {what} row can be scored: {score.left_out:,} have a level or a mix of values not "
            f"seen in training, and {score.dropped:,} have a missing value."
        )
