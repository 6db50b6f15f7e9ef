"""A column of labels: small integer codes into its sorted levels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import (
    Array,
    Integers,
    Mask,
    as_index,
    beside,
    looked_up,
    namespace,
    on_host,
    per_row,
    rows_device,
    to_host,
)

Levels: TypeAlias = NDArray[Any]
"""Distinct values in ascending order: numbers, booleans, or `str` objects by code point."""

LONG = 2**53
"""From this size on, float64 merges neighbouring whole numbers."""


@dataclass(frozen=True)
class Labels:
    """Row i holds `levels[codes[i]]`, or is missing where its code is -1."""

    codes: Integers
    levels: Levels

    @classmethod
    def of_text(cls, codes: Integers, words: Iterable[str]) -> "Labels":
        """From codes into words that may be unsorted or repeated."""
        listed = list(words)
        levels = sorted(set(listed))
        if levels != listed:
            place = {word: i for i, word in enumerate(levels)}
            codes = np.array([*map(place.__getitem__, listed), -1], np.int32).take(codes)
        return cls(codes, np.array(levels, object))

    @classmethod
    def of_numbers(cls, column: Array) -> "Labels":
        """Each distinct number becomes a level, and NaN is missing."""
        if not (on_host(column) or rows_device() is None):
            return cls._on_device(column)
        values = to_host(column)
        if values.dtype == bool:
            return cls(values.view(np.int8), np.array([False, True]))
        if values.size and np.can_cast(values.dtype, float):
            least, most = values.min().item(), values.max().item()
            if most - least < 4 * values.size + 256 and -LONG < least <= most < LONG:
                whole = values.astype(np.int64, copy=False)
                if values.dtype.kind != "f" or (whole == values).all():  # no sort is needed
                    return cls(whole - int(least), np.arange(int(least), int(most) + 1)).compact()
        levels, codes = np.unique(values, return_inverse=True)
        if levels.size and levels[-1] != levels[-1]:
            return cls(np.where(codes == levels.size - 1, -1, codes), levels[:-1])
        return cls(codes, levels)

    @classmethod
    def _on_device(cls, column: Array) -> "Labels":
        xp = namespace(column)
        if xp.isdtype(column.dtype, "bool"):
            return cls(as_index(column), np.array([False, True]))
        is_float = xp.isdtype(column.dtype, "real floating")
        distinct = xp.sort(xp.unique_values(column[~xp.isnan(column)] if is_float else column))
        codes = xp.searchsorted(distinct, xp.asarray(column, copy=True))  # it must be contiguous
        levels = cls.of_numbers(to_host(distinct)).levels
        return cls(xp.where(xp.isnan(column), -1, codes) if is_float else codes, levels)

    @classmethod
    def of_integers(cls, values: Integers, missing: Mask) -> "Labels":
        """With every digit, which a float with NaN for the missing would not keep."""
        present = cls.of_numbers(values[~missing])
        codes = np.full(len(values), -1)
        codes[~missing] = present.codes
        return cls(codes, present.levels)

    def __len__(self) -> int:
        return len(self.codes)

    def placed(self) -> "Labels":
        """With its codes where the running work expects them."""
        if rows_device() is None:
            return self
        return Labels(as_index(per_row(self.codes)), self.levels)

    def compact(self) -> "Labels":
        """Without the levels that no row holds."""
        seen = np.zeros(len(self.levels) + 1, bool)
        if head := 16 * len(seen) * on_host(self.codes):  # which usually holds every level
            seen[self.codes[:head]] = True
        if not seen[:-1].all():
            there = beside(seen, self.codes)
            there[self.codes[head:]] = True
            seen = to_host(there)
        if seen[:-1].all():
            return self
        renumbered = np.cumsum(seen) - 1
        renumbered[-1] = -1
        return Labels(looked_up(renumbered, self.codes), self.levels[seen[:-1]])

    def recoded(self, known: Levels) -> Integers:
        """Each row's place among the known levels; -1 if it is missing or is not one of them."""
        if same_levels(self.levels, known):
            return self.codes
        codes: Integers = looked_up(np.append(places(self.levels, known), -1), self.codes)
        return codes


def has_long(numbers: Array) -> bool:
    """Whether these are integers, of which float64 could not hold one."""
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8 or not numbers.size:
        return False
    return max(-int(numbers.min()), int(numbers.max())) >= LONG


def same_levels(a: Levels, b: Levels) -> bool:
    return a is b or (len(a) == len(b) and bool(np.equal(*_comparable(a, b)).all()))


def _comparable(a: Levels, b: Levels) -> tuple[Levels, Levels]:
    """In one type that keeps every digit, where NumPy would compare them as float64."""
    if a.dtype == b.dtype or object in (a.dtype, b.dtype) or not (has_long(a) or has_long(b)):
        return a, b
    for dtype in (np.int64, np.uint64, np.float64):
        with np.errstate(invalid="ignore"):
            cast = a.astype(dtype), b.astype(dtype)
        if (cast[0].tolist(), cast[1].tolist()) == (a.tolist(), b.tolist()):
            return cast
    return a.astype(object), b.astype(object)


def union(a: Levels, b: Levels) -> Levels:
    """The levels of either."""
    if not len(b) or same_levels(a, b):
        return a
    if not len(a):
        return b
    a, b = _comparable(a, b)
    if span := _short_span(a, b):
        seen = np.zeros(len(span), bool)
        seen[a - span.start] = seen[b - span.start] = True
        return np.flatnonzero(seen) + span.start
    merged = np.sort(np.concatenate([a, b]), kind="stable")  # two sorted runs merge in linear time
    distinct: Levels = merged[np.append(True, merged[1:] != merged[:-1])]
    return distinct


def _short_span(a: Levels, b: Levels) -> range | None:
    """The whole numbers that hold both, if a table of them is quicker than a search."""
    if not (a.dtype == b.dtype == np.int64 and len(a) and len(b)):
        return None
    start, stop = int(min(a[0], b[0])), int(max(a[-1], b[-1])) + 1
    return range(start, stop) if stop - start < 8 * (len(a) + len(b)) else None


def places(levels: Levels, known: Levels) -> Integers:
    """Where each level stands among the known ones, or -1."""
    if not len(known):
        return np.full(len(levels), -1)
    levels, known = _comparable(levels, known)
    if span := _short_span(levels, known):
        table = np.full(len(span), -1)
        table[known - span.start] = np.arange(len(known))
        return table.take(levels - span.start)
    if levels.dtype != object and known.dtype != object:
        found: Integers = searched(levels, known)
        if levels.dtype.kind == known.dtype.kind == "f" and (found < 0).any():
            printed: Integers = searched(_as_printed(levels), _as_printed(known))
            return np.where(found < 0, printed, found)
        return found
    # One source may hold as text the 4 or the TRUE that another holds as a value.
    mixed = levels.dtype != known.dtype
    ours, theirs = (
        [level_name(level).lower() for level in side] if mixed else side for side in (levels, known)
    )
    place = {word: i for i, word in enumerate(theirs)}
    return np.array([place.get(word, -1) for word in ours], np.int64)


def searched(numbers: Array, known: Levels) -> Array:
    """Each number's place among the known ones, or -1, on the numbers' device."""
    xp, known = namespace(numbers), beside(known, numbers)
    nearest = xp.searchsorted(known, numbers).clip(max=len(known) - 1)
    return xp.where(known[nearest] == numbers, nearest, -1)


def _as_printed(levels: Levels) -> Levels:
    """The 0.1 of a float32 column is the level 0.1, though the two are not equal."""
    with np.errstate(over="ignore"):
        single = levels.astype(np.float32)
    is_fraction = (single == levels) & (levels != np.round(levels))
    printed = levels.astype(float)
    printed[is_fraction] = single[is_fraction].astype(str).astype(float)
    return printed


def level_name(level: Any) -> str:
    """A level as it prints: 4, not 4.0."""
    if isinstance(level, float | np.floating) and level.is_integer() and abs(float(level)) < 2**63:
        return str(int(level))
    return str(level)
