"""What a user says of the predictors: values to give them, and steps from their own values."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from leastwise.analyse.changes import Shift
from leastwise.arrays import to_host
from leastwise.errors import DataError, FormulaError, OptionError, quote, suggestion
from leastwise.formula.syntax import columns_in
from leastwise.model.record import Model
from leastwise.options.reading import Reading, Typed
from leastwise.options.steps import STEP, step_in
from leastwise.passes.base import Pass
from leastwise.passes.new_rows import new_dataset, open_new
from leastwise.predict.extrapolation import warn_of_extrapolation
from leastwise.read.batch import Column, is_missing
from leastwise.read.labels import Labels


class Scenario(NamedTuple):
    values: dict[str, Column]
    shifts: dict[str, Shift]

    def after(self, first: "Scenario") -> "Scenario":
        """A step starts from the value that the first scenario sets, if it sets one."""
        stepped = {n: s(first.values[n]) for n, s in self.shifts.items() if n in first.values}
        shifts = {name: shift for name, shift in self.shifts.items() if name not in stepped}
        return Scenario(self.values | stepped, shifts)


def scenario(model: Model, given: Any, reading: Reading) -> Scenario:
    """From a dict of values and steps, a step such as "TV +10%", or a list of those."""
    values: dict[str, Column] = {}
    shifts: dict[str, Shift] = {}
    for part in given if isinstance(given, list | tuple) else [given]:
        if isinstance(part, str) and (found := step_in(part)):
            steps = dict([found])
        elif isinstance(part, Mapping):
            steps = {n: s for n, v in part.items() if (s := _step_in(model, str(n), v))}
            if rest := [name for name in part if name not in steps]:
                values |= values_of(model, part, rest, reading)
        else:
            raise OptionError(
                "A scenario is a dict of predictors and their values, like {'TV': 100}, or a step "
                "from each row's own value, like 'TV +10%'."
            )
        for written, step in steps.items():
            if (name := predictor_named(model, written)) in shifts:
                raise OptionError(f"A scenario has two steps for {quote(name)}.")
            shifts[name] = _shift(model, name, step)
    if both := values.keys() & shifts.keys():
        raise OptionError(f"A scenario both sets {quote(min(both))} and steps it. Do one.")
    return Scenario(values, shifts)


def _step_in(model: Model, written: str, value: Any) -> str | None:
    """The step that a dict's value is, unless it is a value like any other."""
    word = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not (isinstance(word, str) and re.fullmatch(STEP, word := word.strip())):
        return None
    kind = model.spec.kinds[predictor_named(model, written)]
    if kind.type == "text":
        return None
    if word[0] == "*" or (word[-1] == "%" and kind.unit != "%"):
        return word
    if word[0] == "+":
        raise OptionError(
            f"{quote(word)} could be a value of {quote(written)}, or a step from its own. For the "
            f"value leave out the +, and for the step write {quote(f'{written} {word}')} with no =."
        )
    return None


def _shift(model: Model, name: str, step: str) -> Shift:
    spec = model.spec
    is_factor = any(spec.variables[i].column == name for i in spec.factors)
    if is_factor or spec.kinds[name].type not in ("number", "date"):
        raise OptionError(f"{quote(name)} is a factor, so it takes a level, not a step.")
    size = float(step[1:].rstrip("%")) * (-1 if step[0] == "-" else 1)
    if step[0] != "*" and step[-1] != "%":
        return Shift(plus=size)
    if spec.kinds[name].type == "date":
        raise OptionError(f"{quote(name)} is a date, so its step is a number of days, like +7.")
    return Shift(size if step[0] == "*" else 1 + size / 100)


def predictor_named(model: Model, written: str) -> str:
    spec = model.spec
    folded = (name for name in spec.predictors if name.casefold() == written.casefold())
    name = written if written in spec.predictors else next(folded, written)
    if any(name in columns_in(variable.node) for variable in spec.absorbed):
        raise OptionError(f"A scenario cannot change {quote(name)}, which is absorbed.")
    if name not in spec.predictors:
        offer = suggestion(name, spec.predictors, "predictors")
        raise FormulaError(f"{quote(name)} is not a predictor of the model. {offer}")
    return name


def values_of(
    model: Model,
    given: Mapping[str, Any],
    chosen: Sequence[str],
    reading: Reading,
    only_one: bool = True,
) -> dict[str, Column]:
    """The chosen columns, read as the model's were."""
    own = {name: given[name] for name in chosen}
    source = open_new(model.spec, reading, Typed(own) if isinstance(given, Typed) else own)
    names = [predictor_named(model, name) for name in source.names]
    if source.count() != 1 and (only_one or not source.count()):
        raise OptionError("A scenario has one value for each predictor that it names.")
    batch, *_ = new_dataset(source, model.design, reading, names).run(Pass(lambda batch: [batch]))
    for name in set(names) & set(model.spec.needed):
        if is_missing(batch[name]).any():
            raise DataError(f"The scenario's value of {quote(name)} is missing.")
    return {n: c if isinstance(c := batch[n], Labels) else to_host(c) for n in names}


def warn_of_values(model: Model, scenarios: Sequence[Mapping[str, Column]]) -> None:
    """Of those that lie outside the training range."""
    for values in scenarios:
        names = [n for n in values if n in model.spec.quantities]
        ends = [(np.min(own), np.max(own)) for own in (np.asarray(values[n]) for n in names)]
        warn_of_extrapolation(model, names, np.reshape(ends, (-1, 2)).T.astype(float))
