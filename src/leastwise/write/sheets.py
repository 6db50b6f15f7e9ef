"""Excel workbooks, in which text stays text and nothing is cut short."""

import datetime as dt
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import xlsxwriter

from leastwise.errors import FileError, quote

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_FIRST_DAY = dt.date(1900, 3, 1).toordinal()
"""Before it, Excel's calendar is a day out, or has no dates."""
_STYLES: dict[Any, dict[str, Any]] = {
    "bold": {"bold": True},
    "faint": {"font_color": "#6b6b6b"},
    dt.date: {"num_format": "yyyy-mm-dd"},
    dt.datetime: {"num_format": "yyyy-mm-dd hh:mm:ss"},
    dt.time: {"num_format": "hh:mm:ss"},
}


class Formula(str):
    """One of our own. Any other text is written as text."""


class Sheet:
    """It is written a row at a time, from the top."""

    def __init__(self, book: Any, name: str) -> None:
        self.worksheet, self.rows = book.add_worksheet(name), 0
        self._styles = {key: book.add_format(style) for key, style in _STYLES.items()}

    def append(self, values: Iterable[Any] = (), style: str | None = None) -> None:
        self.require_room(1)
        for column, value in enumerate(values):
            if column == _MOST_COLUMNS:
                raise _too_much(f"{_MOST_COLUMNS:,} columns")
            if value is not None and value == value:
                self._write(column, value, self._styles.get(style))
        self.rows += 1

    def require_room(self, rows: int) -> None:
        if self.rows + rows > _MOST_ROWS:
            raise _too_much(f"{_MOST_ROWS:,} rows on a sheet")

    def append_header(self, names: Iterable[str]) -> None:
        self.append(names, "bold")
        self.worksheet.freeze_panes(self.rows, 0)

    def _write(self, column: int, value: Any, style: Any) -> None:
        sheet, at = self.worksheet, (self.rows, column)
        if isinstance(value, Formula):  # with no stored result, so that it is worked out on opening
            sheet.write_formula(*at, value, style, "")
        elif isinstance(value, bool):
            sheet.write_boolean(*at, value, style)
        elif _is_number(value):
            sheet.write_number(*at, value, style)
        elif _is_time(value):
            sheet.write_datetime(*at, value, self._styles[type(value)])
        elif len(text := str(value)) > _LONGEST_TEXT:
            raise _too_much(f"{_LONGEST_TEXT:,} characters in a cell, and {quote(text)} has more")
        elif text.startswith("<r>"):  # XlsxWriter would take it for its own markup
            sheet.write_rich_string(*at, text[0], text[1], text[2:], *[style] * bool(style))
        else:
            sheet.write_string(*at, text, style)


def _is_number(value: Any) -> bool:
    """An identifier or an amount of over 15 digits is not, since Excel would round it."""
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and Decimal(f"{value:.15g}") == value


def _is_time(value: Any) -> bool:
    """One with a zone is not, since Excel has none."""
    if not isinstance(value, dt.date | dt.time) or getattr(value, "tzinfo", None):
        return False
    return isinstance(value, dt.time) or value.toordinal() >= _FIRST_DAY


def _too_much(limit: str) -> FileError:
    return FileError(f"Excel holds at most {limit}. Choose another format.")


@contextmanager
def workbook(stream: BinaryIO) -> Iterator[Any]:
    """Its rows wait on disk, not in memory."""
    with TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        book = xlsxwriter.Workbook(stream, options)
        try:
            yield book
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                sheet.row_data_fh.close()
