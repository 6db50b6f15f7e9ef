"""Polars series as the columns of a batch."""

import os
from functools import cache

import numpy as np
import polars as pl

from leastwise.errors import DataError, LeastwiseError, quote
from leastwise.read.batch import Column
from leastwise.read.labels import Labels
from leastwise.read.source import Kind

_TICKS_A_DAY = {"ms": 864e5, "us": 864e8, "ns": 864e11}


@cache
def _first_process() -> int:
    return os.getpid()


def refuse_if_forked() -> None:
    """Call before any Polars query: in a child forked after its first query, Polars hangs."""
    if _first_process() != os.getpid():
        raise LeastwiseError(
            "Files, tables and Polars frames cannot be used in a forked process, because Polars "
            "would hang. Start the process with multiprocessing.get_context('spawn')."
        )


def kind_of_type(name: str, dtype: pl.DataType) -> Kind:
    if dtype.is_numeric() or dtype == pl.Duration:
        return Kind("number")
    if dtype in (pl.Date, pl.Datetime):
        return Kind("date")
    if isinstance(dtype, pl.Enum):
        return Kind("text", tuple(dtype.categories))
    if dtype in (pl.String, pl.Categorical):
        return Kind("text")
    if dtype in (pl.Boolean, pl.Null):
        return Kind("boolean" if dtype == pl.Boolean else "empty")
    raise DataError(
        f"Column {quote(name)} has the type {dtype}, which is neither numbers, dates nor labels. "
        "Convert it, or leave it out of the formula."
    )


def column_of(series: pl.Series) -> Column:
    """The series as numbers or labels, without a copy where that can be done."""
    dtype = series.dtype
    if dtype in (pl.String, pl.Categorical):
        text = series.cast(pl.String)
        series = text.cast(pl.Enum(text.unique().drop_nulls().sort()))
        dtype = series.dtype
    if isinstance(dtype, pl.Enum):
        codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return Labels.of_text(codes, dtype.categories.to_list())
    if dtype == pl.Boolean:
        return Labels(series.cast(pl.Int8).fill_null(-1).to_numpy(), np.array([False, True]))
    if isinstance(dtype, pl.Datetime | pl.Duration):
        return series.to_physical().to_numpy() / _TICKS_A_DAY[dtype.time_unit]
    if dtype == pl.Date:
        series = series.to_physical()
    elif dtype in (pl.Decimal, pl.Null, pl.Int128, pl.UInt128):
        series = series.cast(pl.Float64)
    if series.has_nulls():  # five times as fast as leaving it to `to_numpy`
        series = series if series.dtype.is_float() else series.cast(pl.Float64)
        series = series.zip_with(series == series, pl.Series([np.nan], dtype=series.dtype))
    return series.to_numpy()
