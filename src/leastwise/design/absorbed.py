"""The rows' levels in an absorbed factor, which may cross several columns: state^year."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from leastwise.arrays import Array, Integers, namespace, on_host, per_row
from leastwise.design.cells import Cells, raveled
from leastwise.design.encode import Encoder
from leastwise.design.shown import level_names
from leastwise.design.spec import Spec
from leastwise.formula.syntax import columns_in, name
from leastwise.read.labels import Labels, Levels, places, searched
from leastwise.solve.absorb import Effects
from leastwise.transforms.base import Variable


def parts_of(variable: Variable) -> list[Variable]:
    """The factors that it crosses, or else itself."""
    if not variable.is_crossed:
        return [variable]
    return [variable._replace(label=c, node=name(c)) for c in columns_in(variable.node)]


def absorbed_codes(encoder: Encoder, variable: Variable, effects: Effects) -> Integers:
    """Each row's place among the factor's levels; -1 if it is not one of them."""
    if not effects.parts:
        return _codes(encoder, variable, effects.levels)
    parts = zip(parts_of(variable), effects.parts, strict=True)
    codes = [_codes(encoder, part, levels) for part, levels in parts]
    cells = _looked_up(raveled(codes, effects.parts), effects.levels)
    xp = namespace(cells)
    return xp.where(reduce(xp.minimum, codes) < 0, -1, cells)  # type: ignore[no-any-return]


def _codes(encoder: Encoder, variable: Variable, known: Levels) -> Integers:
    column = None if variable.column is None else encoder.batch[variable.column]
    if known.dtype == np.int64 and _is_signed(column):
        return _looked_up(per_row(column), known)
    return encoder.labels(variable).recoded(known)


def _is_signed(column: Array) -> bool:
    return hasattr(column, "dtype") and namespace(column).isdtype(column.dtype, "signed integer")


def _looked_up(numbers: Integers, known: Levels) -> Integers:
    """It is quickest not to find the rows' own levels first, if the known ones lie close."""
    if not on_host(numbers):
        xp = namespace(numbers)
        return searched(xp.astype(numbers, xp.int64, copy=True), known)  # type: ignore[no-any-return]
    least, most = int(known[0]), int(known[-1])
    if most - least > 8 * len(numbers) or numbers.min() < least or numbers.max() > most:
        return Labels.of_numbers(numbers).recoded(known)
    steps = np.subtract(numbers, least, dtype=np.int64)
    if most - least < len(known):
        return steps
    return places(np.arange(least, most + 1), known).take(steps)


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
