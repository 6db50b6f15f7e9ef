"""The value of an expression on a batch."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from leastwise.arrays import (
    Array,
    Floats,
    as_float,
    beside,
    namespace,
    per_row,
)
from leastwise.formula.syntax import CONDITIONS, Node
from leastwise.moments.gaps import filled
from leastwise.moments.twofold import Twofold
from leastwise.read.batch import Batch, as_labels, is_missing
from leastwise.read.cells.periods import as_numbers
from leastwise.read.labels import Labels
from leastwise.read.source import Kind
from leastwise.transforms import transform_of
from leastwise.transforms.base import Learned
from leastwise.transforms.dual import bare
from leastwise.transforms.poly import MOST_DEGREE
from leastwise.transforms.primitives import RELATIONS, compare, logical, power, quotient


def twofold(name: str, values: Array) -> Twofold:
    """As a `lift`, it keeps the rounding errors of powers and products."""
    return Twofold(values)


def kind_of(node: Node, kinds: Mapping[str, Kind], learned: Learned) -> Kind:
    """Of a checked expression's value."""
    if node.op == "name":
        return kinds[str(node.value)]
    if node.op == "call":
        return transform_of(node).kind(node, learned)
    return Kind("boolean" if node.op in CONDITIONS else "number")


@dataclass(slots=True)
class Evaluator:
    """Truth values are 1, 0 and NaN for unknown, so that they combine as in R.

    Only `column`, `lacks` and `compared` look at the batch.
    """

    batch: Batch
    learned: Learned
    lift: Callable[[str, Array], Any] | None = None
    """Turns a column into a richer kind of number, which the arithmetic then carries."""
    fills: Mapping[str, float] = field(default_factory=dict)

    def __call__(self, node: Node) -> Any:
        args = node.args
        match node.op:
            case "name":
                return self.column(str(node.value))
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
                return quotient(self(args[0]), self(args[1]))
            case "^":
                base, exponent = map(self, args)
                if isinstance(exponent, float) and exponent in range(1, MOST_DEGREE + 1):
                    return reduce(operator.mul, [base] * int(exponent))
                return power(base, exponent)
            case "!":
                return compare("==", self(args[0]), 0.0)
            case "&" | "|":
                return logical(node.op, *map(self, args))
            case _:
                return self.compared(node)

    def column(self, name: str) -> Any:
        values = self.batch[name]
        if isinstance(values, Labels):
            values = as_numbers(values)
        values = self._placed(values)
        if name in self.fills:
            values = filled(values, [self.fills[name]])
        return self.lift(name, as_float(values)) if self.lift else as_float(values)

    def lacks(self, column: str) -> Any:
        return as_float(self._placed(is_missing(self.batch[column])))

    def compared(self, node: Node) -> Any:
        a, b = node.args
        if (words := self._words(a)) is not None:
            return self._placed(_compare_words(RELATIONS[node.op], words, self._words(b)))
        return compare(node.op, self._comparable(a, b), self._comparable(b, a))

    def plain(self, node: Node) -> Array:
        """The value as an ordinary vector, even if it is a constant."""
        return self.spread(bare(self(node)))

    def truth(self, node: Node) -> Array:
        return per_row(self.plain(node))

    def labels(self, node: Node) -> Labels:
        """Each distinct value as a level."""
        if node.op == "name":
            return as_labels(self.batch[str(node.value)])
        if kind_of(node, {}, self.learned).type != "boolean":
            return as_labels(self.plain(node))
        xp = namespace(truth := self.truth(node))
        codes = xp.astype(xp.nan_to_num(truth, nan=-1), xp.int8)
        return Labels(codes, np.array([False, True])).placed()

    def with_errors(self, node: Node) -> Twofold:
        """The value with its rounding error."""
        return Twofold.of(replace(self, lift=twofold)(node))

    def spread(self, value: Array) -> Array:
        return value if getattr(value, "ndim", 0) else np.broadcast_to(value, self.batch.size)

    def _placed(self, values: Array) -> Array:
        """On the batch's device, so that any two columns can be combined."""
        device = self.batch.device
        return values if device is None else beside(values, device)

    def _words(self, node: Node) -> Labels | None:
        if node.op == "text":
            return Labels(np.zeros(self.batch.size, np.int8), np.array([node.value], object))
        column = self.batch[str(node.value)] if node.op == "name" else None
        return column if isinstance(column, Labels) and column.levels.dtype == object else None

    def _comparable(self, node: Node, other: Node) -> Any:
        # A float32 column's 0.1 is the 0.1 that the user means, though float64's is not.
        is_literal = node.op == "number" or (node.op == "-" and node.args[0].op == "number")
        if is_literal and other.op == "name":
            column, value = self.batch[str(other.value)], self(node)
            dtype: Any = getattr(column, "dtype", None)
            # But a float16's 2048 is not the 2049 that would round to it.
            if "float32" in str(dtype) or ("float16" in str(dtype) and value % 1):
                return np.float64(float(namespace(column).asarray(float(value), dtype=dtype)))
        return self(node)


def _compare_words(relation: Callable[[Any, Any], Any], a: Labels, b: Labels | None) -> Floats:
    if b is None or not (len(a.levels) and len(b.levels)):
        return np.full(len(a), np.nan)
    levels = np.array(sorted({*a.levels, *b.levels}), object)
    left, right = a.recoded(levels), b.recoded(levels)
    return np.where((left < 0) | (right < 0), np.nan, relation(left, right))
