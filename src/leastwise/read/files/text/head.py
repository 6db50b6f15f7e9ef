"""What a text file's first lines show: how it is split, and where its table begins."""

import codecs
import re
from dataclasses import dataclass

from leastwise.options.reading import Reading
from leastwise.read.files.layout import Headless, Layout, find_layout
from leastwise.read.files.table import HEAD, File
from leastwise.read.files.text.records import Dialect, lines_of
from leastwise.read.files.text.sniff import aligned, separated
from leastwise.read.files.text.stream import TextStream

_LINES = 300
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1e]")


@dataclass(frozen=True)
class Head:
    dialect: Dialect
    layout: Layout
    preamble: bytes
    """All that stands above the first row: titles and the header."""
    header_line: int
    first_line: int
    bytes_a_line: float
    has_quotes: bool
    has_broken_cells: bool
    """Whether some cell holds a line end."""

    @classmethod
    def of(cls, stream: TextStream, head: bytes, reading: Reading) -> "Head":
        mark = codecs.BOM_UTF8 * head.startswith(codecs.BOM_UTF8)
        raw = head.removeprefix(mark).splitlines(keepends=True)
        raw = raw[: -1 if len(head) >= HEAD and len(raw) > 1 else None][:_LINES]
        text = stream.utf8(b"".join(raw)).decode()
        if len(_CONTROL.findall(text)) > 2 + len(text) // 200:
            stream.refuse_binary()
        lines = lines_of(text)
        dialect, layout, starts = _find_table(stream.file, lines, reading)
        first = [*starts, len(lines)][layout.start]
        return cls(
            dialect,
            layout,
            preamble=mark + b"".join(raw[:first]),
            header_line=starts[layout.top] + 1,
            first_line=first + 1,
            bytes_a_line=sum(map(len, raw[first:] or raw)) / len(raw[first:] or raw),
            has_quotes='"' in lines[-1],
            has_broken_cells=len(starts) < len(lines),
        )

    def fits(self, head: bytes) -> bool:
        """Whether another file begins in the same way, so that it needs no look of its own."""
        layout, start = self.layout, len(self.preamble)
        row = head[start : head.find(b"\n", start)]
        return (
            self.preamble.endswith(b"\n")
            and head.startswith(self.preamble)
            and bool(layout.looks)
            and len(layout.slots) == layout.width > 1
            and not self.dialect.cell
            and row.count(self.dialect.separator.encode()) == layout.width - 1
        )


def _find_table(
    file: File, lines: list[str], reading: Reading
) -> tuple[Dialect, Layout, list[int]]:
    """The dialect, the layout, and the line on which each record begins."""

    def attempt(dialect: Dialect, lines: list[str]) -> tuple[Dialect, Layout, list[int]]:
        records = dict(dialect.records(lines))
        layout = find_layout(file, [*records.values()], reading, dialect.separator == "\t")
        return dialect, layout, [*records]

    def by_spaces() -> tuple[Dialect, Layout, list[int]]:
        # NumPy and instruments write the header as a comment.
        bare = [line.removeprefix("# " * reading.header) for line in lines]
        return attempt(aligned(bare), bare)

    if not (dialect := separated(lines)):
        return by_spaces()
    try:
        _, layout, starts = found = attempt(dialect, lines)
    except Headless:
        if dialect.separator in lines[0]:
            raise
        return by_spaces()  # the commas were decimal marks
    rows = lines[[*starts, len(lines)][layout.start] :]
    below = [len(record) > 1 for _, record in dialect.records(rows) if record]
    return found if any(below) or not below else by_spaces()  # or they were a title's
