"""Split delimited text into records, and make sure that each has all its fields."""

import csv
import io
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from leastwise.arrays import Integers
from leastwise.errors import counted, quote
from leastwise.read.files.layout import Layout, filled
from leastwise.read.files.table import frame_of
from leastwise.read.files.text.marks import occurrences, record_ends

_LONGEST_CELL = 1 << 26


class Malformed(Exception):
    """A record is damaged. The arguments are its offset in lines, and what is wrong."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    cell: str | None = None
    """The pattern of one cell, if the columns are aligned with spaces."""

    def records(self, lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Each record with the index of its first line. This is the slow and tolerant reader."""
        if self.cell:
            for i, line in enumerate(lines):
                yield i, [cell.strip('"') for cell in re.findall(self.cell, line)]
            return
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        reader, start = self._reader(lines), 0
        for record in reader:
            yield start, record
            start = reader.line_num

    def boundary(self, data: bytes) -> int:
        """A place near the end of `data` at which a record begins."""
        data = data[: data.rfind(b"\n") + 1]
        if self.cell or b'"' not in data:
            return len(data)
        if ends := record_ends(data, self.separator):
            return int(ends.places[-1]) + 1 if len(ends.places) else 0
        lines = lines_of(data.decode("latin-1"))
        return sum(map(len, lines[: max(start for start, _ in self.records(lines))]))

    def parse(
        self, data: bytes, layout: Layout, names: Sequence[str], plain: Set[str], blanks: bool
    ) -> tuple[pl.DataFrame, Integers | None]:
        """These columns, and the line on which each row began, unless each line is a row."""
        frame, offsets = None, None
        if not self.cell and b'"' not in data:
            with suppress(pl.exceptions.PolarsError):
                frame = self._parsed(data, layout, names, plain)
        # Polars pads short rows and clips long ones. But a short row ends in a null, and if there
        # is none, a long row shows in the number of separators.
        if (
            frame is None
            or frame.to_series(-1).has_nulls()
            or occurrences(data, self.separator) != frame.height * (layout.width - 1)
        ):
            regular, offsets = self.regular(data, layout, blanks)
            if frame is None or regular is not data:
                frame = self._parsed(regular, layout, names, plain)
        columns = {name: frame.get_column(str(layout.slots[name])) for name in names}
        return frame_of(columns, frame.height), offsets

    def regular(self, data: bytes, layout: Layout, blanks: bool) -> tuple[bytes, Integers]:
        """The records as Polars can be trusted to read them, and the line on which each began."""
        separated = self._separated(data) if self.cell else data
        if (offsets := self._offsets(separated, layout.width)) is not None:
            return separated, offsets
        lines = lines_of(data.decode())
        text, starts = io.StringIO(), []
        writer = csv.writer(text, delimiter=self.separator)
        for start, record in self.records([*lines, "\n"]):
            if "\n" in "".join(record):
                self._check_quotes(lines, start)
            if start == len(lines):
                break
            if not record and layout.width == 1 and not lines[start - 1].endswith("\r"):
                record = [""]
            fits = len(record) in layout.widths
            is_kept = fits and (blanks or lines[start].strip(self.separator + "\r\n"))
            if not (filled(record) or is_kept):
                continue
            if not fits:
                raise Malformed(
                    start,
                    f"{quote(lines[start].strip())} has {counted(len(record), 'field')}, but the "
                    f"table has {counted(layout.width, 'column')}. Fix the row; a cell that holds "
                    "the separator needs quotes.",
                )
            writer.writerow((record + [""] * layout.width)[: layout.width])
            starts.append(start)
        return text.getvalue().encode(), np.array(starts, np.int64)

    def _parsed(
        self, data: bytes, layout: Layout, names: Sequence[str], plain: Set[str]
    ) -> pl.DataFrame:
        """These columns and the last one, each named by its place."""
        slots, width = layout.slots, layout.width
        floats = {slots[name] for name in plain}
        # Or Polars would take a first cell such as "x^2" for a compressed stream.
        guard = b"\n" * data.startswith(b"x")
        try:
            return pl.read_csv(
                guard + data,
                has_header=False,
                skip_lines=len(guard),
                separator=self.separator,
                schema={str(i): pl.Float64 if i in floats else pl.String for i in range(width)},
                columns=sorted({width - 1, *(slots[name] for name in names)}),
            )
        except pl.exceptions.ComputeError:
            if not plain:
                raise
            return self._parsed(data, layout, names, frozenset())

    def _separated(self, data: bytes) -> bytes:
        lines = pl.Series(data.decode().split("\n"))
        cells = lines.str.extract_all(str(self.cell)).list.join(self.separator)
        return str(cells.str.join("\n").item()).encode()

    def _reader(self, lines: Any, strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)

    def _check_quotes(self, lines: Sequence[str], start: int) -> None:
        """A quote that is left open would swallow the rows below it."""
        try:
            next(self._reader((lines[i] for i in range(start, len(lines))), strict=True))
        except csv.Error:
            problem = f"a quote in {quote(lines[start].strip())} is never closed. Fix the row."
            raise Malformed(start, problem) from None

    def _offsets(self, data: bytes, width: int) -> Integers | None:
        """The line of each record, if all have the right width and none is blank."""
        if not (found := record_ends(data, self.separator)):
            return None
        ends, text = found.places, np.frombuffer(data, np.uint8)
        if not len(ends) or ends[-1] != len(data) - 1 or (found.fields != width).any():
            return None
        lengths = np.diff(ends, prepend=-1) - (text[ends - 1] == ord("\r"))
        if lengths.min() <= width:
            return None
        if found.lines == len(ends):
            return np.arange(len(ends))
        return np.searchsorted(np.flatnonzero(text == ord("\n")), np.append(0, ends[:-1] + 1))


def lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()
