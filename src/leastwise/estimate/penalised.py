"""The estimator for a penalty, whose strength cross-validation chooses from the folds' moments."""

from collections.abc import Mapping

import numpy as np

from leastwise.errors import DataError
from leastwise.estimate.fold_sums import FoldSums
from leastwise.estimate.positive import bounded_terms
from leastwise.estimate.training import TrainingSet
from leastwise.estimate.wide import is_wide, rows_by_fold
from leastwise.model.record import Estimate, Margins, Penalised
from leastwise.options.fitting import Options
from leastwise.options.holdout import Holdout
from leastwise.options.methods import ElasticNet
from leastwise.read.merging import merge_all
from leastwise.solve.penalty import Path, Shrinkage
from leastwise.solve.standardised import Sums, mean_squared_errors

_MOST_INNER_FOLDS = 10


def penalised(training: TrainingSet, options: Options) -> Estimate:
    asked = options.penalty
    assert asked
    alpha, path, wide = asked.alpha, None, is_wide(training.whole)
    reduction = training.usable(training.levels() if wide else training.reduction())
    design, by_fold = reduction.design, dict[int, Sums]()
    if wide:
        by_fold |= rows_by_fold(training.data, design, reduction.counts.rows, training.folds)
    elif alpha is None:
        found = {fold: training.subset([fold]).reduction() for fold in training.folds}
        by_fold |= {fold: each.moments_in(design) for fold, each in found.items() if each.moments}
    whole = merge_all(by_fold.values()) if wide else reduction.moments_in(design)
    bounded = bounded_terms(design) if options.positive else None
    problem = Shrinkage(whole, design.columns, asked.l1_ratio, bounded)
    if alpha is None:
        assert training.data.split
        path = _path(problem, asked, by_fold, training.data.split.holdout)
        alpha = path.choice(asked.rule)
    return Estimate(
        design,
        reduction.counts,
        problem.solution(problem.exactly(alpha)),
        whole.weight,
        reduction.moments,
        penalised=Penalised(ElasticNet(alpha, asked.l1_ratio), path, asked if path else None),
        positive=options.positive,
        margins=Margins(whole.means, whole.spreads) if wide else None,
    )


def _path(
    problem: Shrinkage, asked: ElasticNet, by_fold: Mapping[int, Sums], holdout: Holdout
) -> Path:
    if len(by_fold) < 2:
        raise DataError("There are too few usable rows to choose alpha from. Give alpha.")
    alphas, columns = np.array(asked.alphas) if asked.alphas else problem.alphas(), problem.columns
    chunks = np.array_split(sorted(by_fold), min(len(by_fold), _MOST_INNER_FOLDS))
    folds = FoldSums({i: merge_all(by_fold[f] for f in chunk) for i, chunk in enumerate(chunks)})
    errors, bounded = [], np.append([False] * problem.intercept, problem.bounded).astype(bool)
    for held, others in holdout.turns(range(len(chunks))).items():
        inner = Shrinkage(folds.total(others), columns, problem.l1_ratio, bounded)
        coefs = inner.in_units(inner.path(alphas, exact=bool(asked.alphas)))
        errors.append(mean_squared_errors(folds.total([held]), coefs, columns))
    return Path(alphas, problem.path(alphas, exact=bool(asked.alphas)), np.array(errors))
