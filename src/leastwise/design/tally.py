"""`Tally`: what the first pass learns from the rows. Tallies of any two sets of rows add."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import EPSILON, Array, Floats, Mask, namespace, to_host
from leastwise.design.encode import Encoder, twofold
from leastwise.design.layout import MOST_COLUMNS, Design
from leastwise.design.select import Sample, incomplete, select
from leastwise.design.spec import Spec
from leastwise.design.syntax import Node, columns_in
from leastwise.design.terms import MOST_TERMS
from leastwise.moments.moments import Moments, widest
from leastwise.read.batch import Batch
from leastwise.read.scan import merge

_TEXT_ROUNDING = 5e-15  # spreadsheets write 15 digits
_ROUNDING = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}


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
        ranges = self.ranges if other.ranges is None else other.ranges
        if self.ranges is not None and other.ranges is not None:
            ranges = widest(self.ranges, other.ranges)
        roundings = [r for r in (self.rounding, other.rounding) if r is not None]
        return Census(
            self.rows + other.rows,
            self.n + other.n,
            self.log_weights + other.log_weights,
            self.excluded + other.excluded,
            self.dropped + other.dropped,
            merge(self.missing, other.missing),
            ranges,
            np.max(roundings, axis=0) if roundings else None,
        )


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
            return Tally(_census(spec, sample, None))
        encoder = Encoder(spec, sample.batch, twofold if slices > 1 else None)
        design, codes = encoder.own_design()
        design.refuse_beyond(MOST_COLUMNS if slices else MOST_TERMS)
        if not slices:
            return Tally(_census(spec, sample, None), design)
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
        census = _census(spec, sample, moments, used)
        if census.ranges is None or np.isfinite(census.ranges).all():
            return Tally(census, design, moments)
    raise encoder.first_fault()


def _shared_centre(moments: Moments) -> Floats:
    """Zero wherever that costs no digit, since taking zero away leaves no rounding to carry."""
    return np.where(np.abs(moments.centre) > 4 * moments.spreads, moments.centre, 0.0)


def _census(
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
    return Census(rows, n, log_weights, *losses, ranges, _rounding(batch, spec, used))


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


def _rounding(batch: Batch, spec: Spec, used: Mask | None) -> Floats | None:
    panels, from_text = batch.panels(spec.numeric), batch.from_text
    if not from_text and all(panel.dtype.itemsize == 8 for panel in panels):
        return None
    return np.array([u for panel in panels for u in _panel_rounding(panel, from_text, used)])


def _panel_rounding(panel: Array, from_text: bool, used: Mask | None) -> Iterator[float]:
    """Whole numbers are exact, as long as their type can hold their neighbours too."""
    xp, panel = namespace(panel), panel[:, None] if panel.ndim == 1 else panel
    own = _ROUNDING.get(str(panel.dtype).removeprefix("torch."), EPSILON)
    coarse = (_TEXT_ROUNDING if from_text else own) if "float" in str(panel.dtype) else EPSILON
    for j, first in enumerate(panel[0 if used is None else used.argmax()].tolist()):
        is_whole = coarse > EPSILON and first.is_integer()
        if is_whole:
            column = panel[:, j] if used is None else panel[used, j]
            is_whole = xp.all(xp.floor(column) == column) and xp.max(xp.abs(column)) * own < 1
        yield EPSILON if is_whole else coarse
