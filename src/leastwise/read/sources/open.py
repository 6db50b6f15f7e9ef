"""Whatever a user passes as data, as a `Source`."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from leastwise.errors import OptionError
from leastwise.options.reading import Reading
from leastwise.read.source import Source
from leastwise.read.sources.columns import is_instance

Opener: TypeAlias = Callable[[Any, Reading, Mapping[str, Any], Sequence[str] | None], Source]


def _is_paths(data: object) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(path, str | os.PathLike) for path in data)
    return isinstance(data, str) or hasattr(data, "__fspath__")


def _is_stream(data: Any) -> bool:
    if isinstance(data, list):
        return bool(data) and hasattr(data[0], "__arrow_c_stream__") and hasattr(data[0], "columns")
    if hasattr(data, "__len__"):  # so it is all there already
        return False
    kind = type(data)
    return any(hasattr(kind, n) for n in ("__next__", "__arrow_c_stream__", "fetch_record_batch"))


SOURCES: dict[str, Callable[[Any], bool]] = {
    "paths": _is_paths,
    "lazy": lambda data: is_instance(data, "polars", "LazyFrame"),
    "partitioned": lambda data: hasattr(type(data), "__dask_graph__"),
    "sparse": lambda data: hasattr(type(data), "tocsr"),
    "relation": lambda data: is_instance(data, "duckdb", "DuckDBPyRelation"),
    "stream": _is_stream,
    "memory": lambda data: True,
}
"""Each module of this folder that has an `open_data`, with the test for the data that it takes.
The first that fits is used, and is imported only then."""


def open_source(
    data: Any,
    reading: Reading,
    beside: Mapping[str, Any] | None = None,
    names: Sequence[str] | None = None,
) -> Source:
    """`beside` holds more columns, such as y. `names` are for the columns of a bare array."""
    for_files = reading.sheet, reading.encoding, reading.fold_case, reading.header
    if for_files != (None, None, None, True) and not (_is_paths(data) or isinstance(data, Source)):
        raise OptionError("sheet=, header=, encoding= and fold_case= are for files, not frames.")
    return open_like(data, reading, beside, names)


def open_like(
    data: Any, reading: Reading, beside: Mapping[str, Any] | None, names: Sequence[str] | None
) -> Source:
    """New rows for a model. A frame ignores the options that only its training file needed."""
    if isinstance(data, Source):
        return data
    is_array = type(data) is np.ndarray  # the usual case of a small fit, which is spared the tests
    module = "memory" if is_array else next(name for name, takes in SOURCES.items() if takes(data))
    return _opener(module)(data, reading, beside or {}, names)


@cache
def _opener(module: str) -> Opener:
    opener: Opener = import_module(f"{__package__}.{module}").open_data
    return opener
