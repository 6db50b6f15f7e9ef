"""Notice a query that gives its rows in another order each time it runs, as a join may."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import take, to_host
from leastwise.errors import DataError
from leastwise.read.batch import Batch, Column
from leastwise.read.labels import Labels
from leastwise.read.source import Kind, Request

_FIRST_ROWS, _STRIDE = 1024, 97


def order_marks(batch: Batch, start: int) -> dict[str, int]:
    """For each column, a sum over some positions of a hash of the position and its value."""
    stop = start + batch.size
    early = np.arange(start, min(stop, _FIRST_ROWS))
    later = np.arange(-(-max(start, _FIRST_ROWS) // _STRIDE) * _STRIDE, stop, _STRIDE)
    positions = np.concatenate([early, later])
    weights = (positions * 2654435761 + 1) % 2**16  # so that the sums fit 64 bits
    return {
        name: int(_hashes(column, positions - start) @ weights)
        for name, column in batch.columns.items()
    }


def _hashes(column: Column, rows: np.ndarray) -> np.ndarray:
    if not isinstance(column, Labels):
        values = to_host(take(column, rows))
    elif column.levels.dtype != object:
        values = np.append(column.levels, np.nan).take(column.codes[rows])
    else:
        words = (column.levels[code] if code >= 0 else "" for code in column.codes[rows].tolist())
        return np.array([zlib.crc32(repr(word).encode()) for word in words], np.int64)
    # Parallel sums differ in their last digits from run to run, which is no change of order.
    rounded = values.astype(np.float32)
    return np.where(rounded == rounded, rounded.view(np.int32), 0).astype(np.int64)


@dataclass
class RowOrder:
    """The order in which each column of one source first came."""

    subject: str
    advice: str
    _marks: dict[tuple[str, Kind], int] = field(default_factory=dict)

    def has_seen(self, request: Request) -> bool:
        return any(column in self._marks for column in request.kinds.items())

    def check(self, request: Request, marks: dict[str, int] | None) -> None:
        moved = [
            self._marks.setdefault((name, request.kinds[name]), mark) != mark
            for name, mark in (marks or {}).items()
        ]
        if any(moved) and (request.positions or request.ordered):
            raise self.error()

    def error(self) -> DataError:
        return DataError(
            f"{self.subject} gives its rows in another order each time it runs, or has changed, "
            f"and this needs one order. {self.advice}"
        )
