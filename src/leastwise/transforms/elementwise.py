"""`log`, `sqrt`, `round` and the other functions of one number."""

from typing import Any

from leastwise.formula.syntax import Node, number, text
from leastwise.transforms.base import Check, Evaluate, Transform, Variable
from leastwise.transforms.primitives import SLOPES, applied, compare, quotient, where


class Elementwise(Transform):
    names = tuple(SLOPES)

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        return applied(str(call.value), evaluate(call.args[0]))


class Ceiling(Transform):
    names = ("ceiling",)

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        return -applied("floor", -evaluate(call.args[0]))


class Round(Transform):
    """As in R: to the nearer of the two candidates as float64 holds them, or else the even one."""

    names = ("round",)
    usage = "round(x) or round(x, 2), with from -15 to 15 digits"

    def bind(self, call: Node, check: Check) -> Variable:
        args = self.arguments(call, ("x", "digits"))
        digits = self.whole(call, args.get("digits", number(0)), -15, 15)
        return Variable(text(call), call._replace(args=(check.number(args["x"]), number(digits))))

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        x, digits = evaluate(call.args[0]), int(call.args[1].value or 0)
        step = 10.0 ** abs(digits)
        steps = applied("floor", quotient(x, step) if digits < 0 else x * step)
        down, up = (n * step if digits < 0 else quotient(n, step) for n in (steps, steps + 1.0))
        below, above = x + -down, up + -x
        is_even = compare("==", applied("floor", steps * 0.5), steps * 0.5)
        return where(
            where(compare("==", below, above), is_even, compare("<", below, above)), down, up
        )
