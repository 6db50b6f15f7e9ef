"""Headings, paragraphs and tables of strings, set as text, Markdown, HTML or LaTeX.

Every string is escaped here, so nothing that a user named can become markup.
"""

import html
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from leastwise.errors import printable
from leastwise.show.numbers import number, p_value

WIDTH = 80


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many columns on the left hold names rather than numbers."""

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[Any]], labels: int = 1) -> "Table":
        """From columns of values, headed by their keys."""
        cells = [[_cell(key, value) for value in values] for key, values in columns.items()]
        header = [key.replace("_", " ") for key in columns]
        return cls(header, list(zip(*cells, strict=True)), labels)


Section: TypeAlias = Heading | Note | Table | str


def _cell(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, str | int):
        return f"{value:,}" if isinstance(value, int) else value
    return p_value(value) if key in ("p", "f_p") else number(value, 4 if key == "t" else 5)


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
    text = printable(text)
    for width in range(WIDTH, 0, -4):  # some scripts take two cells a letter
        lines = textwrap.wrap(
            text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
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
    lines = []
    for count, row in enumerate((table.header, *table.rows)):
        cells = [printable(cell) for cell in row]
        pads = [" " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)]
        name = "  ".join(map(str.__add__, cells[:labels], pads)).rstrip()
        if _width(name) > room:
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


def as_html(sections: Iterable[Section]) -> str:
    def escaped(text: str) -> str:
        # A notebook would set the text between two dollar signs as mathematics.
        return html.escape(printable(text)).replace("$", "<span>$</span>")

    def row(cells: Sequence[str], tag: str, labels: int) -> str:
        sides = ("left" if i < labels else "right" for i in range(len(cells)))
        inner = (
            f'<{tag} style="text-align:{s}">{escaped(c)}</{tag}>'
            for s, c in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    def table(part: Table) -> str:
        head = row(part.header, "th", part.labels)
        body = "".join(row(cells, "td", part.labels) for cells in part.rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    forms = {
        Heading: "<p><strong>{}</strong></p>",
        Note: '<p class="note"><em>{}</em></p>',
        str: "<p>{}</p>",
    }
    return "\n".join(_set(sections, escaped, table, forms))


def as_markdown(sections: Iterable[Section]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~$&#!]", r"\\\g<0>", printable(text))

    def table(part: Table) -> str:
        rule = [":--" if i < part.labels else "--:" for i in range(len(part.header))]
        rows = [[*map(escaped, part.header)], rule, *([*map(escaped, row)] for row in part.rows)]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)

    return "\n\n".join(_set(sections, escaped, table, {Heading: "**{}**", Note: "- {}", str: "{}"}))


_LATEX = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": "{`}",
}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "²": "$^2$"}


def as_latex(sections: Iterable[Section]) -> str:
    def escaped(text: str) -> str:
        return printable(text).translate(str.maketrans(_LATEX))

    def table(part: Table) -> str:
        sides = "l" * part.labels + "r" * (len(part.header) - part.labels)
        head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (part.header, *part.rows))
        lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", head, r"\hline", *body, r"\hline"]
        return "\n".join([*lines, r"\end{tabular}"])

    forms = {Heading: r"\textbf{{{}}}", Note: r"\emph{{{}}}", str: "{}"}
    return "\n\n".join(_set(sections, escaped, table, forms))


def _set(
    sections: Iterable[Section],
    escaped: Callable[[str], str],
    table: Callable[[Table], str],
    forms: Mapping[type, str],
) -> Iterable[str]:
    for section in sections:
        if isinstance(section, Table):
            yield table(section)
        else:
            text = section if isinstance(section, str) else section.text
            yield forms[type(section)].format(escaped(text))


FORMATS: dict[str, Callable[[Iterable[Section]], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "html": as_html,
    "latex": as_latex,
}


class Summary(str):
    """Text that shows as itself at a prompt, and as a table in a notebook."""

    _html = ""

    @classmethod
    def of(cls, sections: Iterable[Section]) -> "Summary":
        sections = list(sections)
        text = cls(as_text(sections))
        text._html = as_html(sections)
        return text

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html
