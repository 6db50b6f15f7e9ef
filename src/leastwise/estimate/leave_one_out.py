"""`cv="loo"`: each row's error in a fit without it, from its leverage. It takes one pass."""

import math

import numpy as np

from leastwise.design.select import Sample
from leastwise.design.spec import Spec
from leastwise.errors import NotFinite, OptionError
from leastwise.estimate.scores import score_of
from leastwise.infer.leverage import FULL_LEVERAGE
from leastwise.infer.quality import Score
from leastwise.model.record import Estimate
from leastwise.options.fitting import Options
from leastwise.passes.fitted import FittedRows


def require_leverage(options: Options, spec: Spec) -> None:
    obstacles = {
        "a penalty": options.penalty,
        "positive": options.positive,  # leverage cannot see a bound that holds without one row
        "a choice of terms": options.search,
        "cluster, whose rows are not independent": spec.cluster,
        "time, since later rows would predict earlier ones": spec.time is not None,
        "several absorbed factors": len(spec.absorbed) > 1,
    }
    for what, applies in obstacles.items():
        if applies:
            raise OptionError(f"cv='loo' does not go with {what}. Give a number of folds, like 10.")


def each_left_out(estimate: Estimate, scale: str, sample: Sample) -> tuple[Score, Sample]:
    """The score, and the rows that it is of. Each of the others alone decides a coefficient."""
    if not sample.batch.size:
        return score_of(estimate.spec, scale, sample, np.zeros(0), None)
    rows = FittedRows(estimate, sample)
    if not math.isfinite(rows.residuals.sum()):
        raise NotFinite
    leverage = rows.leverage()
    known = leverage < FULL_LEVERAGE
    predicted = (rows.actual - rows.residuals / (1 - leverage))[known]
    return score_of(estimate.spec, scale, sample, predicted, known)
