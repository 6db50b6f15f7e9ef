"""`fit` and `load`: the two ways to get a `Fit`."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from leastwise.api.result import Fit
from leastwise.design.bind import bind, bind_all, mentioned
from leastwise.errors import OptionError
from leastwise.estimate.fit import Lend, fit_source
from leastwise.options.declare import takes
from leastwise.options.fitting import Options
from leastwise.passes.dataset import connected_job
from leastwise.read.sources.open import open_source

_DEFAULTS = Options()


@takes(Options)
def fit(data: Any, y: Any, **given: Any) -> Fit:
    """Fit a linear regression.

    >>> line = lw.fit({"x": [1, 2, 3, 4], "y": [2.9, 5.1, 7.1, 8.9]}, "y ~ x")
    >>> line.terms, line.coef.round(2).tolist()
    (('Intercept', 'x'), [1.0, 2.0])

    In memory, an option that names a column also takes the column's values.

    Args:
        data: A path, glob or folder; a frame; a dict of columns; or an (n, p) array.
        y: A formula as in R, the name of the target column, or the target's n values.
    """
    return fit_with(data, y, Options.of(given) if given else _DEFAULTS)


def fit_with(data: Any, y: Any, options: Options, lend: Lend | None = None) -> Fit:
    reading, roles = options.reading, options.roles
    if isinstance(y, str):
        source = open_source(data, replace(reading, columns=mentioned(y)), options.beside)
        binding = partial(bind, source, y, roles)
    elif isinstance(data, str) and "~" in data and hasattr(y, "columns"):
        raise OptionError("The data comes first, and then the formula: fit(data, formula).")
    else:
        target = _target_name(data, y)
        source = open_source(data, reading, {target: y, **options.beside})
        binding = partial(bind_all, source, target, roles)
    model, rows = connected_job(
        source, options.scheduler, fit_source, source, binding, options, lend
    )
    return Fit(model, rows, source.paths + (rows.test.source.paths if rows.test else ()))


def _target_name(data: Any, y: Any) -> str:
    """A series' own name, or else one that no column of the data has."""
    if isinstance(name := getattr(y, "name", None), str) and name and not hasattr(y, "chunks"):
        return name
    taken = data if isinstance(data, dict) else getattr(data, "column_names", None)
    taken = getattr(data, "columns", ()) if taken is None else taken
    return "(target)" if "y" in taken else "y"


def load(file: str | os.PathLike[str] | IO[Any]) -> Fit | Any:
    """Open the `Fit`, or the `Fits`, that `save` wrote, from a path or an open file.

    >>> lw.fit("examples/houses.csv", "price ~ area").save("model.json")
    >>> lw.load("model.json").formula
    'price ~ area'
    """
    from leastwise.model import saved

    found = saved.load(file)
    paths = (Path(file).expanduser().absolute(),) if isinstance(file, str | os.PathLike) else ()
    if not isinstance(found, tuple):
        return Fit(found, _saved_at=paths)
    from leastwise.api.fits import Fits

    return Fits(found, _saved_at=paths)
