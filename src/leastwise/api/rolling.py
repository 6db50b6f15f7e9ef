"""`rolling`: a fit for each window of rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar, overload

import polars as pl

from leastwise.api.keys import declared_type, fresh, key_columns, type_of, typed, worded
from leastwise.design.bind import mentioned
from leastwise.design.group_columns import bind_grouped, group_columns
from leastwise.errors import FormulaError, OptionError
from leastwise.estimate.rolling import Rolled, roll
from leastwise.estimate.window_fits import FACTS
from leastwise.options.declare import declared, several
from leastwise.options.fitting import ModelOptions, Options
from leastwise.options.window import Window
from leastwise.passes.windows import NUMBER
from leastwise.read.forks import refuse_if_forked
from leastwise.read.labels import Labels
from leastwise.read.source import Restart, Source, restarting
from leastwise.read.sources.open import open_source
from leastwise.show.frame import Frame
from leastwise.write.output import TABLE, Output
from leastwise.write.tables import write_table

T = TypeVar("T")

ROLLING_OPTIONS = ("intercept", "where", "complete", "weights", "frequency", "time", "scale")


class Rolling(Frame):
    """A row for each window. A frame that is derived from it is a plain one."""

    terms: tuple[str, ...] = ()
    _keys: int = 0
    """How many group columns come before that of the windows' ends."""

    def plot(self, *terms: str) -> Any:  # type: ignore[override]
        """A Plotly figure of each coefficient, or of those named, from window to window.

        >>> windows = lw.rolling("examples/houses.csv", "price ~ area", window=100)
        >>> figure = windows.plot("area")
        """
        from leastwise.plots import draw, many

        return draw.figure(many.rolling(self, self._keys, self.terms, terms))


@overload
def rolling(data: Any, y: str, *, output: str | os.PathLike[str], **options: Any) -> int: ...
@overload
def rolling(data: Any, y: str, *, output: None = None, **options: Any) -> Rolling: ...
def rolling(
    data: Any,
    y: str,
    *,
    window: Any = "expanding",
    by: str | Sequence[str] | None = None,
    min_rows: int | None = None,
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Rolling | int:
    """Fit a regression to each window of rows, and predict each row from the window before it.

    >>> rows = {"x": [0, 1, 2, 3, 4], "y": [0, 1, 2, 5, 8]}
    >>> windows = lw.rolling(rows, "y ~ x", window=3)
    >>> windows["x"].round(2).to_list(), windows["prediction"].round(2).to_list()
    ([1.0, 2.0, 3.0], [None, 3.0, 6.67])

    Args:
        data: As for `fit`.
        y: A formula, or the name of the target.
        window: A count of rows, a duration like "30d", or "expanding".
        by: Columns whose groups each have their own windows.
        min_rows: The fewest rows of a window that is given: by default, the count, or else 1.
        output: A CSV, Parquet or Excel file to write. The result is then its number of rows.
        options: time, which orders the rows; weights, frequency, where, intercept, complete and
            scale; and the file options, all as for `fit`.
    """
    for name in options.keys() & declared(ModelOptions).keys() - set(ROLLING_OPTIONS):
        raise OptionError(
            f"rolling takes no {name}: each window is a plain fit with classical errors. For more, "
            "fit that window's rows with fit."
        )
    if not isinstance(y, str):
        raise OptionError("rolling takes a formula, like 'y ~ x', or the name of the target.")
    settings = Options.of(options)
    span = Window.of(window, min_rows, settings.time is not None)
    source = open_source(data, replace(settings.reading, columns=mentioned(y)), settings.beside)
    refuse_if_forked()
    tables = _Tables(data, source, group_columns(source, several("by", by)), settings.roles.time)

    def run(consume: Callable[[Iterator[pl.DataFrame]], T]) -> T:
        def job() -> T:
            bound, *others = bind_grouped(source, y, settings.roles, tables.by)
            if others:
                raise FormulaError("rolling takes one target. For a sum, write I(a + b).")
            return roll(
                source, bound, tables.by, span, settings.scale, lambda r: consume(tables.of(r))
            )

        return restarting(source, job)

    if output is not None:
        (to := Output(output, source.paths)).check(*TABLE)
        run(lambda frames: write_table(frames, to))
        return tables.rows
    frames = run(list)
    table = pl.concat(frames, rechunk=False)
    if tables.by and len(frames) > 1:
        table = table.sort(pl.nth(range(len(tables.by))), maintain_order=True)
    found = Rolling(table)
    found.terms, found._keys = tables.terms, len(tables.by)
    return found


class _Tables:
    """Each round's fits as a frame, all in one schema."""

    def __init__(self, data: Any, source: Source, by: Sequence[str], time: str | None) -> None:
        self.by, self.rows, self.terms = by, 0, tuple[str, ...]()
        keys = (*by, *([] if time is None else [source.match(time)]))
        self._declared = {name: declared_type(data, source, name) for name in keys}

    def of(self, rounds: Iterator[Rolled]) -> Iterator[pl.DataFrame]:
        types: dict[str, str] = {}
        self.rows = 0
        for each in rounds:
            design, groups, ends = each.design, each.round.groups, each.fits.ends
            kinds, time, self.terms = design.spec.kinds, design.spec.time, design.names
            values = dict(zip(self.by, groups.levels, strict=True))
            end = each.round.rows[NUMBER if time is None else time]
            end = end.levels.take(end.codes.take(ends)) if isinstance(end, Labels) else end[ends]
            for name, own in (values if time is None else values | {time: end}).items():
                narrowest = type_of(own, kinds[name], self._declared[name])
                first = types.setdefault(name, narrowest)
                if first != narrowest and first in ("Int64", "Date"):  # a late value is not whole
                    self._declared[name] = narrowest
                    raise Restart
            by = {name: types[name] for name in self.by}
            keys = key_columns(groups, by, kinds, each.round.codes.take(ends))
            names = [*design.names, *(f"se({term})" for term in design.names)]
            columns: dict[str, Any] = {fresh(name, names): own for name, own in keys.items()}
            if time is None:
                columns[fresh("row", [*names, *columns])] = end
            else:
                columns[fresh(time, [*names, *columns])] = typed(end, kinds[time], types[time])
            facts = [fresh(name, [*names, *columns]) for name in (*FACTS, "reason")]
            columns |= zip([*names, *facts], each.fits.table, strict=False)
            columns[facts[0]] = columns[facts[0]].astype(int)
            columns[facts[-1]] = worded(each.fits.reasons, each.fits.sentences)
            self.rows += len(ends)
            yield pl.DataFrame(columns, nan_to_null=True)
