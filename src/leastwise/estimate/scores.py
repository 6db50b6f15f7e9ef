"""An estimate's errors on some rows."""

import math

from leastwise.arrays import Array, per_row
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
    known = found.known if found.refusals else None
    return score_of(estimate.spec, scale, sample, per_row(found.values), known)


def score_of(
    spec: Spec, scale: str, sample: Sample, predicted: Array, known: Array | None
) -> tuple[Score, Sample]:
    """`predicted` is on the model's scale, and is for the `known` rows only, or else for all."""
    left_out, target = sample.batch.size - len(predicted), spec.target
    losses = Score(left_out=left_out, dropped=sample.dropped, excluded=sample.excluded)
    sample = sample if known is None else sample.keep(known)
    if not sample.batch.size:
        return losses, sample
    evaluate = Encoder(spec, sample.batch).evaluate
    actual = per_row(evaluate.plain(target.node))
    if not math.isfinite(actual.sum()):
        raise NotFinite(spec)
    if scale == "target" and is_transformed(target):
        predicted, actual = in_units(target, predicted), per_row(evaluate.plain(outcome(target)[0]))
    return losses + Score.of(actual, actual - predicted, sample.weights, sample.n), sample
