"""Long numbers: 256-bit arithmetic on small matrices, as NumPy arrays of python-flint numbers.

Code that is written for float64 arrays runs on these unchanged, if it multiplies by `matmul`.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats

Numbers: TypeAlias = NDArray[Any]
"""An array of float64, or of long numbers."""

_lock = threading.RLock()


def _new_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)


@contextmanager
def working_precision() -> Iterator[None]:
    """flint keeps its precision in a global, so one thread at a time may set it."""
    import flint

    with _lock, flint.ctx.workprec(256):
        yield


def from_parts(*parts: Floats) -> Numbers:
    """The sum of float64 arrays, as long numbers."""
    import flint

    total: Numbers = np.frompyfunc(flint.arb, 1, 1)(parts[0])
    for part in parts[1:]:
        total = total + part
    return total


def like(values: Floats, model: Numbers) -> Numbers:
    return from_parts(values) if model.dtype == object else values


def matmul(a: Numbers, b: Numbers) -> Numbers:
    if a.dtype != object:
        return a @ b
    import flint

    left, right = (flint.arb_mat(*m.shape, m.ravel().tolist()) for m in (a, b))
    # flint's error bounds are far too gloomy here, and would soon swamp the values.
    entries = (left * right).mid().entries()
    return np.array(entries, object).reshape(len(a), b.shape[1])
