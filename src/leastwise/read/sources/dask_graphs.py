"""What a Dask graph reads and shuffles, and how several collections are paired row by row."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task

from leastwise.errors import DataError
from leastwise.read.sources.tables import as_vector

_SHUFFLE = re.compile("diskshuffle|zpartd|p2p|shuffle-transfer|hash-join")
"""The tasks that hand rows on in the order in which they happen to arrive."""
_SEPARATE_RUNS = (
    "X and y come from separate runs of a Dask merge or shuffle, so their rows may not correspond. "
    "Pass the one frame that holds both, with a formula."
)


def can_join(data: Any, beside: Mapping[str, Any]) -> bool:
    """Whether the other columns come from the same frame, so that Dask can pair their rows."""
    if not (beside and all(hasattr(each, "expr") for each in (data, *beside.values()))):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return not is_array(data) and are_co_aligned(data.expr, *(v.expr for v in beside.values()))


def joined(data: Any, beside: Mapping[str, Any]) -> Any:
    """One frame. From two graphs, Dask may run a shuffle twice, and order X and y differently."""
    import dask.dataframe as dd

    join = partial(_with_columns, tuple(beside))
    parts = [each.clear_divisions() for each in (data, *beside.values())]
    meta = join(*(part._meta for part in parts))
    whole = dd.map_partitions(join, *parts, meta=meta, align_dataframes=False)
    if len(shuffles(whole.optimize())) > max(len(shuffles(part.optimize())) for part in parts):
        raise DataError(_SEPARATE_RUNS)
    return whole


def _with_columns(names: Sequence[str], frame: Any, *columns: Any) -> Any:
    if not all(column.index.equals(frame.index) for column in columns):
        raise DataError("X and y hold different rows. Filter their frame before taking them apart.")
    frame = frame if frame.ndim == 2 else frame.to_frame(frame.name or "x1")
    return frame.assign(**{n: as_vector(c, n).array for n, c in zip(names, columns, strict=True)})


def paired(data: Any, others: list[Any]) -> list[Any]:
    """The collections, with partitions that hold the same rows."""
    if any(shuffles(other) != shuffles(data) for other in others):
        raise DataError(_SEPARATE_RUNS)
    if not is_array(data):
        if any(other.npartitions != data.npartitions for other in others):
            raise DataError("X and y must have the same partitions. Take them from one frame.")
        return [data, *others]
    if not all(map(is_array, others)):
        raise DataError("When X is a Dask array, y and any weights must be Dask arrays too.")
    if any(np.isnan(array.shape[0]) for array in (data, *others)):
        raise DataError("Call .compute_chunk_sizes() on the Dask arrays first.")
    if any(len(other) != len(data) for other in others):
        raise DataError(f"X has {len(data):,} rows, but y or the weights do not.")
    return [array.rechunk((data.chunks[0], *array.shape[1:])) for array in (data, *others)]


def is_array(collection: Any) -> bool:
    return hasattr(type(collection), "chunks")


def without_rows(collection: Any) -> Any:
    if is_array(collection):
        return np.empty((0, *collection.shape[1:]), collection.dtype)
    return collection._meta


def _paths_in(value: Any) -> Iterator[Path]:
    """Dask's readers keep a `path`: of Parquet files on the step, and of text on each block."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item)
    elif isinstance(value, Task):
        yield from _paths_in(value.args)
    elif "path" in (*getattr(value, "_parameters", ()), *getattr(value, "__dict__", ())):
        for path in map(Path, np.ravel(value.path).tolist()):
            yield from path.rglob("*") if path.is_dir() else [path]


def shuffles(collection: Any) -> set[str]:
    names = {key[0] if isinstance(key, tuple) else key for key in collection.__dask_graph__()}
    return {name for name in names if _SHUFFLE.search(str(name))}


def paths_read(collection: Any) -> list[Path]:
    steps = () if is_array(collection) else collection.expr.walk()
    return [path for step in steps for path in _paths_in([step, *step.operands])]
