"""Parsed columns, kept so that a later pass need not parse the file again."""

import os
import threading
import weakref
from collections.abc import Hashable, Sequence, Set
from itertools import count

import polars as pl

from leastwise.read.files.table import RawRows

_DEFAULT_MB = 1024
_UNASKED = 16 << 20
"""So little is kept even when no later pass is foreseen."""
_BYTES_A_STRING = 16

_lock = threading.Lock()
_serials = count()
_caches: "weakref.WeakValueDictionary[int, ParseCache]" = weakref.WeakValueDictionary()


def _budget() -> int:
    """For all the files of this process together."""
    asked = os.environ.get("LEASTWISE_CACHE_MB", "")
    return (int(asked) if asked.isdecimal() else _DEFAULT_MB) << 20


class ParseCache:
    """It holds all of a source's chunks or none, so memory is flat once they do not fit."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, tuple[list[RawRows], int]] = {}
        self.size = 0
        self._limit = min(_UNASKED, _budget())
        self._overflowed = -1
        """The limit that proved too low."""
        with _lock:
            _caches[next(_serials)] = self

    @property
    def has_room(self) -> bool:
        return self._limit > max(self._overflowed, 0)

    def expect_more_passes(self) -> None:
        self._limit = _budget()

    def get(self, key: Hashable, names: Sequence[str], plain: Set[str]) -> list[RawRows] | None:
        """The rows, if they have these columns, and as text unless they may be `plain` numbers."""
        found, _ = self.entries.get(key, ([], 0))
        for rows in found:
            types = dict(zip(rows.frame.columns, rows.frame.dtypes, strict=True))
            if not all(n in types and (n in plain or types[n] == pl.String) for n in names):
                return None
        return found or None

    def put(self, key: Hashable, found: list[RawRows], share: float) -> None:
        """`share` is their fraction of the source, which shows early that it will not fit."""
        if not self.has_room:
            return
        size = sum(_size(rows.frame) for rows in found)
        with _lock:
            if not self.has_room:
                return
            self.size += size - self.entries.get(key, ([], 0))[1]
            self.entries[key] = found, size
            if self.size > self._limit or size > 1.5 * self._limit * share > 0:
                self._overflowed = self._limit
                self.clear()
            others = [cache for cache in _caches.values() if cache is not self and cache.size]
            while others and self.size + sum(cache.size for cache in others) > _budget():
                others.pop(0).clear()

    def clear(self) -> None:
        self.entries, self.size = {}, 0


def _size(frame: pl.DataFrame) -> int:
    strings = frame.height * frame.dtypes.count(pl.String())
    return int(frame.estimated_size()) + _BYTES_A_STRING * strings
