"""Score models on rows: the held-out ones, and each fold of a cross-validation."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.api.forecast import forecast
from leastwise.api.options import Options
from leastwise.api.penalise import fold_plan
from leastwise.api.rows import training_block
from leastwise.api.train import Trainer
from leastwise.arrays import to_host
from leastwise.design.encode import Encoder
from leastwise.design.scales import in_units, is_transformed, outcome
from leastwise.design.select import Sample, select
from leastwise.design.split import TEST
from leastwise.errors import DataError, LeastwiseError
from leastwise.infer.quality import Score
from leastwise.model.record import Model
from leastwise.moments.moments import Moments
from leastwise.read.batch import Batch
from leastwise.read.merging import fold
from leastwise.solve.solution import residual_vectors


def with_test(model: Model, data: Dataset, other: Dataset | None) -> Model:
    """Score the training rows, and those of the split's test group or else of `other`."""
    if other:
        train, _ = data.training().scan(lambda batch: _score(model, batch))
        # Clusters and times shape the errors of the fit, and a separate test set needs neither.
        tested = model.but(design=replace(model.design, spec=other.spec))
        test, moments = other.scan(lambda batch: _score(tested, batch, True)) or (Score(), None)
    else:
        found = data.scan_groups(lambda group, batch: _score(model, batch, group == TEST))
        test, moments = found.pop(TEST, (Score(), None))
        train, _ = fold(found.values())
    _require_scored(test, "test")
    descent = model.descent
    if descent and moments:
        vectors = residual_vectors(descent.weights, model.solution.columns, moments.centre)
        errors = moments.squares(vectors, moments.centre) / moments.weight
        descent = replace(descent, test_mse=errors)
    return model.but(train=train, test=test, descent=descent)


def cross_validated(trainer: Trainer, options: Options) -> tuple[Score, ...]:
    assert options.cv
    holdout, models = options.holdout, {}
    for training, held in fold_plan(trainer.everything, holdout, holdout.folds - options.cv):
        try:
            models[held] = _lean(trainer.model(training), options.scale)
        except LeastwiseError as error:
            raise type(error)(f"In one of the {options.cv} folds: {error}") from error
    scores = _scores(trainer.data.only(models), models)
    _require_scored(sum(scores, Score()), "cross-validation")
    # A fold with nothing to score has no error of its own, but its rows are still counted.
    empty = sum((score for score in scores if not score.n), Score())
    first, *rest = (score for score in scores if score.n)
    return first + empty, *rest


def _lean(model: Model, scale: str) -> Model:
    """Only what prediction needs, since there may be many folds."""
    solution = replace(model.solution, whitening=None)
    return model.but(solution=solution, moments=None, descent=None, penalised=None, scale=scale)


def _scores(data: Dataset, models: Mapping[int, Model]) -> list[Score]:
    found = data.scan_groups(lambda group, batch: _score(models[group], batch)[0])
    return [found[group] for group in sorted(found)]


def _require_scored(score: Score, what: str) -> None:
    if not score.n:
        raise DataError(
            f"No {what} row can be scored: {score.left_out:,} have a level or a mix of values not "
            f"seen in training, and {score.dropped:,} have a missing value."
        )


def _score(model: Model, batch: Batch, traced: bool = False) -> tuple[Score, Moments | None]:
    """If `traced` and there was a descent, also the moments that give its error by epoch."""
    spec, target = model.spec, model.spec.target
    for trusting in (True, False):
        sample = select(spec, batch, trusting)
        found = forecast(model, sample.batch)
        encoder = Encoder(spec, found.usable)
        actual = to_host(encoder.evaluate.plain(target.node))
        doubtful = any(trusting or refusal.cause != "unknown" for refusal in found.refusals)
        if np.isfinite(actual.sum()) and not doubtful:
            break
    else:
        raise Encoder(spec, sample.batch).first_fault()
    counts = Score(left_out=sample.batch.size - found.usable.size, dropped=sample.dropped)
    if not found.usable.size:
        return counts, None
    sample = _at(sample, found.usable) if found.refusals else sample
    predicted = to_host(found.values)
    if model.scale == "target" and is_transformed(target):
        predicted = in_units(target, predicted)
        actual = to_host(encoder.evaluate.plain(outcome(target)[0]))
    score = counts + Score.of(actual, actual - predicted, sample.weights, sample.n)
    if not (traced and model.descent):
        return score, None
    return score, Moments.of(training_block(model.design, None, found.usable)[0], sample.weights)


def _at(sample: Sample, usable: Batch) -> Sample:
    wanted = np.zeros(sample.batch.size, bool)
    wanted[usable.rows] = True
    return sample.keep(wanted)
