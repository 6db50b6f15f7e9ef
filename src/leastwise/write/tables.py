"""Write tables for other programs to read."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from leastwise.errors import printable, reason_for
from leastwise.read.forks import refuse_if_forked
from leastwise.write.output import TABLE, Output

_FORMULA = r"^\s*[-=+@]"
_NUMBER = r"^\s*[-+][$€£¥]?([0-9.,'\s]*([eE][-+]?[0-9]+)?|(?i)inf)\s*[%$€£¥]?\s*$"
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
"""Its point may mark thousands."""
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


class _Abandoned(Exception):
    """The frames have failed, so their file must not be kept."""


def write_table(frames: Iterable[pl.DataFrame], output: Output) -> None:
    """Stream frames of one schema to Parquet, Excel, TSV or CSV, by the suffix: all or none."""
    suffix = Path(output.path).suffix.lower()
    refuse_if_forked()
    failures: list[BaseException] = []

    def shielded() -> Iterator[pl.DataFrame]:
        """Polars and `replacing` would each wrap what the frames raise."""
        try:
            yield from frames
        except BaseException as failure:
            failures.append(failure)

    try:
        with output.replacing(*TABLE) as stream:
            if suffix in (".parquet", ".parq", ".pq"):
                _write_parquet(shielded(), stream)
            elif suffix == ".xlsx":
                _write_workbook(shielded(), stream)
            else:
                separator = "\t" if suffix in (".tsv", ".tab") else ","
                stream.writelines(text.encode() for text in _csv(shielded(), separator))
            if failures:
                raise _Abandoned
    except _Abandoned:
        pass
    if failures:
        raise failures[0]


def write_csv(frames: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    """Stream frames as CSV to what may be a terminal, so with control characters spelled out."""
    refuse_if_forked()
    for text in _csv(frames, ","):
        stream.write(_CONTROL.sub(lambda found: printable(found[0]), text).encode())


def _csv(frames: Iterable[pl.DataFrame], separator: str) -> Iterator[str]:
    for i, frame in enumerate(frames):
        if i == 0:
            names = (pl.Series([name or None], dtype=pl.String) for name in frame.columns)
            yield _lines(names, separator)
        yield _lines(frame, separator)


def _lines(columns: Iterable[pl.Series], separator: str) -> str:
    """CSV in which a spreadsheet finds no formula to run."""
    # The columns are renamed, since Polars would take some of the user's names for patterns.
    cells = pl.DataFrame({str(i): _as_cells(column) for i, column in enumerate(columns)})
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    cells = cells.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    return cells.write_csv(include_header=False, separator=separator)


def _as_cells(column: pl.Series) -> pl.Series:
    """The column in a type that CSV can hold."""
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series([c if c is None else str(c) for c in column.to_list()], dtype=pl.String)
    return column


def _write_workbook(frames: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    from leastwise.write.sheets import Sheet, workbook

    with workbook(stream) as book:
        sheet = Sheet(book, "Table")
        for frame in frames:
            if not sheet.rows:
                sheet.worksheet.set_column(0, frame.width, 18)
                sheet.append_header(frame.columns)
                spelled = [*map(_spells_numbers, frame)]
            sheet.require_room(frame.height)
            for row in frame.iter_rows():
                sheet.append(map(_as_typed, row, spelled))


def _spells_numbers(column: pl.Series) -> bool:
    """Whether it is text that is plainly numbers, as a column that was copied from CSV may be."""
    if column.dtype != pl.String:
        return False
    words = [word for word in column.unique() if word not in (None, "", "NA")]
    if not all(map(_PLAIN.fullmatch, words)) or len({*map(float, words)}) < len(words):
        return False
    return not all(_GROUPED.fullmatch(word) for word in [w for w in words if "." in w] or [""])


def _as_typed(cell: Any, is_number: bool) -> Any:
    return float(cell) if is_number and cell and _PLAIN.fullmatch(cell) else cell


def _write_parquet(frames: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    first = next(frames, pl.DataFrame())
    rows = register_io_source(lambda *_: chain([first], frames), schema=first.schema)
    try:
        rows.sink_parquet(stream)
    except pl.exceptions.PolarsError as error:
        raise OSError(reason_for(error)) from error
