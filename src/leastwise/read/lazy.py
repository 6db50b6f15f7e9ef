"""A Polars LazyFrame, streamed."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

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

    def _batch(self, frame: pl.DataFrame, start: int) -> list[Batch]:
        columns = {series.name: without(column_of(series), self.na) for series in frame}
        return [Batch(columns, frame.height, Origin(start))]
