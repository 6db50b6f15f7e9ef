"""The kinds of columns that come with types, as in a frame or a Parquet file.

A type is taken at its word, with two exceptions. Text that spells numbers or dates is read as it
would be in a text file, and numbers that serve as labels keep every digit.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DataError, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Column, Origin
from leastwise.read.cells.words import looks_like_date, missing_codes, plain_text, without
from leastwise.read.cells.zones import parse_date
from leastwise.read.labels import Labels, has_long
from leastwise.read.source import Kind, Stored, WrongGuess

if TYPE_CHECKING:
    from leastwise.read.cells.survey import Survey

_TEXT, _EXACT = Kind("text"), Kind("number", exact=True)


class HoldsText(Protocol):
    """A source that can show columns as text, just as they are stored."""

    notes: list[str]

    def first_text(self, names: Sequence[str]) -> Mapping[str, Labels]:
        """Some first rows of these columns."""

    def scan_text(
        self, names: Sequence[str], work: Callable[[Mapping[str, Labels], Origin], Any]
    ) -> Any:
        """The merged results of `work` on all their rows."""


class _Guess(NamedTuple):
    """What the first rows of a column of text are."""

    form: str
    is_label: bool

    def fits(self, later: Labels) -> bool:
        return plain_text(later.levels, self.is_label) == self.form


@dataclass
class StoredKinds:
    """One source's. Text whose first rows are plainly words is checked as the rest goes by."""

    reading: Reading
    _surveys: dict[str, "Survey"] = field(default_factory=dict)
    _guesses: dict[str, _Guess] = field(default_factory=dict)

    def of(
        self,
        source: HoldsText,
        stored: Mapping[str, Stored],
        labels: Set[str],
        expected: Mapping[str, Kind] | None,
    ) -> dict[str, Kind]:
        kinds, unsure = {}, {}
        for name, (kind, form) in stored.items():
            kinds[name] = kind
            if form != "words" and not (name in labels and kind.type == "number"):
                continue
            known = expected.get(name) if expected else None
            if form in ("words", "decimals"):
                self._guesses.pop(name, None)
                if known is None or known.type in ("number", "date"):
                    unsure[name] = known
                elif known.type == "text":
                    kinds[name] = _TEXT
            elif form == "integers" or known is None or known.exact:
                kinds[name] = _EXACT
        if unsure:
            new = [n for n, known in unsure.items() if not known and stored[n].form == "words"]
            for name in self._guess(source, new, labels):
                del unsure[name]
        return kinds | self._surveyed(source, stored, labels, unsure) if unsure else kinds

    def reader(self, kinds: Mapping[str, Kind]) -> "ColumnReader":
        return ColumnReader(kinds, self.reading, dict(self._guesses))

    def recover(self, source: HoldsText, signal: Exception) -> None:
        if isinstance(signal, WrongGuess):
            self._survey(source, signal.args, ())

    def _guess(self, source: HoldsText, names: Sequence[str], labels: Set[str]) -> list[str]:
        """Those of the columns that are words, as far as can be told without a pass."""
        if not (names := [name for name in names if name not in self._surveys]):
            return []
        for name, first in source.first_text(names).items():
            if form := plain_text(first.levels, name in labels):
                self._guesses[name] = _Guess(form, name in labels)
        return [name for name in names if name in self._guesses]

    def _surveyed(
        self,
        source: HoldsText,
        stored: Mapping[str, Stored],
        labels: Set[str],
        expected: Mapping[str, Kind | None],
    ) -> dict[str, Kind]:
        from leastwise.read.cells.decide import TextColumn

        self._survey(source, list(expected), [n for n in expected if stored[n].form == "decimals"])
        marks = {mark for survey in self._surveys.values() for mark in survey.forms.marks}
        kinds = {}
        for name, known in expected.items():
            column = TextColumn(name, self.reading, name in labels, known)
            kinds[name], notes = self._surveys[name].verdict(column, marks)
            source.notes += [note for note in notes if note not in source.notes]
        return kinds

    def _survey(self, source: HoldsText, names: Sequence[str], decimals: Sequence[str]) -> None:
        from leastwise.read.cells.survey import Survey

        reading = self.reading  # the work may travel to other machines, but `self` need not

        def work(columns: Mapping[str, Labels], origin: Origin) -> dict[str, Survey]:
            return {n: Survey.of(columns[n], origin, reading, n in decimals) for n in names}

        if names := [name for name in names if name not in self._surveys]:
            for name in names:
                self._guesses.pop(name, None)
            self._surveys |= dict.fromkeys(names, Survey()) | (source.scan_text(names, work) or {})


@dataclass(frozen=True)
class ColumnReader:
    """Turns columns as they are stored into columns of their kinds."""

    kinds: Mapping[str, Kind]
    reading: Reading
    guesses: Mapping[str, _Guess] = field(default_factory=dict)

    def is_exact(self, name: str) -> bool:
        """Whether the column must come from its storage with every digit."""
        return self.kinds[name].exact or self.kinds[name].type == "text"

    def __call__(self, name: str, column: Column, origin: Origin) -> Column:
        kind = self.kinds[name]
        if isinstance(column, Labels) and column.levels.dtype == object:
            if kind.type in ("number", "date"):
                from leastwise.read.cells.survey import parsed

                return parsed(name, column, kind, self.reading, origin)
            if name in self.guesses and not self.guesses[name].fits(column):
                raise WrongGuess(name)
        elif kind.exact and isinstance(column, np.ndarray):
            _refuse_rounded(name, column)
            column = Labels.of_numbers(column) if has_long(column) else column
        return without(column, self._missing(kind)) if self.reading.na else column

    def _missing(self, kind: Kind) -> list[str]:
        """The user's codes, as the column holds them. Among dates, 0 is not the first of 1970."""
        codes = missing_codes(self.reading)
        if kind.type != "date":
            return codes
        days = (parse_date(code, kind.zone) for code in codes if looks_like_date(code))
        return [repr(day) for day in days if day is not None]


def _refuse_rounded(name: str, column: Array) -> None:
    if column.dtype.kind != "f" or not len(column):
        return
    size = float(max(np.fmax.reduce(column), -np.fmin.reduce(column)))
    if 2.0 ** (np.finfo(column.dtype).nmant + 1) <= size < np.inf:
        raise DataError(
            f"Column {quote(name)} holds labels as large as {size:.3g} in {column.dtype}, which "
            "merges such numbers with their neighbours. Load the column as integers or as text; "
            "in pandas, use dtype='Int64' or dtype=str."
        )
