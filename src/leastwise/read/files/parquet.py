"""Parquet files, whose columns have types and are taken as they are."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np
import polars as pl

from leastwise.errors import DataError, printable, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch, Column, Origin
from leastwise.read.columns import without
from leastwise.read.files.convert import convert, spellings
from leastwise.read.files.meaning import Question, gather
from leastwise.read.files.runs import Selection
from leastwise.read.files.source import Decode, Files
from leastwise.read.files.table import Chunk, File, FileTable, Lines, RawRows
from leastwise.read.series import column_of, kind_of_type
from leastwise.read.source import Kind, Request
from leastwise.read.totals.suspects import REACH, Row, is_ordinary

CELLS_A_SLICE = 1 << 21
# Each query holds whole row groups in memory, and already uses every core.
_queries = threading.BoundedSemaphore(2)


class ParquetTable(FileTable):
    signature = b"PAR1"
    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".parq", ".pq")
    format_name = "Parquet"

    def __init__(self, file: File, reading: Reading) -> None:
        self.file = file
        with self.query() as rows:
            self.schema = rows.collect_schema()
            self.height: int = rows.select(pl.len()).collect().item()
        self.names = tuple(self.schema)

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.file.path, glob=False, hive_partitioning=False)

    @contextmanager
    def query(self) -> Iterator[pl.LazyFrame]:
        self.file.check()
        try:
            with _queries:
                yield self.scan()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise DataError(
                f"{self.file} is damaged, or is not {self.format_name}: {_reason(error)}"
            ) from error

    def chunks(self, columns: int = 0) -> Iterator["Slice"]:
        most = max(1024, CELLS_A_SLICE // max(4, columns))
        cuts = [0]
        for start, stop in pairwise([0, *self._group_ends]):
            if stop - cuts[-1] > most:  # small groups go together, and large ones are split
                count = -(-(stop - start) // most)
                cuts += [start + (stop - start) * i // count for i in range(count)]
        for start, stop in pairwise(sorted({*cuts, self.height})):
            size = stop - start
            yield Slice(size / self.height, start == 0, stop == self.height, self, start, size)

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
    start: int
    size: int

    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        frame = pl.DataFrame(height=self.size)
        if names:
            with self.table.query() as rows:
                wanted = pl.nth([self.table.names.index(name) for name in names])
                frame = rows.select(wanted).slice(self.start, self.size).collect()
        return RawRows(frame, Lines(source=self.table.file, first=self.start, noun="row"))

    def measure(self) -> int:
        return self.size

    def tail(self) -> Sequence[Row]:
        """Decoding every column is slow, so the labels of the last row are looked at first."""
        schema = self.table.schema
        labels = [n for n, dtype in schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)]
        figures = [name for name, dtype in schema.items() if dtype.is_numeric()]

        def last(count: int, names: list[str]) -> pl.DataFrame:
            count = min(count, self.size)
            return replace(self, start=self.start + self.size - count, size=count).read(names).frame

        first = [name for name in figures[:1] if name == self.table.names[0]]
        if not (first + labels) or is_ordinary(last(1, first + labels).row(0)):
            return ()
        rows = last(REACH, labels + figures).rows(named=True)
        return [[row.get(name, "-") for name in self.table.names] for row in rows]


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
            if (own := Selection([name], [name]).own_name(table, name))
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
