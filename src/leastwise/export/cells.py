"""The cells that a user of the workbook types into: what each starts as, and what it takes."""

import datetime as dt
import math
from typing import Any, NamedTuple

import numpy as np

from leastwise.analyse.usual import Usual
from leastwise.design.shown import value_of
from leastwise.export.equation import Equation
from leastwise.export.factors import ordinary_levels
from leastwise.formula.syntax import columns_in, walk
from leastwise.read.cells.zones import date_name
from leastwise.read.labels import level_name

_SOME_DAY = 18262.0


class Cell(NamedTuple):
    type: str
    """That of a column's kind."""
    start: Any
    levels: list[Any]
    hint: str


def cells(equation: Equation) -> list[Cell]:
    """One for each predictor. It starts at the commonest level, or amid the usual range."""
    model, usual = equation.model, Usual(equation.model)
    spec, commonest = model.spec, equation.commonest_places()
    levels, starts = dict[str, list[Any]](), dict[str, Any]()
    for (variable, own), place in zip(equation.levels(), commonest, strict=True):
        if variable.column and (known := ordinary_levels(own, spec.kind_of(variable))):
            levels[variable.column] = [*known.values()]
            starts[variable.column] = known.get(place, levels[variable.column][0])

    def cell(name: str) -> Cell:
        kind, hint = spec.kinds[name], ""
        if name in equation.words:
            words = sorted(equation.words[name])
            start = level_name(starts[name]) if name in starts else next(iter(words), "")
            return Cell("text", start or "2020-01" * (name in spec.periods), words, hint)
        if kind.type == "boolean":
            return Cell("boolean", bool(starts.get(name)), [False, True], hint)
        if name in spec.quantities:
            starts.setdefault(name, float(f"{np.mean(usual.range(name)):.12g}"))
            hint = "In training: {} to {}.".format(*(value_of(v, kind) for v in model.ranges[name]))
        hint += " Type 45 for 45%." * (kind.unit == "%")
        value = float(starts[name] if name in starts else _named_value(equation, name))
        if kind.type != "date":
            return Cell("number", value, [*map(float, levels.get(name, ()))], hint.strip())
        return Cell("date", _local_time(value, kind.zone), [], hint)

    return [*map(cell, spec.predictors)]


def _named_value(equation: Equation, name: str) -> float:
    """For a column that is only cut or compared, whose range a model does not keep."""
    spec = equation.model.spec
    nodes = (v.node for v in (*spec.variables[1:], *spec.absorbed) if name in columns_in(v.node))
    vectors = (each for node in nodes for each in walk(node) if each.op == "vector")
    breaks = [arg.value for vector in vectors for arg in vector.args]
    finite = [value for value in breaks if isinstance(value, float) and math.isfinite(value)]
    if finite:
        return float(np.mean(finite))
    return _SOME_DAY if spec.kinds[name].type == "date" else 1.0


def _local_time(days: float, zone: str | None) -> dt.date:
    day, *time = date_name(round(days * 86400) / 86400, zone).split()[:2]
    is_timed = time not in ([], ["UTC"])
    return dt.datetime.fromisoformat(f"{day} {time[0]}") if is_timed else dt.date.fromisoformat(day)
