"""The steps of a fit for each group, in order; and one group's model, from its sums."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from leastwise.arrays import Integers
from leastwise.design.bind import Bound
from leastwise.design.group_reduction import Depth, GroupReduction, reduce_groups
from leastwise.design.groups import Groups
from leastwise.design.layout import Design
from leastwise.design.reduction import Reduction
from leastwise.design.spec import Spec
from leastwise.errors import DataError, OptionError, counted, listing, quote
from leastwise.estimate.alone import fit_alone
from leastwise.estimate.fit import assembled
from leastwise.estimate.group_residuals import group_residuals
from leastwise.estimate.robust import classical
from leastwise.estimate.usable import LARGEST, SMALLEST
from leastwise.infer.covariance import Covariance
from leastwise.model.groups import GroupModels
from leastwise.model.record import Estimate, Model
from leastwise.options.declare import declared
from leastwise.options.fitting import ModelOptions, Options
from leastwise.passes.arrange import refuse_subtotals
from leastwise.passes.base import Pass, View
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import changed
from leastwise.read.source import Source
from leastwise.solve.closed import solve

_STACKED_OPTIONS = {
    "intercept",
    "where",
    "complete",
    "weights",
    "frequency",
    "se",
    "scale",
    "scheduler",
}
_STACKED_ERRORS = ("classical", "HC0", "HC1", "HC2", "HC3")


def fit_groups(
    client: Any,
    source: Source,
    bind: Callable[[], tuple[Sequence[Bound], Mapping[str, str]]],
    options: Options,
) -> list[GroupModels]:
    """For `connected_job`. `bind` gives a spec for each target, and the group columns' types."""
    if options.holdout.splits or options.cv or options.test is not None:
        raise OptionError(
            "fit_each holds no rows out, so it takes no test or cv, and a penalty needs its alpha. "
            "To score the fits, predict other rows."
        )
    bounds, by = bind()
    specs = [bound.spec for bound in bounds]
    depth: Depth = "plain" if _can_stack(specs[0], options) else "counts"
    if depth == "counts" or options.rereads or specs[0].rereads:
        source.expect_more_passes()
    kinds = {name: kind for spec in specs for name, kind in spec.kinds.items()}
    data = Dataset(source, replace(specs[0], kinds=kinds), None, client, is_provisional=True)
    refuse_subtotals(data)
    reductions = data.run_together([reducing(spec, tuple(by), None, depth) for spec in specs])
    return [
        _fitted(replace(data, spec=bound.spec), bound, by, reduction, options)
        for bound, reduction in zip(bounds, reductions, strict=True)
    ]


def _can_stack(spec: Spec, options: Options) -> bool:
    """Whether all the groups have the same columns, and their errors need only sums of rows."""
    others = (name for name in declared(ModelOptions) if name not in _STACKED_OPTIONS)
    return (
        not (spec.learns or spec.absorbed)
        and (options.se or "classical") in _STACKED_ERRORS
        and all(_is_default(getattr(options, name), getattr(Options, name)) for name in others)
    )


def _is_default(value: Any, default: Any) -> bool:
    return type(value) is type(default) and bool(value == default)


def reducing(
    spec: Spec, by: Sequence[str], only: Groups | None, depth: Depth
) -> Pass[GroupReduction]:
    view = View(width=8 * bool(spec.factors))  # whose columns are written out
    return Pass(partial(reduce_groups, spec, by, only, depth), view)


def _fitted(
    data: Dataset,
    bound: Bound,
    by: Mapping[str, str],
    found: GroupReduction | None,
    options: Options,
) -> GroupModels:
    if found is None or not found.tally("rows").any():
        raise DataError(
            "There are no usable rows: each lacks a value or a group, or fails the condition."
        )
    found = replace(found, sums=found.sums and found.sums.without_rows())
    remarks = [*_losses(found, tuple(by)), *data.source.notes, *bound.notes]
    kind = options.se or "classical"
    models = GroupModels(
        data.spec,
        tuple(by),
        tuple(by.values()),
        found,
        kind,
        options.reading,
        options.scale,
        tuple(remarks),
    )
    alone = np.arange(len(found.groups))
    if stacked := models.stacked:
        if len(unsure := stacked.unsure):
            again = data.run(reducing(data.spec, tuple(by), found.groups.take(unsure), "twofold"))
            if again is None or (again.tally("rows") != found.tally("rows")[unsure]).any():
                raise changed()
            sums = again.sums.spread(stacked.design, np.arange(len(unsure)), len(unsure))
            stacked.again(unsure, sums.stack, models.rounding)  # its centres show the data's digits
            models.refined, models.twofold = unsure, sums.without_rows().stack
            unsure = stacked.unsure
            stacked.again(models.refined, models.twofold, models.rounding)
        models.meat, models.smearing, levered = group_residuals(data, models)
        alone = np.unique(np.concatenate([unsure, levered, _out_of_range(found)]))
    models.alone, models.failures = fit_alone(data, models, alone, options)
    if len(models.failures) == len(found.groups):
        raise DataError(f"No group can be fitted. For the first: {models.failures[0]}")
    return models


def _out_of_range(found: GroupReduction) -> Integers:
    """The groups that have a column whose squares float64 cannot hold."""
    assert found.sums
    sizes = np.maximum(found.sums.ranges[1], -found.sums.ranges[0])
    return np.flatnonzero(((sizes > LARGEST) | ((sizes > 0) & (sizes < SMALLEST))).any(axis=0))


def _losses(found: GroupReduction, by: Sequence[str]) -> list[str]:
    notes = []
    if found.unlabelled:
        names = listing(map(quote, by), joint="or")
        notes.append(f"Left out {counted(found.unlabelled, 'row')} with no {names}.")
    if dropped := found.tally("dropped").sum():
        names = listing(
            f"{quote(name)} ({gaps.sum():,.0f})" for name, gaps in found.missing.items()
        )
        notes.append(f"Left out {counted(dropped, 'row')} with a missing value, in {names}.")
    return notes


def model_of(models: GroupModels, group: int) -> Model:
    """As `fit` would have made it from the group's rows."""
    if group in models.alone:
        return models.alone[group]
    stacked, sums = models.stacked, models.reduction.sums
    if group in models.failures or not (stacked and sums) or stacked.too_few[group]:
        why = models.failures.get(group) or (stacked and stacked.reason(group))
        raise DataError(f"The group {quote(models.label(group))} has no model. {why}")
    whole = sums.design
    design = Design(
        whole.spec, {i: own[sums.present[i][:, group]] for i, own in whole.levels.items()}
    )
    is_refined = models.twofold and group in models.refined
    stack = models.twofold if models.twofold and is_refined else sums.stack
    stack = stack.take(np.array([np.searchsorted(models.refined, group) if is_refined else group]))
    if (columns := design.places_in(whole)) is not None:
        stack = stack.columns(columns)
    counts = models.reduction.counts(group)
    ranges = np.full((2, design.spec.dense_width), np.nan)
    ranges[:, design.spec.plain_slots] = counts.ranges[:, : len(design.spec.plain)]
    moments = stack.moments(0, ranges)
    solution = solve(moments, Reduction(counts, design, moments).problem()).solution
    estimate = Estimate(design, counts, solution, moments.weight, moments)
    covariance = classical(estimate)
    if covariance and models.meat is not None:
        kept = np.flatnonzero(stacked.solutions.inverses[:, group])
        meat = models.meat[group][np.ix_(kept, kept)]
        covariance = Covariance(models.se_kind, estimate.df, meat=meat)
    smearing = None if models.smearing is None else float(models.smearing[group])
    options = Options(scale=models.scale)
    model = assembled(estimate, options, (), {"covariance": covariance, "smearing": smearing})
    return replace(model, reading=models.reading)
