"""`log`, `sqrt` and the other functions of one number."""

import math
from collections.abc import Callable
from typing import Any

from leastwise.arrays import Array, namespace
from leastwise.formula.syntax import Node
from leastwise.transforms.base import Evaluate, Transform
from leastwise.transforms.dual import Dual, bare

_SLOPES: dict[str, Callable[[Any, Array], Array]] = {
    "log": lambda xp, x: 1 / x,
    "log1p": lambda xp, x: 1 / (1 + x),
    "log2": lambda xp, x: 1 / (x * math.log(2)),
    "log10": lambda xp, x: 1 / (x * math.log(10)),
    "exp": lambda xp, x: xp.exp(x),
    "sqrt": lambda xp, x: 0.5 / xp.sqrt(x),
    "abs": lambda xp, x: xp.sign(x),
    "sin": lambda xp, x: xp.cos(x),
    "cos": lambda xp, x: -xp.sin(x),
}
"""Each function's derivative. The function itself is the array module's, of the same name."""


class Elementwise(Transform):
    names = tuple(_SLOPES)

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        return applied(str(call.value), evaluate(call.args[0]))


def applied(function: str, argument: Any) -> Any:
    x = bare(argument)
    xp = namespace(x)
    value = getattr(xp, function)(x)
    if isinstance(argument, Dual):
        return Dual(value, argument.slope * _SLOPES[function](xp, x))
    return value
