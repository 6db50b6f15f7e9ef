"""`leastwise show`."""

import click

import leastwise as lw
from leastwise.cli import arguments, output
from leastwise.cli.help import command


@command("model.json")
@click.argument("model")
@arguments.level
@arguments.as_json
def show(model: str, level: float, as_json: bool) -> None:
    """Print a saved model."""
    fit = lw.load(model)
    if as_json:
        output.show_json(fit.to_dict(level))
    elif isinstance(fit, lw.Fits):
        output.show(fit.summary().sections)
    else:
        output.show(fit.summary(level).sections)
