"""Score estimates on rows: the held-out ones, and each fold of a cross-validation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.arrays import Integers, per_row
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.errors import DataError, LeastwiseError
from leastwise.estimate.estimators import estimator_for
from leastwise.estimate.leave_one_out import each_left_out
from leastwise.estimate.refits import refits
from leastwise.estimate.scores import scored_rows
from leastwise.estimate.training import TrainingSet
from leastwise.infer.quality import Score
from leastwise.model.record import Estimate
from leastwise.moments.moments import Moments
from leastwise.options.fitting import Options
from leastwise.options.roles import column_for
from leastwise.passes.arrange import refuse_subtotals
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import computed_columns, training_block
from leastwise.passes.new_rows import new_dataset, open_new, reading_for
from leastwise.passes.split import TEST
from leastwise.predict.unseen import with_level_rows
from leastwise.read.merging import merge_all
from leastwise.solve.solution import residual_vectors


def validated(
    training: TrainingSet, estimate: Estimate, options: Options
) -> tuple[dict[str, Any], Dataset | None]:
    """The model's scores, and the test rows if they are a table of their own."""
    found: dict[str, Any] = {}
    if options.cv:
        found["folds"] = cross_validated(training, estimate, options)
    test = None if options.test_data is None else test_dataset(estimate.design, options)
    if options.test is not None:
        found |= tested(estimate, training.data, test, options.scale)
    return found, test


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

    found = data.run(Pass(work, _every_row(data, estimate), "fold"))
    if other:
        found[TEST] = other.run(Pass(work, _every_row(other, estimate)))
    test, moments = found.pop(TEST, None) or (Score(), None)
    _require_scored(test, "test")
    history = None
    if estimate.descent and moments:
        vectors = residual_vectors(
            estimate.descent.weights, estimate.solution.columns, moments.centre
        )
        history = moments.squares(vectors, moments.centre) / moments.weight
    return {"train": merge_all(found.values())[0], "test": test, "test_history": history}


def cross_validated(
    training: TrainingSet, estimate: Estimate, options: Options
) -> tuple[Score, ...]:
    scores = HeldOut.of(training, estimate, options, options.cv == "loo").scores(options.scale)
    _require_scored(sum(scores, Score()), "cross-validation")
    # A fold with nothing to score has no error of its own, but its rows are still counted.
    empty = sum((score for score in scores if not score.n), Score())
    first, *rest = (score for score in scores if score.n)
    return first + empty, *rest


def _fold_estimates(training: TrainingSet, options: Options) -> dict[int, Estimate]:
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


@dataclass(frozen=True)
class HeldOut:
    """Rows, and the estimate that predicts each of their folds."""

    data: Dataset
    estimates: Mapping[int, Estimate]
    score: Callable[[Estimate, str, Sample], tuple[Score, Sample]] = scored_rows

    @classmethod
    def of(
        cls, training: TrainingSet, whole: Estimate, options: Options, singly: bool
    ) -> "HeldOut":
        if singly:
            return cls(training.data, {0: whole}, each_left_out)
        return cls(training.data, _fold_estimates(training, options))

    def scores(self, scale: str, among: Integers | None = None) -> list[Score]:
        """Of each fold; if `among` gives some positions, only on those rows."""
        estimates, score = self.estimates, self.score

        def work(sample: Sample) -> Score:
            if among is not None:
                sample = sample.keep(per_row(np.isin(_positions(sample), among)))
            return score(estimates[sample.group], scale, sample)[0]

        found = self._run(work, numbered=among is not None)
        return [found[held] for held in sorted(found)]

    def positions(self) -> Integers:
        """The rows that can be scored."""
        estimates, score = self.estimates, self.score

        def work(sample: Sample) -> list[Integers]:
            return [_positions(score(estimates[sample.group], "model", sample)[1])]

        return np.concatenate(merge_all(self._run(work, numbered=True).values()))

    def _run(self, work: Callable[[Sample], Any], numbered: bool) -> Any:
        first = next(iter(self.estimates.values()))
        view = _every_row(self.data, first)
        view.width = first.design.width * (self.score is each_left_out)
        return self.data.run(Pass(work, view, "fold", [*self.estimates], numbered=numbered))


def _positions(sample: Sample) -> Integers:
    return sample.batch.origin.start + sample.batch.rows


def _every_row(data: Dataset, estimate: Estimate) -> Used:
    """Even a batch with no usable row has losses to count. And a gap in a column that is required,
    but is not in the model, would never show by itself."""
    return Used(
        data.spec,
        has_gaps=bool(estimate.spec.complete),
        even_if_empty=True,
        any_device=True,
        computed=computed_columns(estimate),
    )


def _require_scored(score: Score, what: str) -> None:
    if not score.n:
        raise DataError(f"No {what} row can be scored: {score.why_no_rows}.")
