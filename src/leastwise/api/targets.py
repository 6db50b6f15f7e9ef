"""`fit_targets`: what `Regressor` does with several columns of y."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from leastwise.api.fit import fit_with
from leastwise.api.result import Fit
from leastwise.design.bind import bind_all
from leastwise.estimate.targets import SharedPass
from leastwise.options.fitting import Options
from leastwise.options.roles import column_for
from leastwise.read.sources.open import open_source

_TOGETHER = 64
"""A pass also sums the targets' products with each other, so it takes only so many."""
_MOST_COLUMNS = 2000


def fit_targets(data: Any, targets: Sequence[Any], options: Options) -> Iterator[Fit]:
    """As `fit` would fit each of these targets, which have no gaps, to all the columns of data."""
    for start in range(0, len(targets), _TOGETHER):
        some = targets[start : start + _TOGETHER]
        shared = _shared_pass(data, some, options) if len(some) > 1 else None
        for index, target in enumerate(some):
            yield fit_with(data, target, options, partial(shared.lend, index) if shared else None)


def _shared_pass(data: Any, targets: Sequence[Any], options: Options) -> SharedPass | None:
    """None for a table so wide that its fit may work on the rows rather than on their sums."""
    beside = {column_for(f"target {i}"): values for i, values in enumerate(targets)}
    source = open_source(data, options.reading, beside | options.beside)
    if len(source.names) > min(source.count(), _MOST_COLUMNS):
        return None
    return SharedPass(source, bind_all(source, next(iter(beside)), options.roles).spec)
