"""Find the columns whose average slope would mislead, as that of log1p(x) does with many zeros."""

import math
from collections.abc import Callable, Set

import numpy as np

from leastwise.analyse.usual import Usual
from leastwise.arrays import Floats, to_host
from leastwise.design.encode import Encoder
from leastwise.formula.syntax import columns_in
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted, FittedRows
from leastwise.read.batch import is_missing
from leastwise.transforms import jumping_columns
from leastwise.transforms.dual import Dual

_MISLEADING = 4
"""How many times steeper a function may be in the average row than across its usual range."""
_STEPS = 200


def steep_columns(usual: Usual, data: Callable[[], Dataset], names: Set[str]) -> set[str]:
    """Those of these whose slope comes mostly from the rows where a function of them is steep,
    or leaves out a jump."""
    spec = usual.spec
    curves = [
        (name, index)
        for index, variable in enumerate(spec.variables[1:], 1)
        if variable.role != "basis" and variable.column is None and usual.is_numeric(index)
        for name in names & set(columns_in(variable.node))
    ]

    def steepness(rows: FittedRows) -> Floats:
        batch, sums = rows.sample.batch, []
        for name, index in curves:
            encoder = Encoder(spec, batch, lambda n, x: Dual(x, 1.0) if n == name else x)  # noqa: B023
            with np.errstate(all="ignore"):
                slope = getattr(encoder.components(index)[0], "slope", 0.0)
            sizes, present = to_host(encoder.evaluate.spread(abs(slope))), ~is_missing(batch[name])
            sums.append([rows.total(np.where(present, sizes, 0)), rows.total(present)])
        return np.array(sums)

    sums = data().run(Pass(steepness, Fitted(usual.model, thorough=False))) if curves else ()
    numbers = (variable.node for variable in spec.variables[1:] if variable.role != "factor")
    steep = {name for node in numbers for name in names & jumping_columns(node)}
    for (name, index), (total, count) in zip(curves, sums, strict=True):
        low, high = usual.range(name)
        values = usual.components(index, {name: np.linspace(low, high, _STEPS)}, _STEPS)[:, 0]
        rise = np.nansum(np.abs(np.diff(values)))
        if rise and (not math.isfinite(total) or total * (high - low) > _MISLEADING * rise * count):
            steep.add(name)
    return steep
