"""Write tables for other programs to read."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from leastwise.atomic import replacing
from leastwise.errors import FileError, printable, quote
from leastwise.read.series import refuse_if_forked

_FORMULA = r"^[\t\r\n ]*[-=+@]"
_HARMLESS = r"^\s*[-+][$€£¥]?[0-9.,'\s]*([eE][-+]?[0-9]+)?\s*[%$€£¥]?\s*$"


def write_table(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """Stream frames of one schema to Parquet, TSV or CSV, by the suffix: all of them or none."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".gz", ".zip"):
        raise FileError(f"Cannot write {quote(path, 200)}. End it in .csv, .tsv or .parquet.")
    with replacing(path) as stream:
        if suffix in (".parquet", ".parq", ".pq"):
            _write_parquet(iter(frames), stream)
        else:
            write_csv(frames, stream, "\t" if suffix in (".tsv", ".tab") else ",")


def write_csv(frames: Iterable[pl.DataFrame], stream: BinaryIO, separator: str = ",") -> None:
    """Stream frames as CSV in which a spreadsheet finds no formula to run."""
    refuse_if_forked()
    for i, frame in enumerate(frames):
        if i == 0:
            header = pl.DataFrame({str(j): [name or None] for j, name in enumerate(frame.columns)})
            stream.write(_lines(header, separator))
        stream.write(_lines(frame, separator))


def _lines(frame: pl.DataFrame, separator: str) -> bytes:
    # Names are the user's, and Polars would take some of them for patterns.
    cells = pl.DataFrame({str(j): _as_cells(column) for j, column in enumerate(frame)})
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    cells = cells.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    return cells.write_csv(include_header=False, separator=separator).encode()


def _as_cells(column: pl.Series) -> pl.Series:
    """The column in a type that CSV can hold."""
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series([c if c is None else str(c) for c in column.to_list()], dtype=pl.String)
    return column


def _write_parquet(frames: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    """Polars pulls the frames from its own thread, and would wrap whatever they raise."""
    refuse_if_forked()
    first = next(frames, pl.DataFrame())
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            for frame in chain([first], frames):
                if failures:
                    return
                yield frame
        except BaseException as failure:
            failures.append(failure)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(stream)
    except pl.exceptions.PolarsError as error:
        failures.append(OSError(printable(str(error).partition("\n")[0])))
    except BaseException as interruption:
        failures.append(interruption)
    if failures:
        raise failures[0]
