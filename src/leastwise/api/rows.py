"""Later passes over the training rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.arrays import Array, Floats, Integers, Mask, namespace, on_host, to_host
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import Sample, select
from leastwise.design.tally import Tally
from leastwise.errors import DataError, OptionError
from leastwise.model.record import Model
from leastwise.moments.block import Block
from leastwise.moments.products import dot, transformed
from leastwise.read.batch import Batch
from leastwise.read.merging import fold
from leastwise.solve.absorb import Absorbed

_HOST_CELLS, _DEVICE_CELLS = 1 << 19, 1 << 26


def changed() -> DataError:
    return DataError(
        "The data has changed since the fit, or is not the data that was fitted. Fit it again."
    )


def in_pieces(work: Callable[[Batch], Any], width: int) -> Callable[[Batch], Any]:
    """The same work on a few rows at a time, so that a dense copy of their block is small."""

    def on_batch(batch: Batch) -> Any:
        on_device = batch.matrix and not on_host(batch.matrix.values)
        most = max((_DEVICE_CELLS if on_device else _HOST_CELLS) // width, 2048)
        return fold(map(work, batch.pieces(most)))

    return on_batch


def training_block(
    design: Design, absorbed: Absorbed | None, batch: Batch
) -> tuple[Block, list[Integers]]:
    """The block, net of any absorbed effects; and the rows' codes in those factors."""
    encoder = Encoder(design.spec, batch)
    codes = encoder.codes(design)
    groups = [
        encoder.labels(variable).recoded(factor.levels)
        for variable, factor in zip(
            design.spec.absorbed, absorbed.factors if absorbed else (), strict=False
        )
    ]
    if any(own.min() < 0 for own in (*codes.values(), *groups)):
        raise changed()
    block = encoder.block(design, codes)
    return (absorbed.within(block, groups) if absorbed else block), groups


def over_samples(data: Dataset, tally: Tally, work: Callable[[Sample], Any], dense: bool) -> Any:
    """A pass over the rows that were tallied, before there is a model."""
    assert tally.design
    spec, trusting = data.spec, not tally.census.dropped

    def on_piece(batch: Batch) -> Any:
        sample = select(spec, batch, trusting)
        return work(sample) if sample.batch.size else None

    return data.scan(in_pieces(on_piece, tally.design.width) if dense else on_piece)


def over_blocks(
    data: Dataset,
    tally: Tally,
    absorbed: Absorbed | None,
    work: Callable[[Block, Floats | None], Any],
) -> Any:
    design = tally.design
    assert design

    def on_sample(sample: Sample) -> Any:
        return work(training_block(design, absorbed, sample.batch)[0], sample.weights)

    return over_samples(data, tally, on_sample, dense=absorbed is not None)


@dataclass
class Rows:
    """Some training rows under a model. What is asked of them is computed once."""

    model: Model
    sample: Sample

    def __post_init__(self) -> None:
        self.block, self.groups = training_block(
            self.model.design, self.model.absorbed, self.sample.batch
        )
        solution = self.model.solution
        self.residuals: Floats = to_host(dot(self.block, solution.centre, solution.residual))
        self.weights = self.sample.weights
        self.scores = self.residuals if self.weights is None else self.residuals * self.weights

    @property
    def scaled_residuals(self) -> Floats:
        """Times the roots of their precision weights, so that they have one variance."""
        precision = self.sample.precision
        return self.residuals if precision is None else self.residuals * np.sqrt(precision)

    @property
    def actual(self) -> Floats:
        spec = self.model.spec
        return to_host(Encoder(spec, self.sample.batch).evaluate.plain(spec.target.node))

    @property
    def z(self) -> Array:
        """Orthonormal coordinates, a column for each row, on the rows' own device."""
        if "_z" not in vars(self):  # not cached_property, which before 3.12 locks out threads
            solution = self.model.solution
            assert solution.whitening
            self._z = transformed(self.block, solution.centre, solution.whitening.rows)
        return self._z

    def leverage(self) -> Floats:
        """Of one copy of each row."""
        lengths = to_host(namespace(self.z).einsum("ij,ij->j", self.z, self.z))
        if self.model.absorbed:
            lengths = lengths + 1 / self.model.absorbed.factors[0].weights.take(self.groups[0])
        return lengths if self.sample.precision is None else lengths * self.sample.precision

    def total(self, values: Floats | Mask) -> float:
        """The sum over rows, each counted by its frequency."""
        frequency = self.sample.frequency
        return float(values.sum() if frequency is None else values @ frequency)


def require_diagnosable(model: Model, what: str) -> None:
    if model.solution.whitening is None:
        why = "a penalised fit is" if model.penalised else "a descent that stopped short is"
        raise OptionError(f"{what} are for a least-squares optimum, which {why} not.")
    if model.absorbed and len(model.absorbed.factors) > 1:
        raise OptionError(
            f"{what} need each row's leverage, which is not computed with two absorbed factors. "
            "Absorb one, and put the other before the |, as C(column)."
        )
    if model.is_exact:
        raise OptionError("The fit is exact, so there are no residuals to diagnose.")


@dataclass(frozen=True)
class Sweep:
    """A pass over the training rows that also checks that they are still the same rows."""

    model: Model
    dense: bool = False
    """Whether the work writes out the block, and so needs it in small pieces."""
    thorough: bool = True
    """Whether to check every column's sum, besides the count and the RSS."""

    def run(
        self, data: Dataset, jobs: Mapping[str, Callable[[Rows], Any]], ordered: bool = False
    ) -> dict[str, Any]:
        work = self.on_batch(lambda rows: {key: job(rows) for key, job in jobs.items()})
        found, prints = data.scan(work, ordered=ordered) or (None, None)
        self.verify(prints)
        return dict(found or {})

    def on_batch(self, job: Callable[[Rows], Any]) -> Callable[[Batch], Any]:
        """Work for a scan, which gives the job's result and the rows' fingerprint."""
        model, probe = self.model, self._probe

        def on_piece(
            batch: Batch, trusting: bool = not model.census.dropped
        ) -> tuple[Any, Floats] | None:
            sample = select(model.spec, batch, trusting)
            if not sample.batch.size:
                return None
            rows = Rows(model, sample)
            rss, probed = float(rows.scores @ rows.residuals), 0.0
            if not np.isfinite(rss):
                if trusting:  # a file that is attached later keeps its blank rows, as gaps
                    return on_piece(batch, False)
                raise changed()
            if probe is not None:
                values = to_host(dot(rows.block, model.solution.centre, probe))
                probed = float(values.sum() if rows.weights is None else values @ rows.weights)
            return job(rows), np.array([sample.n, rss, probed])

        return in_pieces(on_piece, model.design.width) if self.dense else on_piece

    def verify(self, prints: Floats | None) -> None:
        model, solution = self.model, self.model.solution
        if prints is None or prints[0] != model.census.n:
            raise changed()
        # A residual is a difference of large terms, and has their rounding error.
        spreads = model.moments.spreads if model.moments else np.zeros(len(solution.centre))
        terms = np.abs(solution.residual) @ (spreads + 1e-2 * np.abs(solution.centre))
        blur = (
            1e-13 * terms * model.weight**0.5
            + (1e-7 if model.penalised else 1e-14) * model.total**0.5
        )
        same = abs(prints[1] ** 0.5 - solution.rss**0.5) <= 1e-9 * solution.rss**0.5 + blur
        if self._probe is not None and model.moments:
            sums = model.moments.gram[0] + model.weight * (model.moments.centre - solution.centre)
            blur = 1e-11 + 1e-14 * np.abs(self._probe) @ np.abs(model.moments.means)
            same &= abs(prints[2] - sums @ self._probe) <= blur * model.weight
        if not same:
            raise changed()

    @cached_property
    def _probe(self) -> Floats | None:
        """A combination of all the columns, each at about unit spread."""
        moments = self.model.moments
        if not self.thorough or moments is None:
            return None
        spreads = moments.spreads
        uneven = np.cos(np.arange(len(spreads))) + 2
        usable = spreads > 1e-7 * spreads.max() * bool(self.model.absorbed)
        return np.where(usable, uneven / np.where(usable, spreads, 1), 0)
