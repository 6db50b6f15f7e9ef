"""The dense kernels of `portable`, compiled by Numba. Importing this module is slow."""

from functools import lru_cache

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask
from leastwise.moments.block import Block
from leastwise.moments.simd import (
    Quad,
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
from leastwise.moments.tiles import (
    LEAST,
    MOST,
    ROWS,
    as_floats,
    centre_and_ranges,
    copy_column,
    fetch_ahead,
    gather,
    locate,
    new_tile,
    widen,
)

_RUN = 64 * ROWS
"""Rows are summed in tiles, tiles in runs, and then runs, so that rounding errors stay small."""
_NARROW = 9
"""Up to this width, whole groups of four columns would waste too much arithmetic."""
_OPEN_ENDS = np.array([[np.inf] * 4 + [-np.inf] * 4])
_NONE, _NO_GAPS = np.zeros(0), np.zeros(0, bool)


def gram(
    block: Block,
    centre: Floats,
    weights: Floats | None,
    ranges: Floats | None,
    gaps: Mask | None = None,
) -> Floats:
    """Given `gaps`, it leaves out the rows that hold a NaN, and marks them there."""
    width, (columns, _alive) = block.dense_width, locate(block.panels)
    roots = _NONE if weights is None else np.sqrt(weights)
    if width <= _NARROW:
        ends, lanes = _open_ends(width), np.zeros((2, width, 4 * width))
        if _narrow_gram(columns, block.size, _plain(centre), roots, ends, *lanes):
            _close_ends(ends, ranges)
            return lanes[1].reshape(width, width, 4).sum(axis=2)  # type: ignore[no-any-return]
    marks, out = centre_and_ranges(centre, width), np.zeros((width, width))
    plan = _plan(len(columns) // 4)
    _gram(columns, block.size, roots, *plan, marks, _NO_GAPS if gaps is None else gaps, out)
    if ranges is not None:
        ranges[:] = marks[1:, :width]
    return out


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None) -> Floats:
    (columns, _alive), ends = locate(block.panels), _open_ends(block.dense_width)
    out = np.empty((1, block.size))
    _write_columns(columns, _plain(centre), _plain(vector), ends, out)
    _close_ends(ends, ranges)
    return out.reshape(-1)


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Floats | None) -> Floats:
    """`products.overlaps` in one reading of the rows."""
    (columns, _alive), width = locate(block.panels), block.dense_width
    lanes, weights = np.zeros((2, 1, 4 * width + 4)), _NONE if weights is None else _plain(weights)
    _overlaps(
        columns, block.size, _plain(centre), _plain(vector), weights, _open_ends(width), *lanes
    )
    return lanes[1].reshape(-1, 4).sum(axis=1)  # type: ignore[no-any-return]


def centred_tile(block: Block, centre: Floats) -> Floats:
    (columns, _alive), out = locate(block.panels), np.empty((block.dense_width, block.size))
    _write_columns(columns, _plain(centre), _NONE, _open_ends(block.dense_width), out)
    return out


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    width, (columns, _alive) = block.dense_width, locate(block.panels)
    run = 2 * ROWS * (1 + 4 * count // ROWS)
    sums = np.zeros((count, len(columns)))
    recent = sums if run >= len(codes) else np.zeros_like(sums)
    weights = _NONE if weights is None else _plain(weights)
    codes = _plain(codes.astype(np.int64, copy=False))
    _level_sums(columns, centre_and_ranges(centre, width), weights, codes, run, recent, sums)
    return sums[:, :width]


def _open_ends(width: int) -> Floats:
    """For each column, room for four leasts and four mosts."""
    return _OPEN_ENDS.repeat(width, axis=0)


def _close_ends(ends: Floats, ranges: Floats | None) -> None:
    if ranges is not None:
        ranges[0], ranges[1] = np.minimum.reduce(ends[:, :4], 1), np.maximum.reduce(ends[:, 4:], 1)


def _plain(vector: Array) -> Array:
    """Numba would compile afresh for a strided or read-only vector."""
    return vector if vector.flags.carray else vector.copy()


@lru_cache(16)
def _plan(groups: int) -> tuple[Integers, bool]:
    """The steps that cover the upper triangle, and whether each takes three groups or two."""
    breadth = 3 if groups % 3 == 0 or groups > 9 else 2
    steps = [(a, b) for b in range(0, groups, breadth) for a in range(min(b + breadth, groups))]
    return np.array(steps, np.int64), breadth == 3


@jit()
def _gram(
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
        if ((start + ROWS) % _RUN == 0 or start + ROWS >= rows) and not _end_run(recent, out):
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
def _narrow_gram(
    columns: Integers,
    rows: int,
    centre: Floats,
    roots: Floats,
    ends: Floats,
    recent: Floats,
    out: Floats,
) -> bool:
    """Each product is summed by itself, in four lanes. It gives up at a NaN."""
    width = len(ends)
    tile = new_tile(width + 3)
    for start in range(0, rows, ROWS):
        size = min(ROWS, rows - start)
        for j in range(width):
            copy_column(columns, j, start, size, centre[j], ends, tile[j:])
            for i in range(size if roots.size else 0):
                tile[j, i] *= roots[np.uint64(start + i)]
            for i in range(size, ROWS):
                tile[j, i] = 0.0
            for k in range(j + 1):
                store(recent, j, 4 * k, load(recent, j, 4 * k) + _lane_sums(tile, j, k))
        if (start + ROWS) % _RUN == 0 or start + ROWS >= rows:
            _carry(recent, out)
            for j in range(width):
                if differs(load(out, j, 4 * j), load(out, j, 4 * j)):
                    return False
    for j in range(width):
        for k in range(j):
            store(out, k, 4 * j, load(out, j, 4 * k))
    return True


@inline
def _lane_sums(tile: Floats, j: int, k: int) -> Quad:
    """Of the products of two columns, each of which is a row of the tile."""
    s = t = fill(0.0)
    for i in range(0, ROWS, 8):
        s = multiply_add(load(tile, j, i), load(tile, k, i), s)
        t = multiply_add(load(tile, j, i + 4), load(tile, k, i + 4), t)
    return s + t


@jit()
def _overlaps(
    columns: Integers,
    rows: int,
    centre: Floats,
    vector: Floats,
    weights: Floats,
    ends: Floats,
    recent: Floats,
    out: Floats,
) -> None:
    width = len(ends)
    tile = new_tile(width + 3)  # the columns, then their combination, then that with its weights
    for start in range(0, rows, ROWS):
        size = min(ROWS, rows - start)
        for j in range(width):
            copy_column(columns, j, start, size, centre[j], ends, tile[j:])
        for i in range(0, ROWS, 4):
            total = fill(0.0)
            for j in range(width):
                total = multiply_add(load(tile, j, i), fill(vector[j]), total)
            store(tile, width, i, total)
            store(tile, width + 1, i, total)
        for i in range(size if weights.size else 0):
            tile[width + 1, i] *= weights[np.uint64(start + i)]
        for i in range(size, ROWS):
            tile[width + 1, i] = 0.0
        for j in range(width + 1):
            store(recent, 0, 4 * j, load(recent, 0, 4 * j) + _lane_sums(tile, j, width + 1))
        if (start + ROWS) % _RUN == 0 or start + ROWS >= rows:
            _carry(recent, out)


@jit()
def _write_columns(
    columns: Integers, centre: Floats, vector: Floats, ends: Floats, out: Floats
) -> None:
    """The centred columns or, given a vector, their combination, added up in order."""
    spare = new_tile(5)
    for start in range(0, out.shape[1], ROWS):
        size = min(ROWS, out.shape[1] - start)
        for j in range(len(ends)):
            copy_column(columns, j, start, size, centre[j], ends, spare)
            for i in range(0, ROWS if vector.size else 0, 4):
                term = load(spare, 0, i) * fill(vector[j])
                store(spare, 4, i, load(spare, 4, i) + term if j else term)
            if not vector.size or j == len(ends) - 1:
                source, row = (4, 0) if vector.size else (0, j)
                for i in range(0, size - 3, 4):
                    store(out, row, start + i, load(spare, source, i))
                for i in range(size - size % 4, size):
                    out[row, start + i] = spare[source, i]


@jit()
def _level_sums(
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
            _carry(recent, sums)


@inline
def _carry(recent: Floats, total: Floats) -> None:
    """Move short sums into the total. What that rounds away stays behind for the next time."""
    for level in range(len(total)):
        for j in range(0, total.shape[1], 4):
            before, more = load(total, level, j), load(recent, level, j)
            store(total, level, j, before + more)
            store(recent, level, j, more - ((before + more) - before))
