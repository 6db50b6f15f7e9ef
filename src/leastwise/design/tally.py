"""`Tally`: what the first pass learns from the rows. Tallies of any two sets of rows add."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.census import Census, census_of
from leastwise.design.encode import Encoder, twofold
from leastwise.design.layout import MOST_COLUMNS, Design
from leastwise.design.rounding import column_errors
from leastwise.design.select import incomplete, select
from leastwise.design.spec import Spec
from leastwise.formula.terms import MOST_TERMS
from leastwise.moments.moments import Moments
from leastwise.moments.precision import PLAIN, Precision
from leastwise.read.batch import Batch


@dataclass(frozen=True, eq=False)
class Tally:
    census: Census
    design: Design | None = None
    moments: Moments | None = None

    def __add__(self, other: "Tally") -> "Tally":
        census = self.census + other.census
        if self.design is None or other.design is None:
            return Tally(census, self.design or other.design, self.moments or other.moments)
        design = self.design.joined(other.design)
        design.refuse_beyond(MOST_COLUMNS if self.moments else MOST_TERMS)
        if self.moments is None:
            return Tally(census, design)
        return Tally(census, design, self.moments_in(design) + other.moments_in(design))

    def moments_in(self, wider: Design) -> Moments:
        assert self.design and self.moments
        places = self.design.places_in(wider)
        return self.moments if places is None else self.moments.spread_to(places, wider.width)

    def rounding(self) -> Floats:
        census = self.census
        assert self.design and self.moments and census.ranges is not None
        return column_errors(self.design, self.moments, census.ranges, census.rounding)


def tally(spec: Spec, batch: Batch, precision: Precision | None = PLAIN) -> Tally:
    """Reduce a batch. With no precision, learn only its levels and counts."""
    # Most data has no gaps, and a gap shows in the sums. So look for gaps only when they show.
    for trusting in (True, False) if precision else (False,):
        sample = select(spec, batch, trusting)
        if not sample.batch.size:
            return Tally(census_of(spec, sample, None))
        encoder = Encoder(
            spec, sample.batch, twofold if precision and precision.keeps_errors else None
        )
        design, codes = encoder.own_design()
        design.refuse_beyond(MOST_COLUMNS if precision else MOST_TERMS)
        if not precision:
            return Tally(census_of(spec, sample, None), design)
        gaps = np.zeros(sample.batch.size, bool) if trusting else None
        moments = Moments.of(encoder.block(design, codes), sample.weights, precision, None, gaps)
        if not 0 < moments.noise.sum() < np.inf:
            continue
        used = None
        if gaps is not None and np.count_nonzero(gaps):
            lacking, sample.missing = incomplete(sample.batch.keep(gaps), spec.required)
            if lacking is None or not lacking.all():  # as from the log of a negative number
                continue
            used, sample.dropped = ~gaps, len(lacking)
        census = census_of(spec, sample, moments, used)
        if census.ranges is None or np.isfinite(census.ranges).all():
            return Tally(census, design, moments)
    raise encoder.first_fault()
