"""Polars series as the columns of a batch."""

import numpy as np
import polars as pl

from leastwise.errors import DataError, quote
from leastwise.read.batch import Column
from leastwise.read.labels import LONG, Labels
from leastwise.read.source import Kind, Stored

_FEW_ROWS = 1000
"""Python codes this many words sooner than Polars starts the queries that would."""
_TICKS_A_DAY = {"ms": 864e5, "us": 864e8, "ns": 864e11}
_NUMBER, _TEXT = Kind("number"), Kind("text")
_STORED: dict[type, Stored] = {
    **dict.fromkeys([pl.Float16, pl.Float32, pl.Float64], Stored(_NUMBER)),
    **dict.fromkeys([pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32], Stored(_NUMBER)),
    **dict.fromkeys([pl.Int64, pl.UInt64], Stored(_NUMBER, "integers")),
    **dict.fromkeys([pl.Decimal, pl.Int128, pl.UInt128], Stored(_NUMBER, "decimals")),
    pl.Duration: Stored(_NUMBER, "durations"),
    pl.Date: Stored(Kind("date")),
    pl.String: Stored(_TEXT, "words"),
    pl.Categorical: Stored(_TEXT),
    pl.Boolean: Stored(Kind("boolean")),
    pl.Null: Stored(Kind("empty")),
}
_NAN: dict[type, pl.Series] = {
    dtype: pl.Series([np.nan], dtype=dtype) for dtype in (pl.Float32, pl.Float64)
}


def stored_as(name: str, dtype: pl.DataType) -> Stored:
    if stored := _STORED.get(type(dtype)):
        return stored
    if isinstance(dtype, pl.Datetime):
        return Stored(Kind("date", zone=dtype.time_zone))
    if isinstance(dtype, pl.Enum):
        return Stored(Kind("text", tuple(dtype.categories)))
    raise DataError(
        f"Column {quote(name)} has the type {dtype}, which is neither numbers, dates nor labels. "
        "Convert it, or leave it out of the formula."
    )


def column_of(series: pl.Series, exact: bool = False) -> Column:
    """The series as numbers or labels, without a copy where that can be done.

    If `exact`, long integers become labels, and so do decimals, as their digits.
    """
    if series.name.startswith(("^", "*")):  # Polars would take it for a pattern
        series = series.alias("")
    dtype = series.dtype
    if (base := type(dtype)) in _NAN:
        return _with_nan(series, base)
    if base in (pl.Decimal, pl.Int128, pl.UInt128) and exact:
        return _labels(series.cast(pl.String).str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}"))
    if base in (pl.String, pl.Categorical, pl.Enum):
        return _labels(series)
    if base is pl.Boolean:
        return Labels(series.cast(pl.Int8).fill_null(-1).to_numpy(), np.array([False, True]))
    if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns":  # finer than days can hold
        return column_of(series.dt.cast_time_unit("us"))
    if isinstance(dtype, pl.Datetime | pl.Duration):
        return series.to_physical().to_numpy() / _TICKS_A_DAY[dtype.time_unit]
    if base in (pl.Int64, pl.UInt64) and exact and _has_long(series):
        return Labels.of_integers(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if base is pl.Date:
        series = series.to_physical()
    if base in (pl.Decimal, pl.Null, pl.Int128, pl.UInt128) or series.has_nulls():
        wider = pl.Float32 if base is pl.Float16 else pl.Float64
        return _with_nan(series.cast(wider), wider)
    return series.to_numpy()


def _with_nan(floats: pl.Series, dtype: type) -> Column:
    if floats.has_nulls():  # five times as fast as leaving it to `to_numpy`
        floats = floats.zip_with(floats == floats, _NAN[dtype])
    return floats.to_numpy()


def _has_long(integers: pl.Series) -> bool:
    return any(isinstance(e, int) and abs(e) >= LONG for e in (integers.min(), integers.max()))


def _labels(series: pl.Series) -> Labels:
    if len(series) <= _FEW_ROWS and not isinstance(series.dtype, pl.Enum):
        words = series.to_list()
        levels = sorted({*words} - {None})
        places = {word: code for code, word in enumerate([None, *levels], -1)}
        return Labels(
            np.array([places[word] for word in words], np.int32), np.array(levels, object)
        )
    if not isinstance(dtype := series.dtype, pl.Enum):
        text = series.cast(pl.String)
        series = text.cast(dtype := pl.Enum(text.unique().drop_nulls().sort()))
    codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return Labels.of_text(codes, dtype.categories.to_list())
