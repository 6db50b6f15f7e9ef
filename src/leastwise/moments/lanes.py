"""The terms of a program that works on many small problems at once, a problem a lane.

A program is a function of `Lanes`, a width and some tables. It is written as if for one problem,
and its numbers are then NumPy's vectors or a kernel's. Both give the same bits.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from leastwise.moments.twofold import Twofold

Program = Callable[..., None]


def triangle(row: Any) -> Any:
    """Where a row starts in a lower triangle that is stored row after row."""
    doubled = row * (row + 1)
    return doubled // 2 if hasattr(doubled, "__floordiv__") else doubled / 2


class Scratch(NamedTuple):
    """Room for a table that only the program reads. A kernel keeps it in the cache."""

    rows: int
    parts: int = 1


class Table:
    """Numbers by index or, in a lower triangle, by row and column. With two parts, `Twofold`s."""

    def __init__(self, *parts: Any) -> None:
        self.parts = parts

    def __getitem__(self, index: Any) -> Any:
        place = self._place(index)
        values = [part[place] for part in self.parts]
        return Twofold(*values) if len(values) > 1 else values[0]

    def __setitem__(self, index: Any, value: Any) -> None:
        """A table of one part rounds a `Twofold`."""
        place = self._place(index)
        values = (value.high, value.low) if isinstance(value, Twofold) else (value, 0.0)
        for part, own in zip(self.parts, values, strict=False):
            part[place] = own

    @staticmethod
    def _place(index: Any) -> Any:
        return triangle(index[0]) + index[1] if isinstance(index, tuple) else index


class Lanes:
    """What a program may do besides arithmetic. This is the way for NumPy."""

    def __init__(self, is_twofold: bool, zero: Any) -> None:
        self.is_twofold, self.zero = is_twofold, zero

    def range(self, start: Any, stop: Any) -> Iterable[Any]:
        return range(start, stop)

    def sum(self, start: Any, stop: Any, term: Callable[[Any], Any]) -> Any:
        return reduce(operator.add, map(term, range(start, stop)), self.zero)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        return np.where(condition, a, b)

    def sqrt(self, value: Any) -> Any:
        return np.sqrt(value)

    def exact(self, value: Any) -> Any:
        """As a number whose sums and products keep the program's precision."""
        return Twofold(value, self.zero) if self.is_twofold else value


def rounded(value: Any) -> Any:
    return value.high if isinstance(value, Twofold) else value
