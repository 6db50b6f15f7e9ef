"""What shows only in a whole column: codes for "missing", levels that are one, units and zones."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from leastwise.arrays import Array, Floats
from leastwise.errors import DataError, counted, listing, option, quote
from leastwise.read.cells.decide import TextColumn
from leastwise.read.cells.spelling import PIVOT, offsets
from leastwise.read.cells.words import CURRENCY
from leastwise.read.cells.zones import minutes_east, zone_with
from leastwise.read.labels import level_name
from leastwise.read.source import Kind

_DEPTH = 5
"""Room for three codes, and for two real values to compare them with."""
_CLEAR_GAP = 25
"""So many years with no date show where a column's century begins."""
_SAME_SIGN = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "kr.": "kr"}


class Finding:
    """Something seen in a batch of one column. Those of all the batches add up."""

    def judge(self, column: TextColumn) -> list[str]:
        """Notes for the user; or an error."""
        return []

    def amend(self, kind: Kind) -> Kind:
        """The column's kind, with what a model should remember of this."""
        return kind


Findings = dict[type[Finding], Any]


def spelling_findings(cells: pl.Series, values: Array, kind: Kind) -> Findings:
    """What the text of numbers or dates says beyond their values."""
    if kind.type == "number":
        return {Units: Units.of(cells)}
    if kind.type != "date":
        return {}
    is_iso = (cells.str.len_bytes() == 10) & (cells < "A") & (cells.str.slice(4, 1) == "-")
    rows = np.flatnonzero(~(is_iso.fill_null(True).to_numpy() | np.isnan(values)))
    cells, values = cells.gather(rows).str.strip_chars(), values[rows]
    return {ShortYears: ShortYears.of(cells, values), Offsets: Offsets.of(cells, values)}


def amended(kind: Kind, findings: Findings) -> Kind:
    for finding in filter(None, findings.values()):
        kind = finding.amend(kind)
    return kind


def judged(column: TextColumn, findings: Findings) -> list[str]:
    return [note for found in filter(None, findings.values()) for note in found.judge(column)]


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
class Range(Finding):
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

    def judge(self, column: TextColumn) -> list[str]:
        """Notes on values that may be codes; an error if one very likely is."""
        name, least, most = column.name, self.low.values[0], -self.high.values[0]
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
class Distinct(Finding):
    values: frozenset[Any]

    def __add__(self, other: Self) -> Self:
        return self if other.values <= self.values else type(self)(self.values | other.values)


class LetterCases(Distinct):
    """The levels of a column."""

    def judge(self, column: TextColumn) -> list[str]:
        groups = defaultdict(list)
        for word in self.values:
            groups[word.lower()].append(word)
        if clashes := sorted(sorted(group) for group in groups.values() if len(group) > 1):
            pairs = listing((" / ".join(map(quote, group[:4])) for group in clashes), 4)
            raise DataError(
                f"Column {quote(column.name)} has levels that differ only in letter case: {pairs}. "
                "Pass --fold-case if they are the same, or --keep-case if they are not "
                "(fold_case=True or False in Python)."
            )
        return []


class Units(Distinct):
    """The signs of currency or percent in a column, and "" if some numbers are plain."""

    @classmethod
    def of(cls, cells: pl.Series) -> "Units":
        if cells.dtype != pl.String:
            return cls(frozenset([""]))
        spelled = cells.filter(cells.str.contains("[^-+0-9., eE]").fill_null(True))
        signs = spelled.str.extract(f"({CURRENCY}|%)").unique().drop_nulls()
        usual = (_SAME_SIGN.get(sign, sign) for sign in signs)
        return cls(frozenset([*usual, ""] if len(spelled) < len(cells) else usual))

    def amend(self, kind: Kind) -> Kind:
        return kind._replace(unit=min(self.values - {""}, default=None))

    def judge(self, column: TextColumn) -> list[str]:
        name, signs = quote(column.name), sorted(self.values - {""})
        if len(signs) > 1:
            units = listing(map(quote, signs))
            raise DataError(f"Column {name} mixes {units}. Convert it to one unit.")
        if signs and column.expected and column.expected.unit not in (None, *signs):
            raise DataError(
                f"Column {name} is in {quote(signs[0])}, but the model was fitted in "
                f"{quote(column.expected.unit)}. Convert it, or leave the sign off if it is the "
                "same."
            )
        if self.values == {"%", ""}:
            return [f"Column {name} mixes percentages with plain numbers: 45% is read as 45."]
        return []


class ShortYears(Distinct):
    """The years that are written with two digits."""

    @classmethod
    def of(cls, cells: pl.Series, days: Floats) -> "ShortYears":
        is_short = ~cells.str.contains("^[^:]*[0-9]{4}").fill_null(True)
        dates = np.unique(np.floor(days[is_short.to_numpy()])).astype("M8[D]")
        return cls(frozenset(((dates.astype("M8[Y]").astype(int) + 1970) % 100).tolist()))

    def judge(self, column: TextColumn) -> list[str]:
        years = sorted(self.values)
        if column.is_label or not years or not years[0] < PIVOT <= years[-1]:
            return []
        gaps = {(a, b): (b - a) % 100 for a, b in pairwise([*years, years[0]])}
        last, first = next((a, b) for a, b in gaps if a < PIVOT <= b)
        if first - last < max(_CLEAR_GAP, *gaps.values()):
            raise DataError(
                f"Column {quote(column.name)} has years of two digits, whose century is unclear: "
                f"{first} would be read as 19{first}, but {last:02} as 20{last:02}. "
                "Write the years with four digits."
            )
        return []


class Offsets(Distinct):
    """The days on which times have an offset from UTC, each with that offset in minutes."""

    @classmethod
    def of(cls, cells: pl.Series, days: Floats) -> "Offsets":
        if not cells.str.contains(":", literal=True).any():
            return cls(frozenset())
        pairs = pl.DataFrame({"day": np.floor(days), "offset": offsets(cells)}).drop_nulls()
        return cls(frozenset((int(d), minutes_east(o)) for d, o in pairs.unique().iter_rows()))

    def amend(self, kind: Kind) -> Kind:
        return kind._replace(zone=zone_with(self.values))


def _is_code(value: float) -> bool:
    """-999 or -99.9, but not a longitude such as -99.13."""
    return bool(re.fullmatch(r"-99+\.(0|9+)", str(value)))


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(r"-99+(\.\d+)?|999+(\.[09]+)?", str(value)))
