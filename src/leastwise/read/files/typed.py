"""Files whose columns have types, as Parquet's do. They are read as a frame is."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from leastwise.errors import DataError, quote, reason_for
from leastwise.read.batch import Batch, Column, Origin
from leastwise.read.cells.convert import convert
from leastwise.read.cells.decide import TextColumn
from leastwise.read.cells.forms import count_forms
from leastwise.read.cells.stored import ColumnReader, StoredKinds
from leastwise.read.cells.words import missing_words
from leastwise.read.cells.zones import UNKNOWN_ZONE
from leastwise.read.files.parquet import ParquetTable
from leastwise.read.files.runs import Selection
from leastwise.read.files.source import Decode, Files
from leastwise.read.files.table import File, RawRows
from leastwise.read.labels import Labels
from leastwise.read.series import column_of, stored_as
from leastwise.read.source import Kind, Request, Restart, Stored

_FIRST_ROWS = 1000


@dataclass(frozen=True)
class TypedDecoder:
    reader: ColumnReader
    partitions: Mapping[str, TextColumn]
    """The columns that folders spell out, which are text."""
    cells: Mapping[str, pl.DataType] | None
    """The type of each column in the cells, if they are wanted."""

    def __call__(self, rows: RawRows) -> Batch:
        columns = {name: self._column(name, rows) for name in self.reader.kinds}
        types = self.cells or {}
        cells = {name: rows.frame[name].alias("").cast(dtype) for name, dtype in types.items()}
        frame = pl.DataFrame(cells) if types else None
        return Batch(columns, rows.frame.height, rows.origin, cells=frame)

    def _column(self, name: str, rows: RawRows) -> Column:
        series, kind = rows.frame.get_column(name).alias(""), self.reader.kinds[name]
        if kind.type == "empty":
            return np.full(len(series), np.nan)
        if series.dtype == pl.Null:
            series = series.cast(pl.Boolean if kind.type == "boolean" else pl.String)
        if name in self.partitions and kind.type != "text":
            return convert(series, kind, self.partitions[name]).column
        return self.reader(name, column_of(series, self.reader.is_exact(name)), rows.origin)


@dataclass(eq=False)
class TypedFiles(Files):
    tables: Sequence[ParquetTable] = ()
    _partitions: dict[str, TextColumn] = field(default_factory=dict)

    def first_text(self, names: Sequence[str]) -> Mapping[str, Labels]:
        table = max(self.tables, key=lambda table: table.height > 0)
        own = {name: Selection(names, names).own_name(table, name) for name in names}
        places = {name: table.names.index(found) for name, found in own.items() if found}
        with table.query() as rows:
            first = rows.select(pl.nth(list(places.values()))).head(_FIRST_ROWS).collect()
        return dict(zip(places, map(_as_text, first), strict=True))

    def scan_text(
        self, names: Sequence[str], work: Callable[[Mapping[str, Labels], Origin], Any]
    ) -> Any:
        return self._pass(
            names, lambda rows: work({n: _as_text(rows.frame[n]) for n in names}, rows.origin)
        )

    def recover(self, request: Request, signal: Restart) -> None:
        super().recover(request, signal)
        self._typing.recover(self, signal)

    def _kinds(
        self, names: Sequence[str], labels: Set[str], expected: Mapping[str, Kind] | None
    ) -> dict[str, Kind]:
        stored = {name: found for name in names if (found := self._stored(name))}
        kinds = self._typing.of(self, stored, labels, expected)
        for name in {*names} - {*stored}:
            known = (expected or {}).get(name)
            kinds[name] = self._partition_kind(
                TextColumn(name, self.reading, name in labels, known)
            )
        return {name: kinds[name] for name in names}

    def _stored(self, name: str) -> Stored | None:
        owners = [
            (table, own)
            for table in self.tables
            if (own := Selection([name], [name]).own_name(table, name))
        ]
        found = {stored_as(name, table.schema[own]): table.file for table, own in owners}
        if owners and not any(table.has_values(own) for table, own in owners):
            return Stored(Kind("empty"))
        found.pop(Stored(Kind("empty")), None)
        return _common_type(name, found) if found else None

    def _partition_kind(self, column: TextColumn) -> Kind:
        self._partitions[name := column.name] = column
        cells = pl.DataFrame({"": [t.file.partitions[name] for t in self.tables]}, {"": pl.String})
        found = count_forms(cells, Origin(), missing_words(self.reading))[""]
        try:
            return column.kind(found, set())
        except DataError:
            return Kind("text")

    @cached_property
    def _typing(self) -> StoredKinds:
        return StoredKinds(replace(self.reading, fold_case=None))

    @cached_property
    def _types(self) -> dict[str, pl.DataType]:
        """A type for each column that holds the values of every file."""
        frames = [table.schema.to_frame() for table in self.tables]
        try:
            shared = pl.concat(frames, how="diagonal_relaxed").schema
        except pl.exceptions.PolarsError as error:
            raise DataError(f"The files' columns differ in type: {reason_for(error)}") from error
        return {name: shared.get(name, pl.String()) for name in self.names}

    def _decoder(self, request: Request) -> tuple[Decode, frozenset[str]]:
        reader = self._typing.reader(dict(request.kinds))
        cells = self._types if request.cells else None
        return TypedDecoder(reader, dict(self._partitions), cells), frozenset()


def _as_text(series: pl.Series) -> Labels:
    series = series.alias("")
    labels: Labels = column_of(series if series.dtype.is_decimal() else series.cast(str), True)
    return labels


def _common_type(name: str, found: Mapping[Stored, File]) -> Stored:
    """The one type that a column has in every file."""
    first, *others = found
    for other in others:
        if _described(other) != _described(first):
            raise DataError(
                f"Column {quote(name)} has the type {_described(first)} in {found[first]}, but "
                f"{_described(other)} in {found[other]}. Write the files with the same types."
            )
    kind, forms = first.kind, {stored.form for stored in found}
    if any(other.kind != kind for other in others):  # they share no order of levels, or no zone
        kind = Kind(kind.type, zone=kind.zone and UNKNOWN_ZONE)
    if len(forms) == 1:
        return Stored(kind, first.form)
    return Stored(kind, "decimals" if "decimals" in forms else "plain")


def _described(stored: Stored) -> str:
    if stored.form == "durations":
        return "duration"
    return "date with a time zone" if stored.kind.zone else stored.kind.type
