"""Dask frames and arrays: each partition is read as a table, wherever it lives."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.read.batch import Batch, Origin
from leastwise.read.open import open_table
from leastwise.read.source import Kind, Part, Request, Source
from leastwise.read.table import Table


@dataclass(eq=False)
class Partitions(Source):
    data: Any = None
    beside: Mapping[str, Any] = field(default_factory=dict)
    na: tuple[str, ...] = ()
    array_names: Sequence[str] | None = None
    _sizes: Sequence[int] | None = None

    needs_dask = True

    @classmethod
    def of(
        cls, data: Any, beside: Mapping[str, Any], na: tuple[str, ...], names: Sequence[str] | None
    ) -> "Partitions":
        if not all(hasattr(column, "__dask_graph__") for column in beside.values()):
            raise DataError("When X is a Dask collection, y and any weights must be too.")
        source = cls(data=data, beside=beside, na=na, array_names=names)
        if hasattr(data, "chunks"):
            if any(np.isnan(array.shape[0]) for array in (data, *beside.values())):
                raise DataError("Call .compute_chunk_sizes() on the Dask arrays first.")
            if any(len(column) != len(data) for column in beside.values()):
                raise DataError(f"X has {len(data):,} rows, but y or the weights do not.")
            source._sizes = data.chunks[0]
            source.data = data.rechunk((source._sizes, *data.shape[1:]))
            source.beside = {n: v.reshape(-1).rechunk((source._sizes,)) for n, v in beside.items()}
        elif any(column.npartitions != data.npartitions for column in beside.values()):
            raise DataError("X and y must have the same partitions. Take them from one frame.")
        source.names = source._specimen().names
        return source

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        kinds = self._specimen().kinds(names)
        unknown = ("__UNKNOWN_CATEGORIES__",)
        return {n: Kind("text") if kind.order == unknown else kind for n, kind in kinds.items()}

    def count(self) -> int:
        return sum(self._partition_sizes())

    def parts(self, request: Request) -> Iterator[Part]:
        data = self.data
        if hasattr(data, "columns"):
            data = data[[key for key in data.columns if str(key) in request.kinds]]
        pieces = [np.ravel(each.to_delayed()) for each in (data, *self.beside.values())]
        known = request.positions or self._sizes is not None
        starts = [0, *accumulate(self._partition_sizes())] if known else None
        reader = _Reader(
            replace(request, remote=False), tuple(self.beside), self.na, self.array_names
        )
        for index, piece in enumerate(zip(*pieces, strict=True)):
            load = partial(reader.load, index, starts[index] if starts else None, *piece)
            yield Part(load, 1 / len(pieces[0]))

    def _specimen(self) -> Table:
        """A table of no rows, with the collection's names and types."""

        def empty(each: Any) -> Any:
            if hasattr(each, "chunks"):
                return np.empty((0, *each.shape[1:]), each.dtype)
            return each._meta

        beside = {name: empty(column) for name, column in self.beside.items()}
        return open_table(empty(self.data), self.na, beside, self.array_names)

    def _partition_sizes(self) -> Sequence[int]:
        if self._sizes is None:
            self._sizes = self.data.map_partitions(len).compute()
        return list(self._sizes)


@dataclass(frozen=True)
class _InPartition(Origin):
    index: int = 0

    def place(self, row: int) -> str:
        return f"partition {self.index}, {super().place(row)}"


@dataclass(frozen=True)
class _Reader:
    request: Request
    beside: tuple[str, ...]
    na: tuple[str, ...]
    names: Sequence[str] | None

    def load(self, index: int, start: int | None, data: Any, *columns: Any) -> Iterator[Batch]:
        table = open_table(data, self.na, dict(zip(self.beside, columns, strict=True)), self.names)
        table.start = start or 0
        for name, kind in table.kinds(list(self.request.kinds)).items():
            if kind.type not in ("empty", self.request.kinds[name].type):
                raise DataError(
                    f"Partition {index} holds column {name!r} as {kind.type}, which is not the "
                    "Dask frame's declared type. Give the column one type with astype."
                )
        for part in table.parts(self.request):
            for batch in part.load():
                if start is None:
                    batch.origin = _InPartition(batch.origin.start, index)
                yield batch
