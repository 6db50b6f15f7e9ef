"""Run a program of `lanes` on all its problems: in NumPy if they are few, or else compiled."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments import engine
from leastwise.moments.lanes import Lanes, Program, Table

_CALL = 500
"""A call of NumPy takes as long as its work on so many problems."""
_TWOFOLD_COST = 10


def run(program: Program, width: int, *arrays: Floats) -> None:
    """Each array is a table, with a column a problem. One of three dimensions has parts.

    The program is twofold if its first table is.
    """
    tables = [array if array.ndim == 3 else array[None] for array in arrays]
    parts, _, count = tables[0].shape
    work = width**3 * (count + _CALL) * (_TWOFOLD_COST if parts > 1 else 1)
    if engine.is_large(width) or work >= 32 * engine.LARGE:
        from leastwise.moments.compiled import lanes

        lanes.run(program, width, tables)
        return
    with np.errstate(all="ignore"):
        program(Lanes(parts > 1, np.zeros(count)), width, *(Table(*table) for table in tables))
