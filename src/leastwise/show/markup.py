"""Sections as HTML, Markdown or LaTeX. Nothing that a user named can become markup."""

import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from leastwise.errors import printable
from leastwise.show.tables import Heading, Note, Section, Table
from leastwise.show.terminal import as_text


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

    sections: Sequence[Section] = ()

    @classmethod
    def of(cls, sections: Iterable[Section]) -> "Summary":
        sections = list(sections)
        text = cls(as_text(sections))
        text.sections = sections
        return text

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return as_html(self.sections)
