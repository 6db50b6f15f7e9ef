"""Fit with a penalty, choosing its strength by cross-validation on the folds' moments."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from leastwise.api.options import Options
from leastwise.api.rows import training_block
from leastwise.api.tallies import Tallies
from leastwise.arrays import Floats, to_host
from leastwise.design.encode import Encoder
from leastwise.design.layout import MOST_COLUMNS, Design
from leastwise.design.select import select
from leastwise.design.split import Holdout
from leastwise.design.tally import Tally
from leastwise.errors import DataError
from leastwise.model.record import Model, Penalised
from leastwise.moments.products import densified
from leastwise.read.batch import Batch
from leastwise.solve.penalty import ElasticNet, Path, Root, Scaled

_MOST_INNER_FOLDS = 10
_MOST_CELLS = 200_000_000


def fold_plan(
    groups: Sequence[int], holdout: Holdout, warm_up: int = 1
) -> list[tuple[list[int], int]]:
    """For each fold, the groups to train on and the group to score."""
    if holdout.in_time:
        return [(list(groups[:i]), groups[i]) for i in range(warm_up, len(groups))]
    return [([other for other in groups if other != group], group) for group in groups]


class Penaliser:
    def __init__(self, tallies: Tallies, options: Options) -> None:
        self.tallies, self.options = tallies, options
        self._everything = range(options.holdout.folds)

    @cached_property
    def works_on_rows(self) -> bool:
        """Whether terms outnumber rows, so that the rows are smaller than their moments."""
        data = self.tallies.data
        if not data.spec.factors and data.spec.dense_width < 50:
            return False
        if data.source.count() > max(MOST_COLUMNS, data.spec.dense_width):
            return False
        found = self.tallies.of(self._everything, None)
        return found.design is not None and found.design.width > max(found.census.rows, 50)

    def model(self, groups: Sequence[int], tally: Tally) -> Model:
        design, penalty = tally.design, self.options.penalty
        assert design and penalty
        roots = self._roots(groups, design) if self.works_on_rows or penalty.alpha is None else {}
        whole = Root.of(tally.moments) if tally.moments else Root.stacked(list(roots.values()))
        path = None
        if penalty.alpha is None:
            path = self._path(whole, roots, design, penalty.l1_ratio)
            best = float(path.alphas[path.mse.mean(axis=0).argmin()])
            penalty = ElasticNet(best, penalty.l1_ratio)
        return penalised(tally, whole, penalty, path)

    def _path(self, whole: Root, roots: dict[int, Root], design: Design, l1_ratio: float) -> Path:
        problem = Scaled(whole, design.columns, l1_ratio)
        alphas, groups = problem.alphas(), sorted(roots)
        if len(groups) < 2:
            raise DataError("There are too few usable rows to choose alpha from. Give alpha.")
        chunks = np.array_split(groups, min(len(groups), _MOST_INNER_FOLDS))
        folds = [Root.stacked([roots[group] for group in chunk]) for chunk in chunks]
        errors = []
        for training, held in fold_plan(range(len(folds)), self.options.holdout):
            inner = Scaled(Root.stacked([folds[i] for i in training]), design.columns, l1_ratio)
            errors.append(folds[held].mse(inner.in_units(inner.path(alphas)), design.columns))
        return Path(alphas, problem.path(alphas), np.array(errors))

    def _roots(self, groups: Sequence[int], design: Design) -> dict[int, Root]:
        if not self.works_on_rows:
            found = {group: self.tallies.of([group]) for group in groups}
            return {g: Root.of(t.moments_in(design)) for g, t in found.items() if t.moments}
        if self.tallies.of(groups, None).census.rows * design.width > _MOST_CELLS:
            raise DataError(f"The design has over {_MOST_CELLS:,} cells. Use fewer terms.")

        def gather(group: int, batch: Batch) -> list[Root]:
            sample = select(design.spec, batch)
            if not sample.batch.size:
                return []
            block = training_block(design, None, sample.batch)[0]
            rows: Floats = to_host(densified(block, np.zeros(design.width))).T
            if not np.isfinite(rows.sum()):
                raise Encoder(design.spec, sample.batch).first_fault()
            centre = np.zeros(design.width)
            centre[1 : block.dense_width] = rows[0, 1 : block.dense_width]
            weights = np.ones(block.size) if sample.weights is None else sample.weights
            return [Root((rows - centre) * np.sqrt(weights)[:, None], centre)]

        gathered = self.tallies.data.only(groups).scan_groups(gather)
        return {group: Root.stacked(roots) for group, roots in gathered.items() if roots}


def penalised(tally: Tally, root: Root, penalty: ElasticNet, path: Path | None = None) -> Model:
    assert tally.design and penalty.alpha
    solution = Scaled(root, tally.design.columns, penalty.l1_ratio).solution(penalty.alpha)
    record = Penalised(ElasticNet(penalty.alpha, penalty.l1_ratio), path)
    return Model(tally.design, tally.census, solution, root.weight, tally.moments, penalised=record)
