"""Sums within each level of a factor, or each pair of levels of two, in a form that adds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.read.labels import Labels, Levels, places, same_levels, union


@dataclass(frozen=True, eq=False)
class CellSums:
    """Only the cells that hold a row take memory."""

    levels: tuple[Levels, ...]
    cells: Integers
    """Each cell's place in the full table of levels, ascending."""
    sums: Floats
    """An entry, or a row, for each cell."""

    @classmethod
    def of(cls, factors: Sequence[Labels], add_up: Callable[[Integers, int], Floats]) -> "CellSums":
        """`add_up` takes each row's code and the number of codes."""
        factors = [factor.compact() for factor in factors]
        levels = tuple(factor.levels for factor in factors)
        if len(factors) == 1:
            return cls(levels, np.arange(len(levels[0])), add_up(factors[0].codes, len(levels[0])))
        pairs = Labels.of_numbers(factors[0].codes * np.int64(len(levels[1])) + factors[1].codes)
        return cls(levels, pairs.levels, add_up(pairs.codes, len(pairs.levels)))

    @classmethod
    def counted(cls, factors: Sequence[Labels], weights: Floats | None = None) -> "CellSums":
        return cls.of(
            factors, lambda codes, count: np.bincount(codes, weights, count).astype(float)
        )

    @property
    def codes(self) -> tuple[Integers, ...]:
        """Each cell's level of each factor."""
        return np.unravel_index(self.cells, [len(levels) for levels in self.levels])

    def margin(self, factor: int) -> Floats:
        """The sums for each level of one factor."""
        if len(self.levels) == 1:
            return self.sums
        codes, count = self.codes[factor], len(self.levels[factor])
        return np.column_stack([np.bincount(codes, column, count) for column in self.sums.T])

    def __add__(self, other: "CellSums") -> "CellSums":
        levels = tuple(map(union, self.levels, other.levels))
        ours, theirs = self._cells_in(levels), other._cells_in(levels)
        if same_levels(ours, theirs):
            return CellSums(levels, ours, self.sums + other.sums)
        if len(levels) == 1:
            cells = np.arange(math.prod(map(len, levels)))
        else:
            cells = union(ours, theirs)
            ours, theirs = places(ours, cells), places(theirs, cells)
        sums = np.zeros((len(cells), *self.sums.shape[1:]))
        sums[ours] = self.sums
        sums[theirs] = sums.take(theirs, axis=0) + other.sums
        return CellSums(levels, cells, sums)

    def _cells_in(self, wider: tuple[Levels, ...]) -> Integers:
        if all(map(same_levels, self.levels, wider)):
            return self.cells
        moved = map(places, self.levels, wider)
        codes = [place.take(own) for place, own in zip(moved, self.codes, strict=True)]
        return np.ravel_multi_index(codes, [len(levels) for levels in wider])
