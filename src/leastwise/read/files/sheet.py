"""A sheet of an Excel workbook, as a grid of text."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from leastwise.errors import DataError, listing, option, printable, quote, suggestion
from leastwise.options.reading import Reading
from leastwise.read.files.layout import find_footnotes, find_layout, footnote_notes
from leastwise.read.files.table import File, FileTable, HeldChunk, Lines, RawRows, matches

_MARGIN = 120
_CELLS_A_CHUNK = 1 << 19


class SheetTable(FileTable):
    signature = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
    suffixes = (".xlsx", ".xlsm", ".xls")
    serial = True

    def __init__(self, file: File, reading: Reading) -> None:
        self.file, self.sheet, self.keeps_blanks = file, reading.sheet, reading.every_row
        self.layout = layout = find_layout(file, _as_rows(self._cells.head(_MARGIN)), reading)
        self.names, self.twins = tuple(layout.slots), layout.twins
        self.notes += layout.title_notes(file, f"row {layout.top + 1}")
        start = max(layout.start, self._cells.height - _MARGIN)
        tail = _as_rows(self._cells[start:])
        kept = find_footnotes(tail, layout, reading)
        self.stop = start + kept
        if kept < len(tail):
            self.notes += footnote_notes(tail[kept], file.place(f"row {self.stop + 1}"))

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads the sheet for itself."""
        return {key: value for key, value in vars(self).items() if key != "_cells"}

    @property
    def rough_rows(self) -> int:
        return self.stop - self.layout.start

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
            book = fastexcel.read_excel(self.file.path.read_bytes())

            def load(sheet: str, dtype: Any) -> pl.DataFrame:
                found = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
                return pl.DataFrame(found)

            sheets = book.sheet_names
            # Unless one is named, take the first sheet that holds more than a column of notes.
            for sheet in sheets if self.sheet is None else [self._named(sheets)]:
                if (text := load(sheet, "string")).width > 1:
                    break
            else:
                sheet = sheets[0] if self.sheet is None else sheet
                text = load(sheet, "string")
            values = load(sheet, "float")
            text = _with_durations(book, sheet, text)
        except (fastexcel.FastExcelError, OSError) as error:
            reason = printable(str(error).splitlines()[0])
            raise DataError(f"{self.file} is damaged, or is not a workbook: {reason}.") from error
        if self.sheet is None and len(sheets) > 1:
            others = [other for other in sheets if other != sheet]
            self.notes = (
                f"Read the sheet {quote(sheet)} of {self.file.title}, "
                f"not {listing(map(quote, others))}. "
                f"To choose another, pass {option('sheet', others[0])}.",
            )
        return pl.DataFrame(list(map(_exact, text, values)))

    def _named(self, sheets: list[str]) -> str:
        name = str(self.sheet)
        if found := matches(name, sheets):
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(sheets):
            return sheets[int(name) - 1]
        offer = suggestion(name, sheets, "sheets")
        raise DataError(f"{self.file} has no sheet {quote(name)}. {offer}")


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
