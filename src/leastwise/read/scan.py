"""The one scan: a map over a source's batches, and a merge of the results in source order."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from leastwise.read.batch import Batch
from leastwise.read.merging import fold, merge
from leastwise.read.progress import Progress
from leastwise.read.source import Kind, Part, Reconsider, Request, Source
from leastwise.read.threads import ordered_map

T = TypeVar("T")


def scan(source: Source, request: Request, work: Callable[[Batch], Any], client: Any = None) -> Any:
    """The merged results of `work` on every batch, or None if there are no batches."""
    if client is None and not source.needs_dask:
        return fold(stream(source, request, work))
    from leastwise.read.cluster import scan_on_dask

    run = partial(_run, work)
    try:
        parts = source.parts(replace(request, remote=client is not None))
        result, audit = scan_on_dask(parts, run, client) or (None, None)
    except Reconsider as signal:
        source.recover(request, signal)
        raise
    source.conclude(request, audit)
    return result


def stream(
    source: Source, request: Request, work: Callable[[Batch], T]
) -> Generator[T, None, None]:
    """The result of `work` on each part in turn, for output that is as long as the input."""

    def run(part: Part) -> tuple[float, Any]:
        if source.needs_dask:
            from leastwise.read.cluster import scan_on_dask

            return part.share, scan_on_dask([part], partial(_run, work), None)
        return part.share, _run(work, part.load)

    audit = None
    with closing(Progress()) as progress:
        try:
            for share, (result, found) in ordered_map(run, source.parts(request), source.at_once):
                audit = merge(audit, found)
                progress.advance(share)
                if result is not None:
                    yield result
        except Reconsider as signal:
            source.recover(request, signal)
            raise
    source.conclude(request, audit)


def glance(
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


def _run(work: Callable[[Batch], Any], load: Callable[[], Iterable[Batch]]) -> Any:
    with np.errstate(all="ignore"):  # a value that is not finite is reported by its row instead
        return fold((work(batch), batch.audit) for batch in load()) or (None, None)
