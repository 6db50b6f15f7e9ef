"""CR1: the sandwich of the clusters' scores, by one column or two, as Stata and fixest scale it."""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats, namespace, take
from leastwise.design.cells import CellSums
from leastwise.estimate.robust.decided import Deciders, Grouping
from leastwise.estimate.robust.residuals import Residuals
from leastwise.estimate.robust.totals import column_key, totals
from leastwise.infer.covariance import Covariance
from leastwise.passes.fitted import FittedRows
from leastwise.read.batch import as_labels
from leastwise.read.labels import Labels

_FEW = 30


def clustered(residuals: Residuals, kind: str) -> Covariance:
    model, columns, n = residuals.model, residuals.model.spec.cluster, residuals.company.n
    keys = [column_key(name) for name in columns]
    tables, nesting = totals(residuals, keys, bool(model.absorbed), _nesting, any_device=True)
    meats, deciders = [table.meat() for table in tables], Deciders("cluster")
    for name, key, table, meat in zip(columns, keys, tables, meats, strict=False):
        table.require_several(name)
        deciders += Grouping(residuals, name, key).deciders(table, meat)

    counts = tuple(table.count for table in tables)
    fewest, parameters = min(counts), residuals.parameters(_nested(residuals, nesting))
    for meat, count in zip(meats, counts, strict=True):
        count = fewest if model.absorbed else count  # as in fixest, or else as in sandwich
        meat *= count / (count - 1) * (n - 1) / (n - parameters)

    remarks = residuals.remarks()
    if fewest < _FEW:
        remarks += (f"With only {fewest} clusters, the errors may be too small.",)
    covariance = Covariance(kind, fewest - 1.0, meat=meats[0], clusters=counts[:2], remarks=remarks)
    covariance = deciders.marked(covariance, model)
    return _two_way(covariance, *meats) if len(columns) > 1 else covariance


def _two_way(covariance: Covariance, first: Floats, second: Floats, pairs: Floats) -> Covariance:
    """Along an axis where the variance is negative, the larger one-way variance takes its place.

    Cameron, Gelbach and Miller put zero there, which would claim certainty. The axes are those on
    z, so that the columns' units do not matter.
    """
    meat, decided = first + second - pairs, covariance.decided
    if decided is not None:
        others = np.eye(len(meat)) - decided.T @ decided
        meat = others @ meat @ others
    values, axes = np.linalg.eigh(meat)
    is_negative = values < -1e-13 * np.abs(values).max(initial=0)
    if not is_negative.any():
        return replace(covariance, meat=meat)
    one_way = np.maximum(*(np.diagonal(axes.T @ own @ axes) for own in (first, second)))
    meat = (axes * np.where(is_negative, one_way, values.clip(0))) @ axes.T
    remark = (
        "Clustering two ways gave some combinations of terms a negative variance, so they have the "
        "larger of their one-way variances instead."
    )
    return replace(covariance, meat=meat, remarks=(*covariance.remarks, remark))


Nesting = dict[tuple[int, str], tuple[int, CellSums | None]]


def _nesting(rows: FittedRows) -> Nesting:
    """For each absorbed factor and cluster column: 1 if they cross here, or else their pairs."""
    spec, batch, found = rows.model.spec, rows.sample.batch, {}
    for i, (factor, codes) in enumerate(zip(spec.absorbed, rows.groups, strict=True)):
        for name in spec.cluster if factor.column not in spec.cluster else ():
            assert rows.model.absorbed
            levels, clusters = rows.model.absorbed.factors[i].levels, as_labels(batch[name])
            own = clusters.codes
            home = namespace(own).empty(len(levels), dtype=own.dtype, device=own.device)
            home[codes] = own
            crossed = bool((take(home, codes) != own).any())
            pairs = None if crossed else CellSums.counted([Labels(codes, levels), clusters])
            found[i, name] = int(crossed), pairs
    return found


def _nested(residuals: Residuals, nesting: Nesting) -> set[int]:
    """The absorbed factors each of whose levels lies within one cluster."""
    spec = residuals.model.spec
    nested = {i for i, factor in enumerate(spec.absorbed) if factor.column in spec.cluster}
    for (i, _), (crossed, pairs) in nesting.items():
        if pairs and not crossed and len(pairs.cells) == len(pairs.levels[0]):
            nested.add(i)
    return nested
