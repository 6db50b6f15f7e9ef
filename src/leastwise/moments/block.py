"""A block of numbers: some rows of the design matrix, never copied into one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Array, Integers


class Strip(NamedTuple):
    """`width` columns of which row i fills only column `codes[i]`: with `values[i]`, or with 1."""

    codes: Integers
    width: int
    values: Array | None = None
    low: Array | None = None
    """The rounding error of `values`, when it is known."""


@dataclass(slots=True)
class Block:
    """Its columns are a constant 1, then the panels' columns, then the strips'.

    Sums are taken about a centre, which has an entry a column. It is 0 for the constant and strips.
    """

    panels: Sequence[Array]
    """Vectors, and matrices of several columns, in any real type and any memory layout."""
    size: int
    strips: Sequence[Strip] = ()
    lows: Sequence[Array | None] = ()
    """The rounding error of each panel, when it is known."""

    dense_width: int = field(init=False)

    def __post_init__(self) -> None:
        self.dense_width = 1 + sum([p.shape[1] if p.ndim == 2 else 1 for p in self.panels])

    @property
    def width(self) -> int:
        return self.dense_width + sum(strip.width for strip in self.strips)

    def errors(self) -> list[Array] | None:
        """The rounding error of every panel, if that of any is known."""
        if all(low is None for low in self.lows):
            return None
        pairs = zip(self.lows, self.panels, strict=True)
        return [np.broadcast_to(0.0, tuple(p.shape)) if low is None else low for low, p in pairs]

    def placed_strips(self) -> Iterator[tuple[Strip, slice]]:
        """Each strip, with its columns in the block."""
        start = self.dense_width
        for strip in self.strips:
            yield strip, slice(start, start + strip.width)
            start += strip.width

    def columns(self, chosen: Sequence[int]) -> "Block":
        """The constant, and these other dense columns."""

        def picked(panels: Sequence[Array]) -> list[Array]:
            each = [
                column for panel in panels for column in (panel.T if panel.ndim == 2 else [panel])
            ]
            return [each[j - 1] for j in chosen]

        errors = self.errors()
        return Block(picked(self.panels), self.size, (), picked(errors) if errors else ())

    def rows(self, rows: slice) -> "Block":
        def cut(array: Array | None) -> Array | None:
            return None if array is None else array[rows]

        strips = [Strip(s.codes[rows], s.width, cut(s.values), cut(s.low)) for s in self.strips]
        size = len(range(self.size)[rows])
        return Block([panel[rows] for panel in self.panels], size, strips, [*map(cut, self.lows)])


def even_slices(size: int, most: int) -> list[slice]:
    """Cut a range into runs of nearly equal length."""
    count = -(-size // most)
    return [slice(size * i // count, size * (i + 1) // count) for i in range(count)]
