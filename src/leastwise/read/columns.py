"""One column as a user holds it, be it a list, an array or a series, as numbers or labels."""

import datetime
import numbers
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from operator import methodcaller
from typing import Any

import numpy as np

from leastwise.arrays import Array, Floats, Integers, beside, namespace, on_host
from leastwise.errors import DataError, quote
from leastwise.read.batch import Column
from leastwise.read.labels import Labels, level_name
from leastwise.read.source import Kind

NUMBER = Kind("number")
_NUMERIC = (numbers.Real, Decimal, np.bool_)


@dataclass(frozen=True)
class Deferred:
    """Numbers that must be copied to be used. Each thread copies only the rows that it works on."""

    values: Any
    read: Callable[[Any], Array]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Array:
        return self.read(self.values[rows])


def is_instance(value: object, module: str, *names: str) -> bool:
    """`isinstance`, without importing a library that the user has not."""
    library = sys.modules.get(module)
    return library is not None and isinstance(
        value, tuple([getattr(library, n, ()) for n in names])
    )


def is_device_array(value: object) -> bool:
    return is_instance(value, "torch", "Tensor") or is_instance(value, "cupy", "ndarray")


def as_array(value: Any, name: str) -> Array:
    """The value as an array, which is a view of it wherever possible."""
    if type(value) is np.ndarray:
        return value
    if is_device_array(value):
        return value.detach() if hasattr(value, "detach") else value
    if hasattr(value, "toarray"):
        raise DataError(f"{name} is sparse. Pass {name}.toarray(), or a frame with factors.")
    if is_instance(value, "numpy.ma", "MaskedArray"):
        return value.astype(float if value.dtype.kind in "fiu" else object).filled(np.nan)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise DataError(f"The rows of {name} differ in length.") from error
    # NumPy would turn the NaN among a list's words into the word 'nan'.
    return np.asarray(value, object) if array.dtype.kind == "U" else array


def convert(name: str, value: Any) -> tuple[Kind, Column]:
    """What a column holds, and its values."""
    if type(value) is np.ndarray:
        kind, column = _from_array(name, value)
    elif is_instance(value, "polars", "Series") or is_instance(
        value, "pyarrow", "Array", "ChunkedArray"
    ):
        kind, column = _from_polars(name, value)
    elif is_instance(value, "pandas", "Series", "Index", "Categorical"):
        kind, column = _from_pandas(name, value)
    else:
        kind, column = _from_array(name, as_array(value, quote(name)))
    return (Kind("empty") if _is_empty(column) else kind), column


def _is_empty(column: Column) -> bool:
    if isinstance(column, Labels):
        return len(column) > 0 and bool(column.codes[0] < 0 and column.codes.max() < 0)
    heads = (column[:rows] for rows in (1, 1000, None))
    return len(column) > 0 and not any((head == head).any() for head in heads)


def _from_polars(name: str, value: Any) -> tuple[Kind, Column]:
    import polars as pl

    from leastwise.read.series import column_of, kind_of_type, refuse_if_forked

    refuse_if_forked()
    series = value if isinstance(value, pl.Series) else pl.Series(value)
    kind = kind_of_type(name, series.dtype)
    if kind.type == "text" and getattr(getattr(value, "type", None), "ordered", False):
        levels = (value.combine_chunks() if hasattr(value, "chunks") else value).dictionary
        kind = Kind("text", tuple(levels.to_pylist()))  # Polars forgets Arrow's declared order
    if kind.type == "number" and (series.has_nulls() or series.n_chunks() > 1):
        whole = series.dtype.is_integer() and series.has_nulls()  # so that batches have one type
        return kind, Deferred(series, lambda rows: column_of(rows.cast(float) if whole else rows))
    return kind, column_of(series)


def _from_pandas(name: str, series: Any) -> tuple[Kind, Column]:
    dtype = series.dtype
    if dtype.name == "category":
        values = getattr(series, "array", series)
        order = tuple(map(level_name, values.categories))
        return Kind("text", order), Labels.of_text(values.codes, order)
    if dtype.kind == "M":
        return _from_array(name, series.to_numpy(getattr(dtype, "base", "M8[us]")))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(name, series.to_numpy())
    if dtype.kind in "fiu":
        plain = dtype.numpy_dtype if hasattr(dtype, "numpy_dtype") else np.dtype(float)
        if dtype.kind != "f" and not series.hasnans:
            return NUMBER, series.to_numpy(plain)
        read = methodcaller("to_numpy", plain if dtype.kind == "f" else float, na_value=np.nan)
        return NUMBER, Deferred(series.array, read)
    try:
        codes, distinct = series.factorize()
    except TypeError as error:
        raise _unusable(name, "lists or other containers") from error
    return _from_objects(name, codes, list(distinct))


def _from_array(name: str, array: Array) -> tuple[Kind, Column]:
    if array.ndim != 1:
        raise DataError(
            f"Column {quote(name)} must be one value a row, but has shape {tuple(array.shape)}."
        )
    if not on_host(array):
        if namespace(array).isdtype(array.dtype, "complex floating"):
            raise _unusable(name, "complex numbers")
        return NUMBER, array
    match array.dtype.kind:
        case "f" | "i" | "u":
            return NUMBER, array
        case "b":
            return Kind("boolean"), Labels.of_numbers(array)
        case "M":
            return Kind("date"), _days(array)
        case "m":
            return NUMBER, array / np.timedelta64(1, "D")
        case "O" | "U" | "T":
            seen: dict[Any, int] = {}
            try:
                codes = [
                    -1 if _is_null(cell) else seen.setdefault(cell, len(seen))
                    for cell in array.tolist()
                ]
            except (TypeError, ValueError) as error:
                raise _unusable(name, "lists or other containers") from error
            return _from_objects(name, np.array(codes, np.int64), list(seen))
    raise _unusable(name, f"values of the type {array.dtype}")


def _is_null(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or cell != cell


def _from_objects(name: str, codes: Integers, distinct: list[Any]) -> tuple[Kind, Column]:
    if all(isinstance(value, str) for value in distinct):
        return Kind("text"), Labels.of_text(codes, distinct)
    if all(isinstance(value, bool | np.bool_) for value in distinct):
        truths = np.array([*distinct, -1], np.int8).take(codes)
        return Kind("boolean"), Labels(truths, np.array([False, True]))
    if all(isinstance(value, _NUMERIC) for value in distinct):
        return NUMBER, np.array([*distinct, np.nan], float).take(codes)
    if all(isinstance(value, datetime.date | np.datetime64) for value in distinct):
        return Kind("date"), _days(np.array([*distinct, "NaT"], "M8[us]")).take(codes)
    examples = {type(value).__name__: value for value in reversed(distinct)}
    raise _unusable(name, " and ".join(f"{t} ({quote(v)})" for t, v in list(examples.items())[:3]))


def _days(dates: Any) -> Floats:
    days: Floats = (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return days


def _unusable(name: str, what: str) -> DataError:
    return DataError(
        f"Column {quote(name)} holds {what}. Convert it to real numbers, to dates or to text."
    )


def without(column: Column, spellings: Sequence[str]) -> Column:
    """The column with these values missing."""
    if isinstance(column, Labels):
        barred = np.array([*(level_name(level) in spellings for level in column.levels), True])
        return Labels(np.where(barred.take(column.codes), -1, column.codes), column.levels)
    xp = namespace(column)
    for spelling in spellings:
        with suppress(ValueError):
            if (coded := column == float(spelling)).any():
                column = xp.where(coded, beside(np.array(np.nan), column), column)
    return column
