"""The means of columns that have gaps, and the columns with their gaps filled."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from leastwise.arrays import Array, Floats, as_float, beside, namespace, to_host
from leastwise.errors import OptionError
from leastwise.moments.block import Block
from leastwise.moments.engine import is_compiled
from leastwise.moments.portable import like
from leastwise.sparse import Sparse

_COMPILED = "leastwise.moments.compiled.gaps"
_HEAD = 256


def present_means(block: Block, frequency: Floats | None) -> tuple[Floats, Floats]:
    """How many values each column has, and their mean. That of equal values is exact."""
    if Sparse in map(type, block.panels):
        raise OptionError(
            "A sparse matrix cannot be filled. Fill its gaps first, or pass it dense."
        )
    head = np.column_stack([to_host(panel[:_HEAD]) for panel in block.panels]).astype(float)
    centre = head[np.isfinite(head).argmax(axis=0), np.arange(head.shape[1])]
    centre[~np.isfinite(centre)] = 0
    if frequency is None and is_compiled(block):
        counts, sums = import_module(_COMPILED).present_sums(block, centre)
    else:
        xp = namespace(model := like(block))
        panels = (xp.reshape(beside(as_float(p), model), (block.size, -1)) for p in block.panels)
        values = xp.concat([*panels], axis=1)
        weights = xp.ones_like(values[:, 0]) if frequency is None else beside(frequency, values)
        present = ~xp.isnan(values)
        counts = to_host(weights @ xp.astype(present, xp.float64))
        sums = to_host(weights @ xp.where(present, values - beside(centre, values), 0.0))
    return counts, centre + sums / counts.clip(1)


def filled(panel: Array, means: Sequence[float]) -> Array:
    """A vector or a matrix, with each column's mean in its gaps."""
    panel = np.asarray(panel) if isinstance(panel, Sparse) else panel
    xp = namespace(panel)
    if not (xp.isdtype(panel.dtype, "real floating") and len(panel)):
        return panel
    if not any(xp.isnan(xp.max(rows)) for rows in (panel[:_HEAD], panel)):  # gaps mostly show early
        return panel
    if is_compiled(block := Block([panel], len(panel))):
        return import_module(_COMPILED).with_means(block, np.array(means)).reshape(panel.shape)
    return xp.where(xp.isnan(panel), beside(np.array(means), panel), as_float(panel))
