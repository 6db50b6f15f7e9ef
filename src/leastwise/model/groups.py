"""`GroupModels`: a model for each group. Most lie in a stack; the others were fitted alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.design.group_reduction import GroupReduction
from leastwise.design.groups import Groups
from leastwise.design.shown import shown_level
from leastwise.design.spec import Spec
from leastwise.model.record import Model
from leastwise.model.stacked import Stacked
from leastwise.moments.stack import Stack
from leastwise.options.reading import Reading


@dataclass(eq=False)
class GroupModels:
    spec: Spec
    by: tuple[str, ...]
    types: tuple[str, ...]
    """The type that each of those columns was declared to have, if any."""
    reduction: GroupReduction
    se_kind: str = "classical"
    reading: Reading = Reading()  # noqa: RUF009
    scale: str = "target"
    remarks: tuple[str, ...] = ()
    refined: Integers = field(default_factory=lambda: np.zeros(0, int))
    """The groups that needed more digits."""
    twofold: Stack | None = None
    """Their sums."""
    meat: Floats | None = None
    """For robust errors: a matrix for each group, on its orthonormal coordinates."""
    smearing: Floats | None = None
    alone: Mapping[int, Model] = field(default_factory=dict)
    failures: Mapping[int, str] = field(default_factory=dict)
    """Why a group that was fitted alone has no model."""

    @property
    def groups(self) -> Groups:
        return self.reduction.groups

    @cached_property
    def stacked(self) -> Stacked | None:
        if (sums := self.reduction.sums) is None:
            return None
        n = self.reduction.tally("n")
        stacked = Stacked.of(sums.design, sums.stack, sums.present, n, self.rounding)
        if self.twofold:
            stacked.again(self.refined, self.twofold, self.rounding)
        return stacked

    @property
    def rounding(self) -> float:
        return float(self.reduction.sums.rounding.max(initial=0)) if self.reduction.sums else 0.0

    def label(self, group: int) -> str:
        """For a message or a plot."""
        own = self.groups.take(np.array([group]))
        each = zip(self.by, own.levels, own.codes, strict=True)
        return ", ".join(
            shown_level(levels[k], self.spec.kinds[name]) for name, levels, (k,) in each
        )
