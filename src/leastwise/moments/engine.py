"""When to load the compiled kernels.

Numba takes most of a second to load, and a few seconds to compile the first time. So a process
starts on BLAS, and changes over between calls, once it has spent about as long there.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from leastwise.arrays import on_host
from leastwise.moments import portable
from leastwise.moments.block import Block

_PATIENCE = 0.4
"""Seconds on BLAS that earn the load."""
_SMALL = 4096
"""Cells below which a block is not worth a compiled kernel."""

_compiled: ModuleType | None = None
_spent = 0.0


_rows: ContextVar[int] = ContextVar("rows", default=0)


@contextmanager
def problem_of_size(rows: int) -> Iterator[None]:
    """Meanwhile, each block is a part of a problem of about so many rows."""
    token = _rows.set(rows)
    try:
        yield
    finally:
        _rows.reset(token)


def warm_up() -> None:
    """Load the compiled kernels now, rather than after the first few large fits."""
    compiled, block, zeros = _load(), Block([np.zeros(1)], 1), np.zeros(2)
    compiled.gram(block, zeros, None, None)
    compiled.gram(Block([np.zeros((1, 15))], 1), np.zeros(16), None, None)
    compiled.dot(block, zeros, zeros, None)
    compiled.level_sums(block, zeros, None, np.zeros(1, int), 1)


def warm_up_if_earned() -> None:
    """Each kernel is then compiled, or read from Numba's cache, when it is first needed."""
    if _compiled is None and _spent > _PATIENCE:
        _load()


def _load() -> ModuleType:
    global _compiled
    _compiled = import_module("leastwise.moments.compiled")
    return _compiled


def compiled_for(block: Block) -> ModuleType | None:
    """The compiled kernels, if they are loaded and can take this block."""
    suits = block.size * block.dense_width >= _SMALL and all(map(on_host, block.panels))
    return _compiled if suits else None


def kernel(name: str, block: Block) -> Callable[..., Any]:
    """The best version at hand of a dense kernel."""
    if compiled := compiled_for(block):
        return getattr(compiled, name)  # type: ignore[no-any-return]

    def timed(*args: Any) -> Any:
        global _spent
        began = time.perf_counter()
        result = getattr(portable, name)(*args)
        if block.size * block.dense_width >= _SMALL and on_host(portable.like(block)):
            _spent += time.perf_counter() - began
        return result

    return timed
