"""The pass over the residuals that robust errors need, and that the smearing factor shares."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Integers, to_host
from leastwise.design.cells import CellSums
from leastwise.design.spec import Spec
from leastwise.design.target import log_of_base
from leastwise.errors import DataError, OptionError, quote
from leastwise.infer.covariance import FULL_LEVERAGE, Covariance, clustered_meat, sandwich_weights
from leastwise.infer.lagged import Lagged, usual_lags
from leastwise.model.record import Estimate
from leastwise.moments.block import Block
from leastwise.moments.products import cross_products, level_sums
from leastwise.options.fitting import Options
from leastwise.passes.base import Pass, each_of
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted, FittedRows
from leastwise.read.batch import as_labels
from leastwise.read.labels import Labels


def refuse_conflicts(options: Options, spec: Spec) -> None:
    if options.se == "classical":
        return
    if spec.cluster:
        clash, why = (
            "cluster does not go with se",
            "Clustering is itself a kind of standard error. Leave out se.",
        )
    elif options.penalty:
        clash, why = "penalty does not go with se", "A penalised fit has no standard errors."
    elif options.se in ("HC2", "HC3") and len(spec.absorbed) > 1:
        clash = "HC2 or HC3 does not go with two absorbed factors"
        why = "They need each row's leverage. Use HC1, or cluster."
    else:
        return
    raise OptionError(f"{clash}. {why}")


def classical(model: Estimate) -> Covariance | None:
    if model.solution.whitening is None or (df := model.df) <= 0:
        return None
    return Covariance("classical", df, model.solution.rss / df)


def inference(model: Estimate, data: Dataset, options: Options) -> dict[str, Any]:
    """The model's covariance and, for a logged target, its smearing factor."""
    covariance, spec = classical(model), model.spec
    kind = "classical" if covariance is None else "cluster" if spec.cluster else options.se
    base = log_of_base(spec.target)
    if kind == "classical" and not base:
        return {"covariance": covariance}
    lags = usual_lags(model.counts.n) if options.lags is None else options.lags
    jobs: dict[str, Callable[[FittedRows], Any]] = {}
    if base:
        jobs["smear"] = lambda rows: rows.total(np.exp(rows.residuals * base))
    # Squaring a block in its own coordinates is quicker, but squares its condition number.
    direct = kind in ("HC0", "HC1") and _is_well_conditioned(model)
    if kind == "cluster":
        jobs |= {"meat": _cluster_sums, "nesting": _nesting}
    elif kind == "HAC":
        if data.repeated_time:
            raise DataError(
                f"At {data.repeated_time}, the time {quote(spec.time)} repeats that of another "
                "row. For several rows at each time, as in a panel, use --cluster (cluster= in "
                "Python) instead."
            )
        jobs["meat"] = lambda rows: _lagged(rows, lags)
    elif kind != "classical":
        jobs["meat"] = lambda rows: _sandwich(rows, kind, direct)
    view = Fitted(model, kind not in ("classical", "cluster") and not direct, thorough=False)
    found = data.training().run(Pass(each_of(jobs), view, ordered=kind == "HAC"))
    if kind == "cluster":
        covariance = _clustered(model, found["meat"], found["nesting"])
    elif kind == "HAC":
        covariance = Covariance(kind, model.df, meat=found["meat"].meat, lags=lags)
    elif kind != "classical":
        n = model.counts.n
        scale = n / (n - _parameters(model)) if kind == "HC1" else 1
        covariance = Covariance(kind, model.df, meat=found["meat"] * scale)
    if covariance:
        covariance.variances(model.solution.root())  # so that a negative one is refused now
    return {"covariance": covariance, "smearing": found["smear"] / model.counts.n if base else None}


def _is_well_conditioned(model: Estimate) -> bool:
    rows = model.whitening.rows
    return bool(model.moments and np.vecdot(rows, rows) @ model.moments.gram.diagonal() < 1e4)


def _one_copy(rows: FittedRows) -> Floats:
    """The weighted residual of one copy of each row."""
    precision = rows.sample.precision
    return rows.residuals if precision is None else rows.residuals * precision


def _sandwich(rows: FittedRows, kind: str, direct: bool) -> Floats:
    leverage = rows.leverage() if kind in ("HC2", "HC3") else None
    if leverage is not None and leverage.max() > FULL_LEVERAGE:
        raise DataError(
            f"At {rows.sample.batch.place(int(leverage.argmax()))}, the leverage is 1: that row "
            f"alone decides a coefficient, as the only row of a level does, so {kind} is undefined."
            " Use HC1, or merge that level with another."
        )
    weights = sandwich_weights(kind, _one_copy(rows), leverage)
    if rows.sample.frequency is not None:
        weights *= rows.sample.frequency
    solution = rows.model.solution
    if direct:
        to_z = rows.model.whitening.rows
        return to_z.T @ cross_products(rows.block, solution.centre, weights) @ to_z
    block = Block([rows.z.T], rows.block.size)
    return cross_products(block, np.zeros(block.width), weights)[1:, 1:]


def _lagged(rows: FittedRows, lags: int) -> Lagged:
    return Lagged.of(to_host(rows.z) * _one_copy(rows), lags, rows.sample.frequency)


def _cluster_sums(rows: FittedRows) -> CellSums:
    def add_up(codes: Integers, count: int) -> Floats:
        return level_sums(rows.block, rows.model.solution.centre, rows.scores, codes, count)

    batch = rows.sample.batch
    return CellSums.of([as_labels(batch[name]) for name in rows.model.spec.cluster], add_up)


def _nesting(rows: FittedRows) -> dict[tuple[int, str], tuple[int, CellSums | None]]:
    """For each absorbed factor and cluster column: 1 if they cross here, or else their pairs."""
    spec, batch, found = rows.model.spec, rows.sample.batch, {}
    for i, (factor, codes) in enumerate(zip(spec.absorbed, rows.groups, strict=True)):
        for name in spec.cluster if factor.column not in spec.cluster else ():
            assert rows.model.absorbed
            levels, clusters = rows.model.absorbed.factors[i].levels, as_labels(batch[name])
            home = np.empty(len(levels), clusters.codes.dtype)
            home[codes] = clusters.codes
            crossed = (home.take(codes) != clusters.codes).any()
            pairs = None if crossed else CellSums.counted([Labels(codes, levels), clusters])
            found[i, name] = int(crossed), pairs
    return found


def _parameters(model: Estimate, nested: frozenset[int] = frozenset()) -> int:
    """The count for small-sample corrections. As in fixest, a nested factor's levels are free."""
    if not model.absorbed:
        return model.rank
    factors = enumerate(model.absorbed.factors)
    count = model.solution.rank + 1 + sum(len(f.levels) - 1 for i, f in factors if i not in nested)
    return count if count < model.counts.n else model.rank


def _clustered(model: Estimate, found: CellSums, nesting: dict[tuple[int, str], Any]) -> Covariance:
    spec, whitening = model.spec, model.whitening
    counts = tuple(len(levels) for levels in found.levels)
    if min(counts) < 2:
        raise DataError(
            f"{quote(spec.cluster[counts.index(1)])} has a single cluster in the rows used, and "
            "clustered errors need at least two. Cluster by another column, or use --se HC3."
        )
    found = replace(found, sums=found.sums @ whitening.rows)
    tables = [found.sums] if len(counts) == 1 else [found.margin(0), found.margin(1), found.sums]
    nested = {i for i, factor in enumerate(spec.absorbed) if factor.column in spec.cluster}
    for (i, _), (crossed, pairs) in nesting.items():
        if not crossed and len(pairs.cells) == len(pairs.levels[0]):
            nested.add(i)
    parameters = _parameters(model, frozenset(nested))
    meat = clustered_meat(tables, model.counts.n, parameters, bool(model.absorbed))
    return Covariance("cluster", float(min(counts) - 1), meat=meat, clusters=counts)
