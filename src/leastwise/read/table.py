"""Columns that are already in memory: frames, dicts and arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from leastwise.arrays import on_host
from leastwise.errors import DataError, OptionError, quote
from leastwise.read.batch import Batch, Column, Matrix, Origin, take_rows
from leastwise.read.columns import NUMBER, Deferred, convert, without
from leastwise.read.labels import Labels
from leastwise.read.source import Kind, Part, Request, Source

_HOST_CELLS = 3 << 19  # enough that Python's share of a batch is slight
_DEVICE_CELLS = 1 << 27
_MOST_ROWS = 1 << 18
_WORTH_A_THREAD = 1 << 19


@dataclass(eq=False)
class Table(Source):
    """It refers to the user's data, and converts a column only while a call is using it."""

    getters: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    matrix: Matrix | None = None
    size: int = 0
    na: tuple[str, ...] = ()
    start: int = 0
    on_device: bool = False
    _held: dict[str, tuple[Kind, Column]] = field(default_factory=dict)

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        return {n: self._column(n)[0] if n in self.getters else NUMBER for n in names}

    @property
    def at_once(self) -> int:
        return 1 if self.on_device else 256

    def count(self) -> int:
        return self.size

    def rough_rows(self) -> int:
        return self.size

    def parts(self, request: Request) -> Iterator[Part]:
        if request.remote:
            raise OptionError(
                "scheduler= needs files, a Dask frame or a Dask array, which workers can read for "
                "themselves. These rows are in memory here, and are fitted faster without it."
            )
        columns = {name: self._column(name)[1] for name in request.kinds if name in self.getters}
        rows = self._batch_rows(len(request.kinds) or 1)
        for start in range(0, self.size, rows):
            stop = min(start + rows, self.size)
            yield Part(partial(self._batch, request, columns, start, stop), rows / self.size)

    def release(self) -> None:
        self._held = {}

    def _column(self, name: str) -> tuple[Kind, Column]:
        if (held := self._held.get(name)) is None:
            try:
                value = self.getters[name]()
            except (KeyError, IndexError) as error:
                raise DataError(f"The data has changed: column {quote(name)} is gone.") from error
            held = self._held[name] = convert(name, value)
            if len(held[1]) != self.size:
                raise DataError(
                    f"Column {quote(name)} has {len(held[1]):,} rows, where {self.size:,} were "
                    "expected. Give every column the same rows, and leave them unchanged."
                )
            self.on_device |= not (isinstance(held[1], Labels | Deferred) or on_host(held[1]))
        return held

    def _batch_rows(self, width: int) -> int:
        if self.on_device:
            return max(_DEVICE_CELLS // (width + 8), 1)
        if self.size * width < _WORTH_A_THREAD:
            return self.size or 1
        # A wide batch must be long enough to repay the merging of its width² sums.
        cells = min(max(_HOST_CELLS, 400 * width**2), 3 * _HOST_CELLS)
        most = min(max(cells // width, 12 * width), _MOST_ROWS)
        batches = 2 * -(-self.size // (2 * most))
        return -(-self.size // batches)

    def _batch(
        self, request: Request, whole: dict[str, Column], start: int, stop: int
    ) -> list[Batch]:
        rows = slice(start, stop)
        columns = {name: take_rows(column, rows) for name, column in whole.items()}
        matrix = self.matrix and Matrix(self.matrix.values[rows], self.matrix.slots)
        batch = Batch(columns, stop - start, Origin(self.start + start), matrix=matrix)
        if self.na:
            batch.columns = {name: without(batch[name], self.na) for name in request.kinds}
            batch.matrix = None
        return [batch]
