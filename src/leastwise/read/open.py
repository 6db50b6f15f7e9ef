"""Whatever a user passes as data, as a `Source`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from operator import getitem
from typing import Any

import numpy as np

from leastwise.arrays import namespace, on_host
from leastwise.errors import DataError, OptionError, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Matrix, Slots
from leastwise.read.columns import as_array, is_instance
from leastwise.read.source import Source
from leastwise.read.table import Table

Getters = dict[str, Callable[[], Any]]


def open_source(
    data: Any,
    reading: Reading,
    beside: Mapping[str, Any] | None = None,
    names: Sequence[str] | None = None,
) -> Source:
    """`beside` holds more columns, such as y. `names` are for the columns of a bare array."""
    if isinstance(data, Source):
        return data
    if _is_files(data):
        from leastwise.read.files import open_files

        _refuse_columns(beside, "a file")
        return open_files(data, reading)
    if _for_frames(reading) != reading:
        raise OptionError(
            "sheet=, header=, encoding=, decimal=, day_first= and fold_case= are for files. "
            "A frame or an array is taken as it is."
        )
    if is_instance(data, "polars", "LazyFrame"):
        from leastwise.read.lazy import Lazy

        _refuse_columns(beside, "a LazyFrame")
        return Lazy.of(data, reading.na)
    if hasattr(data, "__dask_graph__"):
        from leastwise.read.partitions import Partitions

        return Partitions.of(data, beside or {}, reading.na, names)
    return open_table(data, reading.na, beside, names)


def open_like(
    data: Any, reading: Reading, beside: Mapping[str, Any] | None, names: Sequence[str]
) -> Source:
    """New rows for a model. How its training file was spelled is no concern of a frame."""
    if type(data) is np.ndarray:
        return open_table(data, reading.na, beside, names)
    if not _is_files(data):
        return open_source(data, _for_frames(reading), beside, names)
    # The sheet was one file's, and the spelling of numbers and dates is saved with each column.
    own = replace(reading, sheet=None, decimal=None, day_first=None)
    return open_source(data, own, beside, names)


def open_table(
    data: Any,
    na: tuple[str, ...],
    beside: Mapping[str, Any] | None = None,
    names: Sequence[str] | None = None,
) -> Table:
    matrix = None
    if type(data) is not np.ndarray and (framed := _frame_columns(data, names)):
        getters, size = framed
    else:
        values = _as_matrix(data, names)
        slots = _slots(tuple(names) if names else values.shape[1])
        getters, size = {}, values.shape[0]
        if on_host(values) and values.dtype.kind not in "fiu":
            getters = {name: partial(getitem, values.T, slot) for name, slot in slots.items()}
        else:
            matrix = Matrix(values, slots)
    own = (*(matrix.slots if matrix else getters),)
    for name, column in (beside or {}).items():
        if name in own:
            raise DataError(f"X already has a column {quote(name)}. Leave it out of X.")
        getters[name] = partial(_as_vector, column, name)
    if type(data) is not np.ndarray or len(beside or ()) > 1:
        _check_alignment({**(data if isinstance(data, Mapping) else {"X": data}), **(beside or {})})
    on_device = matrix is not None and not on_host(matrix.values)
    return Table((*own, *(beside or ())), [], getters, matrix, size, na, on_device=on_device)


def _for_frames(reading: Reading) -> Reading:
    return replace(
        reading,
        sheet=None,
        header=True,
        encoding=None,
        decimal=None,
        day_first=None,
        fold_case=None,
    )


def _is_files(data: object) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def _refuse_columns(beside: Mapping[str, Any] | None, what: str) -> None:
    if beside:
        raise OptionError(f"With {what}, name the target and any weights as its columns.")


@lru_cache(16)
def _slots(names: tuple[str, ...] | int) -> Slots:
    return Slots((f"x{i + 1}" for i in range(names)) if isinstance(names, int) else names)


def _frame_columns(data: Any, names: Sequence[str] | None) -> tuple[Getters, int] | None:
    """A way to get each named column, and the number of rows; None for a bare array."""
    if is_instance(data, "pandas", "Series"):
        is_row = names is not None and set(names) <= set(data.index[:100_000])
        data = data.to_dict() if is_row else data.to_frame(data.name or "x1")
    elif is_instance(data, "polars", "Series"):
        data = {data.name or "x1": data}
    elif isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        data = {key: [row.get(key) for row in data] for key in {k: 0 for r in data for k in r}}
    elif isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}

    if isinstance(data, Mapping):
        size = max((len(v) for v in data.values() if not _is_scalar(v)), default=1 if data else 0)
        keys: list[Any] = list(data)
        get: Callable[[Any], Any] = partial(_dict_column, data, size)
    elif is_instance(data, "pandas", "DataFrame") or is_instance(data, "polars", "DataFrame"):
        keys, size, get = list(data.columns), len(data), partial(_frame_column, data)
    elif is_instance(data, "pyarrow", "Table", "RecordBatch"):
        keys, size, get = data.column_names, len(data), data.column
    elif hasattr(data, "__arrow_c_stream__"):
        import polars as pl

        from leastwise.read.series import refuse_if_forked

        refuse_if_forked()
        return _frame_columns(pl.DataFrame(data), names)
    else:
        return None
    getters: Getters = {str(key): partial(get, key) for key in keys}
    if len(getters) < len(keys):
        twice = next(name for name in getters if [*map(str, keys)].count(name) > 1)
        raise DataError(f"Two columns are named {quote(twice)}. Rename one.")
    return getters, size


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0


def _dict_column(data: Mapping[Any, Any], size: int, key: Any) -> Any:
    value = data[key]
    if not _is_scalar(value):
        return value
    return np.broadcast_to(as_array([value], quote(key)), size)


def _frame_column(frame: Any, key: Any) -> Any:
    if key not in frame:
        raise KeyError(key)
    return frame[key]


def _as_matrix(data: Any, names: Sequence[str] | None) -> Any:
    values = as_array(data, "X")
    if values.ndim == 1:
        values = values[None, :] if names and len(names) > 1 else values[:, None]
    if values.ndim != 2:
        raise DataError(
            "The data must be a path, a frame, a dict of columns or a 2-D array, "
            f"not {type(data).__name__} with shape {tuple(values.shape)}."
        )
    if not on_host(values) and namespace(values).isdtype(values.dtype, "complex floating"):
        raise DataError("X holds complex numbers. Convert it to real numbers.")
    if names is not None and values.shape[1] != len(names):
        raise DataError(
            f"The array has {values.shape[1]} columns, but the model takes {len(names)}: "
            f"{quote(', '.join(names), 200)}. Pass them in that order, or pass a frame."
        )
    return values.view(np.uint8) if on_host(values) and values.dtype == bool else values


def _as_vector(column: Any, name: str) -> Any:
    if is_instance(column, "pandas", "Series") or is_instance(column, "polars", "Series"):
        return column
    array = as_array(column, name)
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _check_alignment(parts: Mapping[Any, Any]) -> None:
    """Rows are paired by position, which pandas users expect only where the indexes agree."""
    indexed = [
        (k, v.index) for k, v in parts.items() if is_instance(v, "pandas", "DataFrame", "Series")
    ]
    for (one, ours), (other, theirs) in pairwise(indexed):
        if len(ours) == len(theirs) and not ours.equals(theirs):
            raise DataError(
                f"{quote(one)} and {quote(other)} have different indexes, so their rows may not "
                "correspond. Align them, or pass .to_numpy() to pair them by position."
            )
