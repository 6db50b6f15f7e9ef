"""Open files by what they hold, whatever they are called."""

import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from leastwise.errors import DataError, OptionError, quote
from leastwise.options.reading import Reading
from leastwise.read.files import formats, packing
from leastwise.read.files.locate import locate, spool
from leastwise.read.files.source import Files
from leastwise.read.files.table import HEAD, File, FileTable, Given, HeldChunk, RawRows, stamp_of
from leastwise.read.files.untyped import UntypedFiles
from leastwise.read.forks import refuse_if_forked

Name: TypeAlias = str | os.PathLike[str]

_SUFFIXES = {"", *packing.SUFFIXES, *formats.SUFFIXES}


def open_files(path: Name | Sequence[Name], reading: Reading) -> Files:
    """A file, `-` for standard input, a glob, a folder, or a list of those, as one source."""
    refuse_if_forked()
    typed = [path] if isinstance(path, str | os.PathLike) else path
    notes: list[str] = []
    spools: list[Path] = []
    try:
        files = locate([os.fspath(name) for name in typed], _SUFFIXES, notes, spools)
        tables: list[FileTable] = []
        for file in files:
            tables.append(_open_table(file, reading, tables[-1:], spools))
        paths = tuple(file.path for file in files if file.path not in spools)
        source = _source_type(tables)((), notes, tables, reading, paths, bool(spools))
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
    return UntypedFiles(
        tables=[_GivenValues(frame)], reading=replace(reading, every_row=True), is_local=True
    )


class _GivenValues(FileTable):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.file = File(Path(), "the typed values", None)
        self.names = tuple(frame.columns)
        self.rows = RawRows(frame, Given(source=self.file, first=1, height=frame.height))

    def chunks(self, columns: int = 0) -> Iterator[HeldChunk]:
        yield HeldChunk(1.0, True, True, self.rows)


def _source_type(tables: Sequence[Any]) -> type[Files]:
    by_typing = {table.is_typed: table for table in reversed(tables)}
    if len(by_typing) > 1:
        typed, other = by_typing[True], by_typing[False]
        raise DataError(
            f"{typed.file} is {typed.format_name}, but {other.file} is not. "
            f"Choose one format, with a glob such as '*{typed.file.path.suffix}'."
        )
    if not tables[0].is_typed:
        return UntypedFiles
    from leastwise.read.files.typed import TypedFiles

    return TypedFiles


def _open_table(
    file: File, reading: Reading, previous: Sequence[FileTable], spools: list[Path]
) -> FileTable:
    head = _head(file)
    if module := packing.packing_of(file, head):
        file = replace(file, packing=module)
        head = _head(file)
    for other in previous:
        if twin := other.twin(file, head):
            return twin
    form = formats.table_type(head)
    if reading.sheet is not None and not form.has_sheets:
        raise OptionError(f"{file} is not an Excel workbook. Leave out --sheet (sheet= in Python).")
    if file.packing and not form.streams:
        with packing.unpacked(file) as (stream, _):
            path = spool(stream, spools)
        file = replace(file, path=path, stamp=stamp_of(path), packing=None)
    table: FileTable = form(file, reading)
    return table


def _head(file: File) -> bytes:
    with packing.unpacked(file) as (stream, _):
        return stream.read(HEAD)


def _remove(spools: list[Path]) -> None:
    for path in spools:
        path.unlink(missing_ok=True)
