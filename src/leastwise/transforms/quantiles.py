"""Exact quantiles of any number of rows, in bounded memory.

A pass keeps the values if they are few, and otherwise counts them in narrow bins. The next looks
only into the bins that hold a wanted rank. Two passes serve for millions of rows.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from leastwise.arrays import Floats, Integers, to_host
from leastwise.errors import NotFinite
from leastwise.formula.syntax import Node
from leastwise.transforms.base import Evaluate, Gather

MOST_KEPT = 1 << 17
_BIN_BITS = 15
_MAGNITUDE = 2**63 - 1

Span: TypeAlias = tuple[float, float]
"""The values from one to the other, with both."""


def _keys(values: Floats | Integers) -> Integers:
    """Whole numbers in the order of the floats. Applied to them, it gives the floats' bits back."""
    bits = values.view(np.int64)
    keys = bits >> 63
    keys &= _MAGNITUDE
    keys ^= bits
    return keys


def _key(value: float) -> int:
    return int(_keys(np.array([value]))[0])


@dataclass(frozen=True, eq=False)
class Distribution:
    """Some values with their frequencies; or, with no `values`, a count for each bin of keys."""

    least: float
    most: float
    values: Floats | None
    counts: Floats | None

    @classmethod
    def of(cls, values: Floats, counts: Floats | None) -> "Distribution":
        found = cls(float(values.min()), float(values.max()), values, counts)
        if not math.isfinite(found.most - found.least):
            raise NotFinite
        if len(values) <= MOST_KEPT:
            return found
        return cls(found.least, found.most, None, found._binned(found))

    def __add__(self, other: "Distribution") -> "Distribution":
        least, most = min(self.least, other.least), max(self.most, other.most)
        if self.values is None or other.values is None:
            both = Distribution(least, most, None, None)
            return Distribution(least, most, None, self._binned(both) + other._binned(both))
        counts = None if self.counts is None else np.append(self.counts, other.counts)  # type: ignore[arg-type]
        return Distribution.of(np.append(self.values, other.values), counts)

    @property
    def total(self) -> float:
        return len(self.values) if self.counts is None else float(self.counts.sum())  # type: ignore[arg-type]

    def narrowed(self, ranks: Floats) -> list[tuple[Span, float]]:
        """For each rank, from 0: a span that holds its value, and its rank within that."""
        if self.least == self.most:
            return [((self.least, self.least), 0.0)] * len(ranks)
        if self.values is not None:
            if self.counts is None:
                found = np.sort(self.values)[ranks.astype(int)]
            else:
                order = np.argsort(self.values)
                places = np.searchsorted(self.counts[order].cumsum(), ranks, "right")
                found = self.values[order[places]]
            return [((value, value), 0.0) for value in found.tolist()]
        (shift, first, _), below = self._grid, np.append(0, self._binned(self).cumsum())
        bins = np.searchsorted(below, ranks, "right") - 1
        starts = (bins + first) << shift
        lows, highs = (_keys(keys).view(float) for keys in (starts, starts + (2**shift - 1)))
        spans = zip(lows.tolist(), highs.tolist(), strict=True)
        return list(zip(spans, (ranks - below[bins]).tolist(), strict=True))

    @property
    def _grid(self) -> tuple[int, int, int]:
        """How many low bits a bin ignores, the first bin, and how many there are."""
        low, high = _key(self.least + 0.0), _key(self.most + 0.0)
        shift = max((high - low).bit_length() - _BIN_BITS, 0)
        return shift, low >> shift, (high >> shift) - (low >> shift) + 1

    def _binned(self, wider: "Distribution") -> Floats:
        shift, first, size = wider._grid
        if self.values is None:
            own, start, count = self._grid
            if own == shift:
                return np.pad(self.counts, (start - first, first + size - start - count))  # type: ignore[arg-type]
            bins: Integers = np.arange(start, start + count) >> (shift - own)
        elif self.least > 0:  # whose keys are their bits
            bins = self.values.view(np.int64) >> shift
        else:
            bins = _keys(self.values + 0.0)  # the sum makes -0.0 into 0.0
            bins >>= shift
        bins -= first
        return np.bincount(bins, self.counts, size).astype(float, copy=False)


def quantiles(
    node: Node, shares: Sequence[float], within: Span | None = None
) -> Generator[Gather, Any, list[float] | None]:
    """R's usual quantiles of an expression, or of its values in a span. None if there are none."""
    found = yield partial(_gathered, node, [within])
    if found[within] is None:
        return None
    positions = (found[within].total - 1) * np.array(shares)
    ranks = np.append(np.floor(positions), np.ceil(positions))
    whole = found[within]
    ends = {0: whole.least, whole.total - 1: whole.most}
    sought = [
        ((ends[rank],) * 2, 0) if rank in ends else each
        for rank, each in zip(ranks.tolist(), whole.narrowed(ranks), strict=True)
    ]
    while wide := {span for span, _ in sought if span[0] < span[1]}:
        clipped = {span: (max(span[0], whole.least), min(span[1], whole.most)) for span in wide}
        found = yield partial(_gathered, node, list(clipped.values()))
        for span in wide:
            own = [k for k, each in enumerate(sought) if each[0] == span]
            narrower = found[clipped[span]].narrowed(np.array([sought[k][1] for k in own]))
            for k, each in zip(own, narrower, strict=True):
                sought[k] = each
    low, high = np.reshape([span[0] for span, _ in sought], (2, -1))
    share = positions % 1
    return np.where(low == high, low, (1 - share) * low + share * high).tolist()  # type: ignore[no-any-return]


def _gathered(
    node: Node, spans: Sequence[Span | None], evaluate: Evaluate, frequency: Floats | None
) -> dict[Span | None, Distribution | None]:
    values = np.ascontiguousarray(to_host(evaluate.plain(node)))
    if frequency is not None:
        values, frequency = values[frequency > 0], frequency[frequency > 0]

    def among(span: Span | None) -> Distribution | None:
        if span is None:
            return Distribution.of(values, frequency)
        rows = np.flatnonzero((values >= span[0]) & (values <= span[1]))
        if not len(rows):
            return None
        return Distribution.of(values[rows], None if frequency is None else frequency[rows])

    return {span: among(span) for span in spans}
