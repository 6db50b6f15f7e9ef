"""The dense kernels of `portable`, compiled by Numba. Importing this module is slow.

A column reaches a kernel as an address, a stride and a type. So one compilation serves every
memory layout, and a frame's separate columns are read where they lie.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from leastwise.arrays import Floats, Integers
from leastwise.moments.block import Block

F = TypeVar("F", bound=Callable[..., Any])

_TILE = 128
_TYPES = {np.dtype(np.float64): 0, np.dtype(np.float32): 1, np.dtype(np.int64): 2}
_NO_WEIGHTS = np.zeros(0)
_NO_RANGES = np.zeros((2, 0))


def jit(*fastmath: str) -> Callable[[F], F]:
    def compiled(function: F) -> F:
        options = {"nogil": True, "fastmath": set(fastmath), "error_model": "numpy"}
        try:
            return cast("F", numba.njit(cache=True, **options)(function))
        except RuntimeError:  # no folder is writable
            return cast("F", numba.njit(**options)(function))

    return compiled


def gram(block: Block, centre: Floats, weights: Floats | None, ranges: Floats | None) -> Floats:
    columns, _alive = _locate(block)
    return _gram(columns, block.size, _plain(centre), _plain(weights), _or_none(ranges))


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None) -> Floats:
    columns, _alive = _locate(block)
    out = np.empty(block.size)
    _dot(columns, _plain(centre), _plain(vector), _or_none(ranges), out)
    return out


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    columns, _alive = _locate(block)
    sums = np.zeros((count, len(columns) + 1))
    _level_sums(
        columns, _plain(centre), _plain(weights), np.require(codes, np.int64, ["C", "W"]), sums
    )
    return sums


def centred_tile(block: Block, centre: Floats, ranges: Floats | None) -> Floats:
    columns, _alive = _locate(block)
    out = np.empty((len(columns) + 1, block.size))
    _fill(columns, _plain(centre), _or_none(ranges), out)
    return out


def _plain(vector: Floats | None) -> Floats:
    """Numba would compile afresh for a strided or read-only vector."""
    if vector is None:
        return _NO_WEIGHTS
    return vector if vector.flags.carray else vector.copy()


def _or_none(ranges: Floats | None) -> Floats:
    return _NO_RANGES if ranges is None else ranges


def _locate(block: Block) -> tuple[Integers, list[Any]]:
    """Each column's address, stride and type; and the arrays that must outlive their use."""
    alive = [p if p.dtype in _TYPES and p.flags.aligned else p.astype(float) for p in block.panels]
    columns = np.empty((block.dense_width - 1, 3), np.int64)
    at = 0
    for panel in alive:
        address = panel.__array_interface__["data"][0]
        if panel.ndim == 1:
            columns[at] = address, panel.strides[0], _TYPES[panel.dtype]
            at += 1
        else:
            run = columns[at : at + panel.shape[1]]
            run[:] = address, panel.strides[0], _TYPES[panel.dtype]
            run[:, 0] += np.arange(len(run)) * panel.strides[1]
            at += len(run)
    return columns, alive


def _loader(kind: Any) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def load(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointer = builder.inttoptr(args[0], context.get_value_type(kind).as_pointer())
            return builder.load(pointer)

        return kind(numba.int64), emit

    return load


_float64, _float32, _int64 = map(_loader, (numba.float64, numba.float32, numba.int64))


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(typing: Any, address: Any) -> Any:
    kind = numba.types.CPointer(numba.float64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(kind))

    return kind(numba.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing: Any, address: Any) -> Any:
    """A hint to fetch a cache line. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        form = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        hint = get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(hint, [builder.inttoptr(args[0], pointer), flag(0), flag(2), flag(1)])
        return context.get_dummy_value()

    return numba.void(numba.int64), emit


@jit("nnan", "nsz", "reassoc")
def _widen(values: Floats, size: int, ranges: Floats, j: int) -> None:
    least, most = ranges[0, j], ranges[1, j]
    for i in range(size):
        value = values[i]
        least = value if value < least else least
        most = value if value > most else most
    ranges[0, j], ranges[1, j] = least, most


@jit()
def _gather(
    columns: Integers, start: int, size: int, centre: Floats, ranges: Floats, tile: Floats
) -> None:
    """Copy `size` centred rows into the tile, whose first row is left for the constant."""
    for j in range(len(columns)):
        stride, kind = columns[j, 1], columns[j, 2]
        address = columns[j, 0] + start * stride
        values = tile[j + 1]
        if kind == 0 and stride == 8:
            source = _pointer(address)
            for i in range(size):
                values[i] = source[i]
        elif kind == 0:
            for i in range(size):
                values[i] = _float64(address + i * stride)
        elif kind == 1:
            for i in range(size):
                values[i] = _float32(address + i * stride)
        else:
            for i in range(size):
                values[i] = _int64(address + i * stride)
        # The next tile then arrives during the arithmetic. The columns of a row-major matrix
        # share its memory, so each asks for its own stretch.
        stretch = size * (4 if kind == 1 else 8)
        ahead = address + size * stride + (j * stretch if stride > 8 else 0)
        for line in range(ahead, ahead + stretch, 64):
            _prefetch(line)
        if ranges.size:
            _widen(values, size, ranges, j + 1)
        shift = centre[j + 1]
        for i in range(size):
            values[i] -= shift


@jit("reassoc", "contract")
def _add_products(tile: Floats, size: int, sums: Floats) -> None:
    """Nine dot products at a time, which is as many as stay in AVX2's registers."""
    for j in range(0, len(tile), 3):
        a0, a1, a2 = tile[j], tile[j + 1], tile[j + 2]
        for k in range(j, len(tile), 3):
            b0, b1, b2 = tile[k], tile[k + 1], tile[k + 2]
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for i in range(size):
                x0, x1, x2, y0, y1, y2 = a0[i], a1[i], a2[i], b0[i], b1[i], b2[i]
                s00, s01, s02 = s00 + x0 * y0, s01 + x0 * y1, s02 + x0 * y2
                s10, s11, s12 = s10 + x1 * y0, s11 + x1 * y1, s12 + x1 * y2
                s20, s21, s22 = s20 + x2 * y0, s21 + x2 * y1, s22 + x2 * y2
            for row, (s0, s1, s2) in enumerate(((s00, s01, s02), (s10, s11, s12), (s20, s21, s22))):
                sums[j + row, k] += s0
                sums[j + row, k + 1] += s1
                sums[j + row, k + 2] += s2


@jit()
def _gram(columns: Integers, rows: int, centre: Floats, weights: Floats, ranges: Floats) -> Floats:
    width = len(columns) + 1
    padded = (width + 2) // 3 * 3
    tile = np.zeros((padded, _TILE + 8))  # the slack keeps its rows in different cache sets
    tile[0] = 1.0
    total, recent = np.zeros((padded, padded)), np.zeros((padded, padded))
    for start in range(0, rows, _TILE):
        size = min(_TILE, rows - start)
        _gather(columns, start, size, centre, ranges, tile)
        if weights.size:
            roots, some = tile[0], weights[start : start + size]
            for i in range(size):
                roots[i] = np.sqrt(some[i])
            for j in range(1, width):
                values = tile[j]
                for i in range(size):
                    values[i] *= roots[i]
        _add_products(tile, size, recent)
        # Summing in two levels keeps the rounding error from growing with the rows.
        if start % (64 * _TILE) == 0 or start + size == rows:
            missing = False
            for j in range(width):
                missing |= np.isnan(recent[j, j])
                for k in range(j, width):
                    total[j, k] += recent[j, k]
                    total[k, j] = total[j, k]
                    recent[j, k] = 0.0
            if missing:
                break
    return total[:width, :width]


@jit()
def _dot(columns: Integers, centre: Floats, vector: Floats, ranges: Floats, out: Floats) -> None:
    tile = np.empty((len(columns) + 1, _TILE + 8))
    for start in range(0, len(out), _TILE):
        size = min(_TILE, len(out) - start)
        _gather(columns, start, size, centre, ranges, tile)
        sums = out[start : start + size]
        sums[:] = vector[0]
        for j in range(1, len(tile)):
            values, factor = tile[j], vector[j]
            for i in range(size):
                sums[i] += values[i] * factor


@jit()
def _level_sums(
    columns: Integers, centre: Floats, weights: Floats, codes: Integers, sums: Floats
) -> None:
    tile = np.ones((len(columns) + 1, _TILE + 8))
    no_ranges = np.zeros((2, 0))
    run = _TILE * (1 + 8 * len(sums) // _TILE)
    recent = sums if run >= len(codes) else np.zeros_like(sums)
    for start in range(0, len(codes), _TILE):
        size = min(_TILE, len(codes) - start)
        _gather(columns, start, size, centre, no_ranges, tile)
        for i in range(size):
            level = np.uint64(codes[start + i])
            weight = weights[start + i] if weights.size else 1.0
            for j in range(len(tile)):
                recent[level, j] += tile[j, i] * weight
        if run < len(codes) and ((start + size) % run == 0 or start + size == len(codes)):
            _carry(recent.reshape(-1), sums.reshape(-1))


@jit()
def _carry(recent: Floats, total: Floats) -> None:
    """Move short sums into the total. What that rounds away stays behind for the next time."""
    for i in range(len(total)):
        moved = total[i] + recent[i]
        recent[i] -= moved - total[i]
        total[i] = moved


@jit()
def _fill(columns: Integers, centre: Floats, ranges: Floats, out: Floats) -> None:
    tile = np.ones((len(out), _TILE + 8))
    for start in range(0, out.shape[1], _TILE):
        size = min(_TILE, out.shape[1] - start)
        _gather(columns, start, size, centre, ranges, tile)
        for j in range(len(out)):
            source, target = tile[j], out[j, start : start + size]
            for i in range(size):
                target[i] = source[i]
