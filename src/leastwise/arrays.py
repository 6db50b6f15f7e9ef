"""The little that differs between NumPy arrays and arrays on another device."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leastwise.sparse import Sparse

Array: TypeAlias = Any
"""A NumPy, PyTorch or CuPy array."""

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

EPSILON = 2.0**-53
"""The largest relative error of rounding to float64."""

DEVICE_CELLS = 1 << 27
"""How many numbers a device is given to work on at a time."""

_HOST_TYPES = (np.ndarray, np.generic, float, int, Sparse)
_rows_device: ContextVar[Array | None] = ContextVar("rows_device", default=None)
rows_device = _rows_device.get
"""An array on the device where the running work keeps its rows; None for the host."""


@contextmanager
def rows_beside(array: Array | None) -> Iterator[None]:
    """Meanwhile, `per_row` puts values on this array's device, or with None on the host."""
    token = _rows_device.set(array)
    try:
        yield
    finally:
        _rows_device.reset(token)


def per_row(values: Array) -> Array:
    """Weights, codes, marks or residuals, placed where the running work expects them."""
    device = rows_device()
    return to_host(values) if device is None else beside(values, device)


def on_host(array: Array) -> bool:
    return isinstance(array, _HOST_TYPES)


def namespace(array: Array) -> Any:
    """The module of array functions that suits `array`."""
    if on_host(array):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def to_host(array: Array) -> NDArray[Any]:
    if on_host(array):
        return np.asarray(array)
    if not hasattr(array, "cpu"):
        return np.asarray(array.get())
    return np.asarray((array.float() if "bfloat" in str(array.dtype) else array).cpu())


def beside(array: Array, other: Array) -> Array:
    """`array`, on the device that holds `other`."""
    if on_host(other):
        return to_host(array)
    xp = namespace(other)
    if not on_host(array):
        return xp.asarray(array, device=other.device)
    array = np.asarray(array)
    if array.size > 1 and not any(array.strides):  # one value, repeated
        return xp.broadcast_to(beside(array.flat[0], other), array.shape)
    # PyTorch cannot take NumPy's read-only or reversed views, nor all its types.
    dtype = float if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
    return xp.asarray(np.array(array, dtype), device=other.device)


def fetched(numbers: Sequence[Array]) -> list[float]:
    """Several single numbers, for which a device is awaited only once."""
    if all(map(on_host, numbers)):
        return [*map(float, numbers)]
    return to_host(namespace(numbers[0]).stack([*map(as_float, numbers)])).tolist()  # type: ignore[no-any-return]


def as_float(array: Array) -> Array:
    """`array` in float64, copied only if it must be."""
    xp = namespace(array)
    return xp.astype(xp.asarray(array), xp.float64, copy=False)


def take(array: Array, rows: Integers | slice) -> Array:
    """Some rows of a vector or matrix."""
    if isinstance(rows, slice):
        return array[rows]
    if isinstance(array, np.ndarray) and array.flags.c_contiguous:
        return array.take(to_host(rows), axis=0)  # several times faster than indexing
    return array[beside(rows, array) if on_host(array) else as_index(beside(rows, array))]


def as_index(codes: Array) -> Array:
    return namespace(codes).astype(codes, namespace(codes).int64, copy=False)


def looked_up(table: NDArray[Any], codes: Array) -> Array:
    """Each code's row of a table, on the codes' device."""
    if on_host(codes):
        return table.take(codes, axis=0)
    return beside(table, codes)[as_index(codes)]


def marked(mask: Array) -> Array:
    """The places at which a vector is true."""
    return namespace(mask).nonzero(mask)[0]


def bin_sums(codes: Array, count: int, values: Array | None = None) -> Array:
    """For each code, the sum of a vector, or of each row of a matrix; or else the count."""
    if not hasattr(codes, "index_add_"):
        xp = namespace(codes)
        if values is None or values.ndim == 1:
            return xp.bincount(codes, values, minlength=count)
        return xp.stack([xp.bincount(codes, row, minlength=count) for row in values])
    # PyTorch's bincount waits for the device, and in deterministic mode takes no weights.
    codes = as_index(codes)
    values = codes.new_ones(()).expand(len(codes)) if values is None else values
    return values.new_zeros((*values.shape[:-1], count)).index_add_(-1, codes, values)
