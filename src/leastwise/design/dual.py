"""Numbers that carry their derivative along, and the functions that a formula may call."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from leastwise.arrays import Array, namespace

SLOPES: dict[str, Callable[[Any, Array], Array]] = {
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


@dataclass(frozen=True)
class Dual:
    value: Array
    slope: Array

    __array_ufunc__ = None  # so that `array * dual` comes here

    def __add__(self, other: Any) -> "Dual":
        if isinstance(other, Dual):
            return Dual(self.value + other.value, self.slope + other.slope)
        return Dual(self.value + other, self.slope)

    def __mul__(self, other: Any) -> "Dual":
        if isinstance(other, Dual):
            slope = self.slope * other.value + self.value * other.slope
            return Dual(self.value * other.value, slope)
        return Dual(self.value * other, self.slope * other)

    def __neg__(self) -> "Dual":
        return Dual(-self.value, -self.slope)

    def __pow__(self, power: Array) -> "Dual":
        return Dual(self.value**power, self.slope * power * self.value ** (power - 1))

    def through(self, function: str) -> "Dual":
        xp = namespace(self.value)
        slope = self.slope * SLOPES[function](xp, self.value)
        return Dual(getattr(xp, function)(self.value), slope)

    __radd__ = __add__
    __rmul__ = __mul__
