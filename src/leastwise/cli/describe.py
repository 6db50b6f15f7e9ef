"""`leastwise describe`."""

from typing import Any

import click

import leastwise as lw
from leastwise.cli import arguments
from leastwise.cli.arguments import value
from leastwise.cli.help import command
from leastwise.cli.output import show, show_json
from leastwise.errors import counted


@command("houses.csv")
@click.argument("file")
@value("--y", "COL", "Show each correlation with this.")
@arguments.as_json
@arguments.file_options
def describe(file: str, y: str | None, as_json: bool, **options: Any) -> None:
    """Show what each column of a file holds."""
    from leastwise.api.frames import records

    table = lw.describe(file, y, **arguments.keywords(options))
    if as_json:
        show_json(records(table.to_dict(as_series=False)))
    else:
        rows = counted(table["rows"][0], "row")
        show([f"{rows} and {counted(table.height, 'column')}.", *table.sections])
