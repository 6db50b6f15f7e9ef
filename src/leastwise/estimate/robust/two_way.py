"""The default for two cluster columns: CR1's errors, with CR2's degrees of freedom.

Each combination has the fewer of those that the two columns would give it. So one that rests on a
few firms, or on a few years, gets a wide interval.
"""

from dataclasses import replace

from leastwise.estimate.robust.bias_reduced import by_column
from leastwise.estimate.robust.clustered import clustered
from leastwise.estimate.robust.residuals import Residuals
from leastwise.infer.covariance import Covariance


def two_way(residuals: Residuals, kind: str) -> Covariance:
    covariance = clustered(residuals, "CR1")
    first, second = (by_column(residuals, "CR2", name) for name in residuals.model.spec.cluster)
    return replace(covariance, satterthwaite=first.satterthwaite + second.satterthwaite)
