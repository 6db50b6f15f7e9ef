"""`leastwise select`."""

from typing import Any

import click

import leastwise as lw
from leastwise.cli import arguments
from leastwise.cli.arguments import value
from leastwise.cli.help import command
from leastwise.cli.output import show, show_json
from leastwise.options.search import Search


@command('houses.csv "price ~ ." --cv 5')
@click.argument("file")
@click.argument("formula")
@arguments.parameters_of(Search)
@arguments.save
@value("--output", "FILE", "Write the best model of each size, as a table.")
@value("--report", "FILE", "Write an HTML report.")
@arguments.as_json
@arguments.model_options
@arguments.file_options
def select(
    file: str,
    formula: str,
    save: str | None,
    output: str | None,
    report: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Choose which of a formula's terms should stay, and fit them."""
    from leastwise.api.frames import records
    from leastwise.show.results import selection_sections

    fit = lw.select(file, formula, **arguments.keywords(options))
    for path, write in ((output, fit.write_selection), (report, fit.report), (save, fit.save)):
        if path:
            write(path)
    table = fit.selection.to_dict(as_series=False)
    if as_json:
        show_json(fit.to_dict() | {"selection": records(table)})
    else:
        show([*selection_sections(table), *fit.summary().sections])
