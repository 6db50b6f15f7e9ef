"""Dask frames and arrays: each partition is read as a table, wherever it lives."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import dask
import numpy as np

from leastwise.errors import DataError, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch, Origin
from leastwise.read.cells.stored import ColumnReader, StoredKinds
from leastwise.read.labels import Labels
from leastwise.read.merging import merge, merge_all
from leastwise.read.source import Kind, Part, Request, Stored
from leastwise.read.sources import memory
from leastwise.read.sources.dask_graphs import (
    can_join,
    is_array,
    joined,
    paired,
    paths_read,
    shuffles,
    without_rows,
)
from leastwise.read.sources.row_order import RowOrder, order_marks
from leastwise.read.sources.typed import TypedSource

_ORDER = "The Dask collection", "Call .persist() on it first, and sort it if the order matters."
_USUAL_ROWS = 1 << 18


def open_data(
    data: Any, reading: Reading, beside: Mapping[str, Any], names: Sequence[str] | None
) -> "Partitioned":
    if not all(map(dask.is_dask_collection, beside.values())):
        raise DataError("When X is a Dask collection, y and any weights must be too.")
    # A partition is no whole table, so its last row is no total.
    tables = _Tables(replace(reading, all_rows=True), tuple(beside), names)
    specimen = tables.open(*map(without_rows, (data, *beside.values())))
    if can_join(data, beside):
        data = joined(data, beside)
        tables, collections = replace(tables, beside=()), [data]
        specimen = tables.open(data._meta)
    else:
        collections = paired(data, list(beside.values()))
    return Partitioned(specimen.names, [], StoredKinds(reading), collections, tables, specimen)


@dataclass(frozen=True)
class _Tables:
    """How one partition of each collection becomes a table."""

    reading: Reading = field(default_factory=Reading)
    beside: tuple[str, ...] = ()
    names: Sequence[str] | None = None

    def open(self, data: Any, *columns: Any) -> memory.InMemory:
        beside = dict(zip(self.beside, columns, strict=True))
        return memory.open_data(data, self.reading, beside, self.names)

    def stored(self, name: str, *partitions: Any) -> Stored:
        return self.open(*partitions).stored(name)


class _Shape(NamedTuple):
    """What a partition was when it was counted."""

    rows: int
    marks: dict[str, int] | None = None


@dataclass(eq=False)
class Partitioned(TypedSource):
    collections: Sequence[Any] = ()
    tables: _Tables = field(default_factory=_Tables)
    specimen: memory.InMemory = field(default_factory=memory.InMemory)
    """A table of no rows, with the collections' names and types."""
    _stored: dict[str, Stored] = field(default_factory=dict)
    _last_kinds: Mapping[str, Kind] = field(default_factory=dict)
    _shapes: dict[frozenset[tuple[str, Kind]], Sequence[_Shape]] = field(default_factory=dict)
    """By the columns read, since Dask may fuse partitions when few of their columns are wanted."""
    _order: RowOrder = field(default_factory=lambda: RowOrder(*_ORDER))

    needs_dask = True

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(path for each in self.collections for path in paths_read(each)))

    def stored(self, name: str) -> Stored:
        if name not in self._stored:
            stored = self.specimen.stored(name)
            if stored.kind.order == ("__UNKNOWN_CATEGORIES__",):
                stored = Stored(Kind("text"))
            elif stored.form == "words" and self.specimen.getters[name]().dtype == object:
                # Only the objects themselves say whether they are words, dates or decimals.
                first = _task(self.tables.stored, name, *self._pieces([name])[0]).compute()
                stored = stored if first.kind.type == "empty" else first
            self._stored[name] = stored
        return self._stored[name]

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        self._last_kinds = kinds = super().kinds(names, labels, expected)
        return kinds

    def first_text(self, names: Sequence[str]) -> Mapping[str, Labels]:
        loader = self._loader(ColumnReader(dict.fromkeys(names, Kind("text")), Reading()))
        first: Mapping[str, Labels] = _task(loader.first_rows, *self._pieces(names)[0]).compute()
        return first

    def count(self) -> int:
        known = next(iter(self._shapes.values()), None)
        reader = ColumnReader(self._last_kinds, self.typing.reading)
        return sum(shape.rows for shape in known or self._measured(reader))

    def rough_rows(self) -> int:
        data = self.collections[0]
        return len(data) if is_array(data) else int(data.npartitions * _USUAL_ROWS)

    def parts(self, request: Request) -> Iterator[Part]:
        reader = self.typing.reader(request.kinds)
        pieces, loader = self._pieces(list(request.kinds)), self._loader(reader)
        is_placed = request.positions or request.ordered or self._has_known_shapes()
        shapes = self._measured(reader) if is_placed else []
        starts = [0, *accumulate(shape.rows for shape in shapes)]
        for i, piece in enumerate(pieces):
            place = (shapes[i], Origin(starts[i])) if shapes else (None, _InPartition(0, i))
            yield Part(partial(loader.load, *place, *piece), 1 / len(pieces))

    def conclude(self, request: Request, audit: Any) -> None:
        self._order.check(request, audit)

    def _loader(self, reader: ColumnReader) -> "_Loader":
        return _Loader(self.tables, reader, {name: self.stored(name) for name in reader.kinds})

    def _pieces(self, names: Sequence[str]) -> list[tuple[Any, ...]]:
        """Each partition of the collections, as delayed values."""
        data, *others = self.collections
        if not is_array(data) and data.ndim == 2:
            data = data[[key for key in data.columns if str(key) in names] or [*data.columns[:1]]]
        # Each collection would be optimised by itself, and so could be fused in its own way.
        is_safe = not others or (is_array(data) and not shuffles(data))
        delayed = [np.ravel(each.to_delayed(optimize_graph=is_safe)) for each in (data, *others)]
        return list(zip(*delayed, strict=True))

    def _has_known_shapes(self) -> bool:
        return is_array(self.collections[0]) and not shuffles(self.collections[0])

    def _measured(self, reader: ColumnReader) -> Sequence[_Shape]:
        if self._has_known_shapes():
            return [_Shape(rows) for rows in self.collections[0].chunks[0]]
        if (key := frozenset(reader.kinds.items())) not in self._shapes:
            loader, pieces = self._loader(reader), self._pieces(list(reader.kinds))
            self._shapes[key] = dask.compute(*(_task(loader.measure, *piece) for piece in pieces))
        return self._shapes[key]


def _task(function: Any, *partitions: Any) -> Any:
    return dask.delayed(function, pure=False)(*partitions)


@dataclass(frozen=True)
class _InPartition(Origin):
    index: int = 0

    def place(self, row: int) -> str:
        return f"partition {self.index}, {super().place(row)}"


@dataclass(frozen=True)
class _Loader:
    """What a worker needs to read a partition."""

    tables: _Tables
    reader: ColumnReader
    declared: Mapping[str, Stored]

    def first_rows(self, *partitions: Any) -> dict[str, Labels]:
        batch = next(self._batches(self.tables.open(*partitions), Origin()), None)
        first = batch.take(slice(0, 1000)).columns if batch else {}
        return {name: c.compact() for name, c in first.items() if isinstance(c, Labels)}

    def measure(self, *partitions: Any) -> _Shape:
        table = self.tables.open(*partitions)
        marks = (order_marks(batch, batch.origin.start) for batch in self._batches(table, Origin()))
        return _Shape(table.size, merge_all(marks))

    def load(self, shape: _Shape | None, origin: Origin, *partitions: Any) -> Iterator[Batch]:
        table, marks = self.tables.open(*partitions), None
        if shape and shape.rows != table.size:
            raise RowOrder(*_ORDER).error()
        for batch in self._batches(table, origin):
            if shape and shape.marks:
                marks = merge(marks, order_marks(batch, batch.origin.start - origin.start))
                batch.audit = order_marks(batch, batch.origin.start)
            yield batch
        if shape and shape.marks != marks:
            raise RowOrder(*_ORDER).error()

    def _batches(self, table: memory.InMemory, origin: Origin) -> Iterator[Batch]:
        for name, declared in self.declared.items() if table.size else ():
            if (found := table.stored(name).kind.type) not in ("empty", declared.kind.type):
                raise DataError(
                    f"A partition holds column {quote(name)} as {found}, which is not the Dask "
                    "frame's declared type. Give the column one type with astype."
                )
        for part in table.parts_for(self.reader, origin):
            yield from part.load()
