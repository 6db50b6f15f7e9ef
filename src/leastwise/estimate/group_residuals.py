"""The pass over each group's residuals, for robust errors and for a logged target's average."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers
from leastwise.design.encode import Encoder
from leastwise.design.group_reduction import GroupRows
from leastwise.design.groups import Groups
from leastwise.design.target import log_of_base
from leastwise.model.groups import GroupModels
from leastwise.model.stacked import Stacked
from leastwise.moments.stacking import Columns, by_group
from leastwise.passes.base import Pass, View
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import changed
from leastwise.read.batch import Batch

_HIGH_LEVERAGE = 1 - 1e-4
"""Beyond it, a row may decide an estimate by itself."""
_TOLERANCE = 2e-11


class Residuals(NamedTuple):
    meat: Floats | None
    smearing: Floats | None
    unsure: Integers
    """The groups with a row whose part in the meat may be short of digits."""


def group_residuals(data: Dataset, models: GroupModels) -> Residuals:
    stacked, kind = models.stacked, models.se_kind
    assert stacked
    if kind == "classical" and not log_of_base(models.spec.target):
        return Residuals(None, None, np.zeros(0, int))
    work = partial(_sums, stacked, models.groups, models.by, kind)
    sums = data.run(Pass(work, View(width=1 + stacked.design.width // 8)))
    if sums is None or (sums["rows"] != models.reduction.tally("rows")).any():
        raise changed()
    with np.errstate(all="ignore"):
        smearing = sums["smear"] / stacked.n if "smear" in sums else None
        if kind == "classical":
            return Residuals(None, smearing, np.zeros(0, int))
        scale = np.where(stacked.df > 0, stacked.n / stacked.df if kind == "HC1" else 1.0, np.nan)
    meat = sums["meat"].matrices()[:, 1:, 1:] * scale[:, None, None]
    return Residuals(meat, smearing, np.flatnonzero((sums["unsure"] > 0) & (stacked.df > 0)))


def _sums(
    stacked: Stacked, groups: Groups, by: Sequence[str], kind: str, batch: Batch
) -> dict[str, object] | None:
    design, solutions, count = stacked.design, stacked.solutions, len(groups)
    rows = GroupRows.of(design.spec, by, groups, batch)
    sample, which = rows.sample, rows.codes
    if not sample.batch.size:
        return None
    encoder = Encoder(design.spec, sample.batch)
    block = encoder.block(design, encoder.codes(design))
    centred = stacked.centred(which, Columns.of(block, None, False).values)
    residuals = solutions.residual(solutions.width - 1, which, centred)
    copies = 1.0 if sample.frequency is None else sample.frequency
    found: dict[str, object] = {"rows": np.bincount(which, minlength=count)}
    if base := log_of_base(design.spec.target):
        found["smear"] = np.bincount(which, np.exp(residuals * base) * copies, count)
    if kind != "classical":
        z, precision = solutions.whitened(which, centred), sample.precision
        leverage = sum(each * each for each in z) * (1.0 if precision is None else precision)
        errors = EPSILON * solutions.condition.take(which)
        is_sure = (leverage < _HIGH_LEVERAGE) & (errors < _TOLERANCE * (1 - leverage))
        found["unsure"] = np.bincount(which[~is_sure], minlength=count)
        scores = residuals if precision is None else residuals * precision
        weights = scores * scores * copies
        if power := {"HC2": 1, "HC3": 2}.get(kind):
            weights /= (1 - np.minimum(leverage, _HIGH_LEVERAGE)) ** power
        found["meat"] = by_group(Columns(z, weights), which, count)[0]
    return found
