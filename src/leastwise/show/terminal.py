"""Sections as text that fits a terminal, with users' control characters spelled out."""

import re
import textwrap
from collections.abc import Iterable

from leastwise.errors import printable
from leastwise.show.tables import Heading, Note, Section, Table

WIDTH = 80


def as_text(sections: Iterable[Section], colour: bool = False) -> str:
    def painted(line: str, code: int) -> str:
        return f"\x1b[{code}m{line}\x1b[0m" if colour else line

    lines: list[str] = []
    before: Section | None = None
    for section in sections:
        runs_on = (
            isinstance(before, Heading)
            or isinstance(before, Note) is isinstance(section, Note) is True
        )
        lines += [""] * (before is not None and not runs_on)
        if isinstance(section, Table):
            for part in _fitting(section):
                header, *body = _aligned(part)
                lines += [painted(header, 2), *body, ""]
            lines.pop()
        elif isinstance(section, Heading):
            lines += [painted(line, 1) for line in wrapped(section.text, "", "  ")]
        elif isinstance(section, Note):
            lines += [painted(line, 33) for line in wrapped(section.text, "* ", "  ")]
        else:
            lines += wrapped(section)
        before = section
    return "\n".join(lines)


def wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    text = re.sub(r"(?<= [-+]) ", "\0", printable(text))  # a sign stays with its term
    for width in range(WIDTH, 0, -4):  # some scripts take two cells a letter
        lines = textwrap.wrap(
            text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
        lines = [line.replace("\0", " ") for line in lines]
        if all(_width(line) <= WIDTH for line in lines):
            break
    return lines


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _widths(table: Table) -> list[int]:
    columns = zip(table.header, *table.rows, strict=True)
    return [max(_width(printable(cell)) for cell in column) for column in columns]


def _fitting(table: Table) -> list[Table]:
    """The table, in as many parts as its columns of numbers need, each with the names."""
    widths, labels = _widths(table), table.labels
    room = WIDTH - min(sum(widths[:labels]) + 2 * labels - 2, 12)
    parts: list[list[int]] = [[]]
    for column in range(labels, len(widths)):
        if parts[-1] and sum(widths[c] + 2 for c in (*parts[-1], column)) > room:
            parts.append([])
        parts[-1].append(column)
    picks = [[*range(labels), *part] for part in parts]
    return [
        Table(
            [table.header[c] for c in pick], [[row[c] for c in pick] for row in table.rows], labels
        )
        for pick in picks
    ]


def _aligned(table: Table) -> list[str]:
    """A name that is too long for its column gets a line of its own."""
    widths, labels = _widths(table), table.labels
    room = min(sum(widths[:labels]) + 2 * labels - 2, WIDTH - sum(w + 2 for w in widths[labels:]))
    if labels > 1 and room < sum(widths[:labels]) + 2 * labels - 2:
        # A few long names must not push every row's other labels out of the room.
        firsts = [_width(printable(row[0])) for row in table.rows]
        widths[0] = max([_width(printable(table.header[0])), *(w for w in firsts if 2 * w <= room)])
    lines = []
    for count, row in enumerate((table.header, *table.rows)):
        cells = [printable(cell) for cell in row]
        pads = [" " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)]
        name = "  ".join(map(str.__add__, cells[:labels], pads)).rstrip()
        if _width(name) > room and not count:
            name = "  ".join(cells[:labels])
        if _width(name) > room:
            lines += wrapped(name, "", "  ") if count else []
            name = ""
        numbers = "".join(
            f"  {pad}{cell}" for cell, pad in list(zip(cells, pads, strict=True))[labels:]
        )
        line = name + " " * (room - _width(name)) + numbers if labels else numbers[2:]
        lines.append(line.rstrip())
    return lines
