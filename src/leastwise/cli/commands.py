"""The commands' arguments. Their work is imported only when one runs, so that help is quick."""

from typing import Annotated

import typer
from typer import Argument

from leastwise import __version__
from leastwise.cli.arguments import (
    File,
    FileOptions,
    Json,
    Level,
    ModelOptions,
    Save,
    SavedModel,
    flag,
    grouped,
    text,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Names = list[str] | None


@app.callback(invoke_without_command=True)
def root(version: Annotated[bool, flag("--version", "Print the version.")] = False) -> None:
    """Multiple linear regression: right to the last digit, fast, and at any size."""
    if version:
        print(f"leastwise {__version__}")
        raise typer.Exit


@app.command()
@grouped
def fit(
    file: File,
    formula: Annotated[
        str | None, Argument(help='Like "Sales ~ TV + Radio", or just the target\'s name.')
    ] = None,
    *,
    y: Annotated[str | None, text("COL", "The target, in place of a formula.", "--y")] = None,
    x: Annotated[Names, text("COL", "A predictor; by default, every other column.", "--x")] = None,
    drop: Annotated[Names, text("COL", "Leave this column out.")] = None,
    categorical: Annotated[Names, text("COL", "Take this column as a factor.")] = None,
    save: Save = None,
    report: Annotated[str | None, text("FILE", "Write an HTML report.")] = None,
    rows: Annotated[str | None, text("FILE", "Write each row's residual and influence.")] = None,
    diagnostics: Annotated[bool, flag("--diagnostics", "Add ANOVA, VIF and checks.")] = False,
    effects: Annotated[bool, flag("--effects", "Add each predictor's average effect.")] = False,
    by: Annotated[str | None, text("COL", "Give the effects for each level of this.")] = None,
    hypothesis: Annotated[Names, text("TEXT", 'Test a restriction, like "TV = Radio".')] = None,
    level: Level = 0.95,
    as_json: Json = False,
    model: ModelOptions,
    reading: FileOptions,
) -> None:
    """Fit a regression, and print its summary."""
    from leastwise.cli import fitting

    formula = fitting.formula_of(formula, y, x or [], drop or [], categorical or [])
    outputs = fitting.Outputs(save, report, rows)
    extras = fitting.Extras(diagnostics, effects, by, hypothesis or [], level, as_json)
    fitting.fit(file, formula, model, reading, outputs, extras)


@app.command()
@grouped
def predict(
    model: SavedModel,
    rows: Annotated[list[str], Argument(metavar="NAME=VALUE... | FILE", help="The new rows.")],
    *,
    output: Annotated[
        str | None, text("FILE", "Copy the rows here, with their predictions.")
    ] = None,
    scale: Annotated[
        str | None, text("target|model", "model leaves a logged target as logs.")
    ] = None,
    level: Level = 0.95,
    as_json: Json = False,
    reading: FileOptions,
) -> None:
    """Predict from a saved model, with intervals."""
    from leastwise.cli import saved

    saved.predict(model, rows, output, scale, level, as_json, reading)


@app.command()
@grouped
def describe(
    file: File,
    *,
    y: Annotated[str | None, text("COL", "Show each correlation with this.", "--y")] = None,
    as_json: Json = False,
    reading: FileOptions,
) -> None:
    """Show what each column of a file holds."""
    from leastwise.cli import fitting

    fitting.describe(file, y, as_json, reading)


@app.command()
@grouped
def compare(
    file: File,
    formulas: Annotated[list[str], Argument(metavar="FORMULA FORMULA...")],
    *,
    kind: Annotated[str, text("KIND", "text, markdown, html or latex.", "--format")] = "text",
    as_json: Json = False,
    model: ModelOptions,
    reading: FileOptions,
) -> None:
    """Fit several models to the same rows, and set them side by side."""
    from leastwise.cli import fitting

    fitting.compare(file, formulas, kind, as_json, model, reading)


@app.command()
@grouped
def contrast(
    model: SavedModel,
    *,
    before: Annotated[Names, text("NAME=VALUE", "The first scenario.", "--from")] = None,
    after: Annotated[Names, text("NAME=VALUE", "The second scenario.", "--to")] = None,
    data: Annotated[str | None, text("FILE", "The training rows, if they are needed.")] = None,
    level: Level = 0.95,
    as_json: Json = False,
    reading: FileOptions,
) -> None:
    """Estimate the change from one scenario to another."""
    from leastwise.cli import saved

    saved.contrast(model, before or [], after or [], data, level, as_json, reading)


@app.command()
@grouped
def update(
    model: SavedModel,
    file: File,
    *,
    save: Save = None,
    level: Level = 0.95,
    as_json: Json = False,
    reading: FileOptions,
) -> None:
    """Add new rows to a saved model, without the old ones."""
    from leastwise.cli import saved

    saved.update(model, file, save, level, as_json, reading)
