"""A Polars LazyFrame, streamed."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from leastwise.errors import DataError, OptionError, printable
from leastwise.read.batch import Batch, Origin
from leastwise.read.columns import without
from leastwise.read.series import column_of, kind_of_type, refuse_if_forked
from leastwise.read.source import Kind, Part, Request, Source

_ROWS = 1 << 17


@contextmanager
def _querying() -> Iterator[None]:
    refuse_if_forked()
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        reason = printable(str(error).partition("\n")[0])
        raise DataError(f"Polars could not run the LazyFrame: {reason}") from error


@dataclass(eq=False)
class Lazy(Source):
    frame: pl.LazyFrame = field(default_factory=pl.LazyFrame)
    na: tuple[str, ...] = ()
    _orders: dict[str, int] = field(default_factory=dict)
    """A hash of the order in which each column first came."""

    @classmethod
    def of(cls, frame: pl.LazyFrame, na: tuple[str, ...]) -> "Lazy":
        with _querying():
            return cls(tuple(frame.collect_schema()), frame=frame, na=na)

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        schema = self.frame.collect_schema()
        return {name: kind_of_type(name, schema[name]) for name in names}

    def count(self) -> int:
        with _querying():
            return int(self.frame.select(pl.len()).collect(engine="streaming").item())

    def parts(self, request: Request) -> Iterator[Part]:
        if request.remote:
            raise OptionError("A LazyFrame cannot be sent to scheduler=. Pass its files' path.")
        wanted = self.frame.select(pl.selectors.by_name(list(request.kinds) or self.names[:1]))
        start = 0
        with _querying():
            for frame in wanted.collect_batches(chunk_size=_ROWS):
                yield Part(partial(self._batch, frame, start))
                start += frame.height

    def conclude(self, request: Request, audit: Any) -> None:
        moved = [
            self._orders.setdefault(name, mark) != mark for name, mark in (audit or {}).items()
        ]
        if any(moved) and (request.positions or request.ordered):
            raise DataError(
                "The LazyFrame gives its rows in another order each time it runs, or has changed, "
                "and this needs one order. End it with .sort(...), or pass .collect()."
            )

    def _batch(self, frame: pl.DataFrame, start: int) -> list[Batch]:
        columns = {series.name: without(column_of(series), self.na) for series in frame}
        return [Batch(columns, frame.height, Origin(start), audit=_order_marks(frame, start))]


def _order_marks(frame: pl.DataFrame, start: int) -> dict[str, int]:
    """For each column, a sum over some positions of a hash of the position and its value."""
    positions = np.arange(start, start + frame.height, dtype=np.uint64)
    rows = np.flatnonzero((positions < 1024) | (positions % 97 == 0))
    # Parallel sums differ in their last digits from run to run, which is no change of order.
    sample = frame[rows].with_columns(pl.selectors.float().cast(pl.Float32))
    return {
        series.name: sum((series.hash().to_numpy() * (2 * positions[rows] + 1)).tolist())
        for series in sample
    }
