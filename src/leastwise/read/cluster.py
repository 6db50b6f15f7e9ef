"""The scan on Dask: workers load their own parts, and only merged results come back."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from leastwise.errors import LeastwiseError, OptionError, quote
from leastwise.read.merging import merge, merge_all
from leastwise.read.source import Part

try:
    import dask
    import distributed
except ImportError as error:
    raise OptionError(
        "A scheduler needs Dask, which is the extra leastwise[dask]. From a clone of leastwise, "
        'run: pip install ".[dask]"'
    ) from error

_CONNECT_SECONDS = 10


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for `scheduler`, which meanwhile runs every Dask task."""
    with _client(scheduler) as client, client.as_current():
        yield client


@contextmanager
def _client(scheduler: Any) -> Iterator[Any]:
    """One that is opened here is closed here."""
    if isinstance(scheduler, distributed.Client):
        if scheduler.status != "running":
            raise OptionError("The Dask client has been closed. Pass one that is running.")
        yield scheduler
        return
    try:
        if scheduler == "local":
            # Errors reach the user as exceptions, so the workers need not log them too.
            quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL}
            private = {
                "host": "127.0.0.1",
                "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
            }
            client = distributed.Client(set_as_default=False, **quiet, **private)
        else:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise OptionError(
            f"No Dask scheduler answers at {quote(scheduler)}. Check the address, which looks like "
            "tcp://host:8786, or pass 'local'."
        ) from error
    with client:
        yield client


def scan_on_dask(parts: Iterable[Part], run: Callable[..., Any], client: Any) -> Any:
    """Run each part as a task, and merge in the same tree as on threads."""
    # Wrapped, the work and each part's description are opaque to Dask and are pickled once.
    shared = dask.delayed(run, traverse=False, pure=False)
    tasks = (shared(part.load) if _is_plain(part) else _fed(shared, part) for part in parts)
    root = merge_all(tasks, dask.delayed(merge, pure=False))
    try:
        return root if root is None else root.compute(scheduler=client)
    except distributed.KilledWorker as error:
        raise LeastwiseError(
            "Several Dask workers died on the same piece of the data. Give them more memory, or "
            "use smaller partitions."
        ) from error


def _is_plain(part: Part) -> bool:
    return not any(map(dask.is_dask_collection, part.load.args))


def _fed(run: Any, part: Part) -> Any:
    """A task whose loader takes partitions that other tasks compute."""
    return run(dask.delayed(partial, pure=False)(part.load.func, *part.load.args))
