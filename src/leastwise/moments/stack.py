"""`Stack`: the moments of many sets of rows, such as groups or windows, side by side in arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers
from leastwise.moments import lockstep
from leastwise.moments.lanes import Lanes, Scratch, Table, triangle
from leastwise.moments.moments import Moments
from leastwise.moments.parts import PARTS


@dataclass(frozen=True, eq=False)
class Stack:
    """The last axis of each array runs over the sets. Column 0 is the constant, as in `Moments`."""

    sums: Floats
    """The lower triangle of the cross-products: in one part or, for twice the digits, in two."""
    centre: Floats
    """Fresh sums are about zero or one of their own rows, which leaves a constant exactly 0."""
    noise: Floats

    @classmethod
    def of(cls, sums: Floats, centre: Floats, rows: Integers) -> "Stack":
        """From fresh sums, each over so many rows."""
        relative = 2 * EPSILON if len(sums) == 1 else EPSILON**2 * (4 + np.sqrt(rows))
        return cls(sums, centre, sums[0, _diagonal(len(centre))] * relative)

    @property
    def width(self) -> int:
        return len(self.centre)

    @property
    def count(self) -> int:
        return int(self.centre.shape[1])

    @property
    def is_twofold(self) -> bool:
        return len(self.sums) > 1

    @property
    def weight(self) -> Floats:
        return self.sums[0, 0]  # type: ignore[no-any-return]

    def take(self, sets: Integers) -> "Stack":
        return Stack(*(array.take(sets, axis=-1) for array in self._arrays))

    def spread(self, places: Integers, count: int) -> "Stack":
        """Among `count` sets that are otherwise empty."""
        return Stack(*(spread(array, places, count) for array in self._arrays))

    def columns(self, chosen: Integers) -> "Stack":
        """These columns, in this order. For -1, a column of zeros."""
        cells = _cells(chosen)[np.tril_indices(len(chosen))]
        found = Stack(self.sums.take(cells, axis=1), self.centre[chosen], self.noise[chosen])
        if (absent := chosen < 0).any():
            found.sums[:, (absent | absent[:, None])[np.tril_indices(len(chosen))]] = 0
            found.centre[absent] = found.noise[absent] = 0
        return found

    def matrices(self) -> Floats:
        """The leading part of the sums, as a whole matrix for each set."""
        return np.take(self.sums[0].T, _cells(np.arange(self.width)), axis=1)

    def moments(self, index: int, ranges: Floats) -> Moments:
        """One set's."""
        parts = np.zeros((PARTS, self.width, self.width))
        parts[: len(self.sums)] = self.sums[..., index][:, _cells(np.arange(self.width))]
        centre, noise = self.centre[:, index].copy(), self.noise[:, index].copy()
        return Moments(parts[0], centre, noise, ranges, parts[1:] if self.is_twofold else None)

    def about_means(self, columns: int) -> "Stack":
        """With so many columns after the constant centred at their means."""
        centre, moved = self.centre.copy(), np.arange(1, 1 + columns)
        centre[moved] += self.sums[0, triangle(moved)] / np.where(self.weight > 0, self.weight, 1)
        return self._added_to(np.zeros_like(self.sums), centre, self.noise)

    def __add__(self, other: "Stack") -> "Stack":
        """Set by set, about our centres. It has the parts of `other`."""
        centre = self.centre
        if not self.weight.all():
            centre = np.where(self.weight > 0, centre, other.centre)
        return other._added_to(self.sums[: len(other.sums)], centre, self.noise)

    def _added_to(self, others: Floats, centre: Floats, noise: Floats) -> "Stack":
        sums, pulls = np.empty_like(self.sums), Scratch(self.width, len(self.sums))
        lockstep.run(_pooled, self.width, self.sums, self.centre, others, centre, pulls, sums)
        least = sums[0, _diagonal(self.width)] * (4 * EPSILON**2 if len(sums) > 1 else 2 * EPSILON)
        return Stack(sums, centre, np.maximum(self.noise + noise, least))

    @property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return self.sums, self.centre, self.noise


def spread(values: Floats, places: Integers, count: int, fill: float = 0.0) -> Floats:
    """With the last axis made `count` long, and the values at these ascending places in it."""
    if len(places) == count:
        return values
    wider = np.full((*values.shape[:-1], count), fill)
    wider[..., places] = values
    return wider


def _diagonal(width: int) -> Integers:
    return triangle(np.arange(1, width + 1)) - 1  # type: ignore[no-any-return]


def _cells(columns: Integers) -> Integers:
    """For each pair of these columns, its place in a triangle."""
    rows = columns[:, None]
    return triangle(np.maximum(rows, columns)) + np.minimum(rows, columns)  # type: ignore[no-any-return]


def _pooled(
    each: Lanes,
    width: Any,
    moved: Table,
    origin: Table,
    fixed: Table,
    centre: Table,
    pulls: Table,
    sums: Table,
) -> None:
    """Move some sums from their origin to the centre of others, and add the two."""

    def step(column: Any) -> Any:
        return each.exact(origin[column]) + -centre[column]

    for a in each.range(0, width):
        pulls[a] = moved[a, 0] + step(a) * moved[0] * (each.zero + 0.5)
        for b in each.range(0, a + 1):
            sums[a, b] = fixed[a, b] + (moved[a, b] + (step(a) * pulls[b] + pulls[a] * step(b)))
