"""Quads, which are vectors of four float64s, and raw memory, for Numba. It is slow to import.

Numba vectorises only loops over contiguous memory. With quads a kernel can keep many sums in
registers, and read columns of any stride. LLVM maps them to whatever the processor has.
"""

import inspect
import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from llvmlite import ir
from numba import float64, int64, void
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

F = TypeVar("F", bound=Callable[..., Any])
Quad: TypeAlias = Any

_FOUR = ir.VectorType(ir.DoubleType(), 4)
_INT = ir.IntType(32)
_SOURCES = sum(zlib.crc32(path.read_bytes()) for path in Path(__file__).parents[1].rglob("*.py"))


class _QuadType(numba.types.Type):  # type: ignore[misc]
    pass


register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FOUR))
_QUAD, _MATRIX = _QuadType("quad"), float64[:, ::1]


def jit(*fastmath: str) -> Callable[[F], F]:
    def compiled(function: F) -> F:
        # Numba's cache would not notice a change to the steps that a kernel takes from other files.
        function.__qualname__ += f"_{_SOURCES:x}"
        options = {"nogil": True, "fastmath": set(fastmath), "error_model": "numpy"}
        try:
            return cast("F", numba.njit(cache=True, **options)(function))
        except RuntimeError:  # no folder is writable
            return cast("F", numba.njit(**options)(function))

    return compiled


def inline(function: F) -> F:
    """For a kernel's steps. They allocate nothing, so their arrays' references are not counted."""
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("F", numba.njit(forceinline=True, error_model="numpy", **bare)(function))


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function that writes LLVM. They pass it all but the builder."""

    def define(write: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            values = (
                context.make_array(kind)(context, builder, arg) if kind == _MATRIX else arg
                for kind, arg in zip(signature.args, args, strict=True)
            )
            return write(builder, *values) or context.get_dummy_value()

        def typed(*_: Any) -> Any:
            return signature, emit

        vars(typed)["__signature__"] = inspect.signature(write)
        return intrinsic(typed)

    return define


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    form = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(get_or_insert_function(builder.module, form, name), args)


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=4)


def _quad(builder: Any, *values: Any) -> Any:
    vector = ir.VectorType(values[0].type, 4)(ir.Undefined)
    for place, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INT(place))
    return vector


def _reader(stored: Any, conversion: str) -> Any:
    """For a quad from four addresses."""

    def read(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
        values = _quad(builder, *(_read(builder, address, stored) for address in (a, b, c, d)))
        return getattr(builder, conversion)(values, _FOUR)

    return _instruction(_QUAD(int64, int64, int64, int64))(read)


float64s_at, float32s_at = _reader(ir.DoubleType(), "bitcast"), _reader(ir.FloatType(), "fpext")
int64s_at = _reader(ir.IntType(64), "sitofp")


@_instruction(float64(int64))
def float64_at(builder: Any, address: Any) -> Any:
    return _read(builder, address, ir.DoubleType())


@_instruction(_QUAD(int64))
def quad_at(builder: Any, address: Any) -> Any:
    return _read(builder, address, _FOUR)


@_instruction(void(int64))
def prefetch(builder: Any, address: Any) -> None:
    """A hint to fetch a cache line. Any address is safe."""
    line = builder.inttoptr(address, ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(2), _INT(1))


def _cell(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    width = builder.extract_value(matrix.shape, 1)
    return builder.gep(builder.gep(matrix.data, [builder.mul(row, width)]), [column])


@_instruction(_QUAD(_MATRIX, int64, int64))
def load(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + 4]`, with no check of bounds."""
    cells = builder.bitcast(_cell(builder, matrix, row, column), _FOUR.as_pointer())
    return builder.load(cells, align=8)


@_instruction(void(_MATRIX, int64, int64, _QUAD))
def store(builder: Any, matrix: Any, row: Any, column: Any, values: Any) -> None:
    cells = builder.bitcast(_cell(builder, matrix, row, column), _FOUR.as_pointer())
    builder.store(values, cells, align=8)


@_instruction(_QUAD(float64))
def fill(builder: Any, value: Any) -> Any:
    return _quad(builder, value, value, value, value)


@_instruction(_QUAD(_MATRIX, int64, int64))
def spread(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`fill(matrix[row, column])`, without the test for a negative index."""
    return _quad(builder, *[builder.load(_cell(builder, matrix, row, column))] * 4)


@_instruction(_QUAD(_QUAD, _QUAD, _QUAD))
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in whichever way is faster."""
    return _call(builder, "llvm.fmuladd.v4f64", _FOUR, a, b, c)


@_instruction(_QUAD(_QUAD, _QUAD, _QUAD))
def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded only once."""
    return _call(builder, "llvm.fma.v4f64", _FOUR, a, b, c)


@_instruction(_QUAD(_QUAD, _QUAD))
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """It is `b` wherever either is NaN, as `greater` is."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_instruction(_QUAD(_QUAD, _QUAD))
def greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_instruction(_QUAD(_QUAD, _QUAD))
def with_nans(builder: Any, a: Any, b: Any) -> Any:
    """`a`, but NaN wherever `b` is."""
    bits = ir.VectorType(ir.IntType(64), 4)
    ones = builder.sext(builder.fcmp_unordered("uno", b, b), bits)
    return builder.bitcast(builder.or_(builder.bitcast(a, bits), ones), _FOUR)


@_instruction(numba.boolean(_QUAD, _QUAD))
def differs(builder: Any, a: Any, b: Any) -> Any:
    """Whether they differ anywhere. NaN differs even from itself."""
    places = builder.bitcast(builder.fcmp_unordered("!=", a, b), ir.IntType(4))
    return builder.icmp_unsigned("!=", places, places.type(0))


def _define(operation: Any, name: str) -> None:
    apply = _instruction(_QUAD(_QUAD, _QUAD))(lambda builder, a, b: getattr(builder, name)(a, b))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _QUAD else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
