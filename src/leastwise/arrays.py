"""The little that differs between NumPy arrays and arrays on another device."""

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


_HOST_TYPES = (np.ndarray, np.generic, float, int, Sparse)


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
    # PyTorch cannot take NumPy's read-only or reversed views.
    fresh = np.array(array) if on_host(array) else array
    return namespace(other).asarray(fresh, device=other.device)


def as_float(array: Array) -> Array:
    """`array` in float64, copied only if it must be."""
    xp = namespace(array)
    return xp.astype(xp.asarray(array), xp.float64, copy=False)


def take(array: Array, rows: Integers | slice) -> Array:
    """Some rows of a vector or matrix."""
    if isinstance(rows, slice):
        return array[rows]
    if isinstance(array, np.ndarray) and array.flags.c_contiguous:
        return array.take(rows, axis=0)  # several times faster than indexing
    return array[beside(rows, array)]
