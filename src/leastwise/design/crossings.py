"""Which levels of several factors meet in a row, and with what weight, in a form that adds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.design.cells import Cells, raveled
from leastwise.read.labels import Labels

_WORTH_SORTING = 1 << 22


class Meetings(NamedTuple):
    factors: Sequence[Cells]
    codes: Sequence[Integers]
    """For each factor, its level in each meeting."""
    weights: Floats | None
    """None if each is a single row of weight 1."""

    @property
    def size(self) -> int:
        return len(self.codes[0])

    def distinct(self) -> "Meetings":
        keys = self.codes[0]
        for factor, codes in zip(self.factors[1:], self.codes[1:], strict=True):
            found = Labels.of_numbers(keys * np.int64(len(factor.cells)) + codes)
            keys = found.codes
        examples = np.empty(len(found.levels), np.intp)
        examples[keys] = np.arange(len(keys))
        weights = np.bincount(keys, self.weights).astype(float, copy=False)
        return Meetings(self.factors, [codes.take(examples) for codes in self.codes], weights)

    def distinct_if_cheap(self) -> "Meetings":
        """It is cheap if a full table of the levels is smaller than the meetings."""
        cells = [factor.cells for factor in self.factors]
        if 2 * math.prod(map(len, cells)) >= self.size:
            return self
        table = np.bincount(raveled(self.codes, cells), self.weights)
        held = np.flatnonzero(table)
        codes = np.unravel_index(held, [*map(len, cells)])
        return Meetings(self.factors, codes, table[held].astype(float))


@dataclass(frozen=True, eq=False)
class Crossings:
    """Among many levels it takes a sort to find repeats, which waits until memory is at stake."""

    pieces: tuple[Meetings, ...]

    def __add__(self, other: "Crossings") -> "Crossings":
        both = Crossings(self.pieces + other.pieces)
        sizes = [piece.size for piece in both.pieces]
        if sum(sizes) < max(_WORTH_SORTING, 2 * max(sizes)):
            return both
        columns = zip(*(piece.factors for piece in both.pieces), strict=True)
        return Crossings((both.among([reduce(Cells.joined, c) for c in columns]).distinct(),))

    def among(self, factors: Sequence[Cells]) -> Meetings:
        """All the pieces as one, given the levels that their rows have."""
        edges = np.cumsum([0, *(piece.size for piece in self.pieces)])
        codes = np.empty((len(factors), edges[-1]), np.int64)
        is_weighted = any(piece.weights is not None for piece in self.pieces)
        weights = np.ones(edges[-1]) if is_weighted else None
        for piece, rows in zip(self.pieces, map(slice, edges, edges[1:]), strict=False):
            for own, old, wider, new in zip(
                piece.factors, piece.codes, factors, codes, strict=True
            ):
                moved = own.places_in(wider)
                new[rows] = old if moved is None else moved.take(old)
            if weights is not None and piece.weights is not None:
                weights[rows] = piece.weights
        return Meetings(factors, list(codes), weights).distinct_if_cheap()
