"""`poly(x, degree)`: polynomials that are orthonormal on the training rows, or raw powers."""

import math
from collections.abc import Hashable
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import DataError, quote
from leastwise.formula.syntax import Node, number, text
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.precision import HIGH, HIGHEST
from leastwise.solve.closed import solve
from leastwise.solve.solution import Problem
from leastwise.transforms.base import Check, Evaluate, Learning, Transform, Variable
from leastwise.transforms.scale import mean_and_spread

MOST_DEGREE = 30
_RAW = Node("keyword", (Node("word", (), "TRUE"),), "raw")


class Poly(Transform):
    names = ("poly",)
    usage = f"poly(x, 2) or poly(x, 2, raw=TRUE), with a degree from 1 to {MOST_DEGREE}"
    is_nestable = False
    is_affine = True

    def bind(self, call: Node, check: Check) -> Variable:
        args = self.arguments(call, ("x", "degree", "raw"))
        degree = self.whole(call, args.get("degree", number(1)), 1, MOST_DEGREE)
        raw = [_RAW] * self.flag(call, args.get("raw"))
        checked = call._replace(args=(check.number(args["x"]), number(degree), *raw))
        return Variable(text(call), checked, "basis", degree)

    def learns(self, call: Node) -> bool:
        return _RAW not in call.args

    def learn(self, call: Node) -> Learning:
        _, mean, spread = yield from mean_and_spread(call)
        spread, degree = 2.0 ** round(math.log2(spread)), _degree(call)

        def power_sums(evaluate: Evaluate, frequency: Floats | None) -> Moments:
            x = (evaluate.with_errors(call.args[0]) + -mean) * (1 / spread)
            powers = [x, *_powers(x, degree)]  # a block's first column is its target, unused here
            block = Block([p.high for p in powers], len(x.high), (), [p.low for p in powers])
            precision = HIGH if degree < 8 else HIGHEST
            return Moments.of(block, frequency, precision, np.zeros(block.width))

        return _recurrence(call, (yield power_sums), mean, spread)

    def apply(self, call: Node, evaluate: Evaluate) -> list[Any]:
        x = evaluate(call.args[0])
        if not self.learns(call):
            return _powers(x, _degree(call))
        constant, *steps = evaluate.learned[text(call)]
        values: list[Any] = [0.0, constant]
        behind = 0.0
        for centre, length in zip(steps[::2], steps[1::2], strict=True):
            values.append(((x + -centre) * values[-1] + values[-2] * -behind) * (1 / length))
            behind = length
        return values[2:]

    def direction(self, call: Node, column: int) -> Hashable:
        return call.args[0], column  # so that it holds x, and each lower degree


def _degree(call: Node) -> int:
    return int(call.args[1].value or 0)


def _powers(x: Any, degree: int) -> list[Any]:
    return list(accumulate([x] * degree, mul))


def _recurrence(call: Node, moments: Moments, mean: float, spread: float) -> tuple[float, ...]:
    """The constant polynomial, then each degree's centre and length, from the top coefficients."""
    width = len(moments.centre)
    columns = np.delete(np.arange(width), 1)
    problem = Problem(columns, moments.sizes * 1e-15, np.zeros(width, bool), moments.weight)
    solution = solve(moments, problem).solution
    if len(solution.nulls):
        raise DataError(
            f"{quote(text(call))} needs more distinct values than its degree. Lower it, or look "
            "for a value so far out that the others seem alike beside it."
        )
    coefficients = solution.root()
    leading = coefficients.diagonal()
    seconds = np.append(0, coefficients.diagonal(1) / leading[1:])
    centres, lengths = mean - spread * np.diff(seconds), spread * leading[:-1] / leading[1:]
    return float(leading[0]), *np.column_stack([centres, lengths]).ravel().tolist()
