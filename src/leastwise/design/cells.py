"""Sums within each level of a factor, or each combination of several, in a form that adds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Integers, bin_sums, to_host
from leastwise.errors import DataError
from leastwise.read.labels import Labels, Levels, places, same_levels, union


@dataclass(frozen=True, eq=False)
class Cells:
    """The combinations of some factors' levels that hold a row."""

    levels: tuple[Levels, ...]
    cells: Integers
    """Each cell's place in the full table of levels, ascending."""

    @staticmethod
    def held_by(factors: Sequence[Labels]) -> tuple["Cells", Integers]:
        """These rows' cells, and which of them each row is in."""
        factors = [factor.compact() for factor in factors]
        levels = tuple(factor.levels for factor in factors)
        if len(factors) == 1:
            return Cells(levels, np.arange(len(levels[0]))), factors[0].codes
        found = Labels.of_numbers(raveled([factor.codes for factor in factors], levels))
        return Cells(levels, found.levels), found.codes

    @property
    def codes(self) -> tuple[Integers, ...]:
        """Each cell's level of each factor."""
        return np.unravel_index(self.cells, [len(levels) for levels in self.levels])

    def joined(self, other: "Cells") -> "Cells":
        levels = tuple(map(union, self.levels, other.levels))
        if len(levels) == 1:
            return Cells(levels, np.arange(len(levels[0])))
        return Cells(levels, union(self._cells_in(levels), other._cells_in(levels)))

    def places_in(self, wider: "Cells") -> Integers | None:
        """Where each cell lies among others, which hold all that have a row; None if unmoved."""
        if len(self.levels) == 1:
            (ours,), (theirs,) = self.levels, wider.levels
            return None if same_levels(ours, theirs) else places(ours, theirs)
        if len(self.cells) == len(wider.cells):
            return None
        return places(self._cells_in(wider.levels), wider.cells)

    def _cells_in(self, wider: tuple[Levels, ...]) -> Integers:
        if all(map(same_levels, self.levels, wider)):
            return self.cells
        moved = map(places, self.levels, wider)
        return raveled([to.take(own) for to, own in zip(moved, self.codes, strict=True)], wider)


@dataclass(frozen=True, eq=False)
class CellSums(Cells):
    sums: Floats
    """An entry, or a row, for each cell."""

    @classmethod
    def of(cls, factors: Sequence[Labels], add_up: Callable[[Integers, int], Floats]) -> "CellSums":
        """`add_up` takes each row's code and the number of codes."""
        held, codes = Cells.held_by(factors)
        return cls(held.levels, held.cells, add_up(codes, len(held.cells)))

    @classmethod
    def counted(cls, factors: Sequence[Labels], weights: Floats | None = None) -> "CellSums":
        return cls.of(
            factors, lambda codes, count: to_host(bin_sums(codes, count, weights)).astype(float)
        )

    def margin(self, factor: int) -> Floats:
        """The sums for each level of one factor."""
        if len(self.levels) == 1:
            return self.sums
        codes, count = self.codes[factor], len(self.levels[factor])
        return np.column_stack([np.bincount(codes, column, count) for column in self.sums.T])

    def __add__(self, other: "CellSums") -> "CellSums":
        if not (len(self.cells) and len(other.cells)):
            return self if len(self.cells) else other
        both = self.joined(other)
        return CellSums(both.levels, both.cells, self._sums_in(both) + other._sums_in(both))

    def _sums_in(self, wider: Cells) -> Floats:
        if (own := self.places_in(wider)) is None:
            return self.sums
        sources = np.full(len(wider.cells), -1)
        sources[own] = np.arange(len(own))
        sums = self.sums.take(sources, axis=0)
        sums[np.flatnonzero(sources < 0)] = 0
        return sums


def raveled(codes: Sequence[Integers], levels: Sequence[Levels]) -> Integers:
    """Each row's place in the full table of these levels."""
    if math.prod(map(len, levels)) >= 2**63:
        raise DataError("These factors have too many combinations of levels. Cross fewer of them.")
    cells = codes[0]
    for own, more in zip(codes[1:], levels[1:], strict=True):
        cells = cells * np.int64(len(more)) + own
    return cells
