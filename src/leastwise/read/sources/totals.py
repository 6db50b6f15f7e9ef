"""The check for totals, applied to a frame."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.read.batch import Origin
from leastwise.read.forks import refuse_if_forked
from leastwise.read.sources.columns import is_instance
from leastwise.read.sources.tables import Getters
from leastwise.read.totals.suspects import REACH, UNREAD, Row, is_ordinary

if TYPE_CHECKING:
    from leastwise.read.totals.ends import Totals

_SHORT = 10_000
_ROWS = 1 << 16
_PLAIN_TYPE = re.compile(r"(?i)(large_)?string|dictionary|categorical|enum|u?int\d|float|double")


@dataclass(frozen=True)
class _BelowTotals(Origin):
    """Rows keep their numbers when totals at the top are left out."""

    top: int = 0

    def numbers(self, rows: Integers) -> Integers:
        return super().numbers(rows) + self.top


def may_have_totals(data: Any, getters: Getters, size: int) -> bool:
    """Every frame is asked, so only its last row and the label of its first are looked at."""
    if size < 3:
        return False
    if is_instance(data, "pandas", "DataFrame"):
        with suppress(Exception):  # some types share no row, and an unused column must not fail
            last, index = data.iloc[-1].tolist(), data.index
            first = [data.iat[0, j] for j in _first_label(last)]
            return not is_ordinary([_index_label(index[0]), _index_label(index[-1]), *first, *last])
        return True
    if is_instance(data, "polars", "DataFrame") and all(map(_is_plain, data.dtypes)):
        last = data.row(-1)
        return not is_ordinary([*(data.item(0, j) for j in _first_label(last)), *last])
    columns = [get() for get in getters.values()]
    last = [(_cells(column, slice(-1, None)) or [UNREAD])[0] for column in columns]
    first = [cell for j in _first_label(last) for cell in _cells(columns[j], slice(1))]
    return not is_ordinary(first + last)


def without_totals(
    data: Any, getters: Getters, size: int
) -> tuple[Getters, int, Origin, list[str]]:
    """The columns without any totals, how many rows are left, where those lie, and notes."""
    names, columns = list(getters), [get() for get in getters.values()]
    columns = [column if _has_rows(column, size) else [UNREAD] * size for column in columns]
    if is_instance(data, "pandas", "DataFrame") and data.index.dtype.kind == "O":
        names.append(str(data.index.name))
        columns.append(data.index)

    def runs(places: Sequence[int]) -> Iterator[list[Any]]:
        for start in range(0, size, _ROWS):
            yield [_sliced(columns[j], slice(start, start + _ROWS)) for j in places]

    top, bottom, notes = totals_in(names, columns, columns, size, runs)
    if top or bottom:
        rows = slice(top, size - bottom)
        getters = {name: partial(_kept, get, size, rows) for name, get in getters.items()}
    return getters, size - top - bottom, _BelowTotals(top=top), list(notes)


def totals_in(
    names: Sequence[str],
    head: Sequence[Any],
    tail: Sequence[Any],
    size: int,
    runs: Callable[[Sequence[int]], Iterable[Sequence[Any]]],
) -> "Totals":
    """`head` and `tail` are columns that hold those ends, and `runs` reads the whole of some."""
    from leastwise.read.totals.ends import Ends, find_totals

    def rows(columns: Sequence[Any], end: slice) -> list[Row]:
        cells = (_cells(column, end) or [UNREAD] * min(size, REACH) for column in columns)
        return list(zip(*cells, strict=True))

    def figures(places: Sequence[int]) -> Iterator[Floats]:
        return (np.column_stack([*map(_floats, run)]) for run in runs(places))

    first, last = rows(head, slice(REACH)), rows(tail, slice(-REACH, None))
    return find_totals(
        Ends(names, first, last, size < _SHORT, figures, lambda i: f"row {i % size}")
    )


def _first_label(row: Row) -> list[int]:
    """The place of the first text in it, if it has any."""
    return [j for j, cell in enumerate(row) if isinstance(cell, str)][:1]


def _index_label(key: Any) -> str:
    """pandas puts the label of a total, or of a pivot table's margin, in the index."""
    label = key[0] if isinstance(key, tuple) else key
    return label if isinstance(label, str) else UNREAD


def _is_plain(polars_type: object) -> bool:
    return bool(_PLAIN_TYPE.match(type(polars_type).__name__))


def _has_rows(column: Any, size: int) -> bool:
    return hasattr(column, "__len__") and len(column) == size


def _sliced(column: Any, rows: slice) -> Any:
    return getattr(column, "iloc", column)[rows]


def _kept(get: Callable[[], Any], size: int, rows: slice) -> Any:
    """A column of the wrong length is left for the source to refuse."""
    return _sliced(column, rows) if _has_rows(column := get(), size) else column


def _cells(column: Any, rows: slice) -> list[Any]:
    """None, unless it is a column of text or of numbers."""
    if type(column) is np.ndarray:
        return list(column[rows].tolist()) if column.ndim == 1 else []
    if isinstance(column, list | tuple):
        return list(column[rows])
    if is_instance(column, "polars", "Series") and _is_plain(column.dtype):
        return list(column[rows])
    if is_instance(column, "pyarrow", "Array", "ChunkedArray"):
        return list(column[rows].to_pylist()) if _PLAIN_TYPE.match(str(column.type)) else []
    if is_instance(column, "pandas", "Series") and column.dtype.kind not in "mM":
        return list(column.iloc[rows])
    return [*map(_index_label, column[rows])] if is_instance(column, "pandas", "Index") else []


def _floats(cells: Any) -> Floats:
    with suppress(TypeError, ValueError):
        return np.asarray(cells, float)
    import polars as pl

    from leastwise.read.totals.text import figures_in

    refuse_if_forked()
    return figures_in([pl.Series([str(cell) for cell in cells], dtype=pl.String)])[:, 0]
