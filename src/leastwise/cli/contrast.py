"""`leastwise contrast`."""

from collections.abc import Sequence
from typing import Any

import click

import leastwise as lw
from leastwise.cli import arguments
from leastwise.cli.arguments import value
from leastwise.cli.help import command
from leastwise.cli.output import columns_of, show, show_json
from leastwise.cli.typed import typed_values
from leastwise.options.steps import step_in


@command("model.json --from area=100 --to area=120")
@click.argument("model")
@value("--from", "NAME=VALUE", "The first scenario.", "before", multiple=True)
@value(
    "--to", "NAME=VALUE", 'The second scenario. A step is like "TV +10%".', "after", multiple=True
)
@value("--data", "FILE", "The training rows, if they are needed.")
@arguments.level
@arguments.as_json
@arguments.file_options
def contrast(
    model: str,
    before: Sequence[str],
    after: Sequence[str],
    data: str | None,
    level: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Estimate the change from one scenario to another, under a saved model."""
    from leastwise.api.frames import records
    from leastwise.show.results import effect_sections

    fit, reading = arguments.one_fit(model), arguments.keywords(options)
    if data is not None:
        fit = fit.attach(data, **reading)
    a, b = _scenario(fit, before), _scenario(fit, after)
    table = columns_of(fit.contrast(a, b, level, **reading))
    if as_json:
        show_json(records(table)[0])
    else:
        first, second = (", ".join(words) or "the rows as they are" for words in (before, after))
        show(effect_sections(table, level, f"Change in {fit.target}, from {first} to {second}"))


def _scenario(fit: "lw.Fit", words: Sequence[str]) -> list[Any]:
    known = {name.casefold() for name in fit.columns}
    steps = [w for w in words if (s := step_in(w)) and ("=" not in w or s[0].casefold() in known)]
    return [typed_values(fit, [word for word in words if word not in steps]), *steps]
