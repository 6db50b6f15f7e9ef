"""`cut(x, breaks)`: the interval that a number falls in, as a factor."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.formula.syntax import Node, number, numbers_in, text, vector
from leastwise.read.cells.zones import date_name
from leastwise.read.source import Kind
from leastwise.transforms.base import Check, Evaluate, Learned, Learning, Transform, Variable
from leastwise.transforms.primitives import compare, interval, logical, where
from leastwise.transforms.quantiles import quantiles

_MOST_INTERVALS = 1000


class Cut(Transform):
    """A checked call has x, the breaks or how many intervals, right, include.lowest, the labels,
    and the time zone if x is a date."""

    names = ("cut",)
    usage = (
        "cut(x, 4) or cut(x, c(0, 25, 30, Inf)), with breaks that differ. It also takes "
        'right=FALSE, include.lowest=TRUE and labels=c("low", "mid", "high"), one for each interval'
    )
    no_value = "is outside the breaks. Widen them, as with -Inf and Inf"
    is_nestable = False

    def bind(self, call: Node, check: Check) -> Variable:
        args = self.arguments(call, ("x", "breaks", "labels", "include.lowest", "right"))
        x, breaks = check.number(args["x"]), args.get("breaks", number(0))
        if breaks.op == "number":
            count = self.whole(call, breaks, 2, _MOST_INTERVALS)
        else:
            given = sorted(check.constants(breaks, x))
            breaks, count = vector(given), len(given) - 1
            if not 0 < count == len(set(given)) - 1 <= _MOST_INTERVALS:
                raise self.misuse(call)
        labels = args.get("labels", vector([]))
        words = {label.value for label in labels.args if label.op == "text"}
        if "labels" in args and not len(words) == len(labels.args) == count:
            raise self.misuse(call)
        flags = (
            self.flag(call, args.get("right"), True),
            self.flag(call, args.get("include.lowest")),
        )
        zone = [Node("text", (), check.zone(x) or "")] * (check(args["x"])[1] == "date")
        checked = call._replace(args=(x, breaks, *map(number, flags), labels, *zone))
        return Variable(text(call), checked, "factor")

    def learns(self, call: Node) -> bool:
        return call.args[1].op == "number"

    def learn(self, call: Node) -> Learning:
        low, high = (yield from quantiles(call.args[0], [0, 1])) or (0, 0)
        if low == high:
            raise DataError(f"{self.shown(call)} needs values that differ, but they are all alike.")
        inner = np.linspace(low, high, int(call.args[1].value or 0) + 1)[1:-1]
        return low - (high - low) / 1000, *inner.tolist(), high + (high - low) / 1000

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        x, breaks = evaluate(call.args[0]), _breaks(call, evaluate.learned)
        right, lowest = (bool(flag.value) for flag in call.args[2:4])
        place = interval(x, breaks[1:-1], right) + 1.0
        if self.learns(call):  # the end intervals go on beyond the training range
            return place
        above = compare(">=" if lowest or not right else ">", x, breaks[0])
        below = compare("<=" if lowest or right else "<", x, breaks[-1])
        return where(logical("&", above, below), place, math.nan)

    def kind(self, call: Node, learned: Learned) -> Kind:
        if labels := call.args[4].args:
            return Kind("number", tuple(str(label.value) for label in labels))
        if self.learns(call) and text(call) not in learned:
            return Kind("number")
        breaks, (right, lowest) = _breaks(call, learned), (flag.value for flag in call.args[2:4])
        shown = _shown(breaks, 3 if self.learns(call) else 15)
        if call.args[5:]:
            zone = str(call.args[5].value) or None
            days = [round(b * 1440) / 1440 if math.isfinite(b) else None for b in breaks]
            shown = [
                s if d is None else date_name(d, zone) for s, d in zip(shown, days, strict=True)
            ]
        names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(shown)]
        if lowest:
            end = 0 if right else -1
            names[end] = f"[{names[end][1:-1]}]"
        return Kind("number", tuple(names))


def _breaks(call: Node, learned: Learned) -> tuple[float, ...]:
    return numbers_in(call.args[1]) or learned[text(call)]


def _shown(breaks: Sequence[float], least: int) -> list[str]:
    """With as few significant digits as tell them apart."""
    for digits in range(least, 18):
        shown = [
            f"{float(f'{b:.{digits}g}'):.{max(digits, 15)}g}".replace("inf", "Inf") for b in breaks
        ]
        if len(set(shown)) == len(shown):
            break
    return shown
