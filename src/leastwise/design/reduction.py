"""`Reduction`: all that the first pass keeps of the rows. Those of any two sets of rows add."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.design.cells import CellSums
from leastwise.design.counts import Counts, counts_of, is_unbounded
from leastwise.design.encode import Encoder
from leastwise.design.evaluate import twofold
from leastwise.design.layout import MOST_COLUMNS, Design
from leastwise.design.rounding import column_errors
from leastwise.design.select import Sample, incomplete
from leastwise.design.spec import Spec
from leastwise.errors import NotFinite
from leastwise.formula.terms import MOST_TERMS
from leastwise.moments.moments import Moments
from leastwise.moments.precision import Precision
from leastwise.read.labels import Labels
from leastwise.solve.solution import Problem


@dataclass(slots=True, eq=False)
class Reduction:
    counts: Counts
    design: Design
    moments: Moments | None = None
    """None if there are no rows, or only the levels were asked for."""

    @classmethod
    def of_no_rows(cls, spec: Spec, counts: Counts) -> "Reduction":
        return cls(counts, Design(spec, dict.fromkeys(spec.factors, np.zeros(0))))

    def __add__(self, other: "Reduction") -> "Reduction":
        counts = self.counts + other.counts
        if not (self.counts.rows and other.counts.rows):
            return replace(self if self.counts.rows else other, counts=counts)
        design = self.design.joined(other.design)
        design.refuse_beyond(MOST_COLUMNS if self.moments else MOST_TERMS)
        if self.moments is None:
            return Reduction(counts, design)
        return Reduction(counts, design, self.moments_in(design) + other.moments_in(design))

    def moments_in(self, wider: Design) -> Moments:
        assert self.moments
        places = None if wider is self.design else self.design.places_in(wider)
        return self.moments if places is None else self.moments.spread_to(places, wider.width)

    def rounding(self) -> Floats:
        moments, counts = self.moments_in(self.design), self.counts
        return column_errors(self.design, moments, counts.ranges, counts.rounding)

    def problem(self) -> Problem:
        return Problem(self.design.columns, self.rounding(), self.design.indicators, self.counts.n)


def reduce_sample(spec: Spec, precision: Precision | None, sample: Sample) -> Reduction:
    """With no precision, only the levels and the counts."""
    batch = sample.batch
    if not batch.size:
        return Reduction.of_no_rows(spec, counts_of(spec, sample, None))
    encoder = Encoder(spec, batch, twofold if precision and precision.keeps_errors else None)
    design, codes = encoder.own_design()
    design.refuse_beyond(MOST_COLUMNS if precision else MOST_TERMS)
    if precision is None:
        by_level = _rows_by_level(design, codes, codes, sample)
        return Reduction(replace(counts_of(spec, sample, None), by_level=by_level), design)
    gaps, used = np.zeros(batch.size, bool) if sample.may_have_gaps else None, None
    moments = Moments.of(encoder.block(design, codes), sample.weights, precision, None, gaps)
    if not 0 < sum(moments.noise.tolist()) < math.inf:
        raise NotFinite
    if gaps is not None and np.count_nonzero(gaps):  # the kernel has left these rows out
        lacking, missing = incomplete(batch.keep(gaps), spec.required)
        if lacking is None or not lacking.all():  # as from the log of a negative number
            raise NotFinite
        sample, used = replace(sample, dropped=len(lacking), missing=missing), ~gaps
    counts = counts_of(spec, sample, moments, used)
    if len(spec.numeric) > len(spec.plain) and is_unbounded(counts.ranges):
        raise NotFinite
    if untold := [i for i in codes if i not in spec.counting_pieces]:
        counts.by_level = _rows_by_level(design, codes, untold, sample, used)
    return Reduction(counts, design, moments)


def _rows_by_level(
    design: Design,
    codes: Mapping[int, Integers],
    factors: Iterable[int],
    sample: Sample,
    used: Mask | None = None,
) -> dict[int, CellSums]:
    rows = sample.frequency
    if used is not None:
        rows = np.where(used, 1.0 if rows is None else rows, 0.0)
    return {i: CellSums.counted([Labels(codes[i], design.levels[i])], rows) for i in factors}
