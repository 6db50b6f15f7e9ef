"""`leastwise update`."""

from typing import Any

import click

from leastwise.cli import arguments
from leastwise.cli.help import command
from leastwise.cli.output import remark, show, show_json
from leastwise.errors import quote


@command("model.json houses.csv --save updated.json")
@click.argument("model")
@click.argument("file")
@arguments.save
@arguments.level
@arguments.as_json
@arguments.file_options
def update(
    model: str, file: str, save: str | None, level: float, as_json: bool, **options: Any
) -> None:
    """Add new rows to a saved model, without the old ones."""
    fit = arguments.one_fit(model).update(file, **arguments.keywords(options))
    result, summary = fit.to_dict(level), fit.summary(level)
    if save is not None:
        fit.save(save)
    if as_json:
        show_json(result)
    else:
        show(summary.sections)
    if save is None:
        remark(f"{quote(model, 200)} is unchanged. To keep the update, add --save FILE.")
