"""`Expression`: the symbol that goes through the transforms, and records what they do to it.

A value is a number, a text or a truth, and each may be unknown. Unless its function here says
otherwise, an operation on an unknown value is unknown.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from leastwise.formula.syntax import COMPARISONS
from leastwise.moments.piecewise import Pieces
from leastwise.transforms.primitives import Symbol

UNKNOWN = math.nan
_TRUTHS = (*COMPARISONS, *(f"text {c}" for c in COMPARISONS), "&", "|", "missing", "zoneless")
_LONGEST_SUM = 40
"""Parsers nest a sum as deep as it is long, so a longer one is a sum of sums."""


@dataclass(frozen=True, eq=False)
class Expression(Symbol):
    """Equal expressions are one object, so that what several terms share is worked out once."""

    op: str
    args: tuple[Any, ...]

    def __add__(self, other: "Value") -> "Value":
        return total([self, other])

    def __radd__(self, other: "Value") -> "Value":
        return total([other, self])

    def __mul__(self, other: "Value") -> "Value":
        return self if other == 1 else operation("*", as_number(other), as_number(self))

    __rmul__ = __mul__

    def __neg__(self) -> "Value":
        return self.args[0] if self.op == "-" else operation("-", as_number(self))

    def primitive(self, name: str, *args: Any) -> Any:
        match name, args:
            case "applied" | "compare", (op, *operands):
                return operation(op, *map(as_number, operands))
            case "logical", (op, a, b):
                return operation(op, as_truth(a), as_truth(b))
            case "where", (truth, yes, no):
                if not isinstance(truth, Expression):
                    return UNKNOWN if math.isnan(truth) else yes if truth else no
                return operation("where", as_truth(truth), as_number(yes), as_number(no))
            case "is_missing", (value,):
                return operation("missing", value)
            case "interval", (x, breaks, right):
                return step(x, breaks, range(len(breaks) + 1), right)
            case "piecewise", (x, pieces):
                return _piecewise(x, pieces)
        return operation(name, *map(as_number, args))


Value: TypeAlias = Any
"""An expression or a constant."""

_made: WeakValueDictionary[tuple[Any, ...], Expression] = WeakValueDictionary()


def operation(op: str, *args: Any) -> Expression:
    plain = tuple(_plain(arg) for arg in args)
    return _made.setdefault((op, *plain), Expression(op, plain))


def _plain(arg: Any) -> Any:
    if isinstance(arg, Expression | str | tuple):
        return arg
    return UNKNOWN if math.isnan(arg) else float(arg) + 0.0  # not -0.0


def as_number(value: Value) -> Value:
    is_truth = isinstance(value, Expression) and value.op in _TRUTHS
    return operation("where", value, 1, 0) if is_truth else value


def as_truth(value: Value) -> Value:
    is_truth = isinstance(value, Expression) and value.op in _TRUTHS
    return value if is_truth else operation("!=", value, 0)


def total(values: Iterable[Value]) -> Value:
    terms = [as_number(value) for value in values if value != 0]
    if not any(isinstance(term, Expression) for term in terms):
        return float(sum(terms))
    if len(terms) > _LONGEST_SUM:
        return total(total(terms[k : k + _LONGEST_SUM]) for k in range(0, len(terms), _LONGEST_SUM))
    return operation("+", *terms) if terms[1:] else terms[0]


def otherwise(value: Value, fallback: Value) -> Value:
    """The fallback stands in for an unknown value."""
    return value if _plain(fallback) is UNKNOWN else operation("otherwise", value, fallback)


def lookup(key: Value, keys: Iterable[Any], values: Iterable[float], default: float) -> Value:
    """The value beside an equal key, or else the default. Keys are all texts or all numbers."""
    pairs = [(_plain(k), _plain(v)) for k, v in zip(keys, values, strict=True)]
    pairs = sorted(pair for pair in pairs if pair[1] != default) or pairs[:1]
    if not pairs:
        return operation("where", operation("missing", key), UNKNOWN, default)
    return operation("lookup", as_number(key), default, *zip(*pairs, strict=True))


def step(x: Value, breaks: Sequence[Any], values: Iterable[Any], right: bool = False) -> Value:
    """The value for the interval that x is in. A break starts its interval or, if `right`, ends it.

    There is one more value than there are breaks.
    """
    heights = [*map(_plain, values)]
    kept = [k for k in range(len(breaks)) if heights[k] != heights[k + 1]]
    edges = tuple(float(breaks[k]) for k in kept) or (0.0,)
    own = (*(heights[k] for k in kept or [0]), heights[-1])
    return operation("step right" if right else "step", as_number(x), edges, own)


def _piecewise(x: Value, pieces: Pieces) -> list[Value]:
    breaks = pieces.starts[1:].tolist()
    distance = (x + step(x, breaks, -pieces.origins)) * pieces.unit
    columns = []
    for *lower, highest in pieces.table:
        value = step(x, breaks, highest)
        for coefficients in reversed(lower):
            value = step(x, breaks, coefficients) + value * distance
        columns.append(value)
    return columns
