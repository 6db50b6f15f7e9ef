"""The rows that are alone in an absorbed level. It fits them exactly, so they tell nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.model.record import Estimate
from leastwise.passes.fitted import FittedRows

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
        if not self.shared:
            return frequency
        counts = np.ones(rows.block.size) if frequency is None else frequency
        for shared, codes in zip(self.shared, rows.groups, strict=True):
            counts = counts * shared.take(codes)
        return counts

    def sizes(self, rows: FittedRows) -> tuple[Floats, ...]:
        copies, each = self.copies(rows), zip(self.shared, rows.groups, strict=True)
        return tuple(np.bincount(own, copies, len(shared)).astype(float) for shared, own in each)


def company_in(model: Estimate, run: Callable[[Callable[[FittedRows], Any]], Any]) -> Company:
    """Without one row, another may be left alone in a level of another factor, and so on."""
    factors = model.absorbed.factors if model.absorbed else ()
    sizes = tuple(factor.weights if factor.rows is None else factor.rows for factor in factors)
    shared: tuple[Mask, ...] = ()
    for _ in range(_MOST_ROUNDS):
        if not any((own == 1).any() for own in sizes):
            break
        shared = tuple(own > 1 for own in sizes)
        sizes = (sizes[0] * shared[0],) if len(sizes) == 1 else run(Company(0, (), shared).sizes)
    n = float(sizes[0].sum()) if shared else model.counts.n
    return Company(n, tuple(int(np.count_nonzero(own)) for own in sizes), shared)
