"""`Counts`: how many rows were used and lost, and the ranges and rounding of their columns."""

from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import Array, Floats, Mask, namespace, on_host, to_host
from leastwise.design.cells import CellSums
from leastwise.design.rounding import rounding_of
from leastwise.design.select import Sample
from leastwise.design.spec import Spec
from leastwise.errors import listing, quote
from leastwise.moments.moments import Moments, widest
from leastwise.read.merging import merge


@dataclass(slots=True, eq=False)
class Counts:
    rows: int = 0
    n: float = 0.0
    """The rows used, each counted by its frequency."""
    log_weights: float = 0.0
    excluded: int = 0
    dropped: int = 0
    missing: dict[str, int] = field(default_factory=dict)
    ranges: Floats = field(default_factory=lambda: np.zeros((2, 0)))
    """The least and the greatest value of each of the spec's numeric columns."""
    rounding: Floats | None = None
    """The relative error of each of those columns, where it is more than float64's."""
    by_level: dict[int, CellSums] = field(default_factory=dict)
    """The rows of each factor's levels, where no moments tell them."""

    @property
    def is_heavy_loss(self) -> bool:
        """Whether missing values cost over a tenth of the rows."""
        return 9 * self.dropped > self.rows

    @property
    def worst_columns(self) -> str:
        """Those with the most missing values, for a message."""
        worst = sorted(self.missing.items(), key=lambda item: -item[1])
        return listing((f"{quote(name)} ({count:,})" for name, count in worst), most=6)

    def __add__(self, other: "Counts") -> "Counts":
        roundings = [r for r in (self.rounding, other.rounding) if r is not None]
        rows = self.rows + other.rows
        return Counts(
            rows,
            self.n + other.n,
            self.log_weights + other.log_weights,
            self.excluded + other.excluded,
            self.dropped + other.dropped,
            merge(self.missing, other.missing),
            widest(*(each.ranges if each.rows else None for each in (self, other)))
            if rows
            else self.ranges,
            np.max(roundings, axis=0) if roundings else None,
            merge(self.by_level, other.by_level),
        )


def counts_of(
    spec: Spec, sample: Sample, moments: Moments | None, used: Mask | None = None
) -> Counts:
    """`used` marks the rows that the moments are of, if they are not all the sample's."""
    batch, losses = sample.batch, (sample.excluded, sample.dropped, sample.missing)
    if not batch.size:
        return Counts(0, 0.0, 0.0, *losses)

    precision, frequency, rows = sample.precision, sample.frequency, batch.size
    if used is not None:
        precision, frequency = (w if w is None else w[used] for w in (precision, frequency))
        rows -= sample.dropped
    n = float(rows if frequency is None else frequency.sum())
    log_weights = 0.0 if precision is None else _sum_of_logs(precision, frequency)
    ranges = moments.ranges.take(spec.plain_slots, axis=1) if moments else np.zeros((2, 0))
    if others := spec.numeric[ranges.shape[1] :]:
        panels = (panel if used is None else panel[used] for panel in batch.panels(others))
        ranges = np.hstack([ranges, *map(range_of, panels)])
    return Counts(rows, n, log_weights, *losses, ranges, rounding_of(batch, spec, used))


def _sum_of_logs(weights: Floats, frequency: Floats | None) -> float:
    log = namespace(weights).log
    if frequency is not None or not on_host(weights):
        return float(log(weights).sum() if frequency is None else log(weights) @ frequency)
    # A log costs as much as all of a row's cross-products, so take one for every eight rows.
    cut = len(weights) // 8 * 8 if 1e-30 < weights.min() <= weights.max() < 1e30 else 0
    return float(
        np.log(weights[:cut].reshape(8, -1).prod(axis=0)).sum() + np.log(weights[cut:]).sum()
    )


def range_of(panel: Array) -> Floats:
    """Of the values that each column has: from infinity to minus infinity if it has none."""
    xp = namespace(panel)
    ends = to_host(xp.stack([xp.min(panel, axis=0), xp.max(panel, axis=0)])).astype(float)
    if np.isnan(ends[0]).any():
        gaps = xp.isnan(panel)
        least, most = (xp.where(gaps, far, panel) for far in (np.inf, -np.inf))
        ends = to_host(xp.stack([xp.min(least, axis=0), xp.max(most, axis=0)])).astype(float)
    return ends.reshape(2, -1)


def is_unbounded(ranges: Floats) -> bool:
    return bool((ranges[0] == -np.inf).any() or (ranges[1] == np.inf).any())
