"""`Moments`: all that a least-squares fit needs of its rows, in a form that merges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers, Mask, to_host
from leastwise.moments import portable, precise
from leastwise.moments.block import Block
from leastwise.moments.coarseness import rounding_error
from leastwise.moments.parts import PARTS, accumulate, add_product, normalise
from leastwise.moments.precision import PLAIN, Precision
from leastwise.moments.products import cross_products, no_ranges
from leastwise.moments.twofold import two_sum

_ROUNDING_SAMPLE = 1023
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
    coarseness: Floats | None = None
    """Where it was looked for: the most that each column's rounding errors, squared, can add up to.

    It is NaN for a column whose values have all their digits.
    """

    @classmethod
    def of(
        cls,
        block: Block,
        weights: Floats | None = None,
        precision: Precision = PLAIN,
        centre: Floats | None = None,
        gaps: Mask | None = None,
    ) -> "Moments":
        """Reduce a block. Rows with a NaN either spoil the sums, or are marked in `gaps`."""
        dense, shift = block.dense_width, np.zeros(block.width)
        centre = precision.centre if centre is None else centre
        shift[1:dense] = (_typical_row(block) if centre is None else centre)[1:dense]
        ranges = no_ranges(block)
        if precision.digits == 16 or (precision.if_cheap and not precise.is_cheap(block, weights)):
            gram = cross_products(block, shift, weights, ranges, gaps)
            return cls(gram, shift, gram.diagonal() * (2 * EPSILON), ranges)
        columns, gram = precise.precise_columns(block, precision), np.empty((block.width,) * 2)
        gaps = gaps if precision.digits == 27 else None  # slices skip no rows
        if len(columns) < block.width:
            gram = cross_products(block, shift, weights, ranges, gaps)
        parts = precise.precise_products(block, shift, weights, ranges, gaps, precision, columns)
        low = _place(parts, columns, gram)
        noise = np.full(block.width, 2 * EPSILON)
        noise[columns] = precise.relative_error(block, precision)
        coarseness = (
            _coarseness(block, columns) * gram[0, 0] if precision.reads_coarseness else None
        )
        return cls(gram, shift, noise * gram.diagonal(), ranges, low, coarseness)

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

    @cached_property
    def sizes(self) -> Floats:
        """Each column's length about zero."""
        squares = self.gram.diagonal() + self.centre * (
            2 * self.gram[0] + self.centre * self.weight
        )
        sizes: Floats = np.sqrt(np.abs(squares))
        return sizes

    @property
    def precise(self) -> Mask:
        """The columns whose products are known beyond float64."""
        return (self.noise < EPSILON * self.gram.diagonal()) & (self.low is not None)

    def parts(self, columns: Integers) -> Floats:
        """These columns' rows of the sums, at their full precision."""
        parts = np.zeros((PARTS, len(columns), len(self.gram)))
        parts[0] = self.gram[columns]
        if self.low is not None:
            parts[1 : 1 + len(self.low)] = self.low[:, columns]
        return parts

    def about(self, centre: Floats) -> "Moments":
        """The same moments about another centre."""
        if not np.count_nonzero(centre != self.centre):
            return self
        return _pooled([self], centre)

    def spread_to(self, places: Integers, width: int) -> "Moments":
        """With column i moved to `places[i]`, among `width` columns that are otherwise zero."""

        def spread(values: Floats) -> Floats:
            wider = np.zeros((width,) * values.ndim)
            wider[np.ix_(*[places] * values.ndim)] = values
            return wider

        low = None if self.low is None else np.array([spread(part) for part in self.low])
        coarseness = None if self.coarseness is None else spread(self.coarseness)
        gram, centre, noise = map(spread, (self.gram, self.centre, self.noise))
        return Moments(gram, centre, noise, self.ranges, low, coarseness)

    def squares(self, vectors: Floats, centre: Floats) -> Floats:
        """Σ w·(x·v)² over rows x that are taken about `centre`, for each row v of `vectors`."""
        ours = vectors.copy()
        ours[:, 0] += vectors @ (self.centre - centre)
        squares: Floats = np.einsum("ij,ij->i", ours @ self.gram, ours)
        return squares.clip(0)

    def __add__(self, other: "Moments") -> "Moments":
        share = other.weight / (self.weight + other.weight)
        if self.low is not None and other.low is not None:
            share = round(share)  # digits are plenty, and this way only one of them moves
        return _pooled(
            [self, other],
            other.centre if share == 1 else self.centre + share * (other.centre - self.centre),
        )


def _pooled(sets: list[Moments], centre: Floats) -> Moments:
    """The sum of one or two sets of moments, about a centre."""
    first, last = sets[0], sets[-1]
    gram = first.gram + last.gram if len(sets) > 1 else first.gram.copy()
    for each in sets:
        _move(gram, each.gram[0], each.centre - centre)
    noise, low = first.noise + last.noise * (len(sets) - 1), None
    least = gram.diagonal() * (2 * EPSILON)
    if first.low is not None or last.low is not None:
        columns = np.union1d(0, np.flatnonzero(_gains(first, centre) | _gains(last, centre)))
        parts, *others = (_moved_parts(each, columns, centre) for each in sets)
        for other in others:
            for place, part in enumerate(other):
                accumulate(parts[place:], part)
        normalise(parts)
        low, least[columns] = _place(parts, columns, gram), 0
        # The error in the total weight, and in the sums, grows with the length of the step.
        noise += sum(each.noise[0] * (each.centre - centre) ** 2 for each in sets)
    seen = [each.coarseness for each in sets if each.coarseness is not None]
    ranges, coarseness = widest(first.ranges, last.ranges), np.sum(seen, axis=0) if seen else None
    return Moments(gram, centre, np.maximum(noise, least), ranges, low, coarseness)


def _gains(moments: Moments, centre: Floats) -> Mask:
    """The columns that moving in parts would leave precise: a constant one's sums are exact too."""
    constant = (moments.noise == 0) & (moments.centre != centre) & (moments.low is not None)
    gains: Mask = moments.precise | constant
    return gains


def _moved_parts(moments: Moments, columns: Integers, centre: Floats) -> Floats:
    """`_move` for these columns' rows, of which the first is the constant's."""
    parts, step = moments.parts(columns), np.array(two_sum(moments.centre, -centre))
    if step.any():
        add_product(parts, step[:, columns, None], parts[:, :1].copy())
        normalise(parts)
        add_product(parts, step[:, None], parts[:, :, :1].copy())
    return parts


def _place(parts: Floats, columns: Integers, gram: Floats) -> Floats:
    """Write these columns' rows into `gram`, and into the lower parts, which are returned."""
    low = np.zeros((PARTS - 1, *gram.shape))
    for matrix, rows in zip((gram, *low), parts, strict=True):
        matrix[columns], matrix[:, columns] = rows, rows.T
    return low


def widest(a: Floats | None, b: Floats | None) -> Any:
    """The ranges that hold both. None is the range of no rows."""
    if a is None or b is None:
        return b if a is None else a
    return np.array([np.fmin(a[0], b[0]), np.fmax(a[1], b[1])])


def _move(gram: Floats, sums: Floats, step: Floats) -> None:
    """Add `step` to each of the rows that have these sums. In strips, it needs no second copy."""
    if not step.any():
        return
    pull = sums + step * (sums[0] / 2)
    for start in range(0, len(gram), _STRIP):
        rows = slice(start, start + _STRIP)
        gram[rows] += step[rows, None] * pull + pull[rows, None] * step


def _coarseness(block: Block, columns: Integers) -> Floats:
    """For a row of weight 1."""
    sample, squares = _sample(block, _ROUNDING_SAMPLE), np.zeros(block.width)
    for j in columns[columns < block.dense_width]:
        squares[j] = rounding_error(sample[j]) ** 2
    return squares


def _sample(block: Block, rows: int) -> Floats:
    return to_host(portable.tile(block, slice(None, None, block.size // rows | 1)))


def _typical_row(block: Block) -> Floats:
    """A median of a few rows. It is one of the values, so a constant column becomes exactly 0."""
    sample = _sample(block, _CENTRE_SAMPLE)
    if (total := sample.sum()) != total and (complete := ~np.isnan(sample).any(axis=0)).any():
        sample = sample[:, complete]
    sample.sort(axis=1)
    return sample[:, sample.shape[1] // 2]
