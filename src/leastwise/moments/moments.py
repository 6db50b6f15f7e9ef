"""`Moments`: all that a least-squares fit needs of its rows, in a form that merges."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers, Mask, to_host
from leastwise.moments import portable
from leastwise.moments.block import Block
from leastwise.moments.precise import accumulate, precise_products, slice_bits
from leastwise.moments.precision import PLAIN, Precision
from leastwise.moments.products import cross_products, no_ranges
from leastwise.moments.wide import PARTS, Numbers, like, narrowed, wide_precision, widened

_CENTRE_SAMPLE = 31
_STRIP = 32


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted cross-products of a block's columns about a centre.

    Column 0 is the constant, so the first row holds the total weight and the sums.
    """

    gram: Floats
    centre: Floats
    noise: Floats
    """Entry (i, j) of the sums is off by about √(noise[i]·noise[j])."""
    ranges: Floats
    """The least and the greatest value of each dense column."""
    low: Floats | None = None
    """More parts of the sums, when they are known beyond float64."""

    @classmethod
    def of(
        cls,
        block: Block,
        weights: Floats | None = None,
        precision: Precision = PLAIN,
        centre: Floats | None = None,
        gaps: Mask | None = None,
    ) -> "Moments":
        """Reduce a block.

        Rows with a NaN either spoil the sums, or are left out and marked in `gaps`.
        """
        dense, slices = block.dense_width, precision.slices
        centre = precision.centre if centre is None else centre
        shift = np.zeros(block.width)
        shift[1:dense] = (_typical_row(block) if centre is None else centre)[1:dense]
        ranges = no_ranges(block)
        if slices == 1:
            gram = cross_products(block, shift, weights, ranges, gaps)
            return cls(gram, shift, gram.diagonal() * (2 * EPSILON), ranges)
        parts = precise_products(block, shift, weights, ranges, slices)
        error = 2 * EPSILON * 2.0 ** (-(slice_bits(block) - 1) * (slices - 1))
        return cls(parts[0], shift, parts[0].diagonal() * error, ranges, parts[1:])

    @property
    def weight(self) -> float:
        return float(self.gram[0, 0])

    @property
    def means(self) -> Floats:
        means: Floats = self.centre + self.gram[0] / self.weight
        return means

    @property
    def spreads(self) -> Floats:
        """Each column's standard deviation, with the total weight as divisor."""
        squares = self.gram.diagonal() / self.weight - (self.gram[0] / self.weight) ** 2
        spreads: Floats = np.sqrt(np.maximum(squares, 0))
        return spreads

    @property
    def sizes(self) -> Floats:
        """Each column's length about zero."""
        squares = self.gram.diagonal() + self.centre * (
            2 * self.gram[0] + self.centre * self.weight
        )
        sizes: Floats = np.sqrt(np.abs(squares))
        return sizes

    @contextmanager
    def numbers(self) -> Iterator[Numbers]:
        """The sums at their full precision, and meanwhile the arithmetic that they need."""
        if self.low is None:
            yield self.gram
        else:
            with wide_precision():
                yield widened(self.gram, *self.low)

    def about(self, centre: Floats) -> "Moments":
        """The same moments about another centre."""
        if not np.count_nonzero(centre != self.centre):
            return self
        with self.numbers() as gram:
            moved = gram.copy()
            _move(moved, gram[0], like(self.centre, gram) - centre)
            if self.low is None:
                noise = np.maximum(self.noise, moved.diagonal() * (2 * EPSILON))
                return Moments(moved, centre, noise, self.ranges)
            parts = narrowed(moved)
        # The error in the total weight, and in the sums, grows with the length of the step.
        noise = self.noise + self.noise[0] * (self.centre - centre) ** 2
        return Moments(parts[0], centre, noise, self.ranges, parts[1:])

    def spread_to(self, places: Integers, width: int) -> "Moments":
        """With column i moved to `places[i]`, among `width` columns that are otherwise zero."""

        def spread(values: Floats) -> Floats:
            wider = np.zeros((width,) * values.ndim)
            wider[np.ix_(*[places] * values.ndim)] = values
            return wider

        low = None if self.low is None else np.array([spread(part) for part in self.low])
        return Moments(spread(self.gram), spread(self.centre), spread(self.noise), self.ranges, low)

    def squares(self, vectors: Floats, centre: Floats) -> Floats:
        """Σ w·(x·v)² over rows x that are taken about `centre`, for each row v of `vectors`."""
        ours = vectors.copy()
        ours[:, 0] += vectors @ (self.centre - centre)
        squares: Floats = np.einsum("ij,ij->i", ours @ self.gram, ours)
        return squares.clip(0)

    def __add__(self, other: "Moments") -> "Moments":
        if (self.low is None) != (other.low is None):
            return self._with_low() + other._with_low()
        share = other.weight / (self.weight + other.weight)
        centre = self.centre + share * (other.centre - self.centre)
        ranges = widest(self.ranges, other.ranges)
        if self.low is None:
            gram = self.gram + other.gram
            _move(gram, self.gram[0], self.centre - centre)
            _move(gram, other.gram[0], other.centre - centre)
            noise = np.maximum(self.noise + other.noise, gram.diagonal() * (2 * EPSILON))
            return Moments(gram, centre, noise, ranges)
        a, b = self.about(centre), other.about(centre)
        assert a.low is not None and b.low is not None
        parts = np.array([a.gram, *a.low])
        for part in (b.gram, *b.low):
            accumulate(parts, part)
        return Moments(parts[0], centre, a.noise + b.noise, ranges, parts[1:])

    def _with_low(self) -> "Moments":
        low = np.zeros((PARTS - 1, *self.gram.shape)) if self.low is None else self.low
        return Moments(self.gram, self.centre, self.noise, self.ranges, low)


def widest(a: Floats | None, b: Floats | None) -> Any:
    """The ranges that hold both. None is the range of no rows."""
    if a is None or b is None:
        return b if a is None else a
    return np.array([np.fmin(a[0], b[0]), np.fmax(a[1], b[1])])


def _move(gram: Numbers, sums: Numbers, step: Numbers) -> None:
    """Add `step` to each of the rows that have these sums. In strips, it needs no second copy."""
    pull = sums + step * (sums[0] / 2)
    for start in range(0, len(gram), _STRIP):
        rows = slice(start, start + _STRIP)
        gram[rows] += step[rows, None] * pull + pull[rows, None] * step


def _typical_row(block: Block) -> Floats:
    """A median of a few rows. It is one of the values, so a constant column becomes exactly 0."""
    sample = to_host(portable.tile(block, slice(None, None, block.size // _CENTRE_SAMPLE | 1)))
    if (total := sample.sum()) != total and (complete := ~np.isnan(sample).any(axis=0)).any():
        sample = sample[:, complete]
    sample.sort(axis=1)
    return sample[:, sample.shape[1] // 2]
