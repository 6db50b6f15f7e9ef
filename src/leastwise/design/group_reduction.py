"""`GroupReduction`: what a pass keeps of each group's rows. Those of any two sets of rows add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers, Mask, to_host
from leastwise.design.counts import Counts, is_unbounded
from leastwise.design.encode import Encoder
from leastwise.design.evaluate import twofold
from leastwise.design.groups import Groups
from leastwise.design.layout import Design
from leastwise.design.rounding import rounding_of
from leastwise.design.select import Sample, matching, select
from leastwise.design.spec import Spec
from leastwise.errors import DataError, counted
from leastwise.moments.lanes import triangle
from leastwise.moments.stack import Stack, spread
from leastwise.moments.stacking import Columns, by_group, ranges_by_group
from leastwise.read.batch import Batch, is_missing
from leastwise.read.labels import places

MOST_COLUMNS = 200
MOST_SUMS = 1 << 25
"""Over all the groups. Each takes about 60 bytes by the time that it is solved."""

Depth = Literal["counts", "plain", "twofold"]
Tallies = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class GroupSums:
    design: Design
    stack: Stack
    ranges: Floats
    """The least and the greatest value of each of the spec's numeric columns."""
    present: dict[int, Mask]
    """For each factor, whether each level is in each group."""
    rounding: Floats

    def spread(self, design: Design, own: Integers, count: int) -> "GroupSums":
        """To a design with more levels, and to these places among more groups."""
        stack, present = self.stack, {}
        if (columns := self.design.places_in(design)) is not None:
            chosen = np.full(design.width, -1)
            chosen[columns] = np.arange(len(columns))
            stack = stack.columns(chosen)
        for factor, levels in design.levels.items():
            present[factor] = np.zeros((len(levels), count), bool)
            present[factor][places(self.design.levels[factor], levels)[:, None], own] = (
                self.present[factor]
            )
        ranges = spread(self.ranges, own, count, np.nan)
        return GroupSums(design, stack.spread(own, count), ranges, present, self.rounding)

    def without_rows(self) -> "GroupSums":
        """Centred at the means, so that a saved model holds no group's first row."""
        spec = self.design.spec
        return replace(self, stack=self.stack.about_means((spec.dense_width - 1) * spec.intercept))

    def __add__(self, other: "GroupSums") -> "GroupSums":
        """Of the same groups, in the same design."""
        ours, theirs = self.ranges, other.ranges
        return GroupSums(
            self.design,
            self.stack + other.stack,
            np.array([np.fmin(ours[0], theirs[0]), np.fmax(ours[1], theirs[1])]),
            {factor: own | other.present[factor] for factor, own in self.present.items()},
            np.maximum(self.rounding, other.rounding),
        )


@dataclass(frozen=True, eq=False)
class GroupReduction:
    groups: Groups
    tallies: Tallies
    """The fields of `Counts`, for each group. One that is left out is zero."""
    missing: Tallies
    sums: GroupSums | None
    """None if there are no rows, or they were only counted."""
    unlabelled: int = 0
    """Rows that are in no group."""

    def tally(self, name: str) -> Floats:
        return self.tallies[name] if name in self.tallies else np.zeros(len(self.groups))

    def counts(self, group: int) -> Counts:
        assert self.sums
        own = {name: float(values[group]) for name, values in self.tallies.items()}
        rounding = self.sums.rounding
        return Counts(
            rows=int(own["rows"]),
            n=own["n"],
            log_weights=own.get("log_weights", 0.0),
            dropped=int(own.get("dropped", 0)),
            missing={name: int(gaps[group]) for name, gaps in self.missing.items() if gaps[group]},
            ranges=self.sums.ranges[..., group].copy(),
            rounding=rounding if (rounding > EPSILON).any() else None,
        )

    def __add__(self, other: "GroupReduction") -> "GroupReduction":
        groups = self.groups.joined(other.groups)
        count, sides = (
            len(groups),
            [(each, each.groups.places_in(groups)) for each in (self, other)],
        )

        def added(field: str) -> Tallies:
            total: dict[str, Any] = {}
            for each, own in sides:
                for name, values in getattr(each, field).items():
                    total[name] = total.get(name, 0.0) + spread(values, own, count)
            return total

        sums = None
        if summed := [(each.sums, own) for each, own in sides if each.sums]:
            design = summed[0][0].design.joined(summed[-1][0].design)
            refuse_too_many(design, count)
            first, *rest = (each.spread(design, own, count) for each, own in summed)
            sums = sum(rest, first)
        unlabelled = self.unlabelled + other.unlabelled
        return GroupReduction(groups, added("tallies"), added("missing"), sums, unlabelled)


def refuse_too_many(design: Design, groups: int) -> None:
    design.refuse_beyond(MOST_COLUMNS)
    if groups > (most := MOST_SUMS // triangle(design.width)):
        raise DataError(
            f"There are at least {groups:,} groups, and the limit is {most:,} for a model of "
            f"{counted(design.width - 2, 'column')}. Fit a part of them at a time, with --where "
            "(where= in Python)."
        )


@dataclass(frozen=True, eq=False)
class GroupRows:
    """The rows of a batch that a spec uses, and the group of each."""

    groups: Groups
    codes: Integers
    sample: Sample
    tallies: Tallies
    """Of the rows that were lost."""
    missing: Tallies
    unlabelled: int

    @classmethod
    def of(
        cls, spec: Spec, by: Sequence[str], only: Groups | None, batch: Batch, quickly: bool = False
    ) -> "GroupRows":
        """In `only` some groups, if they are given. `quickly` is as for `select`."""
        batch = matching(spec, batch)
        groups, codes = Groups.of(batch, by) if only is None else (only, only.of_rows(batch, by))
        size, count, tallies, missing = batch.size, len(groups), dict[str, Any](), dict[str, Any]()
        if size and codes.min() < 0:
            batch, codes = batch.keep(codes >= 0), codes[codes >= 0]
        sample = select(spec if spec.where is None else replace(spec, where=None), batch, quickly)
        if sample.dropped:
            gaps = {name: is_missing(batch[name]) for name in sample.missing}
            missing = {name: np.bincount(codes, own, count) for name, own in gaps.items()}
            tallies["dropped"] = np.bincount(codes, np.any([*gaps.values()], axis=0), count)
        if sample.batch.size < batch.size:
            codes = codes.take(np.searchsorted(batch.rows, sample.batch.rows))
        return cls(groups, codes, sample, tallies, missing, size - batch.size)


def reduce_groups(
    spec: Spec, by: Sequence[str], only: Groups | None, depth: Depth, batch: Batch
) -> GroupReduction:
    sizes: Integers
    for quickly in (depth == "plain", False):  # a gap would show in the sums
        rows = GroupRows.of(spec, by, only, batch, quickly)
        sample, codes, count = rows.sample, rows.codes, len(rows.groups)
        if depth == "counts" or not sample.batch.size:
            sums, sizes = None, np.bincount(codes, minlength=count)
            break
        sums, sizes = _summed(spec, rows, depth == "twofold")
        if np.isfinite(sums.stack.noise).all() and not is_unbounded(sums.ranges):
            break
    else:
        raise Encoder(spec, sample.batch).first_fault()
    tallies = rows.tallies | dict.fromkeys(("rows", "n"), sizes.astype(float))
    if (frequency := sample.frequency) is not None:
        tallies["n"] = np.bincount(codes, frequency, count)
    if sample.precision is not None:
        logs = np.log(sample.precision) * (1.0 if frequency is None else frequency)
        tallies["log_weights"] = np.bincount(codes, logs, count)
    return GroupReduction(rows.groups, tallies, rows.missing, sums, rows.unlabelled)


def _summed(spec: Spec, rows: GroupRows, is_twofold: bool) -> tuple[GroupSums, Integers]:
    batch, codes, count = rows.sample.batch, rows.codes, len(rows.groups)
    encoder = Encoder(spec, batch, twofold if is_twofold else None)
    design, levels = encoder.own_design()
    refuse_too_many(design, count)
    columns = Columns.of(encoder.block(design, levels), rows.sample.weights, spec.intercept)
    stack, sizes, ranges = by_group(columns, codes, count, is_twofold)
    ranges = ranges.take(spec.plain_slots - 1, axis=1)
    if others := [to_host(batch[name]).astype(float) for name in spec.numeric[len(spec.plain) :]]:
        ranges = np.concatenate([ranges, ranges_by_group(others, codes, count)], axis=1)
    present = {i: np.zeros((len(design.levels[i]), count), bool) for i in levels}
    for factor, own in levels.items():
        present[factor][own, codes] = True
    rounding = rounding_of(batch, spec, None)
    rounding = np.full(len(spec.numeric), EPSILON) if rounding is None else rounding
    return GroupSums(design, stack, ranges, present, rounding), sizes
