"""`leastwise compare`."""

from collections.abc import Sequence
from typing import Any

import click

from leastwise.cli import arguments
from leastwise.cli.arguments import value
from leastwise.cli.output import show, show_json


@click.command()
@click.argument("file")
@click.argument("formulas", nargs=-1, required=True, metavar="FORMULA FORMULA...")
@value("--format", "KIND", "text, markdown, html or latex.", "kind", default="text")
@arguments.as_json
@arguments.model_options
@arguments.file_options
def compare(file: str, formulas: Sequence[str], kind: str, as_json: bool, **options: Any) -> None:
    """Fit several models to the same rows, and set them side by side."""
    from leastwise.api.compare import compare_formulas
    from leastwise.api.frames import records

    table, fits = compare_formulas(file, formulas, **arguments.keywords(options))
    if as_json:
        rows = zip(records(table.to_dict(as_series=False)), fits, strict=True)
        models = [row | {"coefficients": fit.to_dict()["coefficients"]} for row, fit in rows]
        show_json({"models": models, "notes": table.notes})
    elif kind == "text":
        show(table.sections)
    else:
        print(table.format(kind))
