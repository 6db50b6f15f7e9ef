"""The rows that are alone in an absorbed level. It fits them exactly, so they tell nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask, as_float, looked_up
from leastwise.design.encode import Encoder
from leastwise.design.select import Sample
from leastwise.model.record import Estimate
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import FittedRows, training_groups

_MOST_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Company:
    """The rows that are not alone."""

    n: float
    levels: tuple[int, ...] = ()
    """How many levels of each absorbed factor they fill."""
    shared: tuple[Mask, ...] = ()
    """Which levels those are; empty if they are all."""

    def copies(self, rows: FittedRows) -> Floats | None:
        """How many times each row counts; None for once."""
        frequency = rows.sample.frequency
        return _copies(self.shared, rows.groups, frequency) if self.shared else frequency


def _copies(shared: Sequence[Mask], groups: Sequence[Integers], frequency: Array | None) -> Array:
    counted = as_float(reduce(and_, map(looked_up, shared, groups)))
    return counted if frequency is None else counted * frequency


def _sizes(model: Estimate, shared: Sequence[Mask], sample: Sample) -> tuple[Floats, ...]:
    assert model.absorbed
    groups = training_groups(Encoder(model.spec, sample.batch), model.absorbed)
    copies, each = _copies(shared, groups, sample.frequency), zip(shared, groups, strict=True)
    return tuple(np.bincount(own, copies, len(levels)).astype(float) for levels, own in each)


def company_in(model: Estimate, data: Dataset) -> Company:
    """Without one row, another may be left alone in a level of another factor, and so on."""
    factors = model.absorbed.factors if model.absorbed else ()
    sizes = tuple(factor.weights if factor.rows is None else factor.rows for factor in factors)
    shared: tuple[Mask, ...] = ()
    for _ in range(_MOST_ROUNDS):
        if not any((own == 1).any() for own in sizes):
            break
        shared = tuple(own > 1 for own in sizes)
        if len(sizes) == 1:
            sizes = (sizes[0] * shared[0],)
        else:
            view = Used(model.spec, model.counts.dropped > 0)
            sizes = data.run(Pass(partial(_sizes, model, shared), view))
    n = float(sizes[0].sum()) if shared else model.counts.n
    return Company(n, tuple(int(np.count_nonzero(own)) for own in sizes), shared)
