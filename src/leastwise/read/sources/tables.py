"""A table as a user holds it in memory, taken apart into named columns or one matrix."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from leastwise.arrays import Array, on_host
from leastwise.errors import DataError, printable, quote
from leastwise.read.forks import refuse_if_forked
from leastwise.read.sources.columns import as_array, is_instance

Getters: TypeAlias = dict[str, Callable[[], Any]]


def named_columns(data: Any, names: Sequence[str] | None) -> tuple[Getters, int] | None:
    """A way to get each column, and the number of rows; None for a bare array."""
    keys: list[Any]
    get: Callable[[Any], Any]
    if is_instance(data, "polars", "DataFrame"):
        keys, size, get = data.columns, data.height, partial(_polars_column, data)
    elif is_instance(data, "pandas", "DataFrame"):
        keys, size, get = data.columns.tolist(), len(data), partial(_pandas_column, data)
    elif isinstance(data, dict | Mapping):
        size = max((len(v) for v in data.values() if not _is_scalar(v)), default=1 if data else 0)
        keys, get = list(data), partial(_dict_column, data, size)
    elif is_instance(data, "pyarrow", "Table", "RecordBatch"):
        keys, size, get = data.column_names, len(data), data.column
    else:
        table = _as_table(data, names)
        return None if table is None else named_columns(table, names)
    getters: Getters = {str(key): partial(get, key) for key in keys}
    if len(getters) < len(keys):
        twice = next(name for name in getters if [*map(str, keys)].count(name) > 1)
        raise DataError(f"Two columns are named {quote(twice)}. Rename one.")
    return getters, size


def as_matrix(data: Any, names: Sequence[str] | None) -> Array:
    values = as_array(data, "X")
    if values.ndim == 1:
        values = values[None, :] if names and len(names) > 1 else values[:, None]
    if values.ndim != 2:
        raise DataError(
            "The data must be a path, a frame, a dict of columns or a 2-D array, "
            f"not {type(data).__name__} with shape {tuple(values.shape)}."
        )
    if names is not None and values.shape[1] != len(names):
        raise DataError(
            f"The array has {values.shape[1]} columns, but the model takes {len(names)}: "
            f"{quote(', '.join(names), 200)}. Pass them in that order, or pass a frame."
        )
    return values.view(np.uint8) if on_host(values) and values.dtype.kind == "b" else values


def as_vector(column: Any, name: str) -> Any:
    """Values that were passed beside the table, such as y."""
    if type(column) is not np.ndarray:
        if _is_series(column):
            return column
        if is_instance(column, "polars", "DataFrame") and column.width == 1:
            return column.to_series()
        if is_instance(column, "pandas", "DataFrame") and column.shape[1] == 1:
            return column.iloc[:, 0]
        column = as_array(column, name)
    return column[:, 0] if column.ndim == 2 and column.shape[1] == 1 else column


def check_alignment(data: Any, beside: Mapping[str, Any]) -> None:
    """Rows are paired by position, which pandas users expect only where the indexes agree."""
    if type(data) is np.ndarray and len(beside) < 2:
        return
    parts = {**(data if isinstance(data, dict | Mapping) else {"X": data}), **beside}
    indexed = [
        (k, v.index) for k, v in parts.items() if is_instance(v, "pandas", "DataFrame", "Series")
    ]
    for (one, ours), (other, theirs) in pairwise(indexed):
        if len(ours) == len(theirs) and not ours.equals(theirs):
            raise DataError(
                f"{quote(one)} and {quote(other)} have different indexes, so their rows may not "
                "correspond. Align them, or pass .to_numpy() to pair them by position."
            )


def _is_series(column: Any) -> bool:
    return (
        is_instance(column, "pandas", "Series", "Index", "Categorical")
        or is_instance(column, "pandas.api.extensions", "ExtensionArray")
        or is_instance(column, "polars", "Series")
        or is_instance(column, "pyarrow", "Array", "ChunkedArray")
    )


def _as_table(data: Any, names: Sequence[str] | None) -> Any:
    """Anything else that has named columns, as a dict or a frame."""
    if is_instance(data, "pandas", "Series"):
        is_row = names is not None and set(names) <= set(data.index[:100_000])
        return data.to_dict() if is_row else data.to_frame(data.name or "x1")
    if is_instance(data, "polars", "Series"):
        return {data.name or "x1": data}
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return {key: [row.get(key) for row in data] for key in {k: 0 for r in data for k in r}}
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if hasattr(data, "__arrow_c_stream__") and not _is_series(data):
        return _collected(data)
    return None


def _collected(stream: Any) -> Any:
    """All the rows of an Arrow stream. PyArrow can hold types that Polars cannot."""
    try:
        if find_spec("pyarrow"):
            import pyarrow

            table = pyarrow.table(stream)
        else:
            import polars as pl

            from leastwise.read.odd_types import odd_types_allowed

            refuse_if_forked()
            with odd_types_allowed():
                table = pl.DataFrame(stream)
    except OSError as error:
        raise DataError(f"The Arrow stream cannot be read: {printable(error)}") from error
    if not len(table) and hasattr(stream, "read_next_batch"):
        raise spent()
    return table


def spent() -> DataError:
    return DataError(
        "The stream has no rows left, since it can be read only once. To use its rows again, keep "
        "them, as with table = reader.read_all(), and pass the table each time."
    )


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0


def _dict_column(data: Mapping[Any, Any], size: int, key: Any) -> Any:
    value = data[key]
    if not _is_scalar(value):
        return value
    return np.broadcast_to(as_array([value], quote(key)), size)


def _polars_column(frame: Any, key: str) -> Any:
    if (series := frame.get_column(key, default=None)) is None:
        raise KeyError(key)
    return series


def _pandas_column(frame: Any, key: Any) -> Any:
    """Making a Series takes as long as a fifth of a small fit. Only speed rests on this call."""
    if hasattr(frame, "_get_column_array"):
        values = frame._get_column_array(frame.columns.get_loc(key))
        if type(values) is np.ndarray and values.dtype.kind != "O":
            return values
    return frame[key]
