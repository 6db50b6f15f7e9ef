"""What intervals.js needs, to do for one row what `infer.linear.margins` does for many."""

from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebinterpolate

from leastwise.infer.covariance import UNSEEN_SHARE, Covariance
from leastwise.infer.linear import critical_t
from leastwise.infer.satterthwaite import Satterthwaite
from leastwise.model.record import Model
from leastwise.predict.predictor import Predictor

_MOST_NUMBERS = 250_000
"""They take about 11 bytes each in the page."""
_DEGREE = 64


def why_no_intervals(model: Model) -> str | None:
    if why := Predictor(model, model.scale).why_no_intervals():
        return why
    assert model.covariance
    squares = model.whitening.rows.size * (1 if model.covariance.meat is None else 2)
    clusters = sum(each.clusters.vectors.size for each in model.covariance.satterthwaite)
    if squares + clusters > _MOST_NUMBERS:
        return "they need more numbers than a page can hold. The command leastwise predict has them"
    return None


def interval_data(model: Model, level: float) -> dict[str, Any]:
    covariance = model.covariance_for("An interval")
    decided = covariance.decided
    return {
        "whitening": model.whitening.rows.T,
        "variance": model.variance,
        "ofRow": model.counts.n / model.weight,
        "meat": covariance.meat,
        "decided": None if decided is None else decided / UNSEEN_SHARE**0.5,
        "df": covariance.df,
        "logCritical": _log_critical(covariance, level),
        "clusterings": [*map(_clustering, covariance.satterthwaite)],
    }


def _log_critical(covariance: Covariance, level: float) -> Any:
    """The log of the critical t as a Chebyshev series in 2/df − 1, since a browser has no t."""
    if not covariance.satterthwaite:
        return np.log([critical_t(level, covariance.df)])
    return chebinterpolate(lambda x: np.log(critical_t(level, 2 / (x + 1))), _DEGREE)


def _clustering(working: Satterthwaite) -> dict[str, Any]:
    clusters, pool, total = working.clusters, working.pool, working.total_covariance
    return {
        "values": clusters.values,
        "vectors": clusters.vectors,
        "sums": clusters.sums,
        "inflation": clusters.inflation(working.power),
        "own": working.own,
        "shared": working.shared,
        "pull": total / 2 - working.own * np.eye(len(total)),
        "pool": pool and [pool.meat, pool.weighted],
    }
