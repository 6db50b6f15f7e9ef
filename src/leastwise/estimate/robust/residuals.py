"""`Residuals`: the training rows under an estimate, as the kinds of standard error read them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, namespace
from leastwise.design.target import log_of_base
from leastwise.errors import counted
from leastwise.estimate.robust.alone import Company, company_in
from leastwise.model.record import Estimate
from leastwise.moments.block import Block
from leastwise.moments.lengths import Lengths
from leastwise.options.fitting import Options
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted, FittedRows


class Basis(NamedTuple):
    """The coordinates in which rows are multiplied out.

    The block's own are quicker than z, but square its condition number.
    """

    is_own: bool
    to_z: Floats

    def of(self, rows: FittedRows) -> tuple[Block, Floats]:
        """The block and its centre."""
        if self.is_own:
            return rows.block, rows.model.solution.centre
        return Block([rows.z.T], rows.block.size), np.zeros(len(self.to_z))

    def whitened(self, products: Floats) -> Floats:
        return self.to_z.T @ products @ self.to_z


@dataclass(eq=False)
class Residuals:
    model: Estimate
    data: Dataset
    options: Options
    _smear: float | None = None

    def run(
        self,
        work: Callable[[FittedRows], Any],
        dense: bool = False,
        ordered: bool = False,
        numbered: bool = False,
        any_device: bool = False,
    ) -> Any:
        """A pass. The first also takes the sum for the smearing factor."""
        base = log_of_base(self.model.spec.target) if self._smear is None else None
        view = Fitted(self.model, dense, thorough=False, any_device=any_device)
        both = Pass(partial(_with_smear, work, base), view, ordered=ordered, numbered=numbered)
        found, smear = self.data.training().run(both)
        self._smear = smear if base else self._smear
        return found

    def smearing(self) -> float | None:
        if self._smear is None and log_of_base(self.model.spec.target):
            self.run(lambda rows: None, any_device=True)
        return self._smear and self._smear / self.model.counts.n

    @cached_property
    def basis(self) -> Basis:
        rows, moments = self.model.whitening.rows, self.model.moments
        limit = max(1e4, 100 * len(rows))
        if moments and np.vecdot(rows, rows) @ moments.gram.diagonal() < limit:
            return Basis(True, rows)
        return Basis(False, np.eye(rows.shape[1] + 1)[:, 1:])

    @cached_property
    def lengths(self) -> Lengths:
        """Of each row's z. Times its weight, that is its leverage net of any absorbed effects."""
        return Lengths(self.model.solution.centre, self.model.whitening.rows, self.basis.is_own)

    @cached_property
    def company(self) -> Company:
        return company_in(self.model, self.data.training())

    def parameters(self, nested: Collection[int] = ()) -> int:
        """The count for small-sample factors. As in fixest, a nested factor's levels are free."""
        model, company = self.model, self.company
        if not model.absorbed:
            return model.rank
        levels = (count - 1 for i, count in enumerate(company.levels) if i not in nested)
        count = model.solution.rank + 1 + sum(levels)
        return count if count < company.n else int(company.n - model.df)

    def remarks(self) -> tuple[str, ...]:
        if not (alone := self.model.counts.n - self.company.n):
            return ()
        return (
            f"The standard errors do not count the {counted(alone, 'row')} that an absorbed level "
            "fits exactly, for want of another row.",
        )


def _with_smear(work: Callable[[FittedRows], Any], base: float | None, rows: FittedRows) -> Any:
    if not base:
        return work(rows), None
    return work(rows), rows.total(namespace(rows.residuals).exp(rows.residuals * base))


def one_copy(rows: FittedRows) -> Floats:
    """The weighted residual of one copy of each row."""
    precision = rows.sample.precision
    return rows.residuals if precision is None else rows.residuals * precision
