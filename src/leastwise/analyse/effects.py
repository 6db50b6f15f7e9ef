"""Average marginal effects and contrasts."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from leastwise.analyse.changes import Change, averages, table_of, variables_of
from leastwise.analyse.scenarios import scenario, values_of, warn_of_values
from leastwise.analyse.steepness import steep_columns
from leastwise.analyse.usual import Usual
from leastwise.arrays import Floats, Integers
from leastwise.design.layout import Design
from leastwise.design.shown import shown_level, value_of
from leastwise.errors import DataError, OptionError
from leastwise.formula.syntax import columns_in
from leastwise.model.record import Model
from leastwise.options.reading import Reading
from leastwise.passes.dataset import Dataset
from leastwise.read.batch import Column, take_rows
from leastwise.read.labels import Labels

_MOST_SETTINGS = 1000


class _Effect(NamedTuple):
    predictor: str
    change: str
    rows: Floats
    """One for each group, or one for them all."""
    columns: Integers


def effects(
    model: Model,
    data: Callable[[], Dataset],
    by: str | None,
    level: float,
    at: Mapping[str, Any] | None = None,
    reading: Reading = Reading(),  # noqa: B008
) -> dict[str, Any]:
    settings, usual = _settings(model, at or {}, reading), Usual(model)
    changes = _changes(model.design)
    steep = steep_columns(usual, data, model.spec.quantities.keys() - settings[0].keys())
    plan = [
        [
            _at(change, setting, usual.range(change.slope) if change.slope in steep else None)
            for setting in settings
        ]
        for change in changes
    ]
    groups, means = averages(model, data, [c for row in plan for own in row for c in own], by)
    each, tables = iter(means), [table_of(model, np.zeros((0, 0)), level, slice(0))]
    labels: dict[str, list[str]] = {"predictor": [], "change": [], "at": [], "by": []}
    names = [_setting_name(model, setting) for setting in settings]
    for change, row in zip(changes, plan, strict=True):
        found = [_effects_of(usual, change, [next(each) for _ in own]) for own in row]
        for same in zip(*found, strict=True):
            for effect, name in zip(same, names, strict=True):
                table = table_of(model, effect.rows, level, effect.columns)
                tables.append({k: np.broadcast_to(v, len(groups)) for k, v in table.items()})
                for key, word in zip(labels, (*effect[:2], name), strict=False):
                    labels[key] += [word] * len(groups)
                labels["by"] += groups
    unasked = {"at": not at, "by": by is None}
    return {key: words for key, words in labels.items() if not unasked.get(key)} | {
        key: np.concatenate([table[key] for table in tables]) for key in tables[0]
    }


def _changes(design: Design) -> list[Change]:
    """One for each numeric column and each factor, in the formula's order."""
    spec, holding = design.spec, dict[str | int, list[int]]()
    numeric = spec.periods | spec.quantities.keys()
    for index, piece in enumerate(spec.pieces):
        own = {*variables_of(spec, index)}
        whole = own.intersection((*piece.factors, *spec.flags))
        names = {name for i in own - whole for name in columns_in(spec.variables[i].node)}
        keys: list[str | int] = [*(names & numeric), *whole]
        for key in keys:
            holding.setdefault(key, []).append(index)
    changes: dict[str | int, Change] = {}
    for i, variable in enumerate(spec.variables[1:], 1):
        if variable.role == "factor":
            changes[i] = Change(design, holding[i], factor=i)
        elif i in spec.flags:
            gap = {columns_in(variable.node)[0]: np.full(1, np.nan)}
            changes[i] = Change(design, holding[i], gap)
        for name in columns_in(variable.node) if variable.role != "factor" else ():
            if name in holding:
                changes.setdefault(name, Change(design, holding[name], slope=name))
    return [*changes.values()]


def _at(
    change: Change, setting: Mapping[str, Column], ends: tuple[float, float] | None
) -> list[Change]:
    """The change at a setting; or, for a step between two ends, each of those."""
    if ends is None:
        return [replace(change, values={**setting, **change.values})]
    steps = ({**setting, str(change.slope): np.array([end])} for end in ends)
    return [replace(change, values=values, slope=None) for values in steps]


def _effects_of(usual: Usual, change: Change, means: list[Floats]) -> Iterator[_Effect]:
    design, spec = change.design, usual.spec
    if (name := change.slope) is not None:
        kind = spec.kinds[name]
        if len(means) == 1:
            words = "per day" if kind.type == "date" or name in spec.periods else "per unit"
            yield _Effect(name, words, means[0], change.columns)
        else:
            low, high = (value_of(end, kind) for end in usual.range(name))
            yield _Effect(name, f"{high} vs {low}", means[1] - means[0], change.columns)
    elif (factor := change.factor) is None:
        yield _Effect(min(change.values), "(missing) vs its mean", means[0], change.columns)
    else:
        baseline, *others = design.order(factor)
        levels, variable = design.level_names(factor), spec.variables[factor]
        first, strides = _first_level(change, factor)
        rows = np.hstack([means[0][:, first], -means[0][:, first]])
        for k in others:
            columns = np.concatenate([change.columns[first] + j * strides for j in (k, baseline)])
            words = f"{levels[k]} vs {levels[baseline]}"
            yield _Effect(variable.column or variable.label, words, rows, columns)


def _first_level(change: Change, factor: int) -> tuple[Integers, Integers]:
    """Which of a change's columns are of a factor's first level, and how far off the next's are."""
    design, strides, cells = change.design, list[int](), list[int]()
    for index in change.pieces:
        factors = design.spec.pieces[index].factors
        size = math.prod(design.shape(factors))
        strides += [math.prod(design.shape(factors[factors.index(factor) + 1 :]))] * size
        cells += range(size)
    first = np.flatnonzero(np.array(cells) // strides % len(design.levels[factor]) == 0)
    return first, np.take(strides, first)


def _settings(model: Model, at: Mapping[str, Any], reading: Reading) -> list[dict[str, Column]]:
    """Each combination of the values."""
    if not isinstance(at, Mapping):
        raise OptionError("at is a dict of predictors and their values, like {'TV': [50, 100]}.")
    values: dict[str, Column] = {}
    for name in at:
        values |= values_of(model, at, [name], reading, only_one=False)
    if math.prod(map(len, values.values())) > _MOST_SETTINGS:
        raise OptionError(f"at has over {_MOST_SETTINGS:,} combinations of values. Give fewer.")
    warn_of_values(model, [values])
    each = ([take_rows(own, slice(k, k + 1)) for k in range(len(own))] for own in values.values())
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*each)]


def _setting_name(model: Model, setting: Mapping[str, Column]) -> str:
    def word(name: str, value: Column) -> str:
        if not isinstance(value, Labels):
            return shown_level(value[0], model.spec.kinds[name])
        code = value.codes[0]
        return shown_level(value.levels[code], model.spec.kinds[name]) if code >= 0 else "(missing)"

    return ", ".join(f"{name}={word(name, value)}" for name, value in setting.items())


def contrast(
    model: Model, data: Callable[[], Dataset], a: Any, b: Any, level: float, reading: Reading
) -> dict[str, Any]:
    """From scenario `a` to scenario `b`."""
    spec, first = model.spec, scenario(model, a, reading)
    both = first, scenario(model, b, reading).after(first)
    if not (named := {name for each in both for name in (*each.values, *each.shifts)}):
        raise OptionError("Name at least one predictor in a scenario, as in {'TV': 100}.")
    warn_of_values(model, [each.values for each in both])
    touched = {
        i for i, own in enumerate(spec.variables) if named.intersection(columns_in(own.node))
    }
    altered = [i for i in range(len(spec.pieces)) if touched.intersection(variables_of(spec, i))]
    changes = [Change(model.design, altered, *each) for each in both]
    _, (before, after) = averages(model, data, changes, None)
    if not np.isfinite(before + after).all():
        raise DataError("A term has no finite value in the scenario. Check its logs and roots.")
    table = table_of(model, after - before, level, changes[0].columns)
    if np.isnan(table["estimate"][0]):
        raise DataError(
            "The fit cannot determine this contrast: it changes a term that training never varied "
            "on its own. See the notes on aliased terms."
        )
    return table
