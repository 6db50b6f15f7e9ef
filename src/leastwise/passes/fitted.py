"""The training rows under a fitted model, checked to be still the rows that were fitted."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask, looked_up, namespace, per_row
from leastwise.design.absorbed import absorbed_codes
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.errors import DataError, NotFinite
from leastwise.model.record import Estimate
from leastwise.moments.block import Block
from leastwise.moments.products import dot, transformed
from leastwise.passes.base import Used, Work
from leastwise.read.batch import Batch

if TYPE_CHECKING:
    from leastwise.solve.absorb import Absorbed


def changed() -> DataError:
    return DataError(
        "The data has changed since the fit, or is not the data that was fitted. Fit it again."
    )


def training_block(
    design: Design, absorbed: "Absorbed | None", batch: Batch
) -> tuple[Block, list[Integers]]:
    """The block, net of any absorbed effects; and the rows' codes in those factors."""
    encoder = Encoder(design.spec, batch)
    codes = encoder.codes(design)
    groups = training_groups(encoder, absorbed) if absorbed else []
    if any(own.min() < 0 for own in codes.values()):
        raise changed()
    block = encoder.block(design, codes)
    return (absorbed.within(block, groups) if absorbed else block), groups


def computed_columns(model: Estimate) -> int:
    """How many columns a row's fitted value, or its leverage, is worked out in."""
    spec = model.spec
    if model.absorbed:
        return model.design.width
    return spec.dense_width if spec.factors else spec.dense_width - 1 - len(spec.plain)


def training_groups(encoder: Encoder, absorbed: "Absorbed") -> list[Integers]:
    factors = zip(encoder.spec.absorbed, absorbed.factors, strict=True)
    groups = [absorbed_codes(encoder, variable, factor) for variable, factor in factors]
    if any(own.min() < 0 for own in groups):
        raise changed()
    return groups


@dataclass
class FittedRows:
    """Some training rows under a model. What is asked of them is computed once."""

    model: Estimate
    sample: Sample

    def __post_init__(self) -> None:
        self.block, self.groups = training_block(
            self.model.design, self.model.absorbed, self.sample.batch
        )
        solution = self.model.solution
        self.residuals: Floats = per_row(dot(self.block, solution.centre, solution.residual))
        self.weights = self.sample.weights
        self.scores = self.residuals if self.weights is None else self.residuals * self.weights

    @property
    def scaled_residuals(self) -> Floats:
        """Times the roots of their precision weights, so that they have one variance."""
        precision = self.sample.precision
        return self.residuals if precision is None else self.residuals * precision**0.5

    @property
    def actual(self) -> Array:
        spec = self.model.spec
        return per_row(Encoder(spec, self.sample.batch).evaluate.plain(spec.target.node))

    @property
    def z(self) -> Array:
        """Orthonormal coordinates, a column for each row, on the rows' own device."""
        if "_z" not in vars(self):  # not cached_property, which before 3.12 locks out threads
            self._z = transformed(self.block, self.model.solution.centre, self.model.whitening.rows)
        return self._z

    def leverage(self) -> Array:
        """Of one copy of each row."""
        lengths = per_row(namespace(self.z).einsum("ij,ij->j", self.z, self.z))
        if self.model.absorbed:
            lengths = lengths + 1 / looked_up(
                self.model.absorbed.factors[0].weights, self.groups[0]
            )
        return lengths if self.sample.precision is None else lengths * self.sample.precision

    def total(self, values: Floats | Mask) -> float:
        """The sum over rows, each counted by its frequency."""
        frequency = self.sample.frequency
        return float(values.sum() if frequency is None else values @ frequency)


class Fitted(Used):
    """A view of the training rows as `FittedRows`.

    `dense` work writes out the block. A `thorough` check takes in every column's sum, besides the
    count and the RSS.
    """

    def __init__(
        self, model: Estimate, dense: bool = False, thorough: bool = True, any_device: bool = False
    ) -> None:
        # Net of absorbed effects, a block is larger than its batch only if it has dummy columns.
        width = model.design.width if dense or (model.absorbed and model.design.levels) else 0
        super().__init__(
            model.spec,
            model.counts.dropped > 0,
            width=width,
            any_device=any_device,
            computed=computed_columns(model),
        )
        self.model, self._probe = model, _probe(model) if thorough else None

    def visit_sample(self, sample: Sample, work: Work) -> tuple[object, Floats]:
        rows = FittedRows(self.model, sample)
        rss, probed = float(rows.scores @ rows.residuals), 0.0
        if not math.isfinite(rss):
            # A file that is attached later keeps its blank rows, as gaps.
            raise NotFinite if sample.may_have_gaps else changed()
        if self._probe is not None:
            values = per_row(dot(rows.block, self.model.solution.centre, self._probe))
            probed = float(values.sum() if rows.weights is None else values @ rows.weights)
        return work(rows), np.array([sample.n, rss, probed])

    def verify(self, checksum: Floats | None) -> None:
        model, solution = self.model, self.model.solution
        if checksum is None or checksum[0] != model.counts.n:
            raise changed()
        # A residual is a difference of large terms, and has their rounding error.
        spreads = model.moments.spreads if model.moments else np.zeros(len(solution.centre))
        terms = np.abs(solution.residual) @ (spreads + 1e-2 * np.abs(solution.centre))
        blur = (
            1e-13 * terms * model.weight**0.5
            + (1e-7 if model.penalised else 1e-14) * model.total**0.5
        )
        same = abs(checksum[1] ** 0.5 - solution.rss**0.5) <= 1e-9 * solution.rss**0.5 + blur
        if self._probe is not None and model.moments:
            sums = model.moments.gram[0] + model.weight * (model.moments.centre - solution.centre)
            blur = 1e-11 + 1e-14 * np.abs(self._probe) @ np.abs(model.moments.means)
            same &= abs(checksum[2] - sums @ self._probe) <= blur * model.weight
        if not same:
            raise changed()


def _probe(model: Estimate) -> Floats | None:
    """A combination of all the columns, each at about unit spread."""
    if model.moments is None:
        return None
    spreads = model.moments.spreads
    uneven = np.cos(np.arange(len(spreads))) + 2
    usable = spreads > 1e-7 * spreads.max() * bool(model.absorbed)
    return np.where(usable, uneven / np.where(usable, spreads, 1), 0)
