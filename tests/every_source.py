"""One Polars frame, handed over in each of the ways that a user might."""

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa


def _nullable(frame):
    """As pandas holds a table without loss: integers with nulls stay integers."""
    types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return frame.to_arrow().to_pandas(types_mapper=types.get)


def _partitioned(frame, folder):
    with dask.config.set({"dataframe.convert-string": False}):  # or decimals would become text
        return dd.from_pandas(_nullable(frame), 3).persist()


def _halves(frame, folder, suffix):
    (folder / suffix).mkdir(exist_ok=True)
    middle = frame.height // 2
    for i, half in enumerate([frame[:middle], frame[middle:]]):
        getattr(half, f"write_{suffix}")(folder / suffix / f"{i}.{suffix}")
    return folder / suffix


def _written(frame, folder, suffix):
    getattr(frame, f"write_{suffix}")(path := folder / f"table.{suffix}")
    return path


FRAMES = {
    "polars": lambda frame, folder: frame,
    "pandas": lambda frame, folder: _nullable(frame),
    "pandas on arrow": lambda frame, folder: frame.to_pandas(use_pyarrow_extension_array=True),
    "arrow": lambda frame, folder: frame.to_arrow(),
    "dict of lists": lambda frame, folder: frame.to_dict(as_series=False),
    "lazy": lambda frame, folder: pl.concat([frame[:9].lazy(), frame[9:].lazy()]),
    "dask": _partitioned,
    "parquet": lambda frame, folder: _written(frame, folder, "parquet"),
    "parquet files": lambda frame, folder: _halves(frame, folder, "parquet"),
    "feather": lambda frame, folder: _written(frame, folder, "ipc"),
}
"""The sources whose columns have types."""

SOURCES = FRAMES | {
    "csv": lambda frame, folder: _written(frame, folder, "csv"),
    "csv files": lambda frame, folder: _halves(frame, folder, "csv"),
}
