"""Absorbed factors: each level's effect on every column, which stands in for dummy columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats, Integers, Mask
from leastwise.moments import links
from leastwise.moments.block import Block
from leastwise.moments.engine import is_compiled
from leastwise.moments.products import densified

LEAST_DRIFT = 1e-6


@dataclass(frozen=True, eq=False)
class Effects:
    """One absorbed factor."""

    levels: NDArray[Any]
    weights: Floats
    """Each level's total."""
    table: Floats
    """A row a level: its effect on each centred column of the block after the constant."""
    component: Integers
    """Levels of two factors can be compared only within a connected component."""
    parts: tuple[NDArray[Any], ...] = ()
    """If it crosses columns, their levels. Its own are then places in the table of those."""
    rows: Floats | None = None
    """Each level's count, if the rows have precision weights."""
    drift: Floats | None = None
    """Among three factors or more: random changes to the effects that cancel in every training row.

    It is None if only a constant can move between the factors.
    """


@dataclass(frozen=True, eq=False)
class Absorbed:
    factors: tuple[Effects, ...]
    centre: Floats
    total: float
    """The target's sum of squares about its mean."""
    redundant: int = 0
    """Among three factors or more: the redundant levels, besides one in each but the first."""
    is_rank_exact: bool = True
    """If not, still more may be redundant."""

    @property
    def rank(self) -> int:
        """How many independent dummy columns the factors stand for."""
        shared = (len(self.factors) - 1) * (int(self.factors[0].component.max()) + 1)
        return sum(len(factor.levels) for factor in self.factors) - shared - self.redundant

    def within(self, block: Block, codes: Sequence[Integers]) -> Block:
        """The block less its levels' effects."""
        centre, tables = self.centre, [factor.table for factor in self.factors]
        if block.strips:
            block, centre = Block([densified(block, centre)[1:].T], block.size), 0 * centre
        values = link_kernels(is_compiled(block)).less_effects(block, centre, tables, codes)
        return Block([values.T], block.size)

    def unlinked(self, codes: Sequence[Integers]) -> Mask:
        """The rows for whose levels training does not determine the sum of the effects."""
        each = list(zip(self.factors, codes, strict=True))
        if drifts := [factor.drift[own] for factor, own in each if factor.drift is not None]:
            return (np.abs(np.sum(drifts, axis=0)) > LEAST_DRIFT).any(axis=1)  # type: ignore[no-any-return]
        first, last = (factor.component.take(own) for factor, own in (each[0], each[-1]))
        return first != last  # type: ignore[no-any-return]


def link_kernels(compiled: bool) -> ModuleType:
    return import_module("leastwise.moments.compiled.links") if compiled else links
