"""A Parquet file, read in slices."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import polars as pl

from leastwise.errors import DataError, reason_for
from leastwise.options.reading import Reading
from leastwise.read.files.table import Chunk, File, FileTable, Lines, RawRows
from leastwise.read.odd_types import odd_types_allowed
from leastwise.read.totals.suspects import REACH, UNREAD, Row, is_ordinary

CELLS_A_SLICE = 1 << 21
# Each query holds whole row groups in memory, and already uses every core.
_queries = threading.BoundedSemaphore(2)


class ParquetTable(FileTable):
    is_typed = True
    format_name = "Parquet"

    def __init__(self, file: File, reading: Reading) -> None:
        self.file = file
        with odd_types_allowed() as keep_for, self.query() as rows:
            self.schema = rows.collect_schema()
            keep_for(self.schema)
            self.height: int = rows.select(pl.len()).collect().item()
        self.names, self.rough_rows = tuple(self.schema), self.height

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker's Polars must allow the same types."""
        vars(self).update(state)
        with odd_types_allowed() as keep_for:
            keep_for(self.schema)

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
                f"{self.file} is damaged, or is not {self.format_name}: {reason_for(error)}"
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

    def head(self) -> Sequence[Row]:
        return self._end(lambda count: self.start)

    def tail(self) -> Sequence[Row]:
        return self._end(lambda count: self.start + self.size - count)

    def _end(self, start_for: Callable[[int], int]) -> Sequence[Row]:
        """Decoding every column is slow, so the labels of the outermost row are looked at first."""
        schema = self.table.schema
        labels = [n for n, dtype in schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)]
        figures = [name for name, dtype in schema.items() if dtype.is_numeric()]

        def rows(count: int, names: list[str]) -> pl.DataFrame:
            return replace(self, start=start_for(count), size=count).read(names).frame

        telling = labels + [name for name in figures[:1] if name == self.table.names[0]]
        if not telling or is_ordinary(rows(1, telling).row(0)):
            return ()
        found = rows(min(REACH, self.size), labels + figures).rows(named=True)
        return [[row.get(name, UNREAD) for name in self.table.names] for row in found]
