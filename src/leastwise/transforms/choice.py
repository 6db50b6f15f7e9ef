"""`ifelse`, `pmin`, `pmax` and `is.na`: the functions that choose between values."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from leastwise.errors import FormulaError, quote
from leastwise.formula.syntax import Node, text
from leastwise.read.source import Kind
from leastwise.transforms.base import Check, Evaluate, Learned, Transform, Variable
from leastwise.transforms.primitives import maximum, minimum, where


class Extreme(Transform):
    names = ("pmin", "pmax")
    usage = "pmin(a, b) or pmax(a, b), with two or more numbers"

    def bind(self, call: Node, check: Check) -> Variable:
        if len(call.args) < 2 or any(arg.op == "keyword" for arg in call.args):
            raise self.misuse(call)
        return Variable(text(call), call._replace(args=tuple(map(check.number, call.args))))

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        return reduce(minimum if call.value == "pmin" else maximum, map(evaluate, call.args))


class IfElse(Transform):
    """It gives a number or, if every outcome is a word in quotes, a factor."""

    names = ("ifelse",)
    usage = 'ifelse(x > 3, x, 0), or ifelse(x > 3, "high", "low")'

    def bind(self, call: Node, check: Check) -> Variable:
        if len(call.args) != 3 or any(arg.op == "keyword" for arg in call.args):
            raise self.misuse(call)
        test, *outcomes = call.args
        words = [outcome.op == "text" for outcome in _outcomes(call)]
        if not any(words):
            args = (check.truth(test), *map(check.number, outcomes))
            return Variable(text(call), call._replace(args=args))
        if not all(words):
            raise FormulaError(
                f"In {quote(text(call))}, the outcomes must all be numbers, or all words in quotes."
            )
        args = (check.truth(test), *(check.variable(outcome).node for outcome in outcomes))
        return Variable(text(call), call._replace(args=args), "factor")

    def kind(self, call: Node, learned: Learned) -> Kind:
        words = {str(outcome.value) for outcome in _outcomes(call) if outcome.op == "text"}
        return Kind("number", tuple(sorted(words)))

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        words = self.kind(call, {}).order

        def value(node: Node) -> Any:
            if _is_ifelse(node):
                return where(evaluate(node.args[0]), *map(value, node.args[1:]))
            return words.index(str(node.value)) + 1.0 if words else evaluate(node)

        return value(call)


class IsMissing(Transform):
    names = ("is.na",)
    usage = "is.na(column)"

    def bind(self, call: Node, check: Check) -> Variable:
        if len(call.args) != 1 or call.args[0].op != "name":
            raise self.misuse(call)
        return Variable(text(call), call, "factor")

    def kind(self, call: Node, learned: Learned) -> Kind:
        return Kind("boolean")

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        return evaluate.lacks(str(call.args[0].value))


def _is_ifelse(node: Node) -> bool:
    return node.op == "call" and node.value == "ifelse"


def _outcomes(node: Node) -> Iterator[Node]:
    if _is_ifelse(node):
        for arg in node.args[1:]:
            yield from _outcomes(arg)
    else:
        yield node
