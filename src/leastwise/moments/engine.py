"""Which kernels work on a block: NumPy's, or compiled ones.

The choice rests on the problem's size alone, so that a call gives the same bits whatever the
process did before it. A small problem is done long before the compiled kernels would have loaded.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType

from leastwise.arrays import on_host, rows_device
from leastwise.moments import portable
from leastwise.moments.block import Block
from leastwise.sparse import Sparse

LARGE = 1 << 19
"""The cells from which a problem runs on the compiled kernels."""

_rows: ContextVar[int] = ContextVar("rows", default=0)


@contextmanager
def problem_of_size(rows: int) -> Iterator[None]:
    """Meanwhile, each block is a part of a problem of about so many rows."""
    token = _rows.set(rows)
    try:
        yield
    finally:
        _rows.reset(token)


def is_large(width: int, rows: int = 0) -> bool:
    return max(_rows.get(), rows) * width >= LARGE


def is_compiled(block: Block) -> bool:
    large = is_large(block.dense_width, block.size)
    return large and rows_device() is None and all(map(on_host, block.panels))


def kernels(block: Block) -> ModuleType:
    """`portable`, `compiled` or `sparse`, which have the same functions."""
    if not is_compiled(block):
        return portable
    is_sparse = Sparse in map(type, block.panels)
    return import_module("leastwise.moments.sparse" if is_sparse else "leastwise.moments.compiled")
