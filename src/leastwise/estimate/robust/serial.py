"""HAC: Newey-West along the rows or, where times repeat, Driscoll-Kraay along each time's sums."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from leastwise.arrays import Floats, to_host
from leastwise.errors import DataError, counted, quote
from leastwise.estimate.robust.decided import Grouping, deciding_rows
from leastwise.estimate.robust.residuals import Residuals, one_copy
from leastwise.estimate.robust.totals import totals
from leastwise.infer.bandwidth import andrews_lags, degrees_of_freedom, unbiased
from leastwise.infer.covariance import Covariance
from leastwise.infer.lagged import Lagged
from leastwise.options.fitting import MOST_LAGS
from leastwise.passes.fitted import FittedRows
from leastwise.passes.split import times_in
from leastwise.read.batch import Batch
from leastwise.read.labels import Labels

_FEW_PERIODS = 20


def serial(residuals: Residuals, kind: str) -> Covariance:
    spec = residuals.model.spec
    repeats = residuals.data.repeated_time or (spec.time is not None and spec.frequency is not None)
    return driscoll_kraay(residuals) if repeats else newey_west(residuals)


def newey_west(residuals: Residuals) -> Covariance:
    def meats(*lags: int) -> list[Floats]:
        found = residuals.run(partial(_along_rows, lags), dense=True, ordered=True)
        return [each.meat for each in found]

    model = residuals.model
    covariance = _over_time(residuals, meats, model.counts.n, model.df)
    deciders = deciding_rows(residuals, None if model.absorbed else covariance.meat)
    return deciders.marked(covariance, model)


def _along_rows(lags: tuple[int, ...], rows: FittedRows) -> tuple[Lagged, ...]:
    scores = to_host(rows.z) * one_copy(rows)
    return tuple(Lagged.of(scores, each, rows.sample.frequency) for each in lags)


def driscoll_kraay(residuals: Residuals) -> Covariance:
    model, column = residuals.model, str(residuals.model.spec.time)
    grouping = Grouping(residuals, column, partial(_times, column), "time")
    (found,), _ = totals(residuals, [grouping.key], bool(model.absorbed))
    if (periods := found.count) < 2:
        raise DataError(
            f"{quote(column)} has a single time in the rows used, and HAC errors need several. "
            "Use --se HC3 (se='HC3' in Python)."
        )
    scores = found.scores().T

    def meats(*lags: int) -> list[Floats]:
        return [Lagged.of(scores, each).meat for each in lags]

    covariance = _over_time(residuals, meats, periods, min(periods - 1, model.df))
    remarks = covariance.remarks + residuals.remarks()
    if periods < _FEW_PERIODS:
        remarks += (f"With only {periods} times, Driscoll-Kraay errors may be too small.",)
    covariance = replace(covariance, periods=periods, remarks=remarks)
    return grouping.deciders(found, scores @ scores.T).marked(covariance, model)


def _times(column: str, batch: Batch) -> Labels:
    return Labels.of_numbers(times_in(batch, column))


def _over_time(
    residuals: Residuals, meats: Callable[..., list[Floats]], length: float, df: float
) -> Covariance:
    """`meats` gives the meat for each of some counts of lags, of a series of this length."""
    if (lags := residuals.options.lags) is not None:
        return Covariance("HAC", float(df), meat=meats(lags)[0], lags=lags)
    solution = residuals.model.solution
    series = solution.root()[~np.isnan(solution.coef)]
    if solution.intercept:  # the mean, which unlike the intercept does not depend on any origin
        series[0] = np.eye(1, solution.rank)
    no_lag, one_lag = meats(0, 1)
    wanted = andrews_lags(no_lag, one_lag, series, length)
    lags, remarks = min(wanted, MOST_LAGS), list[str]()
    if wanted > min(MOST_LAGS, length / 4):
        remarks.append(
            f"The errors stay related for so long that {counted(lags, 'lag')} may be too few. If "
            "the series wander or trend, fit their changes instead."
        )
    meat = (no_lag, one_lag)[lags] if lags < 2 else meats(lags)[0]
    meat = unbiased(meat, no_lag, one_lag, lags, length)
    df = float(min(df, degrees_of_freedom(lags, length)))
    return Covariance("HAC", df, meat=meat, lags=lags, chose_lags=True, remarks=tuple(remarks))
