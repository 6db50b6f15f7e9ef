"""The value of an expression on a batch."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from leastwise.arrays import Array, Floats, as_float, beside, to_host
from leastwise.formula.syntax import COMPARISONS, Node
from leastwise.moments.twofold import Twofold
from leastwise.read.batch import Batch
from leastwise.read.labels import Labels
from leastwise.transforms import transform_of
from leastwise.transforms.base import Learned
from leastwise.transforms.dual import Dual, bare
from leastwise.transforms.elementwise import applied
from leastwise.transforms.poly import MOST_DEGREE

_COMPARE = dict(
    zip(
        COMPARISONS,
        (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
        strict=True,
    )
)


def twofold(name: str, values: Array) -> Twofold:
    """As a `lift`, it keeps the rounding errors of powers and products."""
    return Twofold(values)


@dataclass(slots=True)
class Evaluator:
    """Truth values are 1, 0 and NaN for unknown, so that they combine as in R."""

    batch: Batch
    learned: Learned
    lift: Callable[[str, Array], Any] | None = None
    """Turns a column into a richer kind of number, which the arithmetic then carries."""

    def __call__(self, node: Node) -> Any:
        args = node.args
        match node.op:
            case "name":
                return self._column(str(node.value))
            case "number":
                return np.float64(node.value)
            case "call":
                return transform_of(node).apply(node, self)
            case "+":
                return reduce(operator.add, map(self, args))
            case "-":
                return -self(args[0])
            case "*":
                return self(args[0]) * self(args[1])
            case "/":
                return _quotient(self(args[0]), self(args[1]))
            case "^":
                return _power(self(args[0]), self(args[1]))
            case _:
                return beside(self.truth(node), self._model)

    def plain(self, node: Node) -> Array:
        """The value as an ordinary vector, even if it is a constant."""
        return self.spread(bare(self(node)))

    def with_errors(self, node: Node) -> Twofold:
        """The value with its rounding error."""
        return Twofold.of(Evaluator(self.batch, self.learned, twofold)(node))

    def spread(self, value: Array) -> Array:
        return value if getattr(value, "ndim", 0) else np.broadcast_to(value, self.batch.size)

    def truth(self, node: Node) -> Floats:
        if node.op == "!":
            return 1 - self.truth(node.args[0])
        if node.op in "&|":
            a, b = map(self.truth, node.args)
            decisive = float(node.op == "|")
            return np.where((a == decisive) | (b == decisive), decisive, np.maximum(a, b))
        if node.op not in COMPARISONS:
            signs: Floats = np.sign(to_host(self.plain(node)))
            return signs * signs
        if (words := self._words(node.args[0])) is not None:
            return _compare_words(_COMPARE[node.op], words, self._words(node.args[1]))
        a, b = (self._comparable(*pair) for pair in (node.args, node.args[::-1]))
        return np.where(np.isnan(a) | np.isnan(b), np.nan, _COMPARE[node.op](a, b))

    @property
    def _model(self) -> Array:
        """An array on the batch's device."""
        batch = self.batch
        arrays = [batch.matrix.values] if batch.matrix else batch.columns.values()
        return next((array for array in arrays if not isinstance(array, Labels)), np.zeros(0))

    def _column(self, name: str) -> Any:
        column = self.batch[name]
        if isinstance(column, Labels):
            column = np.append(column.levels.astype(float), np.nan).take(column.codes)
        return self.lift(name, as_float(column)) if self.lift else as_float(column)

    def _words(self, node: Node) -> Labels | None:
        if node.op == "text":
            return Labels(np.zeros(self.batch.size, np.int8), np.array([node.value], object))
        column = self.batch[str(node.value)] if node.op == "name" else None
        return column if isinstance(column, Labels) and column.levels.dtype == object else None

    def _comparable(self, node: Node, other: Node) -> Floats:
        values = to_host(self.plain(node))
        # A float32 column's 0.1 is the 0.1 that the user means, though float64's is not.
        is_literal = node.op == "number" or (node.op == "-" and node.args[0].op == "number")
        if is_literal and other.op == "name":
            column = self.batch[str(other.value)]
            if "float32" in str(getattr(column, "dtype", "")):
                return values.astype(np.float32).astype(float)
        return values


def _quotient(a: Any, b: Any) -> Any:
    if isinstance(a, Dual) or isinstance(b, Dual):
        return a * b**-1.0
    return bare(a) / bare(b)


def _power(base: Any, power: Any) -> Any:
    if isinstance(power, Dual):
        return applied("exp", applied("log", base) * power)
    if isinstance(power, float) and power in range(1, MOST_DEGREE + 1):
        return reduce(operator.mul, [base] * int(power))
    return (base if isinstance(base, Dual) else bare(base)) ** bare(power)


def _compare_words(compare: Callable[[Any, Any], Any], a: Labels, b: Labels | None) -> Floats:
    if b is None or not (len(a.levels) and len(b.levels)):
        return np.full(len(a), np.nan)
    levels = np.array(sorted({*a.levels, *b.levels}), object)
    left, right = a.recoded(levels), b.recoded(levels)
    return np.where((left < 0) | (right < 0), np.nan, compare(left, right))
