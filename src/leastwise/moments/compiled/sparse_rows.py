"""The kernels for rows that are stored as their entries: each a column and a value.

A row's work depends on how many entries it has, whatever the width.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT32,
    INT64,
    Pointer,
    Value,
    Variable,
    as_int64,
    fused,
    greater,
    lesser,
    loop,
    multiply_add,
    when,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.twofold import two_sum

_DENSE_STEP = 2


class Entries(NamedTuple):
    starts: Integers
    """Where each row's entries begin, and where the last row's end."""
    columns: Integers
    """As int32."""
    values: Floats
    places: Integers
    """Where each column's results go, or -1 for one that is to be ignored."""


def no_extents(width: int) -> Floats:
    """For each place: its least entry, its greatest, and how many it has."""
    return np.tile([np.inf, -np.inf, 0.0], (width, 1))


def _entries(row: Value, *stored: Value) -> Iterator[tuple[Value, Value]]:
    """The place and the value of each entry of a row, for a `for` statement."""
    starts, columns, values, places = stored
    for at in loop(Pointer(starts, INT64)[row], Pointer(starts, INT64)[row + 1]):
        place = Pointer(places, INT64)[as_int64(Pointer(columns, INT32)[at])]
        with when(place > -1):
            yield place, Pointer(values)[at]


def _extend(extents: Value, place: Value, value: Value) -> None:
    own = Pointer(extents) + place * 3
    own[0], own[1], own[2] = lesser(value, own[0]), greater(value, own[1]), own[2] + 1.0


class SparseSums:
    """Running sums of products. A low part collects a sum's rounding errors."""

    def __init__(self, width: int, dense_width: int, precise: bool) -> None:
        self.precise, self.dense_width = precise, dense_width + dense_width % _DENSE_STEP
        self.pairs = np.zeros((width, width, 1 + precise))
        """Of two sparse columns. Each product is on one side of the diagonal or the other."""
        self.squares = np.zeros((width, 2))
        self.with_dense = np.zeros((width, 2, self.dense_width))

    def add(self, entries: Entries, roots: Floats, dense: Floats, extents: Floats) -> None:
        """`dense` is already weighted. For precise sums, each row has a low part too."""
        sizes, seen = (len(dense), len(self.pairs), self.dense_width), np.empty((len(extents), 3))
        sums = self.pairs, self.squares, self.with_dense, extents
        machine.run(_products, (self.precise,), *entries, roots, dense, seen, *sizes, *sums)


def _products(
    cpu: Processor,
    precise: bool,
    starts: Value,
    columns: Value,
    values: Value,
    places: Value,
    roots: Value,
    dense: Value,
    seen: Value,
    rows: Value,
    width: Value,
    dense_width: Value,
    pairs: Value,
    squares: Value,
    with_dense: Value,
    extents: Value,
) -> None:
    parts = 1 + precise

    def added(high: Value, low: Value, a: list[Value], b: list[Value]) -> tuple[Value, Value]:
        a = [b[0].alike(part) for part in a]
        product = a[0] * b[0]
        high, error = two_sum(high, product)
        if precise:
            error += fused(a[0], b[0], -product) + multiply_add(a[0], b[1], a[1] * b[0])
        return high, low + error

    for row in loop(0, rows):
        beside, root = Pointer(dense) + row * dense_width * parts, Pointer(roots)[row]
        count = Variable(0)
        for place, value in _entries(row, starts, columns, values, places):
            _extend(extents, place, value)
            a = [value * root]
            a += [fused(value, root, -a[0])] if precise else []
            square = Pointer(squares) + place * 2
            square[0], square[1] = added(square[0], square[1], a, a)
            sums = Pointer(with_dense) + place * dense_width * 2
            for k in loop(0, dense_width, _DENSE_STEP):
                b = [beside.vector(k + dense_width * part, _DENSE_STEP) for part in range(parts)]
                high, low = (sums.vector(at, _DENSE_STEP) for at in (k, k + dense_width))
                sums[k], sums[k + dense_width] = added(high, low, a, b)
            line = Pointer(pairs) + place * width * parts
            for earlier in loop(0, count, 3):
                pair = line + Pointer(seen, INT64)[earlier]
                b = [Pointer(seen)[earlier + 1 + part] for part in range(parts)]
                if precise:
                    pair[0], pair[1] = added(pair[0], pair[1], a, b)
                else:
                    pair[0] = multiply_add(a[0], b[0], pair[0])
            for part, own in enumerate([place * parts, *a]):
                Pointer(seen)[count + part] = own
            count.set(count + 3)


def combine(entries: Entries, vector: Floats, extents: Floats | None) -> Floats:
    """Each row times a vector. Any extents take the entries in."""
    out = np.empty(len(entries.starts) - 1)
    machine.run(_combine, (extents is not None,), *entries, len(out), vector, extents, out)
    return out


def _combine(
    cpu: Processor,
    extends: bool,
    starts: Value,
    columns: Value,
    values: Value,
    places: Value,
    rows: Value,
    vector: Value,
    extents: Value,
    out: Value,
) -> None:
    for row in loop(0, rows):
        total = Variable(0.0)
        for place, value in _entries(row, starts, columns, values, places):
            total.set(total + value * Pointer(vector)[place])
            if extends:
                _extend(extents, place, value)
        Pointer(out)[row] = total


def add_by_level(entries: Entries, weights: Floats, codes: Integers, sums: Floats) -> None:
    """Add each weighted row to its level's row of `sums`."""
    offsets = codes.astype(np.int64) * sums.shape[1]
    machine.run(_by_level, (), *entries, len(codes), weights, offsets, sums)


def _by_level(
    cpu: Processor,
    starts: Value,
    columns: Value,
    values: Value,
    places: Value,
    rows: Value,
    weights: Value,
    offsets: Value,
    sums: Value,
) -> None:
    for row in loop(0, rows):
        own, weight = Pointer(sums) + Pointer(offsets, INT64)[row], Pointer(weights)[row]
        for place, value in _entries(row, starts, columns, values, places):
            own[place] = multiply_add(value, weight, own[place])
