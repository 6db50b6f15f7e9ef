"""CSV and its cousins, read in blocks."""

import codecs
import gzip
import re
import zlib
from collections import deque
from collections.abc import Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NoReturn, TypeAlias

import polars as pl

from leastwise.errors import DataError, printable
from leastwise.read.files.ending import find_ending, find_opening
from leastwise.read.files.layout import Headless, Layout, find_layout, title_notes
from leastwise.read.files.records import Dialect, Malformed, lines_of, occurrences
from leastwise.read.files.sniff import aligned, encoding_of, separated
from leastwise.read.files.table import Chunk, File, FileTable, Lines, RawRows, frame_of
from leastwise.read.source import Reconsider

BLOCK = 8 << 20
_HEAD, _HEAD_LINES, _TAIL = 1 << 16, 300, 1 << 13
_LONGEST_ROW = 1 << 25
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1e]")

Found: TypeAlias = tuple[Dialect, Layout, list[tuple[int, list[str]]]]
"""How a file is split, where its table lies, and its first records with their lines."""


class Miscut(Reconsider):
    """A block of this file may begin or end inside a quoted cell."""


class TextTable(FileTable):
    """Blocks are cut at any line end, unless that could be wrong; then they are cut in turn."""

    def __init__(self, file: File, header: bool, zipped: bool) -> None:
        self.file, self.zipped = file, zipped
        self.wide: str | None = None
        self.returns = False
        self.ending: tuple[int, tuple[str, ...]] | None = None
        head = self._head()
        if b"\0" in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = encoding_of(head) or ""
            if encoding.startswith("utf_16"):
                self.wide = encoding
                head = self._head()
        self.returns = head.count(b"\r") > head.count(b"\n") and b"\r\n" not in head
        raw = head.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        raw = raw[: -1 if len(head) >= _HEAD and len(raw) > 1 else None][:_HEAD_LINES]
        text = self.utf8(b"".join(raw)).decode()
        if len(_CONTROL.findall(text)) > 2 + len(text) // 200:
            self._refuse_binary()
        lines = lines_of(text)
        self.dialect, self.layout, records = self._find_table(lines, header)
        starts = [*(start for start, _ in records), len(lines)]
        self.names, self.twins = tuple(self.layout.slots), self.layout.twins
        rows = [record for _, record in records]
        self.notes = title_notes(file, rows, self.layout, f"line {starts[self.layout.top] + 1}")
        # Memory goes by the cell rather than the byte, and checking quotes takes as much again.
        bytes_a_cell = len(text) / (len(lines) * self.layout.width)
        self.block = 1 + int(
            BLOCK * min(1, max(bytes_a_cell, 2) / 8) / (2 if '"' in lines[-1] else 1)
        )
        self.serial = zipped or self.returns or bool(self.wide) or len(records) < len(lines)

        def begin(row: int) -> None:
            self.first_line, self.ending = starts[row] + 1, None
            self.start = sum(map(len, raw[: starts[row]]))
            self.start += len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)

        def below(row: int, names: list[str]) -> Iterator[pl.DataFrame]:
            begin(row)
            self.serial = True  # so that no block can be miscut
            return (block.read(names).frame for block in self.chunks())

        serial = self.serial
        first, notes = find_opening(
            rows, self.layout, below, lambda row: file.place(f"line {starts[row] + 1}")
        )
        self.serial, self.notes = serial, self.notes + notes
        begin(first)

    def cut_in_turn(self) -> None:
        self.serial, self.ending = True, None

    def chunks(self, columns: int = 0) -> Iterator["TextChunk"]:
        size, block = self.file.size, self.block
        if not self.serial:
            count = max(1, round((size - self.start) / block))
            cuts = [self.start + (size - self.start) * i // count for i in range(count + 1)]
            for start, stop in pairwise(cuts):
                yield TextChunk(self, (stop - start) / size, stop == size, range(start, stop))
            return
        with self.opened() as (stream, raw):
            stream.read(self.start)
            data, line, done = stream.read(block), self.first_line, 0
            while len(ahead := stream.read(block)) > block // 2:
                # A quote that is never closed must not draw the whole file into memory.
                cut = self.dialect.boundary(data) or len(data) * (len(data) > _LONGEST_ROW)
                share, done = (raw.tell() - done) / size, raw.tell()
                yield TextChunk(self, share, False, data[:cut], line)
                line += occurrences(data[:cut], "\n")
                data = data[cut:] + ahead
            yield TextChunk(self, 1 - done / size, True, data + ahead + stream.read(), line)

    @cached_property
    def last_block(self) -> int:
        """The first line of the last block that holds any value."""
        last = deque(filter(TextChunk.has_values, self.chunks()), maxlen=1)
        return last[0]._first_line() if last else 0

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, Any]]:
        """The text as bytes in which ASCII is itself, and the file beneath."""
        self.file.check()
        try:
            with ExitStack() as stack:
                stream: Any = stack.enter_context(self.file.path.open("rb"))
                raw = stream
                if self.zipped:
                    stream = stack.enter_context(gzip.open(stream))
                if self.wide or self.returns:
                    stream = _Recoded(stream, self.wide, self.returns)
                yield stream, raw
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            reason = printable(getattr(error, "strerror", None) or error)
            raise DataError(f"{self.file} is damaged or cannot be read: {reason}.") from error

    def utf8(self, data: bytes) -> bytes:
        """Judged a block at a time, since the first accent may come anywhere."""
        if data.isascii():
            return data
        encoding = encoding_of(data) or self._refuse_binary()
        return data if encoding == "utf_8" else data.decode(encoding).encode()

    def parse(self, data: bytes, names: Sequence[str], plain: Set[str]) -> pl.DataFrame:
        """These columns and the last one, each named by its place."""
        slots, width = self.layout.slots, self.layout.width
        floats = {slots[name] for name in plain}
        guard = b"\n" * data.startswith(b"x")  # or Polars would take "x^2" for a zlib stream
        try:
            return pl.read_csv(
                guard + data,
                has_header=False,
                skip_lines=len(guard),
                separator=self.dialect.separator,
                schema={str(i): pl.Float64 if i in floats else pl.String for i in range(width)},
                columns=sorted({width - 1, *(slots[name] for name in names)}),
            )
        except pl.exceptions.ComputeError:
            if not plain:
                raise
            return self.parse(data, names, frozenset())

    def _head(self) -> bytes:
        with self.opened() as (stream, _):
            head: bytes = stream.read(_HEAD)
            while len(head.splitlines()) < 8 and len(head) < _LONGEST_ROW:
                if not (more := stream.read(len(head))):
                    return head + b"\n" * (len(head) >= _HEAD)
                head += more
        return head

    def _find_table(self, lines: list[str], header: bool) -> Found:
        def attempt(dialect: Dialect, lines: list[str]) -> Found:
            records = list(dialect.records(lines))
            rows = [record for _, record in records]
            return dialect, find_layout(self.file, rows, header, dialect.separator == "\t"), records

        def by_spaces() -> Found:
            # NumPy and instruments write the header as a comment.
            bare = [line.removeprefix("# " * header) for line in lines]
            return attempt(aligned(bare), bare)

        if not (dialect := separated(lines)):
            return by_spaces()
        try:
            _, layout, records = found = attempt(dialect, lines)
        except Headless:
            if dialect.separator in lines[0]:
                raise
            return by_spaces()  # the commas were decimal marks
        below = [len(record) > 1 for _, record in records[layout.start :] if record]
        return found if any(below) or not below else by_spaces()  # or they were a title's

    def _refuse_binary(self) -> NoReturn:
        raise DataError(
            f"{self.file} is binary, or text in an unusual encoding. "
            "Save it as CSV in UTF-8, as Parquet or as an Excel workbook."
        )


class _Recoded:
    """A stream of UTF-16 as UTF-8, or of lines that end in CR as lines that end in LF."""

    def __init__(self, stream: Any, encoding: str | None, returns: bool) -> None:
        self.stream = codecs.getreader(encoding or "latin-1")(stream)
        self.encoding, self.returns, self.spare = "utf-8" if encoding else "latin-1", returns, b""

    def read(self, size: int = -1) -> bytes:
        data: bytes = self.spare + self.stream.read(size).encode(self.encoding)
        data, self.spare = (data[:size], data[size:]) if size >= 0 else (data, b"")
        return data.replace(b"\r", b"\n") if self.returns else data


@dataclass
class TextChunk(Chunk):
    table: TextTable
    share: float
    is_last: bool
    content: range | bytes
    """The lines that begin in this range of the file, or the lines themselves."""
    line: int | None = None

    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        data, notes = self._body()
        if self.table.keeps_blanks:
            end = self._end_of_values(data)
            if end < len(data) and (self.is_last or self._first_line() >= self.table.last_block):
                data = data[:end]
        return self._rows(data, names, plain)._replace(notes=notes)

    def measure(self) -> tuple[int, int]:
        data, _ = self._body()
        return len(self._regular(data)[1]), occurrences(data, "\n")

    def follow(self, lines: int) -> None:
        self.line = self.table.first_line + lines

    def has_values(self) -> bool:
        return bool(self._end_of_values(self._body()[0]))

    def _end_of_values(self, data: bytes) -> int:
        written = len(data.rstrip(f"{self.table.dialect.separator} \r\n".encode()))
        return written and data.find(b"\n", written) + 1

    def _rows(self, data: bytes, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        table, frame, offsets = self.table, None, None
        if not table.dialect.cell and b'"' not in data:
            with suppress(pl.exceptions.PolarsError):
                frame = table.parse(data, names, plain)
        # Polars pads short rows and clips long ones. But a short row ends in a null, and if there
        # is none, a long row shows in the number of separators.
        if (
            frame is None
            or frame.to_series(-1).has_nulls()
            or occurrences(data, table.dialect.separator) != frame.height * (table.layout.width - 1)
        ):
            regular, offsets = self._regular(data)
            if frame is None or regular is not data:
                frame = table.parse(regular, names, plain)
        columns = {name: frame.get_column(str(table.layout.slots[name])) for name in names}
        first = self.line or self._first_line
        origin = Lines(source=table.file, first=first, offsets=offsets)
        return RawRows(frame_of(columns, frame.height), origin)

    def _regular(self, data: bytes) -> tuple[bytes, Any]:
        table = self.table
        try:
            return table.dialect.regular(data, table.layout, table.keeps_blanks)
        except Malformed as damage:
            if not table.serial and b'"' in data:
                raise Miscut from None
            offset, problem = damage.args
            line = self._first_line() + offset
            raise DataError(f"{table.file}, line {line}: {problem}") from None

    def _lines(self) -> bytes:
        data = self.content
        if isinstance(data, range):
            with self.table.opened() as (stream, _):
                start, stop = (self._line_start(stream, cut) for cut in (data.start, data.stop))
                stream.seek(start)
                data = bytes(stream.read(stop - start))
        return self.table.utf8(data if data.endswith(b"\n") else data + b"\n")

    def _line_start(self, stream: Any, cut: int) -> int:
        if cut == self.table.start:
            return cut
        stream.seek(cut - 1)
        return cut - 1 + len(stream.readline())

    def _first_line(self) -> int:
        if self.line or not isinstance(self.content, range):
            return self.line or 0
        with self.table.opened() as (stream, _):
            stop = self._line_start(stream, self.content.start)
            stream.seek(self.table.start)
            sizes = (min(BLOCK, stop - at) for at in range(self.table.start, stop, BLOCK))
            self.follow(sum(occurrences(stream.read(n), "\n") for n in sizes))
        return self._first_line()

    def _body(self) -> tuple[bytes, tuple[str, ...]]:
        """The lines without what stands under the table, and notes on that."""
        data, table = self._lines(), self.table
        if not self.is_last:
            return data, ()
        table.ending = table.ending or self._find_ending(data)
        return data[: table.ending[0]], table.ending[1]

    def _find_ending(self, data: bytes) -> tuple[int, tuple[str, ...]]:
        table = self.table
        start = table.dialect.boundary(data[: -_TAIL - 100 * table.layout.width])
        lines = lines_of(data[start:].decode())
        records = list(table.dialect.records(lines))

        def offset(row: int) -> int:
            if row == len(records):
                return len(data)
            return start + len("".join(lines[: records[row][0]]).encode())

        def above(row: int, names: list[str]) -> Iterator[pl.DataFrame]:
            yield self._rows(data[: offset(row)], names).frame
            yield from (block.read(names).frame for block in table.chunks() if not block.is_last)

        def place(row: int) -> str:
            line = self._first_line() + occurrences(data[: offset(row)], "\n")
            return table.file.place(f"line {line}")

        keep, notes = find_ending([record for _, record in records], table.layout, above, place)
        return offset(keep), notes
