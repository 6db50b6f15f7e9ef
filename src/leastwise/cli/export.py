"""`leastwise export`."""

from typing import Any

import click

from leastwise.cli import arguments
from leastwise.cli.arguments import value
from leastwise.cli.help import command


@command("model.json model.sql --table houses --dialect sqlite", "model.json model.xlsx")
@click.argument("model")
@click.argument("file", metavar="FILE.sql|FILE.xlsx|FILE.py")
@value("--table", "NAME", "For SQL, the table to predict for; data by default.")
@value("--dialect", "duckdb|sqlite|postgresql", "For SQL; duckdb by default.")
@value("--column", "NAME", "For SQL, the name of the result; prediction by default.")
@arguments.scale
@value("--unseen", "null|average", "What a level that training never saw gets.")
def export(model: str, file: str, **options: Any) -> None:
    """Write a saved model as SQL, a workbook or Python."""
    arguments.one_fit(model).export(file, **options)
