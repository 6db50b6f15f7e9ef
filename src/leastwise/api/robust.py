"""The pass over the residuals that robust errors need, and that the smearing factor shares."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.api.rows import Rows, Sweep
from leastwise.arrays import Floats, Integers, to_host
from leastwise.design.cells import CellSums
from leastwise.design.scales import log_of_base
from leastwise.errors import DataError, quote
from leastwise.infer.covariance import FULL_LEVERAGE, Covariance, clustered_meat, sandwich_weights
from leastwise.infer.lagged import Lagged, usual_lags
from leastwise.model.record import Model
from leastwise.moments.block import Block
from leastwise.moments.products import cross_products, level_sums
from leastwise.read.batch import as_labels
from leastwise.read.labels import Labels


def classical(model: Model) -> Covariance | None:
    if model.solution.whitening is None or model.df <= 0:
        return None
    return Covariance("classical", model.df, model.variance)


def with_inference(model: Model, data: Dataset, se: str, lags: int | None) -> Model:
    """The model with its covariance and, for a logged target, its smearing factor."""
    covariance, spec = classical(model), model.spec
    kind = "classical" if covariance is None else "cluster" if spec.cluster else se
    lags = usual_lags(model.census.n) if lags is None else lags
    jobs: dict[str, Callable[[Rows], Any]] = {}
    if base := log_of_base(spec.target):
        jobs["smear"] = lambda rows: rows.total(np.exp(rows.residuals * base))
    # Squaring a block in its own coordinates is quicker, and safe if the fit itself could do so.
    direct = kind in ("HC0", "HC1") and model.moments is not None and model.moments.low is None
    if kind == "cluster":
        jobs |= {"meat": _cluster_sums, "nesting": _nesting}
    elif kind == "HAC":
        jobs["meat"] = lambda rows: _lagged(rows, lags)
    elif kind != "classical":
        jobs["meat"] = lambda rows: _sandwich(rows, kind, direct)
    if not jobs:
        return model.but(covariance=covariance)
    dense = kind not in ("classical", "cluster") and not direct
    found = Sweep(model, dense or bool(model.absorbed), thorough=False).run(
        data, jobs, kind == "HAC"
    )
    if kind == "cluster":
        covariance = _clustered(model, found["meat"], found["nesting"])
    elif kind == "HAC":
        covariance = Covariance(kind, model.df, meat=found["meat"].meat, lags=lags)
    elif kind != "classical":
        n = model.census.n
        scale = n / (n - _parameters(model)) if kind == "HC1" else 1
        covariance = Covariance(kind, model.df, meat=found["meat"] * scale)
    if covariance:
        covariance.variances(model.solution.root())  # so that a negative one is refused now
    smearing = found["smear"] / model.census.n if base else None
    return model.but(covariance=covariance, smearing=smearing)


def _one_copy(rows: Rows) -> Floats:
    """The weighted residual of one copy of each row."""
    precision = rows.sample.precision
    return rows.residuals if precision is None else rows.residuals * precision


def _sandwich(rows: Rows, kind: str, direct: bool) -> Floats:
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
    assert solution.whitening
    if direct:
        to_z = solution.whitening.rows
        return to_z.T @ cross_products(rows.block, solution.centre, weights) @ to_z
    block = Block([rows.z.T], rows.block.size)
    return cross_products(block, np.zeros(block.width), weights)[1:, 1:]


def _lagged(rows: Rows, lags: int) -> Lagged:
    return Lagged.of(to_host(rows.z) * _one_copy(rows), lags, rows.sample.frequency)


def _cluster_sums(rows: Rows) -> CellSums:
    def add_up(codes: Integers, count: int) -> Floats:
        return level_sums(rows.block, rows.model.solution.centre, rows.scores, codes, count)

    batch = rows.sample.batch
    return CellSums.of([as_labels(batch[name]) for name in rows.model.spec.cluster], add_up)


def _nesting(rows: Rows) -> dict[tuple[int, str], tuple[int, CellSums | None]]:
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


def _parameters(model: Model, nested: frozenset[int] = frozenset()) -> int:
    """The count for small-sample corrections. As in fixest, a nested factor's levels are free."""
    if not model.absorbed:
        return model.rank
    factors = enumerate(model.absorbed.factors)
    count = model.solution.rank + 1 + sum(len(f.levels) - 1 for i, f in factors if i not in nested)
    return count if count < model.census.n else model.rank


def _clustered(model: Model, found: CellSums, nesting: dict[tuple[int, str], Any]) -> Covariance:
    spec, whitening = model.spec, model.solution.whitening
    assert whitening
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
    meat = clustered_meat(tables, model.census.n, parameters, bool(model.absorbed))
    return Covariance("cluster", float(min(counts) - 1), meat=meat, clusters=counts)
