"""Columns that are already in memory: frames, dicts and arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from operator import getitem
from typing import Any

import numpy as np

from leastwise import arrays
from leastwise.arrays import on_host
from leastwise.errors import DataError, OptionError, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch, Column, Matrix, Origin, Slots, take_rows
from leastwise.read.cells.stored import ColumnReader, StoredKinds
from leastwise.read.labels import Labels
from leastwise.read.source import Kind, Part, Request, Stored
from leastwise.read.sources.columns import INTEGERS, NUMBERS, Deferred, stored_column
from leastwise.read.sources.tables import as_matrix, as_vector, check_alignment, named_columns
from leastwise.read.sources.totals import may_have_totals, without_totals
from leastwise.read.sources.typed import TypedSource

_HOST_CELLS = 3 << 20  # enough that Python's share of a batch is slight
_TILES_IN_A_BATCH = 16
"""Of work that stays on a device: each batch ends in a wait for its sums."""
_MOST_ROWS = 1 << 18
_WORTH_A_THREAD = 1 << 19
_START = Origin()


def open_data(
    data: Any, reading: Reading, beside: Mapping[str, Any], names: Sequence[str] | None
) -> "InMemory":
    matrix = None
    if type(data) is not np.ndarray and (framed := named_columns(data, names)):
        getters, size = framed
    else:
        values = as_matrix(data, names)
        slots = _slots(tuple(names) if names else values.shape[1])
        getters, size = {}, values.shape[0]
        if on_host(values) and values.dtype.kind not in "fiu":
            getters = {name: partial(getitem, values.T, slot) for name, slot in slots.items()}
        else:
            matrix = Matrix(values, slots)
    own = (*(matrix.slots if matrix else getters),)
    for name, column in beside.items():
        if name in own:
            raise DataError(f"X already has a column {quote(name)}. Leave it out of X.")
        getters[name] = partial(as_vector, column, name)
    check_alignment(data, beside)
    device = None if matrix is None or on_host(matrix.values) else matrix.values
    source = InMemory(
        (*own, *beside), [], StoredKinds(reading), getters, matrix, size, device=device
    )
    is_checked = not (matrix or reading.keeps_totals)
    if is_checked and may_have_totals(data, getters, size):
        source.getters, source.size, source.origin, source.notes = without_totals(
            data, getters, size
        )
    return source


@lru_cache(16)
def _slots(names: tuple[str, ...] | int) -> Slots:
    return Slots((f"x{i + 1}" for i in range(names)) if isinstance(names, int) else names)


@dataclass(eq=False)
class InMemory(TypedSource):
    """It refers to the user's data, and converts a column only while a call is using it."""

    getters: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    matrix: Matrix | None = None
    size: int = 0
    origin: Origin = _START
    _stored: dict[str, tuple[Stored, Column]] = field(default_factory=dict)
    _read: dict[tuple[str, Kind], Column] = field(default_factory=dict)

    def stored(self, name: str) -> Stored:
        if name in self.getters:
            return self._held(name)[0]
        return INTEGERS if self.matrix and self.matrix.values.dtype in _LONG_TYPES else NUMBERS

    def first_text(self, names: Sequence[str]) -> Mapping[str, Labels]:
        return {name: self._exact(name) for name in names}

    def scan_text(
        self, names: Sequence[str], work: Callable[[Mapping[str, Labels], Origin], Any]
    ) -> Any:
        return work(self.first_text(names), self.origin)

    @property
    def at_once(self) -> int:
        return 256 if self.device is None else 1

    def count(self) -> int:
        return self.size

    def rough_rows(self) -> int:
        return self.size

    def parts(self, request: Request) -> Iterable[Part]:
        if request.remote:
            raise OptionError(
                "scheduler= needs files, a Dask frame or a Dask array, which workers can read for "
                "themselves. These rows are in memory here, and are fitted faster without it."
            )
        return self.parts_for(self.typing.reader(request.kinds), self.origin, request.any_device)

    def parts_for(
        self, reader: ColumnReader, origin: Origin, any_device: bool = False
    ) -> list[Part]:
        """`origin` is that of the first row."""
        columns, late = {}, []
        for name, kind in reader.kinds.items():
            column = self._held(name)[1] if name in self.getters else None
            if kind.exact or kind.type == "text" or isinstance(column, Labels):
                column = column if column is None else self._labelled(name, reader, origin)
            if column is not None:
                columns[name] = column
            if (kind.exact or reader.reading.na) and not isinstance(column, Labels):
                late.append(name)
        rows = self._batch_rows(len(reader.kinds) or 1)
        if any_device and self.device is not None:
            rows *= _TILES_IN_A_BATCH
        load = partial(self._batch, columns, reader, late, origin)
        starts = range(0, self.size, rows)
        return [Part(partial(load, start, start + rows), rows / self.size) for start in starts]

    def release(self) -> None:
        self._stored, self._read = {}, {}

    def _held(self, name: str) -> tuple[Stored, Column]:
        if (held := self._stored.get(name)) is None:
            held = self._stored[name] = stored_column(name, self._get(name))
            if len(held[1]) != self.size:
                raise DataError(
                    f"Column {quote(name)} has {len(held[1]):,} rows, where {self.size:,} were "
                    "expected. Give every column the same rows, and leave them unchanged."
                )
            if self.device is None and not isinstance(held[1], (np.ndarray, Labels, Deferred)):
                self.device = held[1]
        return held

    def _get(self, name: str) -> Any:
        try:
            return self.getters[name]()
        except LookupError as error:
            raise DataError(f"The data has changed: column {quote(name)} is gone.") from error

    def _exact(self, name: str) -> Column:
        stored, column = self._held(name)
        if stored.form in ("integers", "decimals"):
            return stored_column(name, self._get(name), exact=True)[1]
        return column

    def _labelled(self, name: str, reader: ColumnReader, origin: Origin) -> Column:
        """Labels are read whole, since every batch shares their levels."""
        if (key := (name, reader.kinds[name])) not in self._read:
            column = self._exact(name) if reader.is_exact(name) else self._held(name)[1]
            self._read[key] = reader(name, column, origin) if isinstance(column, Labels) else column
        return self._read[key]

    def _batch_rows(self, width: int) -> int:
        if self.device is not None:
            return max(arrays.DEVICE_CELLS // (width + 8), 1)
        if self.size * width < _WORTH_A_THREAD:
            return self.size or 1
        # A wide batch must be long enough to repay the merging of its width² sums.
        cells = min(max(_HOST_CELLS, 400 * width**2), 2 * _HOST_CELLS)
        most = min(max(cells // width, 12 * width), _MOST_ROWS)
        batches = 2 * -(-self.size // (2 * most))
        return -(-self.size // batches)

    def _batch(
        self,
        whole: dict[str, Column],
        reader: ColumnReader,
        late: Sequence[str],
        origin: Origin,
        start: int,
        stop: int,
    ) -> list[Batch]:
        """The `late` columns are numbers that the reader has yet to see."""
        rows, matrix = slice(start, min(stop, self.size)), self.matrix
        if matrix and rows.stop - start < self.size:
            matrix = Matrix(matrix.values[rows], matrix.slots)
        columns = {name: take_rows(column, rows) for name, column in whole.items()}
        batch = Batch(columns, rows.stop - start, origin.after(start), matrix=matrix)
        changed = {}
        for name in late:
            if (read := reader(name, column := batch[name], batch.origin)) is not column:
                changed[name] = read
        if changed:
            batch.columns = {name: batch[name] for name in reader.kinds} | changed
            batch.matrix = None
        return [batch]


_LONG_TYPES = (np.dtype(np.int64), np.dtype(np.uint64))
