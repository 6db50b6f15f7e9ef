"""`Census`: how many rows were used and lost, and the ranges and rounding of their columns."""

from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import Array, Floats, Mask, namespace, to_host
from leastwise.design.rounding import rounding_of
from leastwise.design.select import Sample
from leastwise.design.spec import Spec
from leastwise.moments.moments import Moments, widest
from leastwise.read.merging import merge


@dataclass(frozen=True, eq=False)
class Census:
    rows: int = 0
    n: float = 0.0
    """The rows used, each counted by its frequency."""
    log_weights: float = 0.0
    excluded: int = 0
    dropped: int = 0
    missing: dict[str, int] = field(default_factory=dict)
    ranges: Floats | None = None
    """The least and the greatest value of each of the spec's numeric columns."""
    rounding: Floats | None = None
    """The relative error of each of those columns, where it is more than float64's."""

    def __add__(self, other: "Census") -> "Census":
        roundings = [r for r in (self.rounding, other.rounding) if r is not None]
        return Census(
            self.rows + other.rows,
            self.n + other.n,
            self.log_weights + other.log_weights,
            self.excluded + other.excluded,
            self.dropped + other.dropped,
            merge(self.missing, other.missing),
            widest(self.ranges, other.ranges),
            np.max(roundings, axis=0) if roundings else None,
        )


def census_of(
    spec: Spec, sample: Sample, moments: Moments | None, used: Mask | None = None
) -> Census:
    """`used` marks the rows that the moments are of, if they are not all the sample's."""
    batch, losses = sample.batch, (sample.excluded, sample.dropped, sample.missing)
    if not batch.size:
        return Census(0, 0.0, 0.0, *losses)

    def kept(values: Array) -> Array:
        return values if used is None or values is None else values[used]

    rows = batch.size if used is None else batch.size - sample.dropped
    precision, frequency = kept(sample.precision), kept(sample.frequency)
    n = float(rows if frequency is None else frequency.sum())
    log_weights = 0.0 if precision is None else _sum_of_logs(precision, frequency)
    ranges = moments.ranges.take(spec.plain_slots, axis=1) if moments else np.zeros((2, 0))
    if others := spec.numeric[ranges.shape[1] :]:
        ranges = np.hstack([ranges, *(range_of(kept(panel)) for panel in batch.panels(others))])
    return Census(rows, n, log_weights, *losses, ranges, rounding_of(batch, spec, used))


def _sum_of_logs(weights: Floats, frequency: Floats | None) -> float:
    if frequency is not None:
        return float(np.log(weights) @ frequency)
    # A log costs as much as all of a row's cross-products, so take one for every eight rows.
    cut = len(weights) // 8 * 8 if 1e-30 < weights.min() <= weights.max() < 1e30 else 0
    return float(
        np.log(weights[:cut].reshape(8, -1).prod(axis=0)).sum() + np.log(weights[cut:]).sum()
    )


def range_of(panel: Array) -> Floats:
    xp = namespace(panel)
    ends = [to_host(xp.astype(end(panel, axis=0)[None], xp.float64)) for end in (xp.min, xp.max)]
    return np.reshape(ends, (2, -1))
