"""The kernels that sum rows into a stack: by group, and over windows."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Pointer,
    Value,
    Variable,
    filled,
    lesser,
    loop,
    when,
)
from leastwise.moments.compiled.machine import Processor
from leastwise.moments.compiled.records import Lows, Records, handed
from leastwise.moments.compiled.rows import aligned_zeros
from leastwise.moments.lanes import triangle
from leastwise.moments.twofold import two_sum

_RUN = 32
"""After so many rows, a group's recent sums are carried into its totals."""
_AHEAD = 24


def group_sums(
    values: Sequence[Floats],
    weights: Floats | None,
    lows: Lows,
    centred: int,
    codes: Integers,
    count: int,
    is_twofold: bool,
) -> tuple[Floats, Floats, Integers, Floats]:
    """Each group's sums, centre, size and ranges."""
    codes, width = np.ascontiguousarray(codes, np.int64), len(values) + 1
    if len(codes) != len(values[0]) or codes.view(np.uint64).max(initial=0) >= count:
        raise IndexError("Each row needs the code of a group.")
    settings, arguments, pitch = handed(values, weights, lows, centred, is_twofold)
    records, totals = aligned_zeros(count, width + 3, pitch), aligned_zeros(count, width, pitch)
    sums, sizes = np.empty((1 + is_twofold, triangle(width), count)), np.zeros(count, np.int64)
    facts = np.empty((3, width, count))
    tables = records, totals, sizes, sums, facts
    machine.run(_by_group, settings, *arguments, codes, len(codes), count, *tables)
    return sums, facts[0], sizes, facts[1:, 1:]


def window_sums(
    values: Sequence[Floats],
    weights: Floats | None,
    lows: Lows,
    centred: int,
    starts: Integers,
    stops: Integers,
    is_twofold: bool,
) -> tuple[Floats, Floats]:
    """Each window's sums and centre."""
    starts, stops = (np.ascontiguousarray(ends, np.int64) for ends in (starts, stops))
    width, count = len(values) + 1, len(stops)
    if len(starts) != count or starts.min() < 0 or stops.max() > len(values[0]):
        raise IndexError("Each window must lie within the rows.")
    settings, arguments, pitch = handed(values, weights, lows, centred, is_twofold)
    sums, centre = np.empty((1 + is_twofold, triangle(width), count)), np.empty((width, count))
    tables = aligned_zeros(2 * width + 1, pitch), np.empty(count, np.int64), sums, centre
    machine.run(_by_window, settings, *arguments, starts, stops, count, *tables)
    return sums, centre


def _by_group(
    cpu: Processor,
    lanes: int,
    fixed: int,
    is_twofold: bool,
    is_weighted: bool,
    columns: Value,
    width: Value,
    spare: Value,
    codes: Value,
    size: Value,
    count: Value,
    records: Value,
    totals: Value,
    sizes: Value,
    sums: Value,
    facts: Value,
) -> None:
    rows = Records(lanes, fixed, is_twofold, is_weighted, columns, width, spare)
    pitch, groups = rows.pitch, Pointer(codes, INT64)

    def of(group: Value) -> tuple[Pointer, ...]:
        record = Pointer(records) + group * (pitch * (rows.width + 3))
        total = Pointer(totals) + group * (pitch * rows.width)
        return *(record + k * pitch for k in range(4)), total, Pointer(sizes, INT64) + group

    for i in loop(0, size):
        ahead = of(groups[lesser(i + _AHEAD, size - 1)])[0]
        for line in range(0, pitch * (fixed + 3), 8) if fixed else ():
            (ahead + line).prefetch()
        centre, least, most, recent, total, seen = of(groups[i])
        with when(seen[0].equals(0)):
            rows.centre_at(i, centre)
            for j in rows.vectors():
                least[j] = most[j] = rows.values(i, j)
        seen[0] = number = seen[0] + 1
        rows.take(i, centre, (least, most))
        rows.add(recent, total if is_twofold else None)
        if not is_twofold:
            with when((number & _RUN - 1).equals(0)):
                for j in rows.vectors(rows.width):
                    total[j], recent[j] = two_sum(total.vector(j, lanes), recent.vector(j, lanes))

    for group in loop(0, count):
        *own, recent, total, seen = of(group)
        for k, (fact, of_none) in enumerate(zip(own, (0.0, np.inf, -np.inf), strict=True)):
            for j in rows.span(0, rows.width):
                out = Pointer(facts) + (count * (k * rows.width + j) + group)
                out[0] = fact[j]
                with when(seen[0].equals(0)):
                    out[0] = of_none
        if not is_twofold:  # a small group's totals were never written, and so take no memory
            with when(seen[0] > _RUN - 1):
                for j in rows.vectors(rows.width):
                    recent[j] = recent.vector(j, lanes) + total.vector(j, lanes)
        for place, cell in rows.cells():
            out = Pointer(sums) + (count * cell + group)
            out[0] = recent[place]
            if is_twofold:
                out[count * triangle(rows.width)] = total[place]


def _by_window(
    cpu: Processor,
    lanes: int,
    fixed: int,
    is_twofold: bool,
    is_weighted: bool,
    columns: Value,
    width: Value,
    spare: Value,
    starts: Value,
    stops: Value,
    count: Value,
    record: Value,
    pivots: Value,
    sums: Value,
    centres: Value,
) -> None:
    rows = Records(lanes, fixed, is_twofold, is_weighted, columns, width, spare)
    start, stop, pivot_of = (Pointer(each, INT64) for each in (starts, stops, pivots))
    centre, high = Pointer(record), Pointer(record) + rows.pitch
    low, second_part = high + rows.width * rows.pitch, count * triangle(rows.width)
    pivot, reached = Variable(-1), Variable(0)

    def restart(row: Value) -> None:
        pivot.set(row)
        reached.set(row)
        rows.centre_at(row, centre)
        for j in rows.vectors(2 * rows.width):
            high[j] = filled(0.0, lanes)

    for k in loop(0, count):
        with when(start[k] > pivot):
            restart(stop[k] - 1)
        for i in loop(reached, stop[k]):
            rows.take(i, centre)
            rows.add(high, low)
        reached.set(stop[k])
        pivot_of[k] = pivot
        for j in rows.span(0, rows.width):
            Pointer(centres)[count * j + k] = centre[j]
        for place, cell in rows.cells():
            out = Pointer(sums) + (count * cell + k)
            if is_twofold:
                out[0], out[second_part] = high[place], low[place]
            else:
                out[0] = high[place] + low[place]

    pivot.set(-1)
    for back in loop(0, count):
        k = count - 1 - back
        with when(~pivot_of[k].equals(pivot)):
            restart(pivot_of[k])
        for i in loop(start[k], reached):
            rows.take(i, centre)
            rows.add(high, low)
        reached.set(start[k])
        for place, cell in rows.cells():
            out = Pointer(sums) + (count * cell + k)
            if is_twofold:
                total, error = two_sum(out[0], high[place])
                out[0], out[second_part] = two_sum(total, error + (out[second_part] + low[place]))
            else:
                out[0] = out[0] + (high[place] + low[place])
