"""The operations, besides + and *, that every expression is made of.

Each takes arrays on any device, constants, and the richer numbers: a `Dual` keeps its slope, a
`Twofold` its rounding error where it can, and a `Symbol` is asked for the result. A truth value is
1, 0, or NaN for unknown.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal, TypeVar

import numpy as np

from leastwise.arrays import Array, as_float, beside, namespace, on_host, to_host
from leastwise.formula.syntax import COMPARISONS
from leastwise.moments.piecewise import Pieces
from leastwise.moments.twofold import Twofold
from leastwise.read.cells.zones import local_days
from leastwise.transforms.dual import Dual, bare

F = TypeVar("F", bound=Callable[..., Any])
Part = Literal["year", "quarter", "month", "weekday", "hour"]

_RELATIONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
RELATIONS: dict[str, Callable[[Any, Any], Any]] = dict(zip(COMPARISONS, _RELATIONS, strict=True))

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
    "floor": lambda xp, x: 1.0,  # on average over its steps
}
"""The functions of one number, by their names in an array module, and their derivatives."""


class Symbol(ABC):
    """A number that stands for an expression. It also has +, * and unary -."""

    __array_ufunc__ = None  # so that `constant * symbol` comes to the symbol

    @abstractmethod
    def primitive(self, name: str, *args: Any) -> Any:
        """The result of this module's function of that name. The symbol is among the arguments."""


def _primitive(function: F) -> F:
    @wraps(function)
    def dispatched(*args: Any) -> Any:
        for arg in args:
            if isinstance(arg, Symbol):
                return arg.primitive(function.__name__, *args)
        return function(*args)

    return dispatched  # type: ignore[return-value]


@_primitive
def applied(function: str, argument: Any) -> Any:
    """One of the functions in `SLOPES`."""
    xp, x = _together(argument)
    value = getattr(xp, function)(x)
    if isinstance(argument, Dual):
        return Dual(value, argument.slope * SLOPES[function](xp, x))
    return value


@_primitive
def quotient(a: Any, b: Any) -> Any:
    if isinstance(a, Dual) or isinstance(b, Dual):
        return a * b**-1.0
    return bare(a) / bare(b)


@_primitive
def power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Dual):
        return applied("exp", applied("log", base) * exponent)
    return (base if isinstance(base, Dual) else bare(base)) ** bare(exponent)


@_primitive
def compare(relation: str, a: Any, b: Any) -> Any:
    """Unknown if either is missing."""
    xp, x, y = _together(a, b)
    holds = xp.astype(xp.asarray(RELATIONS[relation](x, y)), xp.float64)
    return _flat(_unless(xp.isnan(x) | xp.isnan(y), holds), a, b)


@_primitive
def logical(joint: str, a: Any, b: Any) -> Any:
    """& or |, as in R: unknown only if the known side does not decide it."""
    xp, x, y = _together(a, b)
    decisive = float(joint == "|")
    return _flat(xp.where((x == decisive) | (y == decisive), decisive, xp.maximum(x, y)), a, b)


@_primitive
def is_missing(argument: Any) -> Any:
    xp, x = _together(argument)
    return _flat(xp.astype(xp.isnan(x), xp.float64), argument)


@_primitive
def where(truth: Any, yes: Any, no: Any) -> Any:
    """Missing if the truth is unknown. The side that is not taken may have any value."""

    def chosen(a: Any, b: Any) -> Array:
        xp, test, a, b = _together(truth, a, b)
        return _unless(xp.isnan(test), xp.where(test != 0, a, b))

    if any(isinstance(each, Dual) for each in (truth, yes, no)):
        return Dual(chosen(yes, no), chosen(*(getattr(each, "slope", 0.0) for each in (yes, no))))
    if isinstance(yes, Twofold) or isinstance(no, Twofold):
        return Twofold(chosen(yes, no), chosen(Twofold.of(yes).low, Twofold.of(no).low))
    return chosen(yes, no)


@_primitive
def maximum(a: Any, b: Any) -> Any:
    """Missing if either is."""
    if bare(a) is a and bare(b) is b:
        xp, x, y = _together(a, b)
        return xp.maximum(x, y)
    # At a tie the slope is that of a step upwards, as for spending that starts from a floor of 0.
    rises = bare(compare(">", *(getattr(each, "slope", 0.0) for each in (a, b))))
    return where(where(compare("==", a, b), rises, compare(">", a, b)), a, b)


@_primitive
def minimum(a: Any, b: Any) -> Any:
    return -maximum(-a, -b)


@_primitive
def interval(argument: Any, breaks: Sequence[float], right: bool) -> Any:
    """How many of the ascending breaks lie below it or, unless `right`, at it."""
    xp, x = _together(argument)
    count = xp.searchsorted(
        beside(np.array(breaks, float), x), x + 0.0, side="left" if right else "right"
    )
    return _flat(_unless(xp.isnan(x), as_float(count)), argument)


@_primitive
def piecewise(argument: Any, pieces: Pieces) -> list[Any]:
    """The value of each of several piecewise polynomials."""
    values = pieces.at(bare(argument))
    if not isinstance(argument, Dual):
        return values
    slopes = pieces.derivative().at(argument.value)
    return [Dual(v, s * argument.slope) for v, s in zip(values, slopes, strict=True)]


@_primitive
def calendar(part: Part, days: Any, zone: str | None) -> Any:
    """From days since 1970 in UTC. Hours count from 0, and Monday and January are 1."""
    local = local_days(to_host(bare(days)), zone)
    hours = np.floor(local * 24 + 1e-9)  # a float's 7:00 may be a microsecond early
    whole = np.floor(hours / 24)
    if part in ("hour", "weekday"):
        value = hours - 24 * whole if part == "hour" else whole + 4 - 7 * np.floor((whole + 3) / 7)
    else:
        months = np.nan_to_num(whole).astype("datetime64[D]").astype("datetime64[M]").view(np.int64)
        count = 1970 + months // 12 if part == "year" else 1 + months % 12
        value = (count + 2) // 3 if part == "quarter" else count
        value = _unless(~np.isfinite(whole), value.astype(float))
    value = beside(value, bare(days))
    if isinstance(days, Dual) and part == "year":
        return Dual(value, days.slope / 365.2425)  # on average over its steps
    return _flat(value, days)


def _together(*values: Any) -> tuple[Any, ...]:
    """An array module, and then the ordinary values on its device."""
    plain = [np.float64(v) if isinstance(v, float | int) else bare(v) for v in values]
    away = next((value for value in plain if not on_host(value)), None)
    if away is None:
        return np, *plain
    return namespace(away), *(beside(value, away) for value in plain)


def _unless(unknown: Array, values: Array) -> Array:
    return namespace(values).where(unknown, math.nan, values) if unknown.any() else values


def _flat(value: Array, *arguments: Any) -> Any:
    """A value that a small change in its arguments does not move."""
    return Dual(value, 0.0) if any(isinstance(each, Dual) for each in arguments) else value
