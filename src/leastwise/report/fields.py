"""The calculator's field for each predictor, and the typical value at which it starts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from leastwise.analyse.usual import Usual
from leastwise.arrays import Floats
from leastwise.design.encode import Encoder
from leastwise.design.shown import shown_level, value_of
from leastwise.export.equation import Equation
from leastwise.formula.syntax import Node, columns_in, text, walk
from leastwise.formula.syntax import name as column_named
from leastwise.model.record import Model
from leastwise.read.batch import Batch, Column
from leastwise.read.cells.zones import date_name, local_days
from leastwise.read.labels import Labels, level_name
from leastwise.read.source import Kind
from leastwise.solve.closed import SLACK_MARGIN, participants

_TYPED = {"(missing)": "", "(other)": "-1e300"}
"""No level is that number or that word, so it is one of the pooled ones."""
_A_YEAR = 19723.0 + np.arange(366)


class Field(NamedTuple):
    name: str
    type: Literal["number", "date", "datetime-local", "text", "choice"]
    start: str
    choices: Mapping[str, str] = {}
    """What is shown for each value."""
    ends: tuple[str, ...] = ()
    """Of the training range, as they are shown."""
    slider: tuple[float, float, float] | None = None
    """Its least value, its greatest, and its step."""


def fields(equation: Equation, typical: Mapping[str, Column]) -> Iterator[Field]:
    """Where `typical` has no value, as for a model with no rows, the model suggests one."""
    model, choices = equation.model, _choices(equation)
    usual, factors = Usual(model), zip(equation.levels(), equation.commonest_places(), strict=True)
    commonest = {variable.column: levels[place] for (variable, levels), place in factors}
    for name in model.spec.predictors:
        kind, value = model.spec.kinds[name], _only(typical[name]) if name in typical else None
        if name in choices:
            wanted = (
                _typed(level, kind) for level in (value, commonest.get(name)) if level is not None
            )
            start = next(each for each in (*wanted, *choices[name]) if each in choices[name])
            yield Field(name, "choice", start, choices[name])
        elif kind.type == "text":
            month = date_name(_middle(usual, name))[:7] if name in model.spec.periods else ""
            yield Field(name, "text", str(value or month), ends=_ends(model, name))
        else:
            value = float(_middle(usual, name) if value is None else value)
            yield (_date if kind.type == "date" else _number)(model, name, value)


def _only(column: Column) -> Any:
    if isinstance(column, Labels):
        return column.levels[column.codes[0]] if column.codes[0] >= 0 else None
    return column[0] if column[0] == column[0] else None


def _typed(level: Any, kind: Kind) -> str:
    """A level as the model's script reads it."""
    shown = shown_level(level, kind)
    if shown in _TYPED and shown != level:
        return _TYPED[shown]
    return level_name(level) if kind.type == "number" else shown


def _choices(equation: Equation) -> dict[str, dict[str, str]]:
    spec, design = equation.model.spec, equation.model.design
    found: dict[str, dict[str, str]] = {}
    ordered = {spec.variables[i]: design.levels[i][design.order(i)] for i in design.levels}
    for variable, levels in equation.levels():
        if variable.column:
            kind, levels = spec.kinds[variable.column], ordered.get(variable, levels)
            found[variable.column] = {_typed(x, kind): shown_level(x, kind) for x in levels}
    for name in set(spec.predictors) - found.keys() - spec.periods:
        if spec.kinds[name].type == "boolean":
            found[name] = {word: word for word in ("False", "True")}
        elif words := sorted(equation.words.get(name, ())):
            found[name] = {word: word for word in words} | {_TYPED["(other)"]: "(other)"}
    return found


def _middle(usual: Usual, name: str) -> float:
    """A column's mean; or, if the model does not hold that, a value that is usual by its terms."""
    spec = usual.spec
    itself = column_named(name), Node("call", (column_named(name),), "date")
    for i, variable in enumerate(spec.variables[1:], 1):
        is_itself = variable.role == "number" and variable.node in itself
        if is_itself and math.isfinite(mean := usual.mean(i)[0]):
            return float(mean)
    if name in spec.quantities:
        return sum(usual.range(name)) / 2
    factors = [i for i in spec.factors if set(columns_in(spec.variables[i].node)) == {name}]
    is_date = spec.kinds[name].type != "number"
    tried = _A_YEAR if is_date else _about_the_breaks(usual.model, factors)
    encoder, shares = Encoder(spec, Batch({name: tried}, len(tried))), np.ones(len(tried))
    for factor in factors:
        codes = encoder.labels(spec.variables[factor]).recoded(usual.model.design.levels[factor])
        shares *= np.append(usual.mean(factor), 0)[codes]
    best = np.sort(tried[shares == shares.max()])
    return float(best[len(best) // 2])


def _about_the_breaks(model: Model, factors: Sequence[int]) -> Floats:
    nodes = [node for i in factors for node in walk(model.spec.variables[i].node)]
    known = [x for node in nodes for x in model.spec.learned.get(text(node), ())]
    known = known or [node.value for node in nodes]
    breaks = np.unique([x for x in known if isinstance(x, float) and math.isfinite(x)] or [0.0])
    return np.concatenate([(breaks[1:] + breaks[:-1]) / 2, breaks, breaks + 1, breaks - 1])


def _ends(model: Model, name: str) -> tuple[str, ...]:
    kind = model.spec.kinds[name]
    ends = model.ranges.get(name, ())
    return tuple(
        value_of(end if kind.type == "date" else float(f"{end:.8g}"), kind) for end in ends
    )


def _date(model: Model, name: str, value: float) -> Field:
    zone = model.spec.kinds[name].zone
    hours = (node.value == "hour" for v in model.spec.variables for node in walk(v.node))
    ends = _ends(model, name)
    has_time = any(hours) or any(" " in end for end in ends)
    local = local_days(np.array([value]), zone)[0]
    start = str(np.datetime64(round(local * 1440), "m"))
    return Field(
        name, "datetime-local" if has_time else "date", start[: 16 if has_time else 10], ends=ends
    )


def _number(model: Model, name: str, value: float) -> Field:
    if name not in model.ranges:
        return Field(name, "number", f"{value:.7g}")
    least, most = model.ranges[name]
    if not least < most:
        return Field(name, "number", f"{value:.13g}", ends=_ends(model, name))
    decimals = 2 - math.floor(math.log10(most - least))
    if least.is_integer() and most.is_integer():
        decimals = min(decimals, 0)
    step = 10.0**-decimals
    low, high = (round(end, decimals) for end in (least, most))
    slider = (
        round(low + step * (low < least), decimals),
        round(high - step * (high > most), decimals),
        step,
    )
    if not _is_tied(model, name):  # rounding would break the tie
        own = 2 - math.floor(math.log10(abs(value))) if value else 0  # a skewed column needs these
        is_whole = least.is_integer() and most.is_integer()
        value = min(max(round(value, 0 if is_whole else max(decimals, own)), least), most)
    return Field(name, "number", level_name(value), ends=_ends(model, name), slider=slider)


def _is_tied(model: Model, name: str) -> bool:
    """Whether the column may be part of what aliased a term."""
    solution, slot = model.solution, model.spec.plain.get(name)
    if not len(solution.nulls) or slot is None or model.moments is None:
        return bool(len(solution.nulls))
    floors = solution.slack / SLACK_MARGIN
    return bool(participants(solution.nulls, model.moments, floors)[:, slot].any())
