"""`select`: which terms should stay?"""

from typing import Any

from leastwise.api.fit import fit_with
from leastwise.api.result import Fit
from leastwise.options.fitting import Options
from leastwise.options.search import Search


def select(
    data: Any,
    y: Any,
    *,
    method: str = "best",
    criterion: str = "bic",
    keep: Any = (),
    **options: Any,
) -> Fit:
    """Choose among a formula's terms, and fit those that stay.

    >>> rows = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 0, 1], "y": [2, 4.1, 5.9, 8, 10.1, 12]}
    >>> lw.select(rows, "y ~ x + z").formula
    'y ~ x'

    `fit.selection` has the best model of each size. There are no p-values or intervals, which would
    overstate the evidence for terms that the same rows chose.

    Args:
        data, y, options: As for `fit`.
        method: "best" for the exact best subset, or "forward" or "backward" for a stepwise path.
        criterion: "bic", "aic" or "cv", which decides the size.
        keep: Terms that every model must have.
    """
    search = Search.of({"method": method, "criterion": criterion, "keep": keep})
    return fit_with(data, y, Options(**Options.checked(options), search=search))
