"""An estimate's errors on some rows."""

import numpy as np

from leastwise.arrays import Floats, Mask, to_host
from leastwise.design.encode import Encoder
from leastwise.design.select import Sample
from leastwise.design.spec import Spec
from leastwise.design.target import in_units, is_transformed, outcome
from leastwise.errors import NotFinite
from leastwise.infer.quality import Score
from leastwise.model.record import Estimate
from leastwise.predict.forecast import forecast


def scored_rows(estimate: Estimate, scale: str, sample: Sample) -> tuple[Score, Sample]:
    """The score, and the rows that it is of."""
    found = forecast(estimate, sample.batch)
    if any(sample.may_have_gaps or each.cause != "unknown" for each in found.refusals):
        raise NotFinite(estimate.spec)
    known = np.ones(sample.batch.size, bool)
    for refusal in found.refusals:
        known[refusal.rows] = False
    return score_of(estimate.spec, scale, sample, to_host(found.values), known)


def score_of(
    spec: Spec, scale: str, sample: Sample, predicted: Floats, known: Mask
) -> tuple[Score, Sample]:
    """`predicted` is on the model's scale, and is for the `known` rows only."""
    left_out, target = sample.batch.size - len(predicted), spec.target
    losses = Score(left_out=left_out, dropped=sample.dropped, excluded=sample.excluded)
    sample = sample.keep(known)
    if not sample.batch.size:
        return losses, sample
    evaluate = Encoder(spec, sample.batch).evaluate
    actual = to_host(evaluate.plain(target.node))
    if not np.isfinite(actual.sum()):
        raise NotFinite(spec)
    if scale == "target" and is_transformed(target):
        predicted, actual = in_units(target, predicted), to_host(evaluate.plain(outcome(target)[0]))
    return losses + Score.of(actual, actual - predicted, sample.weights, sample.n), sample
