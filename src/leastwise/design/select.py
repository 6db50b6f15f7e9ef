"""Which rows of a batch a model uses, and with what weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from leastwise.arrays import Array, Floats, Mask, marked, namespace, per_row, take
from leastwise.design.evaluate import Evaluator
from leastwise.design.spec import Spec
from leastwise.errors import DataError, quote
from leastwise.formula.syntax import name
from leastwise.read.batch import Batch, is_missing


@dataclass(slots=True)
class Sample:
    batch: Batch
    precision: Floats | None = None
    frequency: Floats | None = None
    excluded: int = 0
    """Rows that the condition left out."""
    dropped: int = 0
    """Rows with a missing value."""
    missing: dict[str, int] = field(default_factory=dict)
    may_have_gaps: bool = False
    """Whether rows may still lack values, which would show as NaN in a block."""
    group: Any = None
    """In a pass by groups, the one that these rows are of."""

    @property
    def weights(self) -> Floats | None:
        if self.precision is None or self.frequency is None:
            return self.frequency if self.precision is None else self.precision
        return self.precision * self.frequency

    @property
    def n(self) -> float:
        return self.batch.size if self.frequency is None else float(self.frequency.sum())

    def keep(self, wanted: Mask) -> "Sample":
        if wanted.all():
            return self
        precision, frequency = (
            w if w is None else w[wanted] for w in (self.precision, self.frequency)
        )
        return replace(
            self, batch=self.batch.keep(wanted), precision=precision, frequency=frequency
        )


def matching(spec: Spec, batch: Batch) -> Batch:
    """The rows that meet the spec's condition."""
    if spec.where is None:
        return batch
    return batch.keep(Evaluator(batch, spec.learned).truth(spec.where) == 1)


def incomplete(batch: Batch, names: Sequence[str]) -> tuple[Mask | None, dict[str, int]]:
    """The rows with a missing value, if there are any; and how many each column has."""
    lacking, counts = None, {}
    if batch.matrix and (inside := [name for name in names if name in batch.matrix.slots]):
        lacking, found = _gaps_in(batch.matrix.values, [batch.matrix.slots[n] for n in inside])
        counts = {name: count for name, count in zip(inside, found, strict=False) if count}
        names = [name for name in names if name not in batch.matrix.slots]
    for column in names:
        missing = is_missing(batch[column])
        if count := int(namespace(missing).count_nonzero(missing)):
            counts[column] = count
            lacking = missing if lacking is None else lacking | missing
    return lacking, counts


def _gaps_in(matrix: Array, columns: list[int]) -> tuple[Mask | None, list[int]]:
    """A NaN shows in its row's sum, and summing is far quicker than searching each column."""
    xp = namespace(matrix)
    if not (len(matrix) and xp.isdtype(matrix.dtype, "real floating")):
        return None, []
    suspects = marked(lacking := is_missing(matrix @ xp.ones_like(matrix[0])))
    gaps = is_missing(take(matrix, suspects))[:, columns]
    if not gaps.any():
        return None, []
    lacking[suspects] = gaps.any(1)
    return lacking, gaps.sum(0).tolist()


def select(spec: Spec, batch: Batch, quickly: bool = False) -> Sample:
    """Done `quickly`, it does not look for the gaps that would show by themselves."""
    sample = Sample(matching(spec, batch), may_have_gaps=quickly)
    sample.excluded = batch.size - sample.batch.size
    if names := spec.hidden_required if quickly else spec.required:
        lacking, sample.missing = incomplete(sample.batch, names)
        if lacking is not None:
            if quickly:  # each column's gaps are counted, so now all must be found
                return select(spec, batch)
            sample.dropped = int(namespace(lacking).count_nonzero(lacking))
            sample.batch = sample.batch.keep(~lacking)
    if spec.weights is not None:
        sample.precision = weights_in(sample.batch, spec.weights)
    if spec.frequency is not None:
        sample.frequency = weights_in(sample.batch, spec.frequency, whole=True)
    if (weights := sample.weights) is not None and not weights.all():
        if quickly:  # or a gap in a row of no weight would go uncounted
            return select(spec, batch)
        sample = sample.keep(weights > 0)
    for column in spec.cluster if spec.time is None else (*spec.cluster, spec.time):
        if (missing := is_missing(sample.batch[column])).any():
            if quickly:
                return select(spec, batch)
            raise DataError(
                f"At {sample.batch.place(int(marked(missing)[0]))}, the "
                f"{'cluster label' if column in spec.cluster else 'time'} {quote(column)} is "
                "missing in a row that is otherwise used. Fill it in, or remove the row."
            )
    return sample


def weights_in(batch: Batch, column: str, whole: bool = False) -> Array:
    weights = per_row(Evaluator(batch, {})(name(column)))
    bad = (weights < 0) | (weights == np.inf)
    if whole:
        bad |= weights != namespace(weights).floor(weights)
    if bad.any():
        row = int(marked(bad)[0])
        rule = "A frequency is a whole number of rows" if whole else "A weight is finite"
        raise DataError(
            f"At {batch.place(row)}, {quote(column)} is {float(weights[row]):g}. {rule}, and is "
            "not negative."
        )
    return weights
