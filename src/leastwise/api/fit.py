"""`fit` and `load`: the two ways to get a `Fit`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from leastwise.api import options as check
from leastwise.api.build import build
from leastwise.api.options import Options
from leastwise.api.result import Fit
from leastwise.api.training import Training
from leastwise.design.formula import Roles, mentioned
from leastwise.errors import OptionError
from leastwise.read.sources.open import open_source
from leastwise.solve.descent import GradientDescent
from leastwise.solve.penalty import ElasticNet


def fit(
    data: Any,
    y: Any,
    *,
    intercept: bool = True,
    where: str | None = None,
    weights: Any = None,
    frequency: Any = None,
    se: str = "classical",
    lags: int | None = None,
    cluster: Any = None,
    time: Any = None,
    test: Any = None,
    cv: int | None = None,
    seed: int = 0,
    shuffle: bool = True,
    scale: str = "target",
    solver: GradientDescent | None = None,
    penalty: ElasticNet | None = None,
    scheduler: Any = None,
    complete: Sequence[str] = (),
    na: Any = None,
    sheet: str | None = None,
    header: bool = True,
    decimal: str | None = None,
    day_first: bool | None = None,
    fold_case: bool | None = None,
    all_rows: bool = False,
    encoding: str | None = None,
) -> Fit:
    """Fit a linear regression.

    >>> line = fit({"x": [1, 2, 3, 4], "y": [2.9, 5.1, 7.1, 8.9]}, "y ~ x")
    >>> line.terms, line.coef.round(2).tolist()
    (('Intercept', 'x'), [1.0, 2.0])

    Args:
        data: A path, glob or folder; a frame; a dict of columns; or an (n, p) array.
        y: A formula as in R, the name of the target column, or the target's n values.
        intercept: False removes it, as `- 1` does in a formula.
        where: A condition on the rows to fit, like "age >= 18 & zone != 'west'".
        weights: Precision weights, as in R's `lm`: a column's name or, in memory, n values.
        frequency: How many identical rows each row stands for.
        se: "classical", "HC0" to "HC3", or "HAC" for Newey-West.
        lags: For "HAC"; by default floor(4·(n/100)^(2/9)).
        cluster: One or two columns to cluster the errors by. Splits keep the first's whole.
        time: The column that orders the rows for "HAC", Durbin-Watson and `cv`.
        test: The share of rows to hold out, other data, or a pair (X, y).
        cv: The number of folds for a cross-validated error.
        seed: Decides the split.
        shuffle: False holds out the last rows, and makes folds of consecutive ones.
        scale: "model" leaves predictions and errors of a logged target as logs.
        solver: `GradientDescent(...)`; by default the closed form.
        penalty: `Ridge(...)`, `Lasso(...)` or `ElasticNet(...)`.
        scheduler: A Dask client, a scheduler's address, or "local".
        complete: Other columns that a row must have, to fit several models to the same rows.
        na: More spellings of "missing". It and the rest say how to read a file.
        sheet: The sheet of a workbook.
        header: False if the file has no names; its columns are then x1, x2, ...
        decimal: "." or ",", where a file leaves that unclear.
        day_first: The order of day and month, where a file leaves that unclear.
        fold_case: Whether levels that differ only in letter case are the same.
    """
    if where is not None and not isinstance(where, str):
        raise OptionError('where takes a condition as text, like "age >= 18".')
    named, beside = check.column_roles(weights, frequency, cluster, time)
    share, test_data = check.test_share(test)
    options = Options(
        Roles(
            where,
            **named,
            complete=tuple(complete),
            intercept=bool(intercept),
            fold_case=bool(fold_case),
        ),
        replace(
            check.reading_of(
                na=na,
                sheet=sheet,
                header=header,
                decimal=decimal,
                day_first=day_first,
                fold_case=fold_case,
                all_rows=all_rows,
                encoding=encoding,
            ),
            columns=mentioned(y) if isinstance(y, str) else (),
        ),
        check.se_kind(se),
        check.lag_count(lags),
        share,
        test_data,
        check.whole("seed", seed, 0, 2**63 - 1),
        bool(shuffle),
        solver,
        penalty,
        check.fold_count(cv),
        scheduler,
        check.scale_named(scale),
    )
    target = "" if isinstance(y, str) else _target_name(data, y)
    source = open_source(data, options.reading, {target: y, **beside} if target else beside)
    model, rows, other = build(source, None if target else y, target, options)
    return Fit(model, Training(rows, other))


def _target_name(data: Any, y: Any) -> str:
    """A series' own name, or else one that no column of the data has."""
    if isinstance(name := getattr(y, "name", None), str) and name and not hasattr(y, "chunks"):
        return name
    taken = data if isinstance(data, dict) else getattr(data, "column_names", None)
    taken = getattr(data, "columns", ()) if taken is None else taken
    return "(target)" if "y" in taken else "y"


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a model that `Fit.save` wrote."""
    from leastwise.model import saved

    return Fit(saved.load(path))
