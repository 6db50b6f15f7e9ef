"""Read new rows as a model's training rows were read."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from leastwise.errors import DataError, FormulaError, listing, quote
from leastwise.read.batch import Batch, Column, as_labels
from leastwise.read.cells.zones import date_name, parse_date, utc_days
from leastwise.read.labels import LONG, Labels, level_name
from leastwise.read.source import Kind, Source

_TRUTHS = {"false": False, "0": False, "true": True, "1": True}
_WANTED = {"boolean": "true or false", "date": "a date like 2024-03-01", "number": "a number"}


@dataclass(frozen=True)
class ColumnAdapter:
    kinds: dict[str, Kind]
    """What to ask of the new source, by its own names."""
    changes: tuple["_Change", ...]

    @classmethod
    def of(
        cls,
        source: Source,
        names: Sequence[str],
        expected: Mapping[str, Kind],
        labels: Set[str],
        fold_case: bool,
    ) -> "ColumnAdapter":
        own = _own_names(source, names)
        kinds = source.kinds(
            list(own.values()),
            {own[name] for name in labels if name in own},
            {own[name]: expected[name] for name in names},
        )
        changes = []
        for name in names:
            found, due = kinds[own[name]], expected[name]
            if (found.type, due.type) == ("date", "number"):
                raise DataError(f"Column {quote(name)} holds dates, but the model took numbers.")
            if own[name] != name or found.type != due.type or due.type == "text" or due.zone:
                changes.append(_Change(name, own[name], found, due, name in labels, fold_case))
        return cls(kinds, tuple(changes))

    def __call__(self, batch: Batch) -> Batch:
        changed = {
            change.name: column
            for change in self.changes
            if (column := change(batch[change.own])) is not batch[change.own]
            or change.own != change.name
        }
        if not changed:
            return batch
        columns = {name: batch[name] for name in (*batch.columns, *self.kinds)}
        return replace(batch, columns=columns | changed, matrix=None)


@dataclass(frozen=True)
class _Change:
    """From a column as the new source holds it to the column that the model expects."""

    name: str
    own: str
    """The source's name for it."""
    found: Kind
    due: Kind
    is_label: bool
    fold_case: bool

    def __call__(self, column: Column) -> Column:
        found, due = self.found, self.due
        if due.type == "text":
            return self._as_text(as_labels(column))
        if due.type == found.type == "date" and not found.zone:
            return utc_days(column, due.zone)  # a time with no zone is in the model's
        if due.type in (found.type, "empty"):
            return column
        if due.type != "boolean" and not isinstance(column, Labels):
            return column
        labels = as_labels(column).compact()
        values = [self._value(level) for level in labels.levels]
        if due.type == "boolean":
            codes = np.array([*values, -1], np.int8).take(labels.codes)
            return Labels(codes, np.array([False, True]))
        if self.is_label and any(type(value) is int and abs(value) >= LONG for value in values):
            exact = Labels.of_numbers(np.array(values))
            return Labels(np.append(exact.codes, -1).take(labels.codes), exact.levels)
        return np.array([*values, np.nan], float).take(labels.codes)

    def _as_text(self, labels: Labels) -> Labels:
        is_text = labels.levels.dtype == object
        if is_text and not self.fold_case and self.due.levels.issuperset(labels.levels):
            return labels
        labels = labels.compact()
        return Labels.of_text(labels.codes, map(self._word, labels.levels.tolist()))

    def _word(self, level: Any) -> str:
        """The model's own spelling of a level, if it knows it."""
        if isinstance(level, str):
            word = level.lower() if self.fold_case else level
            tidy = unicodedata.normalize("NFC", word).replace("\xa0", " ").strip()
            return tidy if tidy in self.due.levels and word not in self.due.levels else word
        word = date_name(level, self.found.zone) if self.found.type == "date" else level_name(level)
        word = word.lower() if self.fold_case else word
        return word if word in self.due.levels else self._known_by_value.get(level, word)

    @cached_property
    def _known_by_value(self) -> dict[Any, str]:
        """The levels that alone spell a value. A frame may hold the code 007 as the number 7."""
        values = {word: _parsed(word, self.found) for word in self.due.levels}
        spellings = Counter(values.values())
        return {value: word for word, value in values.items() if spellings[value] == 1}

    def _value(self, level: Any) -> float:
        is_truth = isinstance(level, np.bool_) and self.due.type == "number"
        if (value := float(level) if is_truth else _parsed(level_name(level), self.due)) is None:
            wanted = _WANTED[self.due.type]
            raise DataError(f"Column {quote(self.name)}: {quote(level)} is not {wanted}.")
        return value


def _parsed(word: str, kind: Kind) -> float | None:
    if kind.type == "boolean":
        return _TRUTHS.get(word.lower())
    if kind.type == "date":
        return parse_date(word, kind.zone)
    for number in (int, float):
        with suppress(ValueError):
            return number(word)
    return None


def _own_names(source: Source, names: Sequence[str]) -> dict[str, str]:
    present, own, absent = set(source.names), {}, []
    for name in names:
        try:
            own[name] = name if name in present else source.match(name)
        except FormulaError:
            absent.append(name)
    if absent:
        raise DataError(
            f"The model needs {listing(map(quote, absent))}, which the new rows lack. They have "
            f"{listing(map(quote, source.names)) or 'no columns'}."
        )
    return own
