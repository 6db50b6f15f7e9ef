"""A model's fitted values for any batch of rows, and the reason for each row that has none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

import numpy as np

from leastwise.arrays import (
    Array,
    Floats,
    Integers,
    Mask,
    beside,
    marked,
    namespace,
    per_row,
    rows_beside,
    to_host,
)
from leastwise.design.absorbed import absorbed_codes, crossed_names, parts_of
from leastwise.design.counts import range_of
from leastwise.design.encode import Encoder
from leastwise.design.shown import level_names, missing_level, shown_level
from leastwise.errors import DataError, option, quote, suggestion
from leastwise.infer.linear import undetermined
from leastwise.model.record import Estimate
from leastwise.moments.block import Block
from leastwise.moments.products import densified, dot, no_ranges, transformed
from leastwise.predict.unseen import averaged_blocks, with_average_levels
from leastwise.read.batch import Batch, is_missing
from leastwise.read.labels import Labels, Levels, places
from leastwise.solve.absorb import Effects
from leastwise.transforms.base import Variable

Cause = Literal["missing", "fault", "unknown"]
_UNSEEN_OFFER = f"To predict such rows, pass {option('unseen', 'average')}."


class Refusal(NamedTuple):
    cause: Cause
    """A missing value; a term with no finite value; or a row that training says nothing about."""
    rows: Integers
    why: Callable[[int], str]
    """The reason for the row at this place in `rows`."""

    def error(self, batch: Batch) -> DataError:
        return DataError(f"At {batch.place(int(self.rows[0]))}, {self.why(0)}")


def raise_first(refusals: list[Refusal], batch: Batch, on_unseen: str | None) -> None:
    """A missing value is no error, and nor is an unknown row if `on_unseen` is "null"."""
    allowed = ("missing", "unknown") if on_unseen == "null" else ("missing",)
    if errors := [refusal for refusal in refusals if refusal.cause not in allowed]:
        raise min(errors, key=lambda refusal: refusal.rows[0]).error(batch)


class _Refused(Exception):
    def __init__(self, cause: Cause, bad: Mask, why: Callable[[int], str]) -> None:
        self.cause, self.bad, self.why = cause, bad, why


class _LookCloser(Exception):
    """Something is not finite, and the quick attempt cannot say what."""


@dataclass
class Forecast:
    size: int
    usable: Batch
    refusals: list[Refusal] = field(default_factory=list)
    values: Array = field(default_factory=lambda: per_row(np.zeros(0)))
    """For the usable rows, on the model's scale."""
    block: Block | None = None
    groups: list[Integers] = field(default_factory=list)
    kernel_ranges: Floats | None = None
    averaged: dict[str, Mask] = field(default_factory=dict)
    """By factor, the usable rows whose level was taken as the average. `block` is not theirs."""

    @property
    def averaged_rows(self) -> Integers:
        return np.flatnonzero(np.logical_or.reduce([*self.averaged.values()]))

    def spread(self, values: Array) -> Array:
        """Values of the usable rows, with NaN for the others."""
        if not self.refusals:
            return values
        xp = namespace(values)
        full = xp.full(self.size, np.nan, dtype=xp.float64, device=values.device)
        full[beside(self.usable.kept, values)] = values
        return full

    @property
    def known(self) -> Array:
        """Whether each row is usable."""
        values = per_row(self.values)
        return self.spread(namespace(values).zeros_like(values)) == 0

    def ranges(self, model: Estimate) -> Floats | None:
        """The least and the greatest value of each numeric predictor."""
        spec = model.spec
        if not self.usable.size:
            return None
        names = list(spec.quantities)
        slots = [spec.plain[name] for name in names if name in spec.plain and not model.absorbed]
        known = (
            np.zeros((2, 0)) if self.kernel_ranges is None else self.kernel_ranges.take(slots, 1)
        )
        if len(slots) == len(names):
            return known
        return np.hstack([known, *map(range_of, self.usable.panels(names[len(slots) :]))])


def forecast(model: Estimate, batch: Batch, averages: bool | None = None) -> Forecast:
    """`averages` is whether a new level gets the average; by default, if the model fills gaps."""
    averages = model.spec.fills is not None if averages is None else averages
    found = Forecast(batch.size, Batch(batch.columns, batch.size, matrix=batch.matrix))
    careful = False
    while found.usable.size:
        try:
            _attempt(model, found, careful, averages)
            break
        except _LookCloser:
            careful = True
        except _Refused as refused:
            found.refusals.append(_refusal(refused, found.usable))
            found.usable, found.averaged = found.usable.keep(~refused.bad), {}
    return found


def _refusal(refused: _Refused, batch: Batch) -> Refusal:
    rows, why = to_host(marked(refused.bad)), refused.why
    return Refusal(refused.cause, batch.take(rows).rows, lambda k: why(int(rows[k])))


def _attempt(model: Estimate, found: Forecast, careful: bool, averages: bool) -> None:
    spec, batch, solution = model.spec, found.usable, model.solution
    _require_present(model, batch, careful)
    encoder = Encoder(spec, batch)
    if careful:
        _require_finite(encoder)
    levels = model.design.levels
    codes = {i: _codes(encoder, spec.variables[i], own, averages) for i, own in levels.items()}
    factors = zip(spec.absorbed, model.absorbed.factors if model.absorbed else (), strict=False)
    groups = [_absorbed_codes(encoder, *each, averages) for each in factors]
    if averages or spec.fills is not None:
        variables = [*(spec.variables[i] for i in codes), *spec.absorbed]
        pairs = zip(variables, [*codes.values(), *groups], strict=False)
        found.averaged = {
            variable.label: to_host(own < 0) for variable, own in pairs if own.min() < 0
        }
    known = {i: own.clip(0) for i, own in codes.items()} if found.averaged else codes
    block = encoder.block(model.design, known, target=False)
    if model.absorbed:
        _require_linked(model, groups)
        found.groups = [own.clip(0) for own in groups] if found.averaged else groups
        block = model.absorbed.within(block, found.groups)
    ranges = no_ranges(block)
    # The target is taken as zero here, so the residual is minus the fitted value.
    values = dot(block, solution.centre, -solution.residual, ranges)
    xp = namespace(values)
    if not xp.isfinite(values.sum()) and (bad := per_row(~xp.isfinite(values))).any():
        if not careful:
            raise _LookCloser
        raise _Refused("fault", bad, lambda row: "the values are too large to predict from.")
    broken = _broken_dependencies(model, block)
    if found.averaged:
        codes, groups = {i: to_host(own) for i, own in codes.items()}, [*map(to_host, groups)]
        with rows_beside(None):
            for rows, own in averaged_blocks(model, batch, codes, groups, found.averaged_rows):
                means = dot(own, solution.centre, -solution.residual)
                values[beside(rows, values)] = beside(means, values)
                if broken is not None:
                    broken[rows] = _broken_dependencies(model, own)
    if broken is not None:
        _require_determined(model, broken)
    found.values, found.block, found.kernel_ranges = values, block, ranges


def _require_present(model: Estimate, batch: Batch, careful: bool) -> None:
    spec = model.spec
    names = spec.needed if careful else spec.hidden_needed
    gaps = {name: missing for name in names if (missing := is_missing(batch[name])).any()}
    if gaps:
        raise _Refused(
            "missing",
            reduce(or_, gaps.values()),
            lambda row: f"{quote(next(name for name in gaps if gaps[name][row]))} is missing.",
        )


def _require_finite(encoder: Encoder) -> None:
    for bad, why in encoder.faults(target=False):
        raise _Refused("fault", bad, why)


def _codes(encoder: Encoder, variable: Variable, known: Levels, averages: bool) -> Integers:
    """-1 for a level that is to be averaged, as a filled model's missing one always is."""
    labels = encoder.labels(variable)
    codes = labels.recoded(known)
    if codes.min() >= 0:
        return codes
    if labels.codes.min() < 0:
        _require_finite(encoder)
        raise _Refused(
            "fault", labels.codes < 0, lambda row: f"{quote(variable.label)} has no value."
        )
    offers, kind, refused = dict[int, str](), encoder.spec.kind_of(variable), codes < 0
    if encoder.spec.fills is not None:
        refused &= labels.codes != int(places(missing_level(kind), labels.levels)[0])
    if averages or not refused.any():
        return codes

    def why(row: int) -> str:
        level = shown_level(labels.levels[code := int(labels.codes[row])], kind)
        if code not in offers:  # searching is slow, so it is done for a few levels only
            few = len(offers) < 20 and len(known) <= 1000
            offers[code] = (
                " " + suggestion(level, level_names(known, kind), "levels") if few else ""
            )
        return f"{unseen(variable, level)}{offers[code]} {_UNSEEN_OFFER}"

    raise _Refused("unknown", refused, why)


def _absorbed_codes(
    encoder: Encoder, variable: Variable, effects: Effects, averages: bool
) -> Integers:
    if (codes := absorbed_codes(encoder, variable, effects)).min() >= 0:
        return codes
    if not effects.parts:
        return _codes(encoder, variable, effects.levels, averages)
    if averages:
        return codes
    parts = [*map(encoder.labels, parts_of(variable))]

    def why(row: int) -> str:
        own = [Labels(np.zeros(1, int), part.levels[[int(part.codes[row])]]) for part in parts]
        return unseen(variable, crossed_names(encoder.spec, variable, own)[0])

    raise _Refused("unknown", codes < 0, why)


def unseen(variable: Variable, level: str) -> str:
    return f"{quote(variable.label)} is {quote(level)}, a level not seen in training."


def _require_linked(model: Estimate, groups: list[Integers]) -> None:
    assert model.absorbed
    if len(groups) == 1:
        return
    absorbed, groups = model.absorbed, [*map(to_host, groups)]
    if any(own.min() < 0 for own in groups):
        absorbed, groups = with_average_levels(absorbed, groups)
    if (apart := absorbed.unlinked(groups)).any():
        names = " and ".join(quote(variable.label) for variable in model.spec.absorbed)
        reason = f"no training rows link these levels of {names}, so their sum is not known."
        raise _Refused("unknown", apart, lambda row: reason)


def _broken_dependencies(model: Estimate, block: Block) -> Mask | None:
    """For each row, whether it breaks each dependency that aliased a column; if there are any."""
    solution = model.solution
    if not len(solution.nulls):
        return None
    images = transformed(block, solution.centre, solution.nulls.T).T
    if not (abs(images) > beside(solution.slack, images)).any():
        return np.zeros(images.shape, bool)
    images = to_host(images)
    broken: Mask = np.abs(images) > solution.slack
    # A far row has more rounding error, so look again at the few that seem to be off.
    for start in range(0, block.size, 4096):
        rows = slice(start, start + 4096)
        if broken[rows].any():
            sizes = np.abs(to_host(densified(block.rows(rows), solution.centre))).T
            broken[rows] = undetermined(solution, images[rows], sizes)
    return broken


def _require_determined(model: Estimate, broken: Mask) -> None:
    if broken.any():
        aliased = np.array(model.design.names, object)[np.isnan(model.solution.coef)]

        def why(row: int) -> str:
            return (
                "the fit cannot determine a prediction: in training, "
                f"{quote(aliased[broken[row].argmax()])} was fixed by the other terms, and here "
                "it is not. See the fit's notes."
            )

        raise _Refused("unknown", np.logical_or.reduce(broken, axis=1), why)
