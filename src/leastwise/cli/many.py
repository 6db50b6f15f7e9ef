"""`leastwise each` and `leastwise rolling`."""

import sys
from collections.abc import Sequence
from typing import Any

import click

import leastwise as lw
from leastwise.cli import arguments
from leastwise.cli.arguments import value
from leastwise.cli.help import command
from leastwise.cli.output import check_outputs, remark, show, show_json
from leastwise.errors import OptionError
from leastwise.write.output import MODEL, PAGE, TABLE, Output

_ROWS_ON_A_TERMINAL = 20

_by = value("--by", "COL", "A column whose values are the groups.", multiple=True)
_plot = value("--plot", "FILE", "Draw the coefficients, as an HTML page.")


@command('houses.csv "price ~ area" --by district')
@click.argument("file")
@click.argument("formula")
@_by
@value("--output", "FILE", "Write each group's coefficients, as CSV, Parquet or Excel.")
@value("--statistics", "FILE", "Write each group's n, R² and so on.")
@_plot
@arguments.save
@arguments.level
@arguments.as_json
@arguments.model_options
@arguments.file_options
def each(
    file: str,
    formula: str,
    by: Sequence[str],
    output: str | None,
    statistics: str | None,
    plot: str | None,
    save: str | None,
    level: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a regression to each group of rows.

    FORMULA is like "Sales ~ TV + Radio". With "Sales + Visits ~ TV", each target gets its own fits.
    """
    from leastwise.write.tables import write_table

    given = arguments.keywords(options)
    source = arguments.opened(file, formula, given)
    check_outputs([(output, TABLE), (statistics, TABLE), (plot, PAGE), (save, MODEL)], source.paths)
    fits = lw.fit_each(source, formula, by, **given)
    if output:
        write_table([fits.coefficients(level)], Output(output, source.paths))
    if statistics:
        write_table([fits.statistics()], Output(statistics, source.paths))
    if plot:
        _write_plot(fits.plot(), Output(plot, source.paths))
    if save:
        fits.save(save)
    if as_json:
        show_json(fits.to_dict(level))
    else:
        show(fits.summary().sections)


@command('houses.csv "price ~ area" --time sold --window 90d')
@click.argument("file")
@click.argument("formula")
@value("--window", "ROWS|DURATION", "Like 250, 30d or expanding.", default="expanding")
@value("--time", "COL", "The column that orders the rows.")
@_by
@value("--min-rows", "N", "The fewest rows of a window that is given.", type=int)
@value("--output", "FILE", "Write the windows as CSV, Parquet or Excel.")
@_plot
@arguments.as_json
@arguments.some_model_options("where", "weights", "frequency", "scale")
@arguments.file_options
def rolling(
    file: str,
    formula: str,
    window: str,
    by: Sequence[str],
    min_rows: int | None,
    output: str | None,
    plot: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a regression to each window of rows, and predict each row from the window before it."""
    from leastwise.api.frames import frame_records
    from leastwise.show.many import window_table
    from leastwise.write.tables import write_csv, write_table

    if output and as_json:
        raise OptionError("--json prints the windows, and --output writes them. Choose one.")
    given = arguments.keywords(options)
    source = arguments.opened(file, formula, given)
    check_outputs([(output, TABLE), (plot, PAGE)], source.paths)
    given |= {"window": window, "by": by, "min_rows": min_rows}
    if output and not plot:
        lw.rolling(source, formula, output=output, **given)
        return
    table = lw.rolling(source, formula, output=None, **given)
    if plot:
        _write_plot(table.plot(), Output(plot, source.paths))
    if output:
        write_table([table], Output(output, source.paths))
    elif as_json:
        show_json(frame_records(table))
    elif not sys.stdout.isatty():
        write_csv(table.iter_slices(1 << 16), sys.stdout.buffer)
    else:
        show([window_table(table.tail(_ROWS_ON_A_TERMINAL), table.columns.index(table.terms[0]))])
        if table.height > _ROWS_ON_A_TERMINAL:
            remark(f"These are the last of {table.height:,} windows. For all, use --output FILE.")


def _write_plot(figure: Any, output: Output) -> None:
    """The page holds Plotly itself, so it opens offline."""
    with output.replacing(*PAGE) as stream:
        stream.write(figure.to_html(include_plotlyjs=True).encode())
