"""`offset(x)`: a term whose coefficient is 1."""

from typing import Any

from leastwise.formula.syntax import Node
from leastwise.transforms.base import Check, Evaluate, Transform, Variable


class Offset(Transform):
    names = ("offset",)
    is_nestable = False

    def bind(self, call: Node, check: Check) -> Variable:
        return super().bind(call, check)._replace(role="offset")

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        return evaluate(call.args[0])
