"""A Polars LazyFrame, streamed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from leastwise.errors import DataError, OptionError, reason_for
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch, Origin
from leastwise.read.cells.stored import ColumnReader, StoredKinds
from leastwise.read.forks import refuse_if_forked
from leastwise.read.labels import Labels
from leastwise.read.odd_types import odd_types_allowed
from leastwise.read.scan import scan
from leastwise.read.series import column_of, stored_as
from leastwise.read.source import Part, Request, Restart, Stored
from leastwise.read.sources.row_order import RowOrder, order_marks
from leastwise.read.sources.totals import totals_in
from leastwise.read.sources.typed import TypedSource
from leastwise.read.totals.suspects import REACH, has_towering_row

_ROWS = 1 << 17
_FIRST_ROWS = 1000


def open_data(
    frame: pl.LazyFrame, reading: Reading, beside: Mapping[str, Any], names: Sequence[str] | None
) -> "Lazy":
    if beside:
        raise OptionError("With a LazyFrame, name the target and any weights as its columns.")
    with _querying(), odd_types_allowed() as keep_for:
        schema = frame.collect_schema()
        keep_for(schema)
    return Lazy(tuple(schema), [], StoredKinds(reading), frame, schema)


@contextmanager
def _querying() -> Iterator[None]:
    refuse_if_forked()
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise DataError(f"Polars could not run the LazyFrame: {reason_for(error)}") from error


@dataclass(eq=False)
class Lazy(TypedSource):
    frame: pl.LazyFrame = field(default_factory=pl.LazyFrame)
    schema: Mapping[str, pl.DataType] = field(default_factory=dict)
    _order: RowOrder = field(
        default_factory=lambda: RowOrder(
            "The LazyFrame", "End it with .sort(...), or pass .collect()."
        )
    )
    _has_checked_end: bool = False

    @property
    def paths(self) -> tuple[Path, ...]:
        """Those that its plan shows, which is the first file of each scan."""
        return tuple(map(Path, re.findall(r"SCAN \[(.+?)(?:, \.\.\. .*)?\]$", self._plan, re.M)))

    def stored(self, name: str) -> Stored:
        return stored_as(name, self.schema[name])

    def first_text(self, names: Sequence[str]) -> Mapping[str, Labels]:
        with _querying():
            first = self._selected(names).head(_FIRST_ROWS).collect(engine="streaming")
        return {series.name: column_of(series) for series in first}

    def count(self) -> int:
        with _querying():
            return int(self.frame.select(pl.len()).collect(engine="streaming").item())

    def parts(self, request: Request) -> Iterator[Part]:
        if request.remote:
            raise OptionError("A LazyFrame cannot be sent to scheduler=. Pass its files' path.")
        needs_rehearsal = request.ordered and not self._order.has_seen(request)
        if needs_rehearsal and re.search("JOIN|AGGREGATE|UNIQUE", self._plan):
            scan(self, Request(request.kinds), lambda batch: None)
        reader, start = self.typing.reader(request.kinds), 0
        ends: list[pl.DataFrame] = []  # of two batches, since the last may be a single row
        with _querying():
            for frame in self._selected(list(request.kinds)).collect_batches(chunk_size=_ROWS):
                yield Part(partial(_batch, reader, frame, start))
                start, ends = start + frame.height, [*ends[-1:], frame[-REACH:]]
            if start and not self._has_checked_end:
                self._check_end(pl.concat(ends), start)

    def conclude(self, request: Request, audit: Any) -> None:
        self._order.check(request, audit)

    def _check_end(self, last: pl.DataFrame, size: int) -> None:
        """Its labels would cost a run of the query, so a pass must first end in large figures."""
        self._has_checked_end, reading = True, self.typing.reading
        figures = last.select(pl.selectors.numeric())[-REACH:].rows()
        if reading.keeps_totals or not has_towering_row(figures):
            return

        def columns(places: Sequence[int]) -> Iterator[list[pl.Series]]:
            rows = self.frame.select(pl.nth(places))
            return (frame.get_columns() for frame in rows.collect_batches(chunk_size=_ROWS))

        tail = self.frame.tail(REACH).collect(engine="streaming").get_columns()
        _, bottom, notes = totals_in(self.names, (), tail, size, columns)
        self.notes += notes
        if bottom:
            self.frame = self.frame.head(size - bottom)
            raise Restart

    def _selected(self, names: Sequence[str]) -> pl.LazyFrame:
        return self.frame.select(pl.nth([self.names.index(name) for name in names] or [0]))

    @cached_property
    def _plan(self) -> str:
        with _querying():
            return self.frame.explain(optimized=False)


def _batch(reader: ColumnReader, frame: pl.DataFrame, start: int) -> list[Batch]:
    origin = Origin(start)
    columns = {
        name: reader(name, column_of(frame.get_column(name), reader.is_exact(name)), origin)
        for name in reader.kinds
    }
    batch = Batch(columns, frame.height, origin)
    batch.audit = order_marks(batch, start)
    return [batch]
