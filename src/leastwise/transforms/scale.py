"""`scale(x)`: x less its training mean, over its standard deviation."""

import math
from collections.abc import Generator
from typing import Any

from leastwise.arrays import Floats
from leastwise.errors import DataError, NotFinite, quote
from leastwise.formula.syntax import Node, text
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.transforms.base import Evaluate, Gather, Learning, Transform


class Scale(Transform):
    names = ("scale",)
    is_affine = True

    def learn(self, call: Node) -> Learning:
        n, mean, spread = yield from mean_and_spread(call)
        return mean, spread * math.sqrt(n / (n - 1))

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        mean, deviation = evaluate.learned[text(call)]
        return (evaluate(call.args[0]) + -mean) * (1 / deviation)


def mean_and_spread(call: Node) -> Generator[Gather, Moments, tuple[float, float, float]]:
    """The count, mean and standard deviation, with divisor n, of a call's first argument."""

    def gather(evaluate: Evaluate, frequency: Floats | None) -> Moments:
        values = evaluate.plain(call.args[0])
        moments = Moments.of(Block([values], len(values)), frequency)
        if not math.isfinite(moments.noise.sum()):
            raise NotFinite
        return moments

    moments = yield gather
    if not moments.spreads[1] > 0:
        raise DataError(f"{quote(text(call))} needs values that differ, but they are all alike.")
    return moments.weight, float(moments.means[1]), float(moments.spreads[1])
