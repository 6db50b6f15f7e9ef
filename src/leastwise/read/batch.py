"""A run of rows, held as columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from leastwise.arrays import (
    Array,
    Integers,
    Mask,
    beside,
    marked,
    namespace,
    on_host,
    per_row,
    take,
    to_host,
)
from leastwise.read.labels import Labels, union

Column: TypeAlias = Array | Labels
"""Numbers of any real type, with NaN for missing (dates are days since 1970), or labels."""


@dataclass(frozen=True)
class Origin:
    """Where a batch's rows lie in their source. Files refine this to count lines."""

    start: int = 0
    """The position of the first row. It is sure only if the request asked for positions."""

    is_typed_in = False
    """Whether the values were typed on the command line."""

    noun = "row"
    """What `numbers` counts."""

    def after(self, rows: int) -> "Origin":
        """The origin of a batch that begins so many rows later."""
        return replace(self, start=self.start + rows) if rows else self

    def numbers(self, rows: Integers) -> Integers:
        """The numbers by which a user knows these rows of the batch."""
        return rows + self.start

    def place(self, row: int) -> str:
        """One row of the batch, for a message. This may be slow."""
        return f"row {self.numbers(np.array([row]))[0]}"

    def files(self, rows: Integers) -> Array | None:
        """The file of each of these rows, when the source has several."""
        return None


class Slots(dict[str, int]):
    """The places of a matrix's columns, by name."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__((name, slot) for slot, name in enumerate(names))
        self._runs: dict[tuple[str, ...], list[slice | str]] = {}

    def runs(self, names: tuple[str, ...]) -> list[slice | str]:
        """Neighbouring columns as slices, and the names that are not of the matrix as they are."""
        if (runs := self._runs.get(names)) is None:
            runs = []
            for name in names:
                if name not in self:
                    runs.append(name)
                elif runs and isinstance(last := runs[-1], slice) and last.stop == self[name]:
                    runs[-1] = slice(last.start, last.stop + 1)
                else:
                    runs.append(slice(self[name], self[name] + 1))
            self._runs[names] = runs
        return runs


class Matrix(NamedTuple):
    """Columns that lie side by side in one array, so that they can be used without a copy."""

    values: Array
    slots: Slots


@dataclass(slots=True)
class Batch:
    columns: Mapping[str, Column]
    size: int
    origin: Origin = field(default_factory=Origin)
    from_text: bool = False
    """Whether the numbers were once decimal text, and so were rounded more than float64 rounds."""
    matrix: Matrix | None = None
    audit: Any = None
    """What the source wants to know of this batch once the scan has ended. It merges with `+`."""
    cells: Any = None
    """Every cell as the source holds it, as a Polars frame, if the request asked for that."""
    faults: Mapping[int, str] = field(default_factory=dict)
    """If the request asked for cells: why a row could not be read. Its bad cells are missing."""
    kept: Array | range | None = None
    """Which rows of the batch, as it was read, these are."""
    _device: Any = field(default=..., init=False)

    def __getitem__(self, name: str) -> Column:
        if self.matrix and name in self.matrix.slots:
            return self.matrix.values[:, self.matrix.slots[name]]
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns or bool(self.matrix and name in self.matrix.slots)

    def panels(self, names: Sequence[str]) -> list[Array]:
        """These numeric columns in order, with neighbours in the matrix as one view of it."""
        if not self.matrix:
            return [self.columns[name] for name in names]
        values, runs = self.matrix.values, self.matrix.slots.runs(tuple(names))
        return [self.columns[run] if isinstance(run, str) else values[:, run] for run in runs]

    @property
    def device(self) -> Array | None:
        """One of its arrays that is not NumPy's, if any is."""
        if self._device is ...:
            self._device = self.matrix and self.matrix.values
            if self._device is None or on_host(self._device):
                self._device = None
                for column in self.columns.values():
                    if not (on_host(column) or type(column) is Labels):
                        self._device = column
                        break
        return self._device

    @property
    def rows(self) -> Integers:
        """The index of each row in the batch as it was read."""
        kept = range(self.size) if self.kept is None else self.kept
        return np.arange(kept.start, kept.stop) if isinstance(kept, range) else to_host(kept)

    def place(self, row: int) -> str:
        return self.origin.place(int(self.rows[row]))

    def take(self, rows: Array | slice) -> "Batch":
        """These rows, which still know where they came from."""
        kept = range(self.size) if self.kept is None else self.kept
        if isinstance(rows, slice):
            kept = kept[rows]
        elif isinstance(kept, range):
            kept = rows + kept.start if kept.start else rows
        else:
            kept = take(beside(kept, rows), rows)
        columns = {name: take_rows(column, rows) for name, column in self.columns.items()}
        matrix = self.matrix and Matrix(take(self.matrix.values, rows), self.matrix.slots)
        return Batch(columns, len(kept), self.origin, self.from_text, matrix, kept=kept)

    def keep(self, wanted: Mask) -> "Batch":
        return self if wanted.all() else self.take(marked(wanted))

    def pieces(self, most: int) -> Iterator["Batch"]:
        """The rows in order, at most so many at a time."""
        if self.size <= most:
            yield self
            return
        for start in range(0, self.size, most):
            yield self.take(slice(start, start + most))


def take_rows(column: Column, rows: Integers | slice) -> Column:
    if isinstance(column, Labels):
        return Labels(take(column.codes, rows), column.levels)
    return take(column, rows)


def joined(columns: Sequence[Column]) -> Column:
    if not any(isinstance(column, Labels) for column in columns):
        return namespace(columns[0]).concat(list(columns))
    parts = [as_labels(column) for column in columns]
    levels = reduce(union, (part.levels for part in parts))
    return Labels(np.concatenate([part.recoded(levels) for part in parts]), levels)


def as_labels(column: Column) -> Labels:
    return (column if isinstance(column, Labels) else Labels.of_numbers(column)).placed()


def is_missing(column: Column) -> Array:
    if isinstance(column, Labels):
        return per_row(column.codes < 0)
    return per_row(namespace(column).isnan(column))
