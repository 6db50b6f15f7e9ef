"""Delimited text, cut into chunks that are parsed side by side."""

from collections import deque
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice, pairwise
from typing import Any

import polars as pl

from leastwise.errors import DataError
from leastwise.options.reading import Reading
from leastwise.read.files.layout import Row, filled, find_footnotes, footnote_notes
from leastwise.read.files.table import Chunk, File, FileTable, Lines, Miscut, RawRows
from leastwise.read.files.text.head import Head
from leastwise.read.files.text.marks import occurrences
from leastwise.read.files.text.records import Malformed, lines_of
from leastwise.read.files.text.stream import LONGEST_ROW, TextStream
from leastwise.read.totals.suspects import REACH

CHUNK_BYTES = 8 << 20
_TAIL = 1 << 13
_BYTES_A_PACKED_BYTE = 3


class TextTable(FileTable):
    """Chunks are cut at any line end, unless that could be wrong; then they are cut in turn."""

    streams = True

    def __init__(self, file: File, reading: Reading, head: Head | None = None) -> None:
        stream = TextStream(file)
        if head is None:
            stream, first_lines = TextStream.of(file, reading.encoding)
            head = Head.of(stream, first_lines, reading)
        self.file, self.stream, self.head, self.reading = file, stream, head, reading
        layout = head.layout
        self.names, self.twins = tuple(layout.slots), layout.twins
        self.notes = layout.title_notes(self.file, f"line {head.header_line}")
        self.serial = head.has_broken_cells or not stream.can_seek
        size = file.size * (_BYTES_A_PACKED_BYTE if file.packing else 1)
        self.rough_rows = round(size / head.bytes_a_line)
        self.line_counts: dict[range, int] = {}
        """Of the chunks that have been read."""
        self._last_values: int | None = None

    def twin(self, file: File, head: bytes) -> "TextTable | None":
        if self.stream.encoding or self.stream.returns or not self.head.fits(head):
            return None
        return TextTable(file, self.reading, self.head)

    def __getstate__(self) -> dict[str, Any]:
        """A chunk that goes to a worker has been told its first line."""
        return vars(self) | {"line_counts": {}}

    def cut_in_turn(self) -> None:
        self.serial, self._last_values = True, None

    def chunks(self, columns: int = 0) -> Iterator["TextChunk"]:
        head, size = self.head, self.file.size
        # Memory goes by the cell rather than the byte, and checking quotes takes as much again.
        density = min(1, max(head.bytes_a_line / head.layout.width, 2) / 8)
        most = 1 + int(CHUNK_BYTES * density / (1 + head.has_quotes))
        start = len(head.preamble)
        line: int | None = head.first_line
        if not self.serial:
            count = max(1, round((size - start) / most))
            for cuts in pairwise(start + (size - start) * i // count for i in range(count + 1)):
                span = range(*cuts)
                yield TextChunk(
                    len(span) / size, cuts[0] == start, cuts[1] == size, self, span, line
                )
                line = line + self.line_counts[span] if line and span in self.line_counts else None
            return
        with self.stream.opened() as (stream, raw):
            stream.read(start)
            data, line, done = stream.read(most), head.first_line, 0
            while len(ahead := stream.read(most)) > most // 2:
                # A quote that is never closed must not draw the whole file into memory.
                cut = head.dialect.boundary(data) or len(data) * (len(data) > LONGEST_ROW)
                share, done = (raw.tell() - done) / size, raw.tell()
                if cut:
                    yield TextChunk(share, line == head.first_line, False, self, data[:cut], line)
                line += occurrences(data[:cut], "\n")
                data = data[cut:] + ahead
            yield TextChunk(
                1 - done / size, line == head.first_line, True, self, data + ahead, line
            )

    def last_values(self) -> int:
        """The first line of the last chunk that holds any value."""
        if self._last_values is None:
            last = deque(filter(TextChunk.has_values, self.chunks()), maxlen=1)
            self._last_values = last[0].first_line() if last else 0
        return self._last_values


@dataclass
class TextChunk(Chunk):
    table: TextTable
    content: range | bytes
    """The lines that begin in this range of the file, or the lines themselves."""
    line: int | None
    _ending: tuple[bytes, list[Row], tuple[str, ...]] | None = field(default=None, repr=False)

    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        data, head = self._body(), self.table.head
        try:
            frame, offsets = head.dialect.parse(data, head.layout, names, plain, self._keeps_blanks)
        except Malformed as damage:
            raise self._error(damage, data) from None
        self._count_lines(frame.height if offsets is None else occurrences(data, "\n"))
        return self._rows(frame, offsets)

    def joins(self, other: Chunk) -> bool:
        return isinstance(other, TextChunk) and other.table.head is self.table.head

    def read_with(
        self, others: Sequence[Any], names: Sequence[str], plain: Set[str]
    ) -> list[RawRows]:
        chunks, head = [self, *others], self.table.head
        bodies = [chunk._body() for chunk in chunks]
        ends = [0, *accumulate(body.count(b"\n") for body in bodies)]
        with suppress(Malformed):
            data = b"".join(bodies)
            frame, _ = head.dialect.parse(data, head.layout, names, plain, self._keeps_blanks)
            if frame.height == ends[-1]:  # each line is a row
                spans = zip(chunks, pairwise(ends), strict=True)
                return [chunk._rows(frame.slice(a, b - a), None) for chunk, (a, b) in spans]
        return [chunk.read(names, plain) for chunk in chunks]

    def measure(self) -> int:
        data, head = self._body(), self.table.head
        self._count_lines(occurrences(data, "\n"))
        try:
            return len(head.dialect.regular(data, head.layout, self._keeps_blanks)[1])
        except Malformed as damage:
            raise self._error(damage, data) from None

    def head(self) -> Sequence[Row]:
        reach = int(4 * REACH * self.table.head.bytes_a_line)
        data = self._body()
        lines = lines_of(data[: data.find(b"\n", reach) + 1 or None].decode())
        records = (record for _, record in self.table.head.dialect.records(lines))
        return list(islice(self._cells(records), REACH))

    def tail(self) -> Sequence[Row]:
        return list(islice(self._cells(reversed(self._end()[1])), REACH))[::-1]

    def has_values(self) -> bool:
        return bool(self._end_of_values(self._end()[0] if self.is_last else self._lines()))

    def first_line(self) -> int:
        """This is slow unless the chunks above have been read."""
        if self.line is None:
            line = self.table.head.first_line
            for chunk in self.table.chunks():
                if chunk.content == self.content or not isinstance(chunk.content, range):
                    break
                line += self.table.line_counts.get(chunk.content) or occurrences(
                    chunk._lines(), "\n"
                )
            self.line = line
        return self.line

    @property
    def _keeps_blanks(self) -> bool:
        return self.table.reading.every_row

    def _count_lines(self, count: int) -> None:
        if isinstance(self.content, range) and not self._keeps_blanks:
            self.table.line_counts[self.content] = count

    def _rows(self, frame: pl.DataFrame, offsets: Any) -> RawRows:
        notes = self._end()[2] if self.is_last else ()
        self._ending = None  # the rows may be kept, and they know this chunk
        origin = Lines(source=self.table.file, first=self.line or self.first_line, offsets=offsets)
        return RawRows(frame, origin, notes)

    def _cells(self, records: Any) -> Iterator[Row]:
        """Of each record that is a row, the cells of the table's columns."""
        layout = self.table.head.layout
        for record in records:
            if len(record) in layout.widths and filled(record):
                yield [record[slot] for slot in layout.slots.values()]

    def _error(self, damage: Malformed, data: bytes) -> Exception:
        if not self.table.serial and b'"' in data:
            return Miscut()
        offset, problem = damage.args
        return DataError(f"{self.table.file}, line {self.first_line() + offset}: {problem}")

    def _body(self) -> bytes:
        """The lines that hold rows."""
        data = self._end()[0] if self.is_last else self._lines()
        if not self._keeps_blanks or (end := self._end_of_values(data)) == len(data):
            return data
        is_end = self.is_last or self.first_line() >= self.table.last_values()
        return data[:end] if is_end else data

    def _end_of_values(self, data: bytes) -> int:
        written = len(data.rstrip(f"{self.table.head.dialect.separator} \r\n".encode()))
        return written and data.find(b"\n", written) + 1

    def _lines(self) -> bytes:
        data, start = self.content, len(self.table.head.preamble)
        if isinstance(data, range):
            with self.table.stream.opened() as (stream, _):

                def line_start(cut: int) -> int:
                    if cut in (start, self.table.file.size):
                        return cut
                    return int(stream.seek(cut - 1) + len(stream.readline()))

                stop, begin = line_start(data.stop), line_start(data.start)
                stream.seek(begin)
                data = bytes(stream.read(stop - begin))
        return self.table.stream.utf8(data + b"\n" if data[-1:] not in b"\n" else data)

    def _end(self) -> tuple[bytes, list[Row], tuple[str, ...]]:
        """The lines without the footnotes under them, their last records, and a note."""
        if self._ending:
            return self._ending
        data, table, head = self._lines(), self.table, self.table.head
        reach = _TAIL + int(2 * REACH * head.bytes_a_line)
        start = head.dialect.boundary(data[:-reach]) if len(data) > reach else 0
        lines = lines_of(data[start:].decode())
        records = dict(head.dialect.records(lines))
        rows: list[Row] = [*records.values()]
        keep, notes = find_footnotes(rows, head.layout, table.reading), tuple[str, ...]()
        if keep < len(rows):
            data = data[: start + len("".join(lines[: [*records][keep]]).encode())]
            line = self.first_line() + occurrences(data, "\n")
            notes = footnote_notes(rows[keep], table.file.place(f"line {line}"))
        self._ending = data, rows[:keep], notes
        return self._ending
