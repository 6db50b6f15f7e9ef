"""Warn of new values that lie outside those of training."""

from dataclasses import dataclass, field

from leastwise.arrays import Floats
from leastwise.design.shown import value_of
from leastwise.errors import ExtrapolationWarning, counted, listing, quote, warn
from leastwise.model.record import Model
from leastwise.moments.moments import widest
from leastwise.read.merging import merge

_MOST_WARNINGS = 5


@dataclass(frozen=True)
class Extent:
    """The least and the greatest value of some columns, if there were any rows. These add."""

    ranges: Floats | None = None
    averaged: int = 0
    new_levels: dict[str, int] = field(default_factory=dict)
    """How many rows were given an average level, in all and by factor."""

    def __add__(self, other: "Extent") -> "Extent":
        ranges, new_levels = (
            widest(self.ranges, other.ranges),
            merge(self.new_levels, other.new_levels),
        )
        return Extent(ranges, self.averaged + other.averaged, new_levels)


def warn_of_averages(extent: Extent) -> None:
    if extent.averaged:
        worst = sorted(extent.new_levels.items(), key=lambda item: -item[1])
        factors = listing(f"{quote(label)} ({count:,})" for label, count in worst)
        warn(
            "A level not seen in training was taken as the average level, with no interval, in "
            f"{counted(extent.averaged, 'row')}: {factors}."
        )


def warn_of_extrapolation(model: Model, names: list[str], ranges: Floats | None) -> None:
    spec = model.spec
    if ranges is None:
        return
    trained = model.counts.ranges.take([spec.quantities[name] for name in names], axis=1)
    below, above = ranges[0] < trained[0], ranges[1] > trained[1]
    outside = (below | above).nonzero()[0]
    if not len(outside):
        return
    sentences = []
    for j in outside[:_MOST_WARNINGS]:
        kind = spec.kinds[names[j]]
        value, least, most = (value_of(v, kind) for v in (ranges[int(above[j]), j], *trained[:, j]))
        sentences.append(
            f"{quote(names[j])} = {value} is outside the training range, {least} to {most}."
        )
    if len(outside) > _MOST_WARNINGS:
        sentences.append(f"So are values of {len(outside) - _MOST_WARNINGS:,} more columns.")
    warn(" ".join([*sentences, "The model may not hold there."]), ExtrapolationWarning)
