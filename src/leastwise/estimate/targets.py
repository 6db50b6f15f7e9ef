"""Several targets on the same plain columns. One pass sums them all, and each takes its share."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from leastwise.arrays import Integers
from leastwise.design.layout import Design
from leastwise.design.reduction import Reduction, reduce_sample
from leastwise.design.spec import Spec
from leastwise.estimate.fold_sums import FoldSums
from leastwise.estimate.training import TrainingSet
from leastwise.moments.moments import Moments
from leastwise.moments.precision import Precision
from leastwise.passes.base import Pass, Used
from leastwise.read.source import Source


@dataclass(eq=False)
class SharedPass:
    source: Source
    spec: Spec
    """Of the first target, with the others as its last predictors. No target has a gap."""
    _precision: Precision | None = None
    _by_fold: dict[int, Reduction] = field(default_factory=dict)

    def lend(self, target: int, training: TrainingSet) -> None:
        """Give one target's training set the sums of its first pass."""
        own, width = training.spec, training.spec.dense_width
        if any(len(spec.plain) < len(spec.pieces) for spec in (own, self.spec)):
            return
        if self._precision is None:
            data = replace(training.data, source=self.source, spec=self.spec)
            self._precision = TrainingSet(data, training.folds).first_precision
            work = partial(reduce_sample, self.spec, self._precision)
            view = Used(self.spec, even_if_empty=True)
            self._by_fold = data.run(Pass(work, view, "fold", training.folds)) or {}
        columns = np.array([0, width - 1 + target if target else 1, *range(2, width)])
        first = training.kept["first"] = replace(self._precision, centre=None)
        design = Design(own, {})
        shares = {fold: _share(each, design, columns) for fold, each in self._by_fold.items()}
        training.kept[first] = FoldSums(shares)


def _share(whole: Reduction, design: Design, columns: Integers) -> Reduction:
    if (moments := whole.moments) is None:
        return replace(whole, design=design)
    rounding, numeric = whole.counts.rounding, columns[1:] - 1
    counts = replace(
        whole.counts,
        ranges=whole.counts.ranges[:, numeric],
        rounding=None if rounding is None else rounding[numeric],
    )
    own = Moments(
        moments.gram[columns[:, None], columns],
        moments.centre[columns],
        moments.noise[columns],
        moments.ranges[:, columns],
        None if moments.low is None else moments.low[:, columns[:, None], columns],
    )
    return Reduction(counts, design, own)
