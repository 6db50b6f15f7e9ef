"""The check for a closing total, applied to a frame."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.read.forks import refuse_if_forked
from leastwise.read.sources.columns import is_instance
from leastwise.read.sources.tables import Getters
from leastwise.read.totals.suspects import REACH, UNREAD, is_ordinary

if TYPE_CHECKING:
    from leastwise.read.totals.ends import Totals

_SHORT = 10_000
_ROWS = 1 << 16
_PLAIN_TYPE = re.compile(r"(?i)(large_)?string|dictionary|categorical|enum|u?int\d|float|double")


def may_end_in_total(data: Any, getters: Getters, size: int) -> bool:
    """Every frame is asked, so only its last row is looked at."""
    if size < 3:
        return False
    if is_instance(data, "pandas", "DataFrame"):
        with suppress(Exception):  # some types share no row, and an unused column must not fail
            return not is_ordinary([_index_label(data.index[-1]), *data.iloc[-1].tolist()])
        return True
    if is_instance(data, "polars", "DataFrame") and all(map(_is_plain, data.dtypes)):
        return not is_ordinary(data.row(-1))
    return not is_ordinary([cell for get in getters.values() for cell in _last_cells(get(), 1)])


def without_totals(
    data: Any, getters: Mapping[str, Callable[[], Any]], size: int
) -> tuple[Getters, int, list[str]]:
    """The columns without any totals under them, how many rows are left, and notes."""
    names, columns = list(getters), [get() for get in getters.values()]
    columns = [column if _has_rows(column, size) else [UNREAD] * size for column in columns]
    if is_instance(data, "pandas", "DataFrame") and data.index.dtype.kind == "O":
        names.append(str(data.index.name))
        columns.append([UNREAD] * (size - REACH) + [*map(_index_label, data.index[-REACH:])])

    def runs(places: Sequence[int]) -> Iterator[list[Any]]:
        for start in range(0, size, _ROWS):
            yield [_sliced(columns[j], slice(start, start + _ROWS)) for j in places]

    _, bottom, notes = totals_under(names, columns, size, runs)
    kept = size - bottom
    cut: Getters = {name: partial(_first_rows, get, size, kept) for name, get in getters.items()}
    return cut if bottom else dict(getters), kept, list(notes)


def totals_under(
    names: Sequence[str],
    tail: Sequence[Any],
    size: int,
    runs: Callable[[Sequence[int]], Iterable[Sequence[Any]]],
) -> "Totals":
    """`tail` has each column's last rows at least, and `runs` reads all the rows of some."""
    from leastwise.read.totals.ends import Ends, find_totals

    def figures(places: Sequence[int]) -> Iterator[Floats]:
        return (np.column_stack([*map(_floats, run)]) for run in runs(places))

    rows = list(zip(*(_last_cells(column, min(size, REACH)) for column in tail), strict=True))
    return find_totals(Ends(names, (), rows, size < _SHORT, figures, lambda i: f"row {size + i}"))


def _is_plain(polars_type: object) -> bool:
    return bool(_PLAIN_TYPE.match(type(polars_type).__name__))


def _has_rows(column: Any, size: int) -> bool:
    return hasattr(column, "__len__") and len(column) == size


def _index_label(key: Any) -> str:
    """pandas puts the label of a total, or of a pivot table's margin, in the index."""
    label = key[0] if isinstance(key, tuple) else key
    return label if isinstance(label, str) else UNREAD


def _sliced(column: Any, rows: slice) -> Any:
    return getattr(column, "iloc", column)[rows]


def _first_rows(get: Callable[[], Any], size: int, kept: int) -> Any:
    """A column of the wrong length is left for the source to refuse."""
    return _sliced(column, slice(kept)) if len(column := get()) == size else column


def _last_cells(column: Any, count: int) -> list[Any]:
    """Those of a column of text or of numbers."""
    cells = None
    if type(column) is np.ndarray:
        cells = column[-count:].tolist() if column.ndim == 1 else None
    elif isinstance(column, list | tuple):
        cells = list(column[-count:])
    elif is_instance(column, "polars", "Series"):
        cells = column[-count:].to_list() if _is_plain(column.dtype) else None
    elif is_instance(column, "pyarrow", "Array", "ChunkedArray"):
        cells = column[-count:].to_pylist() if _PLAIN_TYPE.match(str(column.type)) else None
    elif is_instance(column, "pandas", "Series") and column.dtype.kind not in "mM":
        cells = column.iloc[-count:].tolist()
    return cells or [UNREAD] * count


def _floats(cells: Any) -> Floats:
    with suppress(TypeError, ValueError):
        return np.asarray(cells, float)
    import polars as pl

    from leastwise.read.totals.text import figures_in

    refuse_if_forked()
    return figures_in([pl.Series([str(cell) for cell in cells], dtype=pl.String)])[:, 0]
