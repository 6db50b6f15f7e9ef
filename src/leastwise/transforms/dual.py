"""Numbers that carry their derivative along."""

from dataclasses import dataclass
from typing import Any

from leastwise.arrays import Array
from leastwise.moments.twofold import Twofold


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

    __radd__ = __add__
    __rmul__ = __mul__


def bare(value: Any) -> Array:
    """A rich number's ordinary value."""
    if isinstance(value, Twofold):
        return value.high
    return value.value if isinstance(value, Dual) else value
