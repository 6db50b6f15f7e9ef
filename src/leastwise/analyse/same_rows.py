"""Whether models were fitted on the same rows, and their errors on the rows that all predict."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, to_host
from leastwise.design.evaluate import Evaluator
from leastwise.design.select import Sample
from leastwise.estimate.training import TrainingSet
from leastwise.estimate.validate import HeldOut
from leastwise.formula.syntax import name
from leastwise.infer.quality import Score
from leastwise.model.record import Model
from leastwise.passes.attached import Attached
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.split import TEST


class Compared(NamedTuple):
    model: Model
    rows: Attached


def have_same_rows(one: Compared, other: Compared) -> bool:
    a, b = one.model, other.model
    if (a.counts.rows, a.counts.n) != (b.counts.rows, b.counts.n):
        return False
    shared = sorted(a.ranges.keys() & b.ranges.keys())
    if not math.isclose(a.weight, b.weight) or any(a.ranges[n] != b.ranges[n] for n in shared):
        return False
    is_alike = a.spec.response == b.spec.response and a.has_constant == b.has_constant
    if is_alike and not math.isclose(a.total, b.total, rel_tol=1e-7):
        return False
    if _losses(a) == _losses(b):
        return True
    # The rows were chosen in different ways, and the sums of a 0/1 target may agree by chance.
    if shared and one.rows.data and other.rows.data:
        return _digest(one.rows.training(), shared) == _digest(other.rows.training(), shared)
    return is_alike and math.isclose(a.total, b.total, rel_tol=1e-12)


def _losses(model: Model) -> tuple[object, ...]:
    holdout = model.holdout
    split = holdout.test and (holdout.test, holdout.seed, holdout.shuffle, holdout.by_period)
    return model.counts.dropped, model.counts.missing, model.spec.where, split


def _digest(data: Dataset, columns: Sequence[str]) -> bytes:
    """Of these columns in the rows used, in their order."""

    def values(sample: Sample) -> list[Floats]:
        evaluate = Evaluator(sample.batch, {})
        return [np.column_stack([to_host(evaluate(name(column))) for column in columns])]

    def digest(results: Iterator[list[Floats]]) -> bytes:
        total = sha256()
        for pieces in results:
            total.update(np.concatenate(pieces).tobytes())
        return total.digest()

    return data.stream(Pass(values, Used(data.spec, has_gaps=True), ordered=True), digest)


def common_scores(fits: Sequence[Compared], kind: str) -> list[Score] | None:
    """The "test" or "cv" scores, on the same rows. None if that cannot be made so."""
    own = [sum(f.model.folds, Score()) if kind == "cv" else f.model.test or Score() for f in fits]
    if _are_of_same_rows(own) and not any(score.left_out for score in own):
        return own
    if not all(_can_score_again(fit, kind) for fit in fits):
        return None
    held = [_held_out(fit, kind) for fit in fits]
    among = reduce(np.intersect1d, (each.positions() for each in held))
    scores = [
        sum(each.scores(fit.model.scale, among), Score())
        for each, fit in zip(held, fits, strict=True)
    ]
    return scores if _are_of_same_rows(scores) else None


def _are_of_same_rows(scores: Sequence[Score]) -> bool:
    first = scores[0]
    blur = 1e-9 * (abs(first.mean) + math.sqrt(first.spread / (first.weight or 1)))
    return all(score.n == first.n > 0 and abs(score.mean - first.mean) <= blur for score in scores)


def _can_score_again(fit: Compared, kind: str) -> bool:
    model, (data, test) = fit
    if kind == "test":
        return bool(test or (data and model.holdout.test))
    # Rows that were attached to a chosen model are read without the terms that it dropped.
    return bool(data and not (model.selection and data.spec is model.spec))


def _held_out(fit: Compared, kind: str) -> HeldOut:
    model, data = fit.model, fit.rows.everything()
    if kind == "test":
        return HeldOut(fit.rows.test, {0: model}) if fit.rows.test else HeldOut(data, {TEST: model})
    training = TrainingSet(data, range(model.holdout.folds))
    return HeldOut.of(training, model, model.options(), model.holdout.leaves_one_out)
