"""A DuckDB relation. Each pass runs its query again, for just the columns that it needs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import duckdb

from leastwise.errors import DataError, reason_for
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch
from leastwise.read.cells.stored import StoredKinds
from leastwise.read.scan import scan
from leastwise.read.source import Part, Request, Source, Stored
from leastwise.read.sources import memory
from leastwise.read.sources.chunked import Chunked
from leastwise.read.sources.row_order import RowOrder, order_marks

CHUNK_CELLS = 1 << 20


def open_data(
    data: Any, reading: Reading, beside: Mapping[str, Any], names: Sequence[str] | None
) -> Source:
    with _querying():
        if beside:  # values beside it are in memory, so its own rows can be too
            return memory.open_data(data.to_arrow_table(), reading, beside, names)
        specimen = memory.open_data(data.limit(0).to_arrow_table(), reading, {}, None)
    return Relation(specimen.names, [], StoredKinds(reading), relation=data, specimen=specimen)


@contextmanager
def _querying() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:
        raise DataError(f"DuckDB could not run the query: {reason_for(error)}") from error


@dataclass(eq=False, kw_only=True)
class Relation(Chunked):
    relation: Any
    specimen: memory.InMemory
    """No rows, with its names and types."""
    _order: RowOrder = field(
        default_factory=lambda: RowOrder("The query", "End it with ORDER BY a unique key.")
    )

    def stored(self, name: str) -> Stored:
        return self.specimen.stored(name)

    def chunks(self, names: Sequence[str]) -> Iterator[Any]:
        wanted = ", ".join('"{}"'.format(name.replace('"', '""')) for name in names) or "TRUE"
        with _querying():
            reader = self.relation.select(wanted).to_arrow_reader(CHUNK_CELLS // (len(names) + 4))
            yield next(reader, None) or reader.schema.empty_table()
            yield from reader

    def count(self) -> int:
        with _querying():
            return int(self.relation.aggregate("count(*)").fetchall()[0][0])

    def parts(self, request: Request) -> Iterator[Part]:
        if request.ordered and not self._order.has_seen(request):
            with _querying():
                plan = self.relation.explain()
            if re.search("(?i)join|group|window|union|sample", plan):  # see if two runs agree
                scan(self, Request(request.kinds), lambda batch: None)
        return super().parts(request)

    def load(self, *args: Any) -> Iterator[Batch]:
        for batch in super().load(*args):
            batch.audit = order_marks(batch, batch.origin.start)
            yield batch

    def conclude(self, request: Request, audit: Any) -> None:
        self._order.check(request, audit)
