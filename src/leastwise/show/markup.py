"""Sections as HTML, Markdown or LaTeX. Nothing that a user named can become markup."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from leastwise.errors import printable
from leastwise.show.tables import Heading, Note, Section, Table
from leastwise.show.terminal import as_text


@dataclass(frozen=True)
class Ruled(Table):
    """A table for print: it has lines around its header, at its foot, and above one more row."""

    rule: int = 0


class Figure(str):
    """A cell that holds a number, and perhaps its stars."""

    @property
    def typeset(self) -> str:
        return re.sub(r"-(?=\d)", "\N{MINUS SIGN}", self)


def ruled_rows(table: Table) -> Iterator[tuple[Sequence[str], list[str]]]:
    """The header and each row, with the edges that have a line."""
    yield table.header, ["top", "bottom"]
    rule = table.rule if isinstance(table, Ruled) else 0
    for i, cells in enumerate(table.rows):
        yield cells, ["top"] * (0 < i == rule) + ["bottom"] * (i == len(table.rows) - 1)


def as_html(sections: Iterable[Section]) -> str:
    def escaped(text: str) -> str:
        # A notebook would set the text between two dollar signs as mathematics.
        return html.escape(printable(text)).replace("$", "<span>$</span>")

    def row(part: Table, cells: Sequence[str], edges: Sequence[str]) -> str:
        tag, side, more = "th" if cells is part.header else "td", "right", ""
        if isinstance(part, Ruled):  # styles in the cells themselves survive a paste into Word
            side = "center"
            more = ";padding:0 8px" + "".join(f";border-{edge}:1px solid" for edge in edges)
        inner = (
            f'<{tag} style="text-align:{"left" if i < part.labels else side}{more}">'
            f"{escaped(cell)}</{tag}>"
            for i, cell in enumerate(cells)
        )
        return f"<tr>{''.join(inner)}</tr>"

    def table(part: Table) -> str:
        head, *body = (row(part, cells, edges) for cells, edges in ruled_rows(part))
        style = ' style="border-collapse:collapse"' * isinstance(part, Ruled)
        return f"<table{style}><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"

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
_LATEX |= {"≤": r"$\leq$", "≥": r"$\geq$", "\N{MINUS SIGN}": "$-$", '"': r"\texttt{\char34}"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_LATEX |= {
    unicodedata.lookup(f"GREEK {case} LETTER {letter.replace('mbd', 'md')}"): f"$\\{letter}$"
    for case, letters in (
        ("SMALL", f"{_GREEK} upsilon phi chi psi omega"),
        ("CAPITAL", "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"),
    )
    for letter in letters.split()
}


def as_latex(sections: Iterable[Section]) -> str:
    signs = str.maketrans(_LATEX)

    def escaped(text: str) -> str:
        if not isinstance(text, Figure):
            return printable(text).translate(signs)
        figure = text.rstrip("*")
        stars = text[len(figure) :]
        return Figure(figure).typeset.translate(signs) + rf"\rlap{{$^{{{stars}}}$}}" * bool(stars)

    def table(part: Table) -> str:
        figures = "c" if isinstance(part, Ruled) else "r"
        sides = "l" * part.labels + figures * (len(part.header) - part.labels)
        lines = [rf"\begin{{tabular}}{{{sides}}}"]
        for cells, edges in ruled_rows(part):
            above, below = ([r"\hline"] * (edge in edges) for edge in ("top", "bottom"))
            lines += [*above, " & ".join(map(escaped, cells)) + r" \\", *below]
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
