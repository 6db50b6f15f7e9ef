"""Kernels that take the columns of a row four at a time."""

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.moments.compiled.simd import (
    differs,
    fill,
    float64_at,
    greater,
    inline,
    jit,
    lesser,
    load,
    multiply_add,
    spread,
    store,
)
from leastwise.moments.compiled.tiles import (
    LEAST,
    MOST,
    ROWS,
    RUN,
    as_floats,
    carry,
    fetch_ahead,
    gather,
    new_tile,
    widen,
)


@jit()
def gram(
    columns: Integers,
    rows: int,
    roots: Floats,
    steps: Integers,
    third: bool,
    marks: Floats,
    gaps: Mask,
    out: Floats,
) -> None:
    groups, share = len(columns) // 4, -(-len(columns) // len(steps))
    # Two groups of zeros follow the columns, for the last step to read.
    tile, spare = new_tile(groups + 2), new_tile(4)
    recent = np.zeros((4 * groups, 4 * groups + 8))
    for start in range(0, rows, ROWS):
        size, suspect = min(ROWS, rows - start), False
        for group in range(groups):
            centre = load(marks, 0, 4 * group)
            if gather(columns, group, start, size, centre, tile, spare) and gaps.size:
                suspect = True
                for i in range(size):
                    gaps[start + i] |= differs(load(tile, group, 4 * i), load(tile, group, 4 * i))
        for group in range(groups):
            if suspect:
                _widen_around(gaps[start:], columns, group, start, size, tile, marks, spare)
            else:
                widen(marks, group, load(tile, group, LEAST), load(tile, group, MOST))
            for i in range(size if roots.size else 0):
                store(tile, group, 4 * i, load(tile, group, 4 * i) * fill(roots[start + i]))
        if suspect:
            size = _close_gaps(tile[:groups], size, gaps[start:])
        for step in range(len(steps)):
            for j in range(step * share, min(step * share + share, len(out))):
                fetch_ahead(columns, j, start)
            _add_products(tile, size, steps[step, 0], steps[step, 1], third, recent)
        if ((start + ROWS) % RUN == 0 or start + ROWS >= rows) and not _end_run(recent, out):
            break
    for j in range(len(out)):
        for k in range(j):
            out[j, k] = out[k, j]


@inline
def _widen_around(
    gaps: Mask,
    columns: Integers,
    group: int,
    start: int,
    size: int,
    tile: Floats,
    marks: Floats,
    spare: Floats,
) -> None:
    """A new extreme may lie in a row that is left out, so then the other rows are read again."""
    least, most = load(marks, 1, 4 * group), load(marks, 2, 4 * group)
    lower, higher = load(tile, group, LEAST), load(tile, group, MOST)
    if differs(lesser(lower, least), least) or differs(greater(higher, most), most):
        for j in range(4 * group, 4 * group + 4):
            address, stride = as_floats(columns, j, start, size, spare)
            for i in range(size):
                if not gaps[i]:
                    value = float64_at(address + i * stride)
                    marks[1, j], marks[2, j] = min(marks[1, j], value), max(marks[2, j], value)


@inline
def _close_gaps(tile: Floats, size: int, gaps: Mask) -> int:
    """The last row takes the place of each that is left out. Returns how many remain."""
    for i in range(size - 1, -1, -1):
        if gaps[i]:
            size -= 1
            for group in range(len(tile)):
                store(tile, group, 4 * i, load(tile, group, 4 * size))
    return size


@inline
def _end_run(recent: Floats, total: Floats) -> bool:
    """Returns whether it is worth going on, which after a NaN it is not."""
    trace = 0.0
    for j in range(len(total)):
        trace += recent[j, j]
        for k in range(j, len(total)):
            total[j, k] += recent[j, k]
            recent[j, k] = 0.0
    return trace == trace


@inline
def _add_products(tile: Floats, size: int, a: int, b: int, third: bool, sums: Floats) -> None:
    """Of group a with two or three groups from b on. Twelve sums fill AVX2's registers."""
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = u0 = u1 = u2 = u3 = fill(0.0)
    for at in range(0, 4 * size, 4):
        p, q, r = load(tile, b, at), load(tile, b + 1, at), load(tile, b + 2, at)
        x = spread(tile, a, at)
        s0, t0 = multiply_add(x, p, s0), multiply_add(x, q, t0)
        u0 = multiply_add(x, r, u0) if third else u0
        x = spread(tile, a, at + 1)
        s1, t1 = multiply_add(x, p, s1), multiply_add(x, q, t1)
        u1 = multiply_add(x, r, u1) if third else u1
        x = spread(tile, a, at + 2)
        s2, t2 = multiply_add(x, p, s2), multiply_add(x, q, t2)
        u2 = multiply_add(x, r, u2) if third else u2
        x = spread(tile, a, at + 3)
        s3, t3 = multiply_add(x, p, s3), multiply_add(x, q, t3)
        u3 = multiply_add(x, r, u3) if third else u3
    j, k = 4 * a, 4 * b
    for s, t, u in ((s0, t0, u0), (s1, t1, u1), (s2, t2, u2), (s3, t3, u3)):
        store(sums, j, k, load(sums, j, k) + s)
        store(sums, j, k + 4, load(sums, j, k + 4) + t)
        store(sums, j, k + 8, load(sums, j, k + 8) + u)
        j += 1


@jit()
def level_sums(
    columns: Integers,
    marks: Floats,
    weights: Floats,
    codes: Integers,
    run: int,
    recent: Floats,
    sums: Floats,
) -> None:
    groups = len(columns) // 4
    tile, spare = new_tile(groups), new_tile(4)
    for start in range(0, len(codes), ROWS):
        size = min(ROWS, len(codes) - start)
        for group in range(groups):
            gather(columns, group, start, size, load(marks, 0, 4 * group), tile, spare)
            for j in range(4 * group, 4 * group + 4):
                fetch_ahead(columns, j, start)
        for i in range(size):
            level, weight = codes[start + i], fill(weights[start + i] if weights.size else 1.0)
            for group in range(groups):
                j, row = 4 * group, load(tile, group, 4 * i)
                store(recent, level, j, multiply_add(row, weight, load(recent, level, j)))
        if run < len(codes) and ((start + size) % run == 0 or start + size == len(codes)):
            carry(recent, sums)
