"""A sheet of an Excel workbook, as a grid of text."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from leastwise.errors import DataError, listing, option, printable, quote, suggestion
from leastwise.read.files.ending import find_ending, find_opening
from leastwise.read.files.layout import find_layout, title_notes
from leastwise.read.files.table import Chunk, File, FileTable, Lines, RawRows, frame_of, matches

_MARGIN = 120
_CELLS_A_CHUNK = 1 << 19


@dataclass
class Grid(Chunk):
    """Rows of text that are already in memory."""

    rows: RawRows
    share: float = 1.0

    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        frame = self.rows.frame
        columns = {name: frame[name] for name in names}
        return self.rows._replace(frame=frame_of(columns, frame.height))

    def measure(self) -> tuple[int, int]:
        return self.rows.frame.height, 0


class SheetTable(FileTable):
    serial = True

    def __init__(self, file: File, sheet: str | None, header: bool) -> None:
        self.file, self.sheet = file, sheet
        head = _as_rows(self._cells.head(_MARGIN))
        self.layout = layout = find_layout(file, head, header)
        self.names, self.twins = tuple(layout.slots), layout.twins
        self.notes += title_notes(file, head, layout, f"row {layout.top + 1}")

        def below(row: int, names: list[str]) -> list[pl.DataFrame]:
            return [self._columns(names)[row : self._find_ending(row)[0]]]

        self.start, notes = find_opening(head, layout, below, self._place)
        self.notes += notes
        self.stop, self.ending = self._find_ending(self.start)

    def _find_ending(self, first: int) -> tuple[int, tuple[str, ...]]:
        start = max(first, self._cells.height - _MARGIN)
        kept, notes = find_ending(
            _as_rows(self._cells[start:]),
            self.layout,
            lambda row, names: [self._columns(names)[first : start + row]],
            lambda row: self._place(start + row),
        )
        return start + kept, notes

    def _place(self, row: int) -> str:
        return self.file.place(f"row {row + 1}")

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads the sheet for itself."""
        return {key: value for key, value in vars(self).items() if key != "_cells"}

    def chunks(self, columns: int = 0) -> Iterator[Grid]:
        frame = self._columns(self.names)
        written = self._cells.select(pl.any_horizontal(pl.all().str.strip_chars() != ""))
        rows = np.flatnonzero(written.to_series().fill_null(False).to_numpy()[: self.stop])
        rows = rows[rows >= self.start]
        if self.keeps_blanks and len(rows):
            rows = np.arange(self.start, rows[-1] + 1)
        count = 1 + len(rows) * frame.width // _CELLS_A_CHUNK
        for offsets in np.array_split(rows, count):
            origin = Lines(source=self.file, first=1, offsets=offsets, noun="row")
            yield Grid(RawRows(frame[offsets], origin, self.ending), 1 / count)

    def _columns(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame({name: self._cells[:, self.layout.slots[name]] for name in names})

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
