"""Read new rows as a model's training rows were read."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from leastwise.errors import DataError, FormulaError, listing, quote
from leastwise.read.batch import Batch, Column, as_labels
from leastwise.read.labels import Labels, level_name
from leastwise.read.source import Kind, Source


@dataclass(frozen=True)
class Conformity:
    kinds: dict[str, Kind]
    """What to ask of the new source, by its own names."""
    changes: dict[str, tuple[str, str]]
    """For each of the model's columns that differs: the source's name for it, and the type due."""
    fold_case: bool = False

    @classmethod
    def of(
        cls,
        source: Source,
        names: Sequence[str],
        expected: Mapping[str, Kind],
        labels: Set[str],
        fold_case: bool,
    ) -> "Conformity":
        own = _own_names(source, names)
        kinds = source.kinds(
            list(own.values()),
            {own[name] for name in labels if name in own},
            {own[name]: expected[name] for name in names},
        )
        changes: dict[str, tuple[str, str]] = {}
        for name in names:
            found, due = kinds[own[name]].type, expected[name].type
            if (found, due) == ("date", "number"):
                raise DataError(f"Column {quote(name)} holds dates, but the model took numbers.")
            if own[name] != name or found != due or (fold_case and due == "text"):
                changes[name] = own[name], due
        return cls(kinds, changes, fold_case)

    def __call__(self, batch: Batch) -> Batch:
        if not self.changes:
            return batch
        columns = {name: batch[name] for name in (*batch.columns, *self.kinds)}
        for name, (own, due) in self.changes.items():
            columns[name] = self._as_type(name, batch[own], due)
        return replace(batch, columns=columns, matrix=None)

    def _as_type(self, name: str, column: Column, due: str) -> Column:
        if due in ("number", "date", "empty") and not isinstance(column, Labels):
            return column
        labels = as_labels(column).compact()
        if due == "text":
            words = map(level_name, labels.levels)
            return Labels.of_text(labels.codes, map(str.lower, words) if self.fold_case else words)
        values = np.array([*(_value(name, level, due) for level in labels.levels), np.nan])
        if due != "boolean":
            return values.take(labels.codes)
        codes = np.nan_to_num(values, nan=-1).astype(np.int8).take(labels.codes)
        return Labels(codes, np.array([False, True]))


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


def _value(name: str, level: object, due: str) -> float:
    value: float | None
    if due == "boolean":
        value = {"false": 0.0, "0": 0.0, "true": 1.0, "1": 1.0}.get(level_name(level).lower())
    elif due == "date":
        from leastwise.read.files import parse_date

        value = parse_date(str(level))
    else:
        try:
            value = float(level)  # type: ignore[arg-type]
        except ValueError:
            value = None
    if value is None:
        wanted = {"boolean": "true or false", "date": "a date like 2024-03-01"}.get(due, "a number")
        raise DataError(f"Column {quote(name)}: {quote(level)} is not {wanted}.")
    return value
