"""Parquet files, whose columns have types and are taken as they are."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from leastwise.errors import DataError, printable, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch, Column, Origin
from leastwise.read.columns import without
from leastwise.read.files.convert import convert, spellings
from leastwise.read.files.meaning import Question, gather
from leastwise.read.files.source import Decode, Files, Selection
from leastwise.read.files.table import Chunk, File, FileTable, Lines, RawRows
from leastwise.read.series import column_of, kind_of_type
from leastwise.read.source import Kind, Request

CELLS_A_SLICE = 1 << 21
# Each query holds whole row groups in memory, and already uses every core.
_queries = threading.BoundedSemaphore(2)


class ParquetTable(FileTable):
    def __init__(self, file: File) -> None:
        self.file = file
        with self.query() as rows:
            self.schema = rows.collect_schema()
            self.height: int = rows.select(pl.len()).collect().item()
        self.names = tuple(self.schema)

    @contextmanager
    def query(self) -> Iterator[pl.LazyFrame]:
        self.file.check()
        try:
            with _queries:
                yield pl.scan_parquet(self.file.path, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise DataError(
                f"{self.file} is damaged, or is not Parquet: {_reason(error)}"
            ) from error

    def chunks(self, columns: int = 0) -> Iterator["Slice"]:
        most = max(1024, CELLS_A_SLICE // max(4, columns))
        cuts = [0]
        for start, stop in pairwise([0, *self._group_ends]):
            if stop - cuts[-1] > most:  # small groups go together, and large ones are split
                count = -(-(stop - start) // most)
                cuts += [start + (stop - start) * i // count for i in range(count)]
        for start, stop in pairwise(sorted({*cuts, self.height})):
            yield Slice(self, (stop - start) / self.height, start, stop - start)

    def has_values(self, name: str) -> bool:
        column = pl.nth(self.names.index(name))
        is_value = column.is_not_nan() if self.schema[name].is_float() else column.is_not_null()
        with self.query() as rows:
            values = rows.select(is_value)
            found = (part.select(pl.all().any()) for part in (values.head(1), values))
            return any(query.collect(engine="streaming").item() for query in found)

    @cached_property
    def _group_ends(self) -> list[int]:
        """A slice across two row groups decodes both. Only speed rests on this private call."""
        with suppress(Exception):
            footer = pl._plr._parquet_metadata_pruned_json(str(self.file.path), [], [])
            return list(accumulate(group["num_rows"] for group in json.loads(footer)["row_groups"]))
        return [self.height]


@dataclass
class Slice(Chunk):
    table: ParquetTable
    share: float
    start: int
    size: int

    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        frame = pl.DataFrame(height=self.size)
        if names:
            with self.table.query() as rows:
                wanted = pl.nth([self.table.names.index(name) for name in names])
                frame = rows.select(wanted).slice(self.start, self.size).collect()
        return RawRows(frame, Lines(source=self.table.file, first=self.start, noun="row"))

    def measure(self) -> tuple[int, int]:
        return self.size, self.size


@dataclass(frozen=True)
class Decoder:
    kinds: Mapping[str, Kind]
    reading: Reading
    cells: Mapping[str, pl.DataType] | None
    """The type of each column in the cells, if they are wanted."""

    def __call__(self, rows: RawRows) -> Batch:
        columns = {name: self._column(rows.frame[name], kind) for name, kind in self.kinds.items()}
        types = self.cells or {}
        cells = pl.DataFrame({name: rows.frame[name].cast(dtype) for name, dtype in types.items()})
        return Batch(columns, rows.frame.height, rows.origin, cells=cells if types else None)

    def _column(self, series: pl.Series, kind: Kind) -> Column:
        if kind.type == "empty":
            return np.full(len(series), np.nan)
        if series.dtype == pl.Null:
            series = series.cast(pl.String)
        if series.dtype == pl.String and kind.type != "text":  # a partition, which is text
            return convert(series, kind, self.reading, is_label=False).column
        column = column_of(series)
        return without(column, spellings(self.reading)) if self.reading.na else column


@dataclass(eq=False)
class Parquet(Files):
    tables: Sequence[ParquetTable] = ()

    def _kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        return {
            name: self._stored_kind(name) or self._partition_kind(name, (expected or {}).get(name))
            for name in names
        }

    def _stored_kind(self, name: str) -> Kind | None:
        stored = [
            (table, own)
            for table in self.tables
            if (own := Selection(table, [name], [name]).own_name(name))
        ]
        found = {kind_of_type(name, table.schema[own]): table.file for table, own in stored}
        if stored and not any(table.has_values(own) for table, own in stored):
            return Kind("empty")
        found.pop(Kind("empty"), None)
        for kind, file in found.items():
            first = next(iter(found))
            if kind.type != first.type:
                raise DataError(
                    f"Column {quote(name)} has the type {first.type} in {found[first]}, but "
                    f"{kind.type} in {file}. Write the files with the same types."
                )
        # Files that declare different levels have no order in common.
        return Kind("text") if len(found) > 1 else next(iter(found), None)

    def _partition_kind(self, name: str, expected: Kind | None) -> Kind:
        values = [table.file.partitions[name] for table in self.tables]
        cells = pl.DataFrame({name: values}, {name: pl.String})
        found = gather(cells, Origin(), spellings(self.reading))[name]
        try:
            return Question(name, self.reading, expected=expected).decide(found, set())
        except DataError:
            return Kind("text")

    @cached_property
    def _types(self) -> dict[str, pl.DataType]:
        """A type for each column that holds the values of every file."""
        frames = [table.schema.to_frame() for table in self.tables]
        try:
            shared = pl.concat(frames, how="diagonal_relaxed").schema
        except pl.exceptions.PolarsError as error:
            raise DataError(f"The files' columns differ in type: {_reason(error)}") from error
        return {name: shared.get(name, pl.String()) for name in self.names}

    def _decoder(self, request: Request) -> tuple[Decode, frozenset[str]]:
        reading = replace(self.reading, fold_case=None)
        cells = self._types if request.cells else None
        return Decoder(dict(request.kinds), reading, cells), frozenset()


def _reason(error: BaseException) -> str:
    return printable(str(error).partition("\n")[0])
