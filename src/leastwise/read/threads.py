"""How many threads we may use, and an ordered map over them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class _Shared:
    """What concurrent scans share: the workers, and a hold on BLAS's own threads."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.scans = 0
        self.threads = 1
        self.limit: Any = None
        self.pools: dict[int, ThreadPoolExecutor] = {}


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.__init__)  # type: ignore[misc]


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _allowed_threads() -> int:
    """The least of the CPU affinity, OMP_NUM_THREADS and the limit that is set on BLAS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1, *(library.num_threads for library in _blas().lib_controllers)]
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        limits.append(int(asked))
    return max(1, min(limits))


@contextmanager
def _workers() -> Iterator[tuple[ThreadPoolExecutor, int]]:
    """Lend the pool. Meanwhile BLAS runs on one thread, since each worker calls it."""
    with _shared.lock:
        if not _shared.scans:
            _shared.threads = _allowed_threads()
            _shared.limit = _blas().limit(limits=1)
        _shared.scans += 1
        threads = _shared.threads
        if threads not in _shared.pools:
            _shared.pools[threads] = ThreadPoolExecutor(threads, "leastwise")
    try:
        yield _shared.pools[threads], threads
    finally:
        with _shared.lock:
            _shared.scans -= 1
            if not _shared.scans:
                _shared.limit.restore_original_limits()


def ordered_map(work: Callable[[T], U], items: Iterable[T], most: int = 8) -> Iterator[U]:
    """`map` on threads, with at most so many items in flight, so that memory stays bounded."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or most == 1:
        yield from map(work, chain(first, items))
        return
    with _workers() as (pool, threads):
        running: deque[Future[U]] = deque()
        try:
            for item in chain(first, items):
                running.append(pool.submit(copy_context().run, work, item))
                if len(running) >= min(2 * threads + 1, most):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait([future for future in running if not future.cancel()])
