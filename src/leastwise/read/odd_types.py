"""Types that make Polars refuse a whole table, even when their columns are not read.

Polars takes an offset like +05:30, or an interval as DuckDB writes it, only if its environment says
so. That also loosens its checks for the user's own queries, so it is undone unless it is needed.
"""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import polars as pl

_ZONES, _INTERVALS = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT"
_lock = threading.RLock()


@contextmanager
def odd_types_allowed() -> Iterator[Callable[[Mapping[str, pl.DataType]], None]]:
    """Give what it yields a schema, for that schema's types to stay allowed afterwards."""

    def keep_for(schema: Mapping[str, pl.DataType]) -> None:
        types = " ".join(str(t) for t in schema.values() if t.is_nested() or t == pl.Datetime)
        needed = {_ZONES: "='+" in types or "='-" in types, _INTERVALS: "'months'" in types}
        added.difference_update(name for name in needed if needed[name])

    with _lock:
        added = {name for name in (_ZONES, _INTERVALS) if name not in os.environ}
        os.environ.update(dict.fromkeys(added, "1"))
        pl.Config.reload_env_vars()
        try:
            yield keep_for
        finally:
            for name in added:
                del os.environ[name]
            pl.Config.reload_env_vars()
