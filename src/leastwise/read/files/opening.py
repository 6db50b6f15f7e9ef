"""Open files by what they hold, whatever they are called."""

import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import polars as pl

from leastwise.errors import DataError, OptionError, quote
from leastwise.options.reading import Reading
from leastwise.read.files.guessed import Guessed
from leastwise.read.files.locate import locate
from leastwise.read.files.parquet import Parquet, ParquetTable
from leastwise.read.files.sheet import Grid, SheetTable
from leastwise.read.files.source import Files
from leastwise.read.files.table import File, FileTable, Given, RawRows
from leastwise.read.files.text import TextTable
from leastwise.read.series import refuse_if_forked

Name: TypeAlias = str | os.PathLike[str]


def open_files(path: Name | Sequence[Name], reading: Reading) -> Files:
    """A file, `-` for standard input, a glob, a folder, or a list of those, as one source."""
    refuse_if_forked()
    typed = [path] if isinstance(path, str | os.PathLike) else path
    notes: list[str] = []
    spools: list[Path] = []
    try:
        files = locate([os.fspath(name) for name in typed], notes, spools)
        tables = [_open_table(file, reading) for file in files]
        typed_tables = [table for table in tables if isinstance(table, ParquetTable)]
        if 0 < len(typed_tables) < len(tables):
            other = next(table.file for table in tables if table not in typed_tables)
            raise DataError(
                f"{typed_tables[0].file} is Parquet, but {other} is not. "
                "Choose one format, with a glob such as '*.parquet'."
            )
        paths = tuple(file.path for file in files if file.path not in spools)
        if typed_tables:
            source: Files = Parquet((), notes, typed_tables, reading, paths, bool(spools))
        else:
            source = Guessed((), notes, tables, reading, paths, bool(spools))
    except BaseException:
        _remove(spools)
        raise
    weakref.finalize(source, _remove, spools)
    return source


def open_typed(values: Mapping[str, Sequence[str]], reading: Reading) -> Files:
    """Values typed on the command line, under the rules for a file's cells."""
    refuse_if_forked()
    height = max(map(len, values.values()), default=0)
    for name, cells in values.items():
        if len(cells) not in (1, height):
            raise DataError(f"Give {quote(name)} one value or {height}, not {len(cells)}.")
    columns = {name: list(cells) * (height // len(cells)) for name, cells in values.items()}
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    return Guessed(tables=[_Typed(frame)], reading=reading, is_local=True)


class _Typed(FileTable):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.file = File(Path(), "the typed values", None)
        self.names = tuple(frame.columns)
        self.grid = Grid(RawRows(frame, Given(source=self.file, first=1, height=frame.height)))

    def chunks(self, columns: int = 0) -> Iterator[Grid]:
        yield self.grid


def _open_table(file: File, reading: Reading) -> FileTable:
    try:
        with file.path.open("rb") as stream:
            magic = stream.read(4)
    except OSError as error:
        raise DataError(f"Cannot read {file}: {error.strerror}.") from error
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return SheetTable(file, reading.sheet, reading.header)
    if reading.sheet is not None:
        raise OptionError(f"{file} is not an Excel workbook. Leave out --sheet (sheet= in Python).")
    if magic == b"PAR1":
        return ParquetTable(file)
    return TextTable(file, reading.header, zipped=magic.startswith(b"\x1f\x8b"))


def _remove(spools: list[Path]) -> None:
    for path in spools:
        path.unlink(missing_ok=True)
