"""`leastwise score`."""

from typing import Any

import click

from leastwise.cli import arguments
from leastwise.cli.help import command
from leastwise.cli.output import show, show_json


@command("model.json houses.csv")
@click.argument("model")
@click.argument("file")
@arguments.scale
@arguments.level
@arguments.as_json
@arguments.file_options
def score(
    model: str, file: str, scale: str | None, level: float, as_json: bool, **options: Any
) -> None:
    """Judge a saved model on new rows whose target is known."""
    from leastwise.api.frames import strict
    from leastwise.show.score import score_sections

    fit = arguments.one_fit(model)
    found = fit.score(file, level=level, scale=scale, **arguments.keywords(options))
    if as_json:
        show_json(strict(found))
    else:
        show(score_sections(found, fit.predicts(scale), level))
