"""`Factor`: which of a factor's levels a row has, and the number that goes with that level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.design.shown import missing_level, other_level
from leastwise.design.spec import Spec
from leastwise.export.expression import UNKNOWN, Value, lookup
from leastwise.export.row import Row
from leastwise.formula.syntax import columns_needed, text
from leastwise.read.labels import Levels, level_name, places
from leastwise.read.source import Kind
from leastwise.transforms.base import Variable
from leastwise.transforms.primitives import is_missing, logical, where


@dataclass(frozen=True)
class Factor:
    """Its places are those of its levels, then the average level, and then none at all."""

    key: Value
    places: dict[Any, int]
    size: int
    unseen: int
    """The place for any other key."""
    lacking: Value = None
    missing: int = -1
    """The place for a row that is `lacking`."""

    @classmethod
    def of(
        cls, spec: Spec, row: Row, variable: Variable, levels: Levels, averages: bool
    ) -> "Factor":
        kind, size = spec.kind_of(variable), len(levels)
        other, missing = (int(places(f(kind), levels)[0]) for f in (other_level, missing_level))
        own = ordinary_levels(levels, kind)
        keys: dict[Any, int]
        if is_read_as_text(levels, kind):
            key, keys = row.text(str(variable.column)), {level_name(x): k for k, x in own.items()}
        else:
            key, keys = row(variable.node), {n: k for k, x in own.items() for n in _spellings(x)}
        unseen = size if averages else size + 1
        if missing < 0:
            missing = size if spec.fills is not None else unseen
        if variable.pooling and spec.learned[text(variable.pooling)][0] and other >= 0:
            unseen = other
        gaps = [*map(row.lacks, columns_needed(variable.node))]
        if not (variable.missing_level and gaps):
            return cls(key, keys, size, unseen)
        lacking = is_missing(key)
        if not variable.column:  # a value that is outside the breaks, say, is not a missing one
            lacking = logical("&", lacking, reduce(lambda a, b: logical("|", a, b), gaps))
        return cls(key, keys, size, unseen, lacking, missing)

    @property
    def is_ever_averaged(self) -> bool:
        return self.size in (self.unseen, self.missing)

    def pick(self, values: Sequence[float] | Floats | Integers) -> Value:
        """From a value for each level, and one for the average level."""
        table = np.append(values, UNKNOWN)
        chosen = table[list(self.places.values())].tolist()
        found = lookup(self.key, self.places, chosen, table[self.unseen])
        return found if self.lacking is None else where(self.lacking, table[self.missing], found)


def cell_of(factors: Sequence[Factor]) -> Value:
    """A row's place in the table of their levels, which has the average level on each side."""
    cell: Value = 0.0
    for factor in factors:
        cell = cell * (factor.size + 1.0) + factor.pick(range(factor.size + 1))
    return cell


def pick_cell(factors: Sequence[Factor], table: Floats) -> Value:
    if len(factors) == 1:
        return factors[0].pick(table)
    return lookup(cell_of(factors), range(table.size), table.ravel().tolist(), 0.0)


def crossed(parts: Sequence[Factor], cells: Levels, averages: bool) -> Factor:
    """`cells` are the combinations that training had, as places in the table of the levels."""
    codes = np.unravel_index(cells, [part.size for part in parts])
    keys = np.ravel_multi_index(codes, [part.size + 1 for part in parts]).tolist()
    size = len(cells)
    own = {key: place for place, key in enumerate(keys)}
    return Factor(cell_of(parts), own, size, size if averages else size + 1)


def ordinary_levels(levels: Levels, kind: Kind) -> dict[int, Any]:
    """By their places: all but the missing level and the pooled one."""
    special = {int(places(f(kind), levels)[0]) for f in (other_level, missing_level)}
    return {place: level for place, level in enumerate(levels) if place not in special}


def is_read_as_text(levels: Levels, kind: Kind) -> bool:
    """So are identifiers that are too long for a spreadsheet's 15 digits."""
    if kind.type == "text":
        return True
    return kind.exact and any(abs(int(x)) >= 1e15 for x in ordinary_levels(levels, kind).values())


def _spellings(level: Any) -> set[float]:
    """The 0.1 of a float32 column is the level 0.1, though the two are not equal."""
    with np.errstate(over="ignore"):
        single = np.float32(level)
    if float(level).is_integer() or float(level) not in (float(single), float(str(single))):
        return {float(level)}
    return {float(single), float(str(single))}
