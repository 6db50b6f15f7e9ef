"""`leastwise compare`."""

import re
from collections.abc import Sequence
from typing import Any

import click

from leastwise.cli import arguments
from leastwise.cli.arguments import switch, value
from leastwise.cli.help import command
from leastwise.cli.output import show, show_json
from leastwise.errors import OptionError, quote


@command('houses.csv "price ~ area" "price ~ area + district" --cv 5')
@click.argument("file")
@click.argument("formulas", nargs=-1, required=True, metavar="FORMULA FORMULA...")
@value("--format", "KIND", "text, markdown, html or latex.", "kind", default="text")
@value("--output", "FILE", "Write the table as .docx, .tex, .html, .md or .txt.")
@value("--name", "TEXT", "A heading for each model in turn.", "names", multiple=True)
@switch("--stars", "Mark p below 0.05, 0.01 and 0.001.")
@value("--digits", "N", "Decimal places.", type=int)
@value("--label", "TERM=TEXT", "Show a term by another name.", "labels", multiple=True)
@value("--keep", "TERM", "Show only these terms.", multiple=True)
@value("--statistic", "NAME", "Show only these, like r2.", "statistics", multiple=True)
@switch("--no-notes", "Leave out the formulas and the notes.")
@arguments.as_json
@arguments.model_options
@arguments.file_options
def compare(
    file: str,
    formulas: Sequence[str],
    kind: str,
    output: str | None,
    names: Sequence[str],
    stars: bool,
    digits: int | None,
    labels: Sequence[str],
    keep: Sequence[str],
    statistics: Sequence[str],
    no_notes: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit several models to the same rows, and set them side by side."""
    from leastwise.api.compare import compare_formulas
    from leastwise.api.frames import records
    from leastwise.show.comparison import Style

    style: dict[str, Any] = {"stars": stars, "digits": digits, "labels": dict(map(_label, labels))}
    style |= {"keep": keep or None, "statistics": statistics or None, "notes": not no_notes}
    checked = Style(**style)
    table, fits = compare_formulas(file, formulas, names or None, **arguments.keywords(options))
    if output:
        table.save(output, **style)
    if as_json:
        rows = zip(records(table.to_dict(as_series=False)), fits, strict=True)
        models = [row | {"coefficients": fit.to_dict()["coefficients"]} for row, fit in rows]
        show_json({"models": models, "notes": table.notes})
    elif kind == "text":
        show(table._styled(checked))
    else:
        print(table.format(kind, **style))


def _label(given: str) -> tuple[str, str]:
    """An = within brackets belongs to the term, as in poly(x, 2, raw=TRUE)."""
    if not (parts := re.fullmatch(r"(.+?)=(?![^(\[]*[)\]])(.*)", given)):
        raise OptionError(
            f"--label takes a term and its text, like TV=Television, not {quote(given)}."
        )
    return parts[1].strip(), parts[2].strip()
