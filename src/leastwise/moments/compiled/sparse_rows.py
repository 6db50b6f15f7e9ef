"""The kernels for rows that are stored as their entries: each a column and a value.

A row's work is the square of its entries, whatever the width.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Pointer,
    Value,
    Variable,
    fused,
    greater,
    lesser,
    loop,
    multiply_add,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.twofold import two_sum

_DENSE_STEP = 2


class Entries(NamedTuple):
    starts: Integers
    """Where each row's entries begin, and where the last row's end."""
    columns: Integers
    values: Floats


class SparseSums:
    """Running sums of products, each with a low part that collects its rounding errors."""

    def __init__(self, width: int, dense_width: int, precise: bool) -> None:
        self.precise, self.dense_width = precise, dense_width + dense_width % _DENSE_STEP
        self.pairs = np.zeros((width, width, 1 + precise))
        """Of two sparse columns. Each product is on one side of the diagonal or the other."""
        self.squares = np.zeros((width, 2))
        self.with_dense = np.zeros((width, 2, self.dense_width))

    def add(self, entries: Entries, lows: Floats | None, dense: Floats) -> None:
        """`dense` is (rows, parts, dense_width). There are low parts only if it is precise."""
        sums = self.pairs, self.squares, self.with_dense
        sizes = len(dense), len(self.pairs), self.dense_width
        machine.run(_products, (self.precise,), *entries, lows, dense, *sizes, *sums)


def _products(
    cpu: Processor,
    precise: bool,
    starts: Value,
    columns: Value,
    values: Value,
    lows: Value,
    dense: Value,
    rows: Value,
    width: Value,
    dense_width: Value,
    pairs: Value,
    squares: Value,
    with_dense: Value,
) -> None:
    parts = 1 + precise

    def entry(at: Value) -> list[Value]:
        return [Pointer(part)[at] for part in (values, lows)[:parts]]

    def added(high: Value, low: Value, a: list[Value], b: list[Value]) -> tuple[Value, Value]:
        a = [b[0].alike(part) for part in a]
        product = a[0] * b[0]
        high, error = two_sum(high, product)
        if precise:
            error += fused(a[0], b[0], -product) + multiply_add(a[0], b[1], a[1] * b[0])
        return high, low + error

    for row in loop(0, rows):
        stop, beside = Pointer(starts, INT64)[row + 1], Pointer(dense) + row * dense_width * parts
        for first in loop(Pointer(starts, INT64)[row], stop):
            column, a = Pointer(columns, INT64)[first], entry(first)
            square = Pointer(squares) + column * 2
            square[0], square[1] = added(square[0], square[1], a, a)
            sums = Pointer(with_dense) + column * dense_width * 2
            for k in loop(0, dense_width, _DENSE_STEP):
                b = [beside.vector(k + dense_width * part, _DENSE_STEP) for part in range(parts)]
                old = (sums.vector(at, _DENSE_STEP) for at in (k, k + dense_width))
                sums[k], sums[k + dense_width] = added(next(old), next(old), a, b)
            line = Pointer(pairs) + column * width * parts
            for second in loop(first + 1, stop):
                pair, b = line + Pointer(columns, INT64)[second] * parts, entry(second)
                if precise:
                    pair[0], pair[1] = added(pair[0], pair[1], a, b)
                else:
                    pair[0] = multiply_add(a[0], b[0], pair[0])


def no_extents(width: int) -> Floats:
    """For each column: its least entry, its greatest, and how many it has."""
    return np.tile([np.inf, -np.inf, 0.0], (width, 1))


def combine(entries: Entries, vector: Floats, extents: Floats) -> Floats:
    """Each row times a vector. The extents take the entries in."""
    out = np.empty(len(entries.starts) - 1)
    machine.run(_combine, (), *entries, len(out), vector, extents, out)
    return out


def _combine(
    cpu: Processor,
    starts: Value,
    columns: Value,
    values: Value,
    rows: Value,
    vector: Value,
    extents: Value,
    out: Value,
) -> None:
    for row in loop(0, rows):
        total = Variable(0.0)
        for at in loop(Pointer(starts, INT64)[row], Pointer(starts, INT64)[row + 1]):
            column, value = Pointer(columns, INT64)[at], Pointer(values)[at]
            total.set(total + value * Pointer(vector)[column])
            own = Pointer(extents) + column * 3
            own[0], own[1], own[2] = lesser(value, own[0]), greater(value, own[1]), own[2] + 1.0
        Pointer(out)[row] = total
