"""A sheet of an Excel workbook, as a grid of text."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from leastwise.errors import DataError, listing, option, quote, reason_for, suggestion
from leastwise.options.reading import Reading
from leastwise.read.files.layout import find_footnotes, find_layout, footnote_notes
from leastwise.read.files.table import File, FileTable, HeldChunk, Lines, RawRows, matches

_MARGIN = 120
_CELLS_A_CHUNK = 1 << 19


class SheetTable(FileTable):
    has_sheets = serial = True

    def __init__(self, file: File, reading: Reading) -> None:
        self.file, self.sheet, self.keeps_blanks = file, reading.sheet, reading.every_row
        self.layout = layout = find_layout(file, _as_rows(self._cells.head(_MARGIN)), reading)
        self.names, self.twins = tuple(layout.slots), layout.twins
        self.notes += layout.title_notes(file, f"row {layout.top + 1}")
        start = max(layout.start, self._cells.height - _MARGIN)
        tail = _as_rows(self._cells[start:])
        kept = find_footnotes(tail, layout, reading)
        self.stop = start + kept
        self.rough_rows = self.stop - layout.start
        if kept < len(tail):
            self.notes += footnote_notes(tail[kept], file.place(f"row {self.stop + 1}"))

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads the sheet for itself."""
        return {key: value for key, value in vars(self).items() if key != "_cells"}

    def chunks(self, columns: int = 0) -> Iterator[HeldChunk]:
        frame = pl.DataFrame({name: self._cells[:, j] for name, j in self.layout.slots.items()})
        written = self._cells.select(pl.any_horizontal(pl.all().str.strip_chars() != ""))
        rows = np.flatnonzero(written.to_series().fill_null(False).to_numpy()[: self.stop])
        rows = rows[rows >= self.layout.start]
        if self.keeps_blanks and len(rows):
            rows = np.arange(self.layout.start, rows[-1] + 1)
        count = 1 + len(rows) * frame.width // _CELLS_A_CHUNK
        for i, offsets in enumerate(np.array_split(rows, count)):
            origin = Lines(source=self.file, first=1, offsets=offsets, noun="row")
            yield HeldChunk(1 / count, i == 0, i == count - 1, RawRows(frame[offsets], origin))

    @cached_property
    def _cells(self) -> pl.DataFrame:
        import fastexcel

        self.file.check()
        try:
            try:
                return self._load(fastexcel.read_excel(self.file.path.read_bytes()))
            except fastexcel.CalamineError as error:
                if "cell error value" not in str(error):
                    raise
                return self._load(fastexcel.read_excel(_with_plain_errors(self.file.path)))
        except (fastexcel.FastExcelError, OSError) as error:
            reason = reason_for(error)
            raise DataError(f"{self.file} is damaged, or is not a workbook: {reason}.") from error

    def _load(self, book: Any) -> pl.DataFrame:
        def load(sheet: str, dtype: str) -> Any:
            return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)

        # Unless one is named, take the first visible sheet that holds more than a column of notes.
        sheets, narrow = book.sheet_names, []
        for name in sheets if self.sheet is None else [self._named(sheets)]:
            sheet = load(name, "string")
            if sheet.visible == "visible" or self.sheet is not None:
                if sheet.width > 1:
                    break
                narrow.append(sheet)
        else:
            sheet = next((each for each in narrow if each.width), sheet)
        if self.sheet is None and len(sheets) > 1:
            others = [other for other in sheets if other != sheet.name]
            self.notes = (
                f"Read the sheet {quote(sheet.name)} of {self.file.title}, "
                f"not {listing(map(quote, others))}. "
                f"To choose another, pass {option('sheet', others[0])}.",
            )
        text = _with_durations(book, sheet.name, pl.DataFrame(sheet))
        return pl.DataFrame(list(map(_exact, text, pl.DataFrame(load(sheet.name, "float")))))

    def _named(self, sheets: list[str]) -> str:
        name = str(self.sheet)
        if found := matches(name, sheets):
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(sheets):
            return sheets[int(name) - 1]
        offer = suggestion(name, sheets, "sheets")
        raise DataError(f"{self.file} has no sheet {quote(name)}. {offer}")


def _with_plain_errors(path: Path) -> bytes:
    """A copy with #N/A for every error cell, since the library fails on #SPILL! and its like."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(copy, "w") as mended:
        for name in book.namelist():
            mended.writestr(
                name, re.sub(rb"(<(?:\w+:)?v>)#[A-Z_]+!?<", rb"\1#N/A<", book.read(name))
            )
    return copy.getvalue()


def _with_durations(book: Any, sheet: str, text: pl.DataFrame) -> pl.DataFrame:
    """Durations and times of day as days. The library spells them as dates from 1899 on."""
    cells = pl.all().cast(pl.String)
    early = text.select(cells.str.contains(r"^(18[0-9]|190)[0-9]-[0-9-]{5} ").fill_null(False))
    if not (names := [column.name for column in early if column.any()]):
        return text
    spans = pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration"))

    @cache
    def types(row: int) -> list[str]:
        found = book.load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1)
        return [column.dtype for column in found.selected_columns]

    for name in names:
        days = spans[name].dt.total_milliseconds() / 864e5
        if types(early[name].arg_max())[text.get_column_index(name)] != "duration":
            # Excel has no date before day 1, and times that pass midnight run on from there.
            days = days.set(~(early[name] & bool((days < 1).any())), None)
        text = text.with_columns(days.cast(pl.String).fill_null(text[name]))
    return text


def _exact(text: pl.Series, values: pl.Series) -> pl.Series:
    """The cells with all their digits, since the library's text stops at nine decimals."""
    text, values = text.cast(pl.String), values.cast(pl.Float64)
    is_rounded = (text.cast(pl.Float64, strict=False) != values) & values.is_finite()
    text = values.cast(pl.String).zip_with(is_rounded.fill_null(False), text)
    # A sheet's 1.234 is never a thousand, and a fourth decimal says so.
    text = text.str.replace(r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})$", "${1}0")
    return text.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "$1")


def _as_rows(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in frame.iter_rows()]
