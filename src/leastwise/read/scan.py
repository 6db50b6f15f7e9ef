"""The one scan: a map over a source's batches, and a merge of the results in source order."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from leastwise.read.batch import Batch
from leastwise.read.merging import merge, merge_all
from leastwise.read.progress import Progress
from leastwise.read.source import Kind, Part, Request, Restart, Source

T = TypeVar("T")


def scan(source: Source, request: Request, work: Callable[[Batch], Any], client: Any = None) -> Any:
    """The merged results of `work` on every batch, or None if there are no batches."""
    try:
        if client is not None or source.needs_dask:
            parts = source.parts(replace(request, remote=client is not None))
            result, audit = _on_dask(parts, work, client)
        elif type(parts := source.parts(request)) is list and len(parts) == 1:
            result, audit = _run(work, parts[0].load)  # which spares a small fit the threads' cost
        else:
            result, audit = merge_all(_each_part(source, parts, work)) or (None, None)
    except Restart as signal:
        source.recover(request, signal)
        raise
    source.conclude(request, audit)
    return result


def stream(
    source: Source, request: Request, work: Callable[[Batch], T]
) -> Generator[T, None, None]:
    """The result of `work` on each part in turn, for output that is as long as the input."""
    audit = None
    try:
        for result, found in _each_part(source, source.parts(request), work):
            audit = merge(audit, found)
            if result is not None:
                yield result
    except Restart as signal:
        source.recover(request, signal)
        raise
    source.conclude(request, audit)


def scan_head(
    source: Source, kinds: Mapping[str, Kind], work: Callable[[Batch], Any], rows: int
) -> Any:
    """The merged results of `work` on about the first `rows` rows."""
    found = None
    results = stream(source, Request(kinds), lambda b: (b.size, work(b.take(slice(0, rows)))))
    with closing(results):
        for result in results:
            if (found := merge(found, result))[0] >= rows:
                break
    return found and found[1]


def _each_part(
    source: Source, parts: Iterable[Part], work: Callable[[Batch], Any]
) -> Iterator[Any]:
    """The result and the audit of each part in turn."""
    from leastwise.read.threads import ordered_map

    def run(part: Part) -> tuple[float, Any]:
        found = _on_dask([part], work, None) if source.needs_dask else _run(work, part.load)
        return part.share, found

    with closing(Progress()) as progress:
        for share, found in ordered_map(run, parts, source.at_once):
            progress.advance(share)
            yield found


def _on_dask(parts: Iterable[Part], work: Callable[[Batch], Any], client: Any) -> Any:
    from leastwise.read.cluster import scan_on_dask

    return scan_on_dask(parts, partial(_run, work), client) or (None, None)


@np.errstate(all="ignore")  # a value that is not finite is reported by its row instead
def _run(work: Callable[[Batch], Any], load: Callable[[], Iterable[Batch]]) -> Any:
    if type(batches := load()) is list and len(batches) == 1:
        return work(batches[0]), batches[0].audit
    return merge_all((work(batch), batch.audit) for batch in batches) or (None, None)
