"""`Pieces`: several piecewise polynomials on the same breaks, as the columns of a spline are."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from leastwise.arrays import Array, Floats, beside, namespace, take
from leastwise.moments.block import Block
from leastwise.moments.engine import is_compiled


@dataclass(frozen=True, eq=False)
class Pieces:
    """Piece i holds from `starts[i]` up to the next start, and the first also below its own.

    There, column j is the sum over k of `table[j, k, i] * ((x - origins[i]) * unit) ** k`.
    """

    starts: Floats
    origins: Floats
    unit: float
    table: Floats

    def derivative(self) -> "Pieces":
        powers = np.arange(1, self.table.shape[1])[:, None]
        return Pieces(self.starts, self.origins, self.unit, self.table[:, 1:] * powers * self.unit)

    def at(self, x: Array) -> list[Array]:
        if is_compiled(Block([x] * len(self.table), len(x))):
            kernel = import_module("leastwise.moments.compiled.piecewise").piecewise
            return [*kernel(x, self.starts, self.origins, self.unit, self.table)]
        piece = namespace(x).searchsorted(beside(self.starts[1:], x), x, side="right")
        distance = (x - take(beside(self.origins, x), piece)) * self.unit
        columns = []
        for rows in beside(self.table, x):
            value = distance * 0.0
            for k in reversed(range(len(rows))):
                value *= distance
                value += take(rows[k], piece)
            columns.append(value)
        return columns
