"""Run a program of `lanes` on all its problems: in NumPy if they are few, or else compiled."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments import engine
from leastwise.moments.lanes import Lanes, Program, Scratch, Table

_CALL = 500
"""A call of NumPy takes as long as its work on so many problems."""
_TWOFOLD_COST = 10
_ROWS_EACH = 16
"""What a problem counts for, in the choice of kernels."""


def run(program: Program, width: int, first: Floats, *others: Floats | Scratch) -> None:
    """Each array is a table, with a column a problem. One of three dimensions has parts.

    The program is twofold if its `first` table is.
    """
    tables = [t if isinstance(t, Scratch) or t.ndim == 3 else t[None] for t in (first, *others)]
    parts, _, count = first.shape
    work = width**3 * (count + _CALL) * (_TWOFOLD_COST if parts > 1 else 1)
    if engine.is_large(width, _ROWS_EACH * count) or work >= 32 * engine.LARGE:
        from leastwise.moments.compiled import lanes

        lanes.run(program, width, count, tables)
        return
    arrays = (np.empty((t.parts, t.rows, count)) if isinstance(t, Scratch) else t for t in tables)
    with np.errstate(all="ignore"):
        program(Lanes(parts > 1, np.zeros(count)), width, *(Table(*array) for array in arrays))
