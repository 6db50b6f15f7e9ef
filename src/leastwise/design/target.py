"""The way back from a transformed target to its own units."""

import math

import numpy as np

from leastwise.arrays import Array, namespace
from leastwise.formula.syntax import Node, text
from leastwise.transforms.base import Variable

_LOG_OF_BASE = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


def is_transformed(target: Variable) -> bool:
    return target.node.op == "call" and target.node.value in (*_LOG_OF_BASE, "sqrt")


def log_of_base(target: Variable) -> float | None:
    """For a logged target, what turns its values into natural logarithms."""
    return _LOG_OF_BASE.get(str(target.node.value)) if target.node.op == "call" else None


def outcome(target: Variable) -> tuple[Node, float]:
    """What predictions are of, and the constant that is added to it, as in log(price + 1)."""
    if not is_transformed(target):
        return target.node, 0.0
    inner, shift = target.node.args[0], float(target.node.value == "log1p")
    if inner.op == "+" and len(inner.args) == 2:
        for value, constant in (inner.args, inner.args[::-1]):
            sign, constant = (-1, constant.args[0]) if constant.op == "-" else (1, constant)
            if isinstance(constant.value, float):
                return value, shift + sign * constant.value
    return inner, shift


def smeared(target: Variable, medians: Array, smearing: Array | float) -> Array:
    """A logged target's averages, from its predictions in its own units."""
    shift = outcome(target)[1]
    return (medians + shift) * smearing - shift


def units(target: Variable) -> str:
    if not is_transformed(target):
        return target.label
    node = outcome(target)[0]
    return str(node.value) if node.op == "name" else text(node)


def in_units(target: Variable, values: Array) -> Array:
    if not is_transformed(target):
        return values
    xp, shift = namespace(values), outcome(target)[1]
    with np.errstate(over="ignore"):
        if target.node.value == "sqrt":
            return xp.clip(values, 0, None) ** 2 - shift
        logs = values * log_of_base(target)
        return xp.expm1(logs) if shift == 1 else xp.exp(logs) - shift
