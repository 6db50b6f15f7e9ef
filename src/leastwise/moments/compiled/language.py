"""Write machine code in Python: operators on a `Value` emit LLVM instructions.

A kernel is a function that runs once, when it is compiled. So Python's own loops and conditions
are unrolled, while `loop` and `when` become part of the code. Nothing checks bounds.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, TypeAlias

from llvmlite import ir

FLOAT64, FLOAT32, INT64, BYTE = ir.DoubleType(), ir.FloatType(), ir.IntType(64), ir.IntType(8)
INT32, _BIT = ir.IntType(32), ir.IntType(1)

Operand: TypeAlias = "Value | float"

_builder: ContextVar[Any] = ContextVar("builder")


def _is_float(kind: Any) -> bool:
    return bool(getattr(kind, "element", kind) == FLOAT64)


def _operator(on_floats: str, on_integers: str, *relation: str) -> Callable[..., "Value"]:
    def apply(a: "Value", b: Operand) -> "Value":
        emit = getattr(_builder.get(), on_floats if _is_float(a.kind) else on_integers)
        return Value(emit(*relation, a.code, a.alike(b).code))

    return apply


class Value:
    """A float64, an int64 or a truth value; or a vector of them, one in each lane."""

    def __init__(self, code: Any) -> None:
        self._code = code

    @property
    def code(self) -> Any:
        return self._code

    @property
    def kind(self) -> Any:
        return self._code.type

    def alike(self, other: Operand) -> "Value":
        """`other` in this type. A single number fills all the lanes."""
        if not isinstance(other, Value):
            lanes = getattr(self.kind, "count", 0)
            return Value(ir.Constant(self.kind, [other] * lanes or other))
        return other if other.kind == self.kind else filled(other, self.kind.count)

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__ = _operator("fsub", "sub")
    __truediv__ = _operator("fdiv", "sdiv")
    __and__, __or__ = _operator("", "and_"), _operator("", "or_")
    __lt__ = _operator("fcmp_ordered", "icmp_signed", "<")
    __gt__ = _operator("fcmp_ordered", "icmp_signed", ">")
    equals = _operator("fcmp_ordered", "icmp_signed", "==")

    def __neg__(self) -> "Value":
        return Value(_builder.get().fneg(self.code))

    def __invert__(self) -> "Value":
        return Value(_builder.get().xor(self.code, self.alike(True).code))

    def __abs__(self) -> "Value":
        return _intrinsic("fabs", self)

    def total(self) -> "Value":
        """The sum of a vector's lanes."""
        sums = across_lanes(Value.__add__, self)
        return Value(_builder.get().extract_element(sums.code, INT32(0)))

    def __bool__(self) -> bool:
        raise TypeError("A kernel's value is not known until it runs. Use `when` or `select`.")


class Variable(Value):
    """A value that a loop or a condition may change."""

    def __init__(self, first: Operand) -> None:
        builder, first = _builder.get(), _value(first)
        with builder.goto_entry_block():
            self._slot = builder.alloca(first.kind)
        super().__init__(first.code)
        self.set(first)

    @property
    def code(self) -> Any:
        return _builder.get().load(self._slot)

    def set(self, value: Operand) -> None:
        _builder.get().store(self.alike(value).code, self._slot)


class Pointer:
    """An array in memory."""

    def __init__(self, address: Value, kind: Any = FLOAT64) -> None:
        self.address, self.kind = address, kind

    def __add__(self, index: Operand) -> "Pointer":
        size = {FLOAT32: 4, INT32: 4, BYTE: 1}.get(self.kind, 8)
        return Pointer(self.address + index * size, self.kind)

    def __getitem__(self, index: Operand) -> Value:
        return Value(_builder.get().load((self + index)._to(self.kind), align=1))

    def __setitem__(self, index: Operand, value: Operand) -> None:
        """A vector is stored from `index` on."""
        code = _value(value).code
        code = _builder.get().zext(code, BYTE) if self.kind == BYTE else code
        _builder.get().store(code, (self + index)._to(code.type), align=1)

    def vector(self, index: Operand, lanes: int) -> Value:
        kind = ir.VectorType(self.kind, lanes)
        return Value(_builder.get().load((self + index)._to(kind), align=1))

    def prefetch(self) -> None:
        """A hint to bring this line into the second-level cache. Any address is safe."""
        hints = [self._to(BYTE), INT32(0), INT32(2), INT32(1)]
        _call("llvm.prefetch.p0", ir.VoidType(), hints)

    def _to(self, kind: Any) -> Any:
        return _builder.get().inttoptr(self.address.code, kind.as_pointer())


def loop(start: Operand, stop: Operand, step: int = 1, unroll: int = 1) -> Iterator[Value]:
    """`range`, for a `for` statement. Its length must be a multiple of `unroll`."""
    builder, index = _builder.get(), Variable(start)
    head, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    current = Value(index.code)
    builder.cbranch((current < stop).code, body, after)
    builder.position_at_end(body)
    yield from (current + k * step for k in range(unroll))
    index.set(current + unroll * step)
    builder.branch(head)
    builder.position_at_end(after)


def when(condition: Value) -> AbstractContextManager[Any]:
    return _builder.get().if_then(condition.code)  # type: ignore[no-any-return]


def select(condition: Value, a: Value, b: Operand) -> Value:
    return Value(_builder.get().select(condition.code, a.code, a.alike(b).code))


def lesser(a: Value, b: Operand) -> Value:
    """It is `b` wherever either is NaN, as `greater` is."""
    return select(a < b, a, b)


def greater(a: Value, b: Operand) -> Value:
    return select(a > b, a, b)


def multiply_add(a: Value, b: Value, c: Value) -> Value:
    """a·b + c, in whichever way is faster."""
    return _intrinsic("fmuladd", a, b, c)


def fused(a: Value, b: Value, c: Value) -> Value:
    """a·b + c, rounded only once."""
    return _intrinsic("fma", a, b, c)


def square_root(value: Value) -> Value:
    return _intrinsic("sqrt", value)


def as_float64(value: Value) -> Value:
    builder, lanes = _builder.get(), getattr(value.kind, "count", 0)
    if _is_float(value.kind):
        return value
    convert = (
        builder.sitofp if getattr(value.kind, "element", value.kind) == INT64 else builder.fpext
    )
    return Value(convert(value.code, ir.VectorType(FLOAT64, lanes) if lanes else FLOAT64))


def as_int64(value: Value) -> Value:
    return Value(_builder.get().sext(value.code, INT64))


def anywhere(truths: Value) -> Value:
    return ~Value(_builder.get().bitcast(truths.code, ir.IntType(truths.kind.count))).equals(0)


def vector_of(values: Sequence[Value]) -> Value:
    vector = ir.VectorType(values[0].kind, len(values))(ir.Undefined)
    for lane, value in enumerate(values):
        vector = _builder.get().insert_element(vector, value.code, INT32(lane))
    return Value(vector)


def filled(value: Operand, lanes: int) -> Value:
    single = vector_of([_value(value)])
    return shuffled(single, single, [0] * lanes)


def shuffled(a: Value, b: Value, picks: Sequence[int]) -> Value:
    """Lanes picked from a's, which are followed by b's."""
    mask = ir.Constant(ir.VectorType(INT32, len(picks)), list(picks))
    return Value(_builder.get().shuffle_vector(a.code, b.code, mask))


def _exchanged(a: Value, b: Value, span: int) -> tuple[Value, Value]:
    """Swap a's odd runs of `span` lanes with b's even runs."""
    lanes = a.kind.count
    evens = [i + (lanes - span if i & span else 0) for i in range(lanes)]
    return shuffled(a, b, evens), shuffled(a, b, [i + span for i in evens])


def transposed(vectors: Sequence[Value]) -> list[Value]:
    """Of as many vectors as each has lanes."""
    rows, span = list(vectors), 1
    while span < len(rows):
        for i in range(len(rows)):
            if not i & span:
                rows[i], rows[i + span] = _exchanged(rows[i], rows[i + span], span)
        span *= 2
    return rows


def lane_sums(vectors: Sequence[Value]) -> Value:
    """Lane i is the sum of vector i's lanes. There are as many vectors as each has lanes."""
    span = 1
    while len(vectors) > 1:
        halves = [_exchanged(a, b, span) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
        vectors, span = [even + odd for even, odd in halves], 2 * span
    return vectors[0]


def across_lanes(combine: Callable[[Value, Value], Value], vector: Value) -> Value:
    """All the lanes combined, in every lane."""
    lanes = vector.kind.count
    for bit in range(lanes.bit_length() - 1):
        vector = combine(vector, shuffled(vector, vector, [i ^ 1 << bit for i in range(lanes)]))
    return vector


def written(kernel: Callable[..., None], *settings: Any) -> str:
    """A kernel's LLVM. After its settings it takes int64s, of which an address is one."""
    count = len(inspect.signature(kernel).parameters) - len(settings)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [INT64] * count), "kernel")
    function.attributes.add("nounwind")
    entry, body = function.append_basic_block(), function.append_basic_block()
    ir.IRBuilder(entry).branch(body)
    token = _builder.set(ir.IRBuilder(body))
    try:
        kernel(*settings, *map(Value, function.args))
        _builder.get().ret_void()
    finally:
        _builder.reset(token)
    return str(module)


def _value(number: Operand) -> Value:
    if isinstance(number, Value):
        return number
    return Value(ir.Constant({bool: _BIT, int: INT64, float: FLOAT64}[type(number)], number))


def _intrinsic(name: str, first: Value, *others: Value) -> Value:
    kind = f"v{first.kind.count}f64" if hasattr(first.kind, "count") else "f64"
    codes = [first.code, *(first.alike(other).code for other in others)]
    return Value(_call(f"llvm.{name}.{kind}", first.kind, codes))


def _call(name: str, result: Any, arguments: list[Any]) -> Any:
    builder = _builder.get()
    form = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, form, name)
    return builder.call(function, arguments)
