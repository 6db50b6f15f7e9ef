"""`fit_each`: a model for each group, or for each of several targets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from leastwise.api.fits import Fits
from leastwise.api.keys import declared_type
from leastwise.design.bind import Bound, mentioned
from leastwise.design.group_columns import bind_grouped, group_columns
from leastwise.errors import OptionError
from leastwise.estimate.each import fit_groups
from leastwise.options.declare import several
from leastwise.options.fitting import Options
from leastwise.passes.dataset import connected_job
from leastwise.read.sources.open import open_source


def fit_each(data: Any, y: str, by: str | Sequence[str] | None = None, **options: Any) -> Fits:
    """Fit a regression to each group of rows, or for each of several targets, in one pass.

    >>> rows = {"shop": list("aaabbb"), "x": [1, 2, 3, 1, 2, 3], "y": [2, 4, 6, 5, 4, 3]}
    >>> fits = lw.fit_each(rows, "y ~ x", by="shop")
    >>> fits.coef[:, 1].round(2).tolist(), fits["b"].n
    ([2.0, -1.0], 3)

    Args:
        data: As for `fit`.
        y: A formula, or the name of the target. "a + b ~ x" has two targets.
        by: The column, or columns, whose values are the groups.
        options: Those of `fit`, but for test and cv. They apply within each group.
    """
    if not isinstance(y, str):
        raise OptionError("fit_each takes a formula, like 'y ~ x', or the name of the target.")
    settings = Options.of(options)
    source = open_source(data, replace(settings.reading, columns=mentioned(y)), settings.beside)

    def bind() -> tuple[list[Bound], dict[str, str]]:
        names = group_columns(source, several("by", by))
        bounds = bind_grouped(source, y, settings.roles, names)
        if not names and len(bounds) < 2:
            raise OptionError(
                "Name the groups with --by (by= in Python), or several targets, as in 'a + b ~ x'."
            )
        return bounds, {name: declared_type(data, source, name) for name in names}

    targets = connected_job(source, settings.scheduler, fit_groups, source, bind, settings)
    return Fits(tuple(targets), source, source.paths)
