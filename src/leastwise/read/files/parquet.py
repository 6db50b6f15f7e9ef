"""Parquet files, whose columns have types and are taken as they are."""

import threading
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from leastwise.errors import DataError, printable, quote
from leastwise.read.batch import Batch, Column, Origin
from leastwise.read.columns import without
from leastwise.read.files.convert import convert, spellings
from leastwise.read.files.meaning import Question, gather
from leastwise.read.files.source import Decode, Files, Selection
from leastwise.read.files.table import File, Lines, Piece, Rows, Table
from leastwise.read.series import column_of, kind_of_type, refuse_if_forked
from leastwise.read.source import Kind, Reading, Request

CELLS_A_SLICE = 1 << 21
# Each query holds whole row groups in memory, and already uses every core.
_queries = threading.BoundedSemaphore(2)


class ParquetTable(Table):
    def __init__(self, file: File) -> None:
        self.file = file
        with self.query() as rows:
            self.schema = rows.collect_schema()
            self.height: int = rows.select(pl.len()).collect().item()
        self.names = tuple(self.schema)
        self.step = max(1024, CELLS_A_SLICE // max(8, len(self.names)))

    @contextmanager
    def query(self) -> Iterator[pl.LazyFrame]:
        self.file.check()
        try:
            with _queries:
                yield pl.scan_parquet(self.file.path, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = printable(str(error).partition("\n")[0])
            raise DataError(f"{self.file} is damaged, or is not Parquet: {reason}") from error

    def pieces(self) -> Iterator["Slice"]:
        for start in range(0, self.height, self.step):
            size = min(self.step, self.height - start)
            yield Slice(self, size / self.height, start, size)


@dataclass
class Slice(Piece):
    table: ParquetTable
    share: float
    start: int
    size: int

    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> Rows:
        frame = pl.DataFrame(height=self.size)
        if names:
            with self.table.query() as rows:
                wanted = pl.nth([self.table.names.index(name) for name in names])
                frame = rows.select(wanted).slice(self.start, self.size).collect()
        return Rows(frame, Lines(source=self.table.file, first=self.start, noun="row"))

    def measure(self) -> tuple[int, int]:
        return self.size, self.size


@dataclass(frozen=True)
class Decoder:
    kinds: Mapping[str, Kind]
    reading: Reading
    cells: Mapping[str, pl.DataType] | None
    """The type of each column in the cells, if they are wanted."""

    def __call__(self, rows: Rows) -> Batch:
        columns = {name: self._column(rows.frame[name], kind) for name, kind in self.kinds.items()}
        cells = None
        if self.cells:
            cells = pl.DataFrame(
                {name: rows.frame[name].cast(to) for name, to in self.cells.items()}
            )
        return Batch(columns, rows.frame.height, rows.origin, cells=cells)

    def _column(self, series: pl.Series, kind: Kind) -> Column:
        if series.dtype == pl.Null and kind.type != "empty":
            series = series.cast(pl.String)
        if series.dtype == pl.String and kind.type != "text":  # a partition, which is text
            return convert(series, kind, self.reading, is_label=False).column
        column = column_of(series)
        return without(column, spellings(self.reading)) if self.reading.na else column


@dataclass(eq=False)
class Parquet(Files):
    tables: Sequence[ParquetTable] = ()

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        refuse_if_forked()
        return {
            name: self._stored_kind(name) or self._partition_kind(name, (expected or {}).get(name))
            for name in names
        }

    def _stored_kind(self, name: str) -> Kind | None:
        found: dict[Kind, File] = {}
        for table in self.tables:
            if own := Selection(table, [name]).own_name(name):
                found.setdefault(kind_of_type(name, table.schema[own]), table.file)
        if len(found) > 1:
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
        cells = pl.DataFrame({name: [table.file.partitions[name] for table in self.tables]})
        found = gather(cells, Origin(), spellings(self.reading))[name]
        try:
            return Question(name, self.reading, expected=expected).decide(found, set())
        except DataError:
            return Kind("text")

    @cached_property
    def _types(self) -> dict[str, pl.DataType]:
        """A type for each column that holds the values of every file."""
        frames = [table.schema.to_frame() for table in self.tables]
        shared = pl.concat(frames, how="diagonal_relaxed").schema
        return {name: shared.get(name, pl.String()) for name in self.names}

    def _decoder(self, request: Request) -> tuple[Decode, frozenset[str]]:
        reading = replace(self.reading, fold_case=None)
        cells = self._types if request.cells else None
        return Decoder(dict(request.kinds), reading, cells), frozenset()
