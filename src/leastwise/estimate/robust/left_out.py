"""What a fit with absorbed effects could not estimate without a cluster, found by refitting.

One treated state among state and year effects is the usual case. The year effects pass a little of
its leverage to the other states, so that leverage does not show that it alone decides the estimate.
"""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats, Integers, to_host
from leastwise.estimate.absorbed import absorbing
from leastwise.estimate.robust.residuals import Residuals
from leastwise.estimate.robust.totals import Key
from leastwise.estimate.training import TrainingSet
from leastwise.options.fitting import Options
from leastwise.options.holdout import Holdout
from leastwise.passes.split import TEST, Split
from leastwise.read.batch import Batch
from leastwise.read.labels import Levels

_NOTHING_LEFT = 1e-9


@dataclass(frozen=True, eq=False)
class _FoldEach(Split):
    """A fold for each of some clusters, after fold 0, which has the other training rows."""

    key: Key
    labels: Levels
    first: Split | None

    needs_positions = True

    def folds(self, batch: Batch) -> Integers:
        folds: Integers = to_host(self.key(batch).recoded(self.labels)).astype(int) + 1
        if self.first:
            folds[to_host(self.first.folds(batch)) == TEST] = TEST
        return folds


def lost_without(residuals: Residuals, key: Key, labels: Levels) -> list[Floats]:
    """For each cluster, orthonormal rows: the combinations on z that the others say nothing of."""
    if not len(labels):
        return []
    data, folds, to_z = residuals.data, range(len(labels) + 1), residuals.model.whitening.rows
    holdout = Holdout(residuals.options.holdout.test, len(folds))
    split = _FoldEach(holdout, key, labels, data.split)
    whole, lost = TrainingSet(replace(data, split=split, folds=None), folds), []
    for left_out in folds[1:]:
        others = whole.subset([fold for fold in folds if fold != left_out])
        moments = absorbing(others, Options(cv=len(folds))).moments  # cv keeps each fold's sums
        assert moments
        shares, directions = np.linalg.eigh(to_z.T @ moments.gram @ to_z)
        lost.append(directions.T[shares < _NOTHING_LEFT])
    return lost
