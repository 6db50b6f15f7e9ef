"""Warn of new values that lie outside those of training."""

from dataclasses import dataclass

from leastwise.arrays import Floats
from leastwise.design.shown import value_of
from leastwise.errors import ExtrapolationWarning, quote, warn
from leastwise.model.record import Model
from leastwise.moments.moments import widest

_MOST_WARNINGS = 5


@dataclass(frozen=True)
class Extent:
    """The least and the greatest value of some columns, if there were any rows. These add."""

    ranges: Floats | None = None

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(widest(self.ranges, other.ranges))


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
