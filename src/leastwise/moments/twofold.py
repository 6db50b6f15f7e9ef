"""Numbers held as a float64 and its rounding error, and the exact steps that make them."""

from dataclasses import dataclass
from typing import Any

from leastwise.arrays import Array


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """a + b, and its rounding error (Knuth)."""
    total = a + b
    moved = total - a
    return total, (a - (total - moved)) + (b - moved)


def two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """a·b, and its rounding error (Dekker)."""
    product, (a1, a2) = a * b, _halves(a)
    b1, b2 = (a1, a2) if b is a else _halves(b)
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


@dataclass(frozen=True)
class Twofold:
    """The unevaluated sum `high + low`, good to about 32 digits."""

    high: Array
    low: Array = 0.0

    __array_ufunc__ = None  # so that `array * twofold` comes here

    @classmethod
    def of(cls, value: Any) -> "Twofold":
        return value if isinstance(value, Twofold) else cls(value)

    def __add__(self, other: Any) -> "Twofold":
        other = Twofold.of(other)
        total, error = two_sum(self.high, other.high)
        return Twofold(*two_sum(total, error + (self.low + other.low)))

    def __mul__(self, other: Any) -> "Twofold":
        other = Twofold.of(other)
        product, error = two_product(self.high, other.high)
        if self.low is other.low is Twofold.low:  # both are plain numbers
            return Twofold(product, error)
        return Twofold(*two_sum(product, error + (self.high * other.low + self.low * other.high)))

    def __neg__(self) -> "Twofold":
        return Twofold(-self.high, -self.low)

    __radd__ = __add__
    __rmul__ = __mul__
