"""The way back from a transformed target to its own units."""

import math

import numpy as np

from leastwise.arrays import Array, namespace
from leastwise.design.spec import Variable
from leastwise.design.syntax import text

_LOG_OF_BASE = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


def is_transformed(target: Variable) -> bool:
    return target.node.op == "call" and target.node.value in (*_LOG_OF_BASE, "sqrt")


def log_of_base(target: Variable) -> float | None:
    """For a logged target, what turns its values into natural logarithms."""
    return _LOG_OF_BASE.get(str(target.node.value)) if target.node.op == "call" else None


def units(target: Variable) -> str:
    """What predictions are of."""
    if not is_transformed(target):
        return target.label
    inner = target.node.args[0]
    return str(inner.value) if inner.op == "name" else text(inner)


def in_units(target: Variable, values: Array) -> Array:
    if not is_transformed(target):
        return values
    xp = namespace(values)
    with np.errstate(over="ignore"):
        if target.node.value == "sqrt":
            return xp.clip(values, 0, None) ** 2
        if target.node.value == "log1p":
            return xp.expm1(values)
        return xp.exp(values * log_of_base(target))
