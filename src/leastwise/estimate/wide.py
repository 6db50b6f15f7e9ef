"""Data with more terms than rows, where the rows themselves are smaller than their moments."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, to_host
from leastwise.design.layout import MOST_COLUMNS, Design
from leastwise.design.select import Sample
from leastwise.errors import DataError, NotFinite
from leastwise.estimate.training import TrainingSet
from leastwise.moments.products import densified
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import training_block
from leastwise.read.merging import merge_all
from leastwise.solve.standardised import Rows

WIDE = 50
"""With more columns than this, and fewer rows, the rows are worked on directly."""
_MOST_CELLS = 200_000_000


def is_wide(training: TrainingSet) -> bool:
    """Whether there are many terms, and fewer rows."""
    if "wide" not in training.kept:
        spec = training.spec
        may_be = not training.earlier and bool(spec.factors or spec.dense_width >= WIDE)
        may_be = may_be and training.data.count() <= max(MOST_COLUMNS, spec.dense_width)
        found = training.levels() if may_be else None
        training.kept["wide"] = found and 0 < found.counts.rows < found.design.width > WIDE
    return bool(training.kept["wide"])


def rows_by_fold(
    data: Dataset, design: Design, count: int, folds: Sequence[int] | None = None
) -> dict[int, Rows]:
    """`count` is how many rows there are in all."""
    if count * design.width > _MOST_CELLS:
        raise DataError(f"The design has over {_MOST_CELLS:,} cells. Use fewer terms.")

    def gather(sample: Sample) -> Rows:
        block = training_block(design, None, sample.batch)[0]
        rows: Floats = to_host(densified(block, np.zeros(design.width))).T
        if not np.isfinite(rows.sum()):
            raise NotFinite
        centre = np.zeros(design.width)
        centre[1 : block.dense_width] = rows[0, 1 : block.dense_width]
        weights = np.ones(block.size) if sample.weights is None else sample.weights
        return Rows((rows - centre) * np.sqrt(weights)[:, None], centre)

    found = data.run(Pass(gather, Used(design.spec, True), "fold", folds))
    return {fold: rows for fold, rows in found.items() if rows}


def all_rows(data: Dataset, design: Design, count: int, folds: Sequence[int] | None = None) -> Rows:
    rows: Rows = merge_all(rows_by_fold(data, design, count, folds).values())
    return rows
