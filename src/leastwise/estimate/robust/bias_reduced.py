"""CR2 and CR3: each cluster's score is enlarged by as much as fitting that cluster shrank it.

That takes a matrix for each cluster. Among many clusters, one with little leverage gets a single
factor instead, as if its leverage were spread evenly over its rows or over the columns.
"""

from functools import partial

import numpy as np

from leastwise.arrays import Floats, Mask, fetched, namespace
from leastwise.estimate.robust.alone import Company
from leastwise.estimate.robust.decided import Deciders, Grouping
from leastwise.estimate.robust.residuals import Residuals, one_copy
from leastwise.estimate.robust.spectra import spectra, squared_sizes
from leastwise.estimate.robust.totals import Totals, column_key, totals
from leastwise.infer.covariance import Covariance
from leastwise.infer.leverage import Spectra
from leastwise.infer.satterthwaite import Pool, Satterthwaite
from leastwise.passes.fitted import FittedRows

_POWERS = {"CR2": 0.5, "CR3": 1.0}

EXACT_CELLS = 1 << 19
"""If all the clusters' matrices take no more, none is approximated."""
SLIGHT_TOTAL = 0.01
"""A cluster's leverage, below which the single factor errs by under 0.5% for CR2."""
EXACT_WORK, SLIGHT_SIZE = 2e8, 0.03
"""Among many columns, a larger total may still be spread thin. If the matrices would take more
work, it is the root of the sum of the squared eigenvalues that must be slight."""
ALL_KEPT = 250
"""Among more clusters, the model keeps only those with 1/250 of the leverage in some direction."""
_KEPT_CELLS, _KEPT_WORK, _MOST_KEPT = 1 << 21, 4e9, 2000


def bias_reduced(residuals: Residuals, kind: str) -> Covariance:
    return by_column(residuals, kind, residuals.model.spec.cluster[0])


def by_column(residuals: Residuals, kind: str, column: str) -> Covariance:
    model, power, rank = residuals.model, _POWERS[kind], residuals.model.solution.rank
    grouping = Grouping(residuals, column, column_key(column))
    (found,), squares = totals(
        residuals, [grouping.key], True, partial(_squares, residuals.company), any_device=True
    )
    found.require_several(column)
    assert found.leverage is not None
    ranks = np.minimum(found.sizes, rank)
    is_exact, typical = _screened(grouping, found, ranks)
    may_keep = _room_for(found.leverage * is_exact, ranks, rank)

    meat, pooled, weighted = np.zeros((3, rank, rank))
    if (is_slight := (ranks > 0) & ~is_exact).any():
        scales = np.where(is_slight, 1 - typical, np.inf) ** -power
        pooled, weighted = found.meat(scales), found.meat(scales * np.sqrt(typical))
    kept, deciders, is_pooled = [Spectra.none(rank)], Deciders("cluster"), ranks > 0
    for clusters, own in spectra(residuals, grouping.key, found, np.flatnonzero(is_exact)):
        deciders += grouping.deciders_among(found, clusters, own)
        scores, typical[clusters] = own.adjusted(found.scores(clusters), power), own.typical
        keeps = may_keep[clusters] & ((found.count <= ALL_KEPT) | (own.largest > 1 / ALL_KEPT))
        kept.append(own[keeps])
        is_pooled[clusters[keeps]], others = False, scores[~keeps]
        meat += scores[keeps].T @ scores[keeps]
        pooled += others.T @ others
        weighted += (others.T * typical[clusters[~keeps]]) @ others

    pool = None
    if spread := float(found.leverage[is_pooled] @ typical[is_pooled]):
        pool = Pool(pooled, weighted, float(np.sum(found.leverage[is_pooled] ** 2)) / spread)
    variances = _variances(found, model.solution.rss, *squares)
    covariance = Covariance(
        kind,
        found.count - 1.0,
        meat=meat + pooled,
        clusters=(found.count,),
        satterthwaite=(Satterthwaite(Spectra.joined(kept), power, *variances, pool),),
        remarks=residuals.remarks(),
    )
    return deciders.marked(covariance, model)


def _screened(grouping: Grouping, found: Totals, ranks: Floats) -> tuple[Mask, Floats]:
    """The clusters that get their matrix; and a typical eigenvalue of each of the others."""
    leverage, width = found.leverage, grouping.residuals.model.solution.rank
    assert leverage is not None
    is_exact = (ranks > 0) & ((leverage > SLIGHT_TOTAL) | (ranks.sum() * width <= EXACT_CELLS))
    typical = leverage / np.maximum(ranks, 1)
    if (ranks[is_exact] ** 2).sum() * width > EXACT_WORK:
        squares = squared_sizes(grouping.residuals, grouping.key)
        is_exact &= squares > SLIGHT_SIZE**2
        typical = np.clip(squares / leverage.clip(1e-300), typical, leverage)
    return is_exact, typical * ~is_exact


def _room_for(leverage: Floats, ranks: Floats, width: int) -> Mask:
    """The clusters of most leverage: as many as keep the model small, and its table quick."""
    order = np.flatnonzero(leverage)
    order = order[np.argsort(-leverage[order], kind="stable")][:_MOST_KEPT]
    counts = np.arange(1.0, len(order) + 1)
    cells = counts * np.maximum.accumulate(ranks[order]) * width
    chosen = np.zeros(len(leverage), bool)
    chosen[order] = (cells <= _KEPT_CELLS) & (counts * width**3 <= _KEPT_WORK)
    return chosen


def _squares(company: Company, rows: FittedRows) -> Floats:
    """The sums of the squares of the weighted residuals, and of the weights."""
    precision, copies = rows.sample.precision, company.copies(rows)
    if precision is None and copies is None:
        return np.array([float(rows.residuals @ rows.residuals), rows.block.size])
    weights = namespace(copies).ones_like(copies) if precision is None else precision
    each = one_copy(rows), weights
    return np.array(fetched([v @ (v if copies is None else v * copies) for v in each]))


def _variances(found: Totals, rss: float, scores: float, weights: float) -> tuple[float, float]:
    """Of a row's own error and of a cluster's effect, from the pairs of rows within clusters."""
    assert found.facts is not None
    sums, weight = found.dense[:, 0], found.facts[:, 1]
    pairs = weight @ weight - weights
    shared = max(float((sums @ sums - scores) / pairs), 0) if pairs > 1e-9 * weights else 0.0
    return max(float((rss - shared * weight.sum()) / found.sizes.sum()), 0), shared
