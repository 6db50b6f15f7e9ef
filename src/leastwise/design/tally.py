"""`Tally`: what the first pass learns from the rows. Tallies of any two sets of rows add."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import EPSILON, Floats
from leastwise.design.census import Census, census_of
from leastwise.design.encode import Encoder, twofold
from leastwise.design.layout import MOST_COLUMNS, Design
from leastwise.design.select import incomplete, select
from leastwise.design.spec import Spec
from leastwise.design.syntax import Node, columns_in
from leastwise.design.terms import MOST_TERMS
from leastwise.moments.moments import Moments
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
        """How far each column of a block may be from its true values, as a length."""
        assert self.design and self.moments
        spec, census, sizes = self.design.spec, self.census, self.moments.sizes
        if census.rounding is None and len(spec.plain) == len(spec.pieces):
            return sizes * EPSILON
        own = np.full(len(spec.numeric), EPSILON) if census.rounding is None else census.rounding
        relative: dict[str, float] = dict(zip(spec.numeric, own.tolist(), strict=True))
        assert census.ranges is not None
        largest: dict[str, float] = dict(
            zip(spec.numeric, np.abs(census.ranges).max(axis=0).tolist(), strict=True)
        )

        def coarsest(node: Node) -> float:
            return max(relative.get(name, EPSILON) for name in columns_in(node))

        def of_summands(node: Node) -> float:
            """A difference keeps the error of its large operands, however small it is itself."""
            if node.op == "name":
                return relative.get(str(node.value), 0) * largest.get(str(node.value), 0)
            return sum(map(of_summands, node.args)) if node.op in "+-" else 0.0

        shares, floors = [], []
        for piece in spec.pieces:
            nodes = [spec.variables[i].node for i, _ in piece.monomial]
            shares.append(max(map(coarsest, nodes), default=EPSILON))
            is_sum = len(nodes) == 1 and nodes[0].op == "+" and not piece.factors
            is_sum = is_sum and spec.variables[piece.monomial[0][0]].role == "number"
            floors.append(of_summands(nodes[0]) * self.moments.weight**0.5 if is_sum else 0.0)
        piece_of = self.design.piece_of
        errors = np.maximum(np.take(shares, piece_of) * sizes[1:], np.take(floors, piece_of))
        return np.append(0.0, errors)


def tally(spec: Spec, batch: Batch, slices: int = 1, earlier: Tally | None = None) -> Tally:
    """Reduce a batch. With `slices` 0, learn only its levels and counts.

    `earlier` is the result of a pass with fewer slices. One centre for all the batches, which it
    provides, spares re-centring them in wide numbers.
    """
    centre = _shared_centre(earlier.moments) if earlier and earlier.moments else None
    hopeful = slices == 1 or bool(slices and earlier and not earlier.census.dropped)
    # Most data has no gaps, and a gap shows in the sums. So look for gaps only when they show.
    for trusting in (True, False) if hopeful else (False,):
        sample = select(spec, batch, trusting)
        if not sample.batch.size:
            return Tally(census_of(spec, sample, None))
        encoder = Encoder(spec, sample.batch, twofold if slices > 1 else None)
        design, codes = encoder.own_design()
        design.refuse_beyond(MOST_COLUMNS if slices else MOST_TERMS)
        if not slices:
            return Tally(census_of(spec, sample, None), design)
        gaps = np.zeros(sample.batch.size, bool) if trusting else None
        moments = Moments.of(encoder.block(design, codes), sample.weights, slices, centre, gaps)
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


def _shared_centre(moments: Moments) -> Floats:
    """Zero wherever that costs no digit, since taking zero away leaves no rounding to carry."""
    return np.where(np.abs(moments.centre) > 4 * moments.spreads, moments.centre, 0.0)
