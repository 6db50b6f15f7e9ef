"""`Groups`: the combinations of some columns' labels that occur in the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Integers
from leastwise.errors import DataError
from leastwise.read.batch import Batch, as_labels
from leastwise.read.labels import Labels, Levels, places, same_levels, union


@dataclass(frozen=True, eq=False)
class Groups:
    """With no columns, all the rows are one group."""

    levels: tuple[Levels, ...]
    cells: Integers
    """Each group's place in the full table of levels, ascending."""

    @classmethod
    def of(cls, batch: Batch, names: Sequence[str]) -> tuple["Groups", Integers]:
        """Also each row's group, or -1 if it lacks a label."""
        if not names:
            return cls((), np.zeros(min(batch.size, 1), int)), np.zeros(batch.size, int)
        columns = [batch[name] for name in names]
        labels = [
            each.compact() if isinstance(each, Labels) else as_labels(each) for each in columns
        ]
        levels = tuple(each.levels for each in labels)
        if len(labels) == 1:
            return cls(levels, np.arange(len(levels[0]))), labels[0].codes
        cells = _cells([each.codes for each in labels], levels)
        found = Labels.of_integers(cells, cells < 0)
        return cls(levels, found.levels.astype(np.int64)), found.codes

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def codes(self) -> tuple[Integers, ...]:
        """Each group's level of each column."""
        if len(self.levels) < 2 or not len(self):
            return (self.cells,) * len(self.levels)
        return np.unravel_index(self.cells, [*map(len, self.levels)])

    def take(self, chosen: Integers) -> "Groups":
        """Some of them, in order."""
        return Groups(self.levels, self.cells[chosen])

    def joined(self, other: "Groups") -> "Groups":
        levels = tuple(map(union, self.levels, other.levels))
        return Groups(levels, union(self._cells_in(levels), other._cells_in(levels)))

    def places_in(self, other: "Groups") -> Integers:
        """-1 for a group that is not among the others."""
        cells = self._cells_in(other.levels)
        if len(other) == math.prod(map(len, other.levels)):  # every cell is a group
            return cells
        return Labels.of_numbers(cells).recoded(other.cells)

    def of_rows(self, batch: Batch, names: Sequence[str]) -> Integers:
        """Each row's place among these groups, or -1."""
        own, codes = Groups.of(batch, names)
        return np.append(own.places_in(self), -1).take(codes)

    def _cells_in(self, levels: tuple[Levels, ...]) -> Integers:
        if all(map(same_levels, self.levels, levels)):
            return self.cells
        moved = map(places, self.levels, levels)
        return _cells([new.take(own) for new, own in zip(moved, self.codes, strict=True)], levels)


def _cells(codes: Sequence[Integers], levels: Sequence[Levels]) -> Integers:
    """-1 where any code is."""
    if math.prod(map(len, levels)) >= 2**63:
        raise DataError("The group columns have too many levels between them. Use fewer columns.")
    cells = codes[0].astype(np.int64)
    for own, known in zip(codes[1:], levels[1:], strict=True):
        cells = np.where((cells < 0) | (own < 0), -1, cells * len(known) + own)
    return cells
