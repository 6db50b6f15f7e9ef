"""The estimator for a penalty, whose strength cross-validation chooses from the folds' moments."""

import numpy as np

from leastwise.arrays import Floats, to_host
from leastwise.design.layout import MOST_COLUMNS, Design
from leastwise.design.select import Sample
from leastwise.errors import DataError, NotFinite
from leastwise.estimate.training import TrainingSet
from leastwise.model.record import Estimate, Penalised
from leastwise.moments.products import densified
from leastwise.options.fitting import Options
from leastwise.options.holdout import Holdout
from leastwise.options.methods import ElasticNet
from leastwise.passes.base import Pass, Used
from leastwise.passes.fitted import training_block
from leastwise.solve.penalty import Path, Root, Scaled

_MOST_INNER_FOLDS = 10
_MOST_CELLS = 200_000_000


def penalised(training: TrainingSet, options: Options) -> Estimate:
    assert options.penalty
    alpha, l1_ratio, path = options.penalty.alpha, options.penalty.l1_ratio, None
    is_wide = _is_wide(training.whole)
    reduction = training.usable(training.levels() if is_wide else training.reduction())
    design = reduction.design
    if is_wide:
        roots = _rows_by_fold(training, design, reduction.counts.rows)
        whole = Root.stacked(list(roots.values()))
    else:
        roots = {} if alpha else _roots_by_fold(training, design)
        whole = Root.of(reduction.moments_in(design))
    problem = Scaled(whole, design.columns, l1_ratio)
    if alpha is None:
        assert training.data.split
        path = _path(problem, roots, training.data.split.holdout)
        alpha = float(path.alphas[path.mse.mean(axis=0).argmin()])
    return Estimate(
        design,
        reduction.counts,
        problem.solution(alpha),
        whole.weight,
        reduction.moments,
        penalised=Penalised(ElasticNet(alpha, l1_ratio), path),
    )


def _is_wide(training: TrainingSet) -> bool:
    """Whether terms outnumber rows, so that the rows are smaller than their moments."""
    if "wide" not in training.kept:
        spec = training.spec
        may_be = not training.earlier and bool(spec.factors or spec.dense_width >= 50)
        may_be = may_be and training.data.count() <= max(MOST_COLUMNS, spec.dense_width)
        found = training.levels() if may_be else None
        training.kept["wide"] = found and 0 < found.counts.rows < found.design.width > 50
    return bool(training.kept["wide"])


def _roots_by_fold(training: TrainingSet, design: Design) -> dict[int, Root]:
    found = {fold: training.subset([fold]).reduction() for fold in training.folds}
    return {fold: Root.of(each.moments_in(design)) for fold, each in found.items() if each.moments}


def _rows_by_fold(training: TrainingSet, design: Design, count: int) -> dict[int, Root]:
    if count * design.width > _MOST_CELLS:
        raise DataError(f"The design has over {_MOST_CELLS:,} cells. Use fewer terms.")

    def gather(sample: Sample) -> list[Root]:
        block = training_block(design, None, sample.batch)[0]
        rows: Floats = to_host(densified(block, np.zeros(design.width))).T
        if not np.isfinite(rows.sum()):
            raise NotFinite
        centre = np.zeros(design.width)
        centre[1 : block.dense_width] = rows[0, 1 : block.dense_width]
        weights = np.ones(block.size) if sample.weights is None else sample.weights
        return [Root((rows - centre) * np.sqrt(weights)[:, None], centre)]

    found = training.data.run(Pass(gather, Used(design.spec, True), "fold", training.folds))
    return {fold: Root.stacked(roots) for fold, roots in found.items() if roots}


def _path(problem: Scaled, roots: dict[int, Root], holdout: Holdout) -> Path:
    if len(roots) < 2:
        raise DataError("There are too few usable rows to choose alpha from. Give alpha.")
    alphas, columns = problem.alphas(), problem.columns
    chunks = np.array_split(sorted(roots), min(len(roots), _MOST_INNER_FOLDS))
    folds = [Root.stacked([roots[fold] for fold in chunk]) for chunk in chunks]
    errors = []
    for held, others in holdout.turns(range(len(folds))).items():
        inner = Scaled(Root.stacked([folds[i] for i in others]), columns, problem.l1_ratio)
        errors.append(folds[held].mse(inner.in_units(inner.path(alphas)), columns))
    return Path(alphas, problem.path(alphas), np.array(errors))
