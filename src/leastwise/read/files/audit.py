"""Faults that show only in a whole column: codes for "missing", and levels that are one."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from leastwise.arrays import Floats
from leastwise.errors import DataError, counted, listing, option, quote
from leastwise.read.files.cells import CURRENCY
from leastwise.read.labels import level_name

_DEPTH = 5
"""Room for three codes, and for two real values to compare them with."""
_SAME_SIGN = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "kr.": "kr"}


@dataclass(frozen=True)
class Edge:
    """The low end of a column: its few least values, and how often each negative one occurs."""

    values: tuple[float, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, column: Floats, least: float) -> "Edge":
        values = [least]
        if least >= 0 or round(least, 2) != least:  # no code, so it needs no closer look
            return cls((least,), (1,))
        while len(values) < (_DEPTH if any(map(_is_code, values)) else 3):
            if not len(rest := column[column > values[-1]]):
                break
            values.append(float(rest.min()))
        counts = (int(np.count_nonzero(column == value)) if value < 0 else 1 for value in values)
        return cls(tuple(values), tuple(counts))

    def __add__(self, other: "Edge") -> "Edge":
        counts = Counter(self._counted) + Counter(other._counted)
        values = tuple(sorted(counts)[:_DEPTH])
        return Edge(values, tuple(counts[value] for value in values))

    @property
    def _counted(self) -> dict[float, int]:
        return dict(zip(self.values, self.counts, strict=True))

    def far(self, other_end: float) -> dict[float, int]:
        """The values that may be codes, with their counts. One code must not hide another."""
        for depth in reversed(range(min(len(self.values), _DEPTH - 2))):
            outer = self.values[: depth + 1]
            has_code = any(map(_is_code, outer))
            if outer == self.values and all(map(_is_code, outer)):
                return self._counted
            if (has_code or not depth) and self._is_far(depth, other_end):
                return {value: self._counted[value] for value in outer}
        return {}

    def _is_far(self, depth: int, other_end: float) -> bool:
        """Whether a value stands so far from all those above it that it may be a code."""
        least, *rest = self.values[depth:]
        if least >= 0 or not rest or round(least, 2) != least:
            return False
        gap, spread = rest[0] - least, other_end - rest[0]
        if gap > 5 and 0 < 2 * spread < gap:
            return True
        # A wide column hides a code, unless the rest stops short at about zero.
        is_dense = len(rest) > 1 and gap > 10 * (rest[1] - rest[0])
        return least <= -99 and rest[0] > least / 4 and (is_dense or _is_nines(least))


@dataclass(frozen=True)
class Range:
    low: Edge
    high: Edge
    """The low end of the negated column."""

    @classmethod
    def of(cls, column: Floats) -> "Range | None":
        least, most = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
        if not np.isfinite([least, most]).all():
            return None
        high = Edge.of(-column, -most) if _is_nines(most) else Edge((-most,), (1,))
        return cls(Edge.of(column, least), high)

    def __add__(self, other: "Range") -> "Range":
        return Range(self.low + other.low, self.high + other.high)

    def judge(self, name: str) -> list[str]:
        """Notes on values that may be codes; an error if one very likely is."""
        least, most = self.low.values[0], -self.high.values[0]
        low, high = self.low.far(most), self.high.far(-least)
        is_all_codes = most in low
        found = [(value, count, "below") for value, count in low.items()]
        if len(high) < len(self.high.values):  # a column of nothing but 999 is ordinary
            found += [(-value, count, "above") for value, count in high.items()]
        notes = []
        for value, count, side in found:
            is_sure = side == "below" and count > 1
            if not (is_sure or _is_nines(value)):
                continue
            code = level_name(value)
            where = "and no ordinary value" if is_all_codes else f"far {side} all its other values"
            finding = (
                f"Column {quote(name)} holds {code} in {counted(count, 'row')}, {where}. "
                f"If that means missing, pass {option('na', code)}."
            )
            if is_sure:
                raise DataError(f"{finding} If the values are real, pass {option('na', 'none')}.")
            notes.append(finding)
        return notes


@dataclass(frozen=True)
class Seen:
    """Distinct words."""

    words: frozenset[str]

    def __add__(self, other: "Seen") -> "Seen":
        return self if other.words <= self.words else type(self)(self.words | other.words)


class Spellings(Seen):
    """The levels of a column."""

    def judge(self, name: str) -> list[str]:
        groups = defaultdict(list)
        for word in self.words:
            groups[word.lower()].append(word)
        if clashes := sorted(sorted(group) for group in groups.values() if len(group) > 1):
            pairs = listing((" / ".join(map(quote, group[:4])) for group in clashes), 4)
            raise DataError(
                f"Column {quote(name)} has levels that differ only in letter case: {pairs}. "
                "Pass --fold-case if they are the same, or --keep-case if they are not "
                "(fold_case=True or False in Python)."
            )
        return []


class Units(Seen):
    """The signs of currency or percent in a column, and "" if some numbers are plain."""

    @classmethod
    def of(cls, cells: pl.Series) -> "Units":
        spelled = cells.filter(cells.str.contains("[^-+0-9., eE]").fill_null(True))
        signs = spelled.str.extract(f"({CURRENCY}|%)").unique().drop_nulls()
        usual = (_SAME_SIGN.get(sign, sign) for sign in signs)
        return cls(frozenset([*usual, ""] if len(spelled) < len(cells) else usual))

    @property
    def sign(self) -> str | None:
        return min(self.words - {""}, default=None)

    def judge(self, name: str) -> list[str]:
        if len(signs := sorted(self.words - {""})) > 1:
            units = listing(map(quote, signs))
            raise DataError(f"Column {quote(name)} mixes {units}. Convert it to one unit.")
        if self.words == {"%", ""}:
            return [
                f"Column {quote(name)} mixes percentages with plain numbers: 45% is read as 45."
            ]
        return []


def _is_code(value: float) -> bool:
    """-999 or -99.9, but not a longitude such as -99.13."""
    return bool(re.fullmatch(r"-99+\.(0|9+)", str(value)))


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(r"-99+(\.\d+)?|999+(\.[09]+)?", str(value)))
