"""`ns` and `bs`: natural cubic splines and B-splines, with knots at the training quantiles."""

from typing import Any, NamedTuple

import numpy as np

from leastwise.errors import DataError, FormulaError, quote
from leastwise.formula.syntax import Node, number, numbers_in, text, vector
from leastwise.transforms.base import Check, Evaluate, Learning, Transform, Variable
from leastwise.transforms.bsplines import b_spline, natural_spline
from leastwise.transforms.primitives import piecewise
from leastwise.transforms.quantiles import quantiles

MOST_COLUMNS, _MOST_DEGREE = 200, 10


class _Settings(NamedTuple):
    """The arguments of a checked call, after x."""

    degree: int
    intercept: bool
    learned: int
    """How many inner knots are quantiles."""
    knots: tuple[float, ...]
    boundary: tuple[float, ...]

    @classmethod
    def of(cls, call: Node) -> "_Settings":
        degree, intercept, count = (int(arg.value or 0) for arg in call.args[1:4])
        return cls(degree, bool(intercept), count, *map(numbers_in, call.args[4:]))


class Spline(Transform):
    names = ("ns", "bs")
    usage = (
        f"ns(x, 4), bs(x, df=6, degree=3) or ns(x, knots=c(10, 20)), with up to {MOST_COLUMNS} "
        "columns, and df at least a B-spline's degree. Both take Boundary.knots=c(0, 50) and "
        "intercept=TRUE"
    )
    is_nestable = False

    def bind(self, call: Node, check: Check) -> Variable:
        own = ["degree"] * (call.value == "bs")
        args = self.arguments(call, ("x", "df", "knots", *own, "intercept", "Boundary.knots"))
        x, intercept = check.number(args["x"]), self.flag(call, args.get("intercept"))
        degree = self.whole(call, args.get("degree", number(3)), 1, _MOST_DEGREE)
        knots, boundary = (
            sorted(check.constants(args[key], x)) if key in args else []
            for key in ("knots", "Boundary.knots")
        )
        width = least = (degree if own else 1) + intercept + len(knots)
        if "df" in args:
            width = self.whole(call, args["df"], least, least if knots else MOST_COLUMNS)
        is_span = len(boundary) == len(set(boundary)) == 2 or not boundary
        if width > MOST_COLUMNS or not is_span or not np.isfinite(knots + boundary).all():
            raise self.misuse(call)
        settings = *map(number, (degree, intercept, width - least)), vector(knots), vector(boundary)
        checked = call._replace(args=(x, *settings))
        if knots and boundary and not boundary[0] < knots[0] <= knots[-1] < boundary[1]:
            raise FormulaError(f"In {quote(text(call))}, put the knots between the boundary knots.")
        return Variable(text(call), checked, "basis", width)

    def learns(self, call: Node) -> bool:
        settings = _Settings.of(call)
        return bool(settings.learned or not settings.boundary)

    def learn(self, call: Node) -> Learning:
        """All the knots, with the boundary."""
        _, _, count, given, boundary = _Settings.of(call)
        shares = np.linspace(0, 1, count + 2).tolist()
        span = (boundary[0], boundary[1]) if boundary else None
        found, shown = (yield from quantiles(call.args[0], shares, span)), self.shown(call)
        if found is None:
            raise DataError(f"{shown} has no values between its boundary knots.")
        low, high = span or (found[0], found[-1])
        if low == high:
            raise DataError(f"{shown} needs values that differ, but they are all alike.")
        if given and not low < given[0] <= given[-1] < high:
            raise DataError(
                f"{shown} has a knot that is not inside the range of the data, {low:.13g} to "
                f"{high:.13g}. Move it, or give Boundary.knots=c(low, high)."
            )
        inner = np.array(given or found[1:-1])
        if len(inner):  # a knot on the boundary would waste a column, so it moves a little inside
            free = inner[(low < inner) & (inner < high)]
            if not len(free):
                raise DataError(
                    f"{shown} has so many ties that every quantile is at an end of the range. "
                    "Give the knots, as in knots=c(10, 20), or use a factor."
                )
            inner[inner == low] += (free[0] - low) / 8
            inner[inner == high] -= (high - free[-1]) / 8
        return low, *inner.tolist(), high

    def apply(self, call: Node, evaluate: Evaluate) -> list[Any]:
        degree, intercept, _, given, boundary = _Settings.of(call)
        knots = evaluate.learned.get(text(call)) or (boundary[0], *given, boundary[1])
        if call.value == "ns":
            return piecewise(evaluate(call.args[0]), natural_spline(knots, intercept))
        return piecewise(evaluate(call.args[0]), b_spline(knots, degree, intercept))
