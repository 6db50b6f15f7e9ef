"""`leastwise predict`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import leastwise as lw
from leastwise.cli import arguments
from leastwise.cli.arguments import value
from leastwise.cli.help import command
from leastwise.cli.output import remark, show, show_json
from leastwise.cli.typed import typed_values
from leastwise.errors import OptionError, counted

_ROWS_ON_A_TERMINAL = 40


@command("model.json area=120", "model.json new_houses.csv --output priced.csv")
@click.argument("model")
@click.argument("words", nargs=-1, required=True, metavar="NAME=VALUE... | FILE")
@value("--output", "FILE", "Copy the rows here, with their predictions.")
@arguments.scale
@value("--unseen", "error|null|average", "What a level that training never saw gets.")
@arguments.level
@arguments.as_json
@arguments.file_options
def predict(
    model: str,
    words: Sequence[str],
    output: str | None,
    scale: str | None,
    level: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict from a saved model, with intervals."""
    from leastwise.api.frames import records
    from leastwise.show.results import prediction_sections
    from leastwise.write.tables import write_csv

    fit, reading = lw.load(model), arguments.keywords(options)
    is_file = all("=" not in word or Path(word).exists() for word in words)
    rows = list(words) if is_file else typed_values(fit, words)
    if output is not None:
        if as_json:
            raise OptionError(
                "--json prints the predictions, and --output writes them. Choose one."
            )
        if refused := fit.write_predictions(rows, output, level, scale=scale, **reading):
            remark(f"No prediction for {counted(refused, 'row')}: see the column of reasons.")
        return
    table = fit.intervals(rows, level, scale=scale, **reading)
    if isinstance(fit, lw.Fit) and (lacking := table["prediction"].null_count()):
        cause = "a missing value" + " or a new level" * (options["unseen"] == "null")
        remark(f"No prediction for {counted(lacking, 'row')} with {cause}.")
    if as_json:
        show_json(records(table.to_dict(as_series=False)))
    elif is_file and not sys.stdout.isatty():
        write_csv([table], sys.stdout.buffer)
    else:
        first = table.head(_ROWS_ON_A_TERMINAL).to_dict(as_series=False)
        show(prediction_sections(first, fit.predicts(scale), level))
        if table.height > _ROWS_ON_A_TERMINAL:
            remark(f"These are the first of {table.height:,} rows. For all, use --output FILE.")
