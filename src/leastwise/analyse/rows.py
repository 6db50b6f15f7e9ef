"""Each training row's fitted value, residual and influence."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from leastwise.arrays import Floats, Integers, to_host
from leastwise.errors import OptionError
from leastwise.infer.influence import influence
from leastwise.model.record import Model
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted, FittedRows
from leastwise.read.cells.periods import as_numbers
from leastwise.read.sources.ordered import Sorted

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


def row_frames(model: Model, data: Dataset, consume: Callable[[Iterator["pl.DataFrame"]], T]) -> T:
    """The table in pieces. If the data has changed, the error comes after the last."""
    import polars as pl

    from leastwise.read.forks import refuse_if_forked

    def work(rows: FittedRows) -> list[pl.DataFrame]:
        return [pl.DataFrame(row_columns(rows), nan_to_null=True)]

    refuse_if_forked()
    return data.stream(
        Pass(work, Fitted(model, dense=True), numbered=True),
        lambda lists: consume(frame for frames in lists for frame in frames),
    )


def row_values(model: Model, data: Dataset, fitted: bool) -> Floats:
    """Every row's fitted value or residual, in the data's own order; NaN for an unused row."""

    def work(rows: FittedRows) -> list[tuple[Integers, Floats]]:
        batch = rows.sample.batch
        own = rows.actual - rows.residuals if fitted else rows.residuals
        return [(batch.origin.start + batch.rows, own)]

    values = np.full(data.count(), np.nan)
    for positions, own in data.run(Pass(work, Fitted(model), numbered=True)):
        values[positions] = own
    if isinstance(source := data.source, Sorted):
        unsorted = replace(data, source=source.inner or source, split=None)
        reading = Pass(lambda batch: [to_host(as_numbers(batch[source.time]))], ordered=True)
        times = unsorted.run(reading)
        values[np.argsort(np.concatenate(times), kind="stable")] = values.copy()
    return values


def row_columns(rows: FittedRows) -> dict[str, Any]:
    """On the model's scale. Leverage and what follows from it only where the fit has them."""
    model, batch, actual = rows.model, rows.sample.batch, rows.actual
    columns: dict[str, Any] = {"row": batch.origin.numbers(batch.rows).astype(np.int64, copy=False)}
    if (files := batch.origin.files(batch.rows)) is not None:
        columns = {"file": files, **columns}
    columns |= {"fitted": actual - rows.residuals, "residual": rows.residuals}
    if model.solution.whitening is not None and len(model.spec.absorbed) < 2:
        sigma = math.sqrt(model.variance)
        columns |= influence(rows.scaled_residuals, rows.leverage(), sigma, model.rank, model.df)
    return columns


def require_diagnosable(model: Model, what: str) -> None:
    if model.solution.whitening is None:
        kinds = {
            "a penalised fit": model.penalised,
            "a descent that stopped short": model.descent,
            "a fit that a bound holds back": model.positive,
        }
        why = next((kind for kind in kinds if kinds[kind]), "a solution of least norm")
        raise OptionError(f"{what} need standard errors, which {why} lacks.")
    if model.absorbed and len(model.absorbed.factors) > 1:
        raise OptionError(
            f"{what} need each row's leverage, which is not computed with several absorbed "
            "factors. Absorb one, and put the others before the |, as C(column)."
        )
    if model.is_exact:
        raise OptionError("The fit is exact, so there are no residuals to diagnose.")
