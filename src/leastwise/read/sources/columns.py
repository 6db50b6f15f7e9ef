"""One column as a user holds it, be it a list, an array or a series, as numbers or labels."""

import datetime
import numbers
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from operator import methodcaller
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from leastwise.arrays import Array, Floats, Integers, on_host
from leastwise.errors import DataError, quote
from leastwise.read.batch import Column
from leastwise.read.cells.zones import zone_name, zone_with
from leastwise.read.forks import refuse_if_forked
from leastwise.read.labels import LONG, Labels, has_long, level_name
from leastwise.read.source import Kind, Stored
from leastwise.read.sources.tensors import usable_tensor

NUMBERS, INTEGERS = Stored(Kind("number")), Stored(Kind("number"), "integers")
_DECIMALS, _DURATIONS = Stored(Kind("number"), "decimals"), Stored(Kind("number"), "durations")
_WORDS, _BOOLEANS = Stored(Kind("text"), "words"), Stored(Kind("boolean"))
_EMPTY = Stored(Kind("empty"))
_NUMERIC = (numbers.Real, Decimal, np.bool_)
_DAY = np.timedelta64(1, "D")

StoredColumn: TypeAlias = tuple[Stored, Column]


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
    return _is_subclass(type(value), module, names)  # type: ignore[arg-type]


@lru_cache(512)
def _is_subclass(own: type, module: str, names: tuple[str, ...]) -> bool:
    library = sys.modules.get(module)
    return library is not None and issubclass(own, tuple(getattr(library, n, ()) for n in names))


def is_device_array(value: object) -> bool:
    return is_instance(value, "torch", "Tensor") or is_instance(value, "cupy", "ndarray")


def as_array(value: Any, name: str) -> Array:
    """The value as an array, which is a view of it wherever possible."""
    if type(value) is np.ndarray:
        return value
    if is_device_array(value):
        return usable_tensor(value, name)
    if hasattr(value, "toarray"):
        raise DataError(f"{name} is sparse. Pass {name}.toarray(), or a frame with factors.")
    if is_instance(value, "numpy.ma", "MaskedArray"):
        fits_float = value.dtype.kind in "fiu" and not has_long(value.data)
        return value.astype(float if fits_float else object).filled(np.nan)
    if isinstance(value, list | tuple) and value and is_device_array(value[0]):
        value = [cell.tolist() if is_device_array(cell) else cell for cell in value]
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise DataError(f"The rows of {name} differ in length.") from error
    # NumPy would turn the NaN among a list's words into the word 'nan', and round its integers.
    is_list = isinstance(value, list | tuple)
    is_rounded = is_list and array.dtype.kind == "f" and (np.abs(array) >= LONG).any()
    return np.asarray(value, object) if array.dtype.kind == "U" or is_rounded else array


def stored_column(name: str, value: Any, exact: bool = False) -> StoredColumn:
    """A column's type and its values. If `exact`, numbers that float64 would round are labels."""
    if type(value) is np.ndarray:
        stored, column = _from_array(name, value, exact)
    elif is_instance(value, "polars", "Series"):
        stored, column = _from_polars(name, value, exact)
    elif is_instance(value, "pyarrow", "Array", "ChunkedArray"):
        stored, column = _from_arrow(name, value, exact)
    elif is_instance(value, "pandas", "Series", "Index"):
        stored, column = _from_pandas(name, value.array, exact)
    elif is_instance(value, "pandas.api.extensions", "ExtensionArray"):
        stored, column = _from_pandas(name, value, exact)
    else:
        stored, column = _from_array(name, as_array(value, quote(name)), exact)
    return (_EMPTY if _is_empty(column) else stored), column


def _is_empty(column: Column) -> bool:
    if not len(column) or (type(column) is np.ndarray and column[0] == column[0]):
        return False
    if isinstance(column, Labels):
        return bool(column.codes[0] < 0 and column.codes.max() < 0)
    heads = (column[:rows] for rows in (1, 1000, None))
    return not any((head == head).any() for head in heads)


@cache
def _series() -> ModuleType:
    """Imported late, as it loads Polars, and once, as even a repeated import is slow."""
    from leastwise.read import series

    return series


def _from_polars(name: str, series: Any, exact: bool) -> StoredColumn:
    refuse_if_forked()
    stored, column_of = _series().stored_as(name, series.dtype), _series().column_of
    is_large = stored.kind.type == "number" and len(series) > 1 << 14 and not exact
    if is_large and (series.has_nulls() or series.n_chunks() > 1):
        whole = series.dtype.is_integer() and series.has_nulls()  # so that batches have one type
        return stored, Deferred(series, lambda rows: column_of(rows.cast(float) if whole else rows))
    return stored, column_of(series, exact)


def _from_arrow(name: str, array: Any, exact: bool) -> StoredColumn:
    import polars as pl
    import pyarrow as pa

    refuse_if_forked()
    declared = array.type
    if pa.types.is_dictionary(declared):
        array = array.combine_chunks() if hasattr(array, "chunks") else array
        values = array.dictionary.to_pylist()
        if None not in values and (declared.ordered or not all(type(v) is str for v in values)):
            # Polars would forget the order, and that numbers are categories.
            order = tuple(map(level_name, values if declared.ordered else sorted(values)))
            codes = array.indices.cast(pa.int64()).fill_null(-1).to_numpy()
            return Stored(Kind("text", order)), Labels.of_text(codes, map(level_name, values))
    if zone := getattr(declared, "tz", None):  # Polars takes no offset like +05:30
        array = array.cast(pa.timestamp(declared.unit, "UTC"))
    elif pa.types.is_decimal256(declared):
        with suppress(pa.ArrowInvalid):
            array = array.cast(pa.decimal128(38, min(declared.scale, 38)))
        array = array.cast(pa.float64()) if array.type == declared else array
    elif pa.types.is_nested(declared) or pa.types.is_interval(declared):
        raise _unusable(name, f"values of the type {declared}")
    stored, column = _from_polars(name, pl.Series(array), exact)
    return Stored(Kind("date", zone=zone)) if zone else stored, column


def _from_pandas(name: str, values: Any, exact: bool) -> StoredColumn:
    """`values` is the array behind a series."""
    dtype = values.dtype
    if dtype.name == "category":
        order = tuple(map(level_name, values.categories))
        return Stored(Kind("text", order)), Labels.of_text(values.codes, order)
    if hasattr(dtype, "pyarrow_dtype") and dtype.kind not in "fiubU":
        return _from_arrow(name, values.__arrow_array__(), exact)
    if zone := zone_name(getattr(dtype, "tz", None)):
        return Stored(Kind("date", zone=zone)), _days(values.to_numpy(dtype.base))
    is_numpy = isinstance(dtype, np.dtype) or type(dtype).__name__ == "NumpyEADtype"
    if is_numpy and dtype.kind != "O":
        return _from_array(name, np.asarray(values), exact)
    if dtype.kind in "fiu":
        plain = getattr(dtype, "numpy_dtype", np.dtype(float))
        if dtype.kind == "f":
            return NUMBERS, Deferred(values, methodcaller("to_numpy", plain, na_value=np.nan))
        if not (missing := np.asarray(values.isna())).any():
            return _from_array(name, values.to_numpy(plain), exact)
        if exact and has_long(filled := values.to_numpy(plain, na_value=0)):
            return INTEGERS, Labels.of_integers(filled, missing)
        return INTEGERS, Deferred(values, methodcaller("to_numpy", float, na_value=np.nan))
    try:
        codes, distinct = values.factorize()
    except TypeError as error:
        raise _unusable(name, "lists or other containers") from error
    return _from_objects(name, codes, distinct.tolist(), exact)


def _from_array(name: str, array: Array, exact: bool) -> StoredColumn:
    if array.ndim != 1:
        raise DataError(
            f"Column {quote(name)} must be one value a row, but has shape {tuple(array.shape)}."
        )
    if not on_host(array):
        return NUMBERS, array
    match array.dtype.kind:
        case "f":
            return NUMBERS, array
        case "i" | "u":
            return INTEGERS, array
        case "b":
            return _BOOLEANS, Labels.of_numbers(array)
        case "M":
            return Stored(Kind("date")), _days(array)
        case "m":
            return _DURATIONS, array / _DAY
        case "O" | "U" | "T":
            seen: dict[Any, int] = {}
            try:
                codes = [
                    -1 if _is_null(cell) else seen.setdefault(cell, len(seen))
                    for cell in array.tolist()
                ]
            except (TypeError, ValueError) as error:
                raise _unusable(name, "lists or other containers") from error
            return _from_objects(name, np.array(codes, np.int64), list(seen), exact)
    raise _unusable(name, f"values of the type {array.dtype}")


def _is_null(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or cell != cell


def _from_objects(name: str, codes: Integers, distinct: list[Any], exact: bool) -> StoredColumn:
    types = set(map(type, distinct))

    def are(*classes: Any) -> bool:
        return all(issubclass(own, classes) for own in types)

    if are(str):
        return _WORDS, Labels.of_text(codes, distinct)
    if are(bool, np.bool_):
        truths = np.array([*distinct, -1], np.int8).take(codes)
        return _BOOLEANS, Labels(truths, np.array([False, True]))
    if are(datetime.timedelta, np.timedelta64):
        return _DURATIONS, (np.array([*distinct, "NaT"], "m8[us]") / _DAY).take(codes)
    if are(*_NUMERIC):
        values = np.array([*distinct, np.nan], float)
        if Decimal not in types and (are(float) or not (np.abs(values) >= LONG).any()):
            return NUMBERS, values.take(codes)
        digits = Labels.of_text(codes, map(_digits, distinct)) if exact else values.take(codes)
        return _DECIMALS, digits
    if are(datetime.date, np.datetime64):
        return _from_dates(codes, distinct)
    if are(str, datetime.date, *_NUMERIC):  # as a spreadsheet's column with a word for missing is
        return _WORDS, Labels.of_text(codes, map(level_name, distinct))
    examples = {type(value).__name__: value for value in reversed(distinct)}
    raise _unusable(name, " and ".join(f"{t} ({quote(v)})" for t, v in list(examples.items())[:3]))


def _digits(number: Any) -> str:
    if not isinstance(number, Decimal):
        return level_name(number)
    spelled = f"{number:f}"
    return spelled.rstrip("0").removesuffix(".") if "." in spelled else spelled


def _from_dates(codes: Integers, distinct: list[Any]) -> StoredColumn:
    zoned = [value for value in distinct if getattr(value, "tzinfo", None)]
    in_utc = {value: value.astimezone(datetime.UTC).replace(tzinfo=None) for value in zoned}
    zones = {zone_name(value.tzinfo) for value in zoned}
    if len(zones) > 1:
        days = (int(value.timestamp() // 86400) for value in zoned)
        minutes = (value.utcoffset() // datetime.timedelta(minutes=1) for value in zoned)
        zones = {zone_with(frozenset(zip(days, minutes, strict=True)))}
    times = np.array([*(in_utc.get(value, value) for value in distinct), "NaT"], "M8[us]")
    return Stored(Kind("date", zone=next(iter(zones), None))), _days(times).take(codes)


def _days(dates: Any) -> Floats:
    if dates.dtype == "M8[ns]":  # finer than days can hold
        dates = dates.astype("M8[us]")
    days: Floats = (dates - np.datetime64("1970-01-01")) / _DAY
    return days


def _unusable(name: str, what: str) -> DataError:
    return DataError(
        f"Column {quote(name)} holds {what}. Convert it to real numbers, to dates or to text."
    )
