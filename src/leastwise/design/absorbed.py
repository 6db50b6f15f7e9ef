"""The rows' levels in an absorbed factor, which may cross several columns: state^year."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Integers
from leastwise.design.cells import Cells, raveled
from leastwise.design.encode import Encoder
from leastwise.design.shown import level_names
from leastwise.design.spec import Spec
from leastwise.formula.syntax import columns_in, name
from leastwise.read.labels import Labels, Levels, places
from leastwise.solve.absorb import Effects
from leastwise.transforms.base import Variable


def parts_of(variable: Variable) -> list[Variable]:
    """The factors that it crosses, or else itself."""
    if not variable.is_crossed:
        return [variable]
    return [Variable(column, name(column), "factor") for column in columns_in(variable.node)]


def absorbed_codes(encoder: Encoder, variable: Variable, effects: Effects) -> Integers:
    """Each row's place among the factor's levels; -1 if it is not one of them."""
    if not effects.parts:
        return encoder.labels(variable).recoded(effects.levels)
    parts = zip(parts_of(variable), effects.parts, strict=True)
    codes = [encoder.labels(part).recoded(levels) for part, levels in parts]
    cells = places(raveled(codes, effects.parts), effects.levels)
    return np.where(np.minimum.reduce(codes) < 0, -1, cells)


def absorbed_names(spec: Spec, variable: Variable, effects: Effects) -> list[str]:
    if not effects.parts:
        return level_names(effects.levels, spec.kind_of(variable))
    codes = Cells(effects.parts, effects.levels).codes
    return crossed_names(spec, variable, list(map(Labels, codes, effects.parts)))


def crossed_names(spec: Spec, variable: Variable, parts: Sequence[Labels]) -> list[str]:
    """Each row's level, as "Ohio^2019"."""
    names: list[Levels] = [
        np.array(level_names(labels.levels, spec.kind_of(part)), object)[labels.codes]
        for part, labels in zip(parts_of(variable), parts, strict=True)
    ]
    return list(map("^".join, zip(*names, strict=True)))
