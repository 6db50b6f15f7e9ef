"""Rows that come as one table after another, each of which is read as if it were in memory."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from leastwise.errors import DataError, OptionError, quote
from leastwise.read.batch import Batch, Origin
from leastwise.read.cells.stored import ColumnReader
from leastwise.read.labels import Labels
from leastwise.read.source import Kind, Part, Request, Stored
from leastwise.read.sources import memory
from leastwise.read.sources.typed import TypedSource


@dataclass(eq=False)
class Chunked(TypedSource):
    _stored: dict[str, Stored] = field(default_factory=dict)

    @abstractmethod
    def chunks(self, names: Sequence[str]) -> Iterator[Any]:
        """From the first row on, with at least these columns. There is always one chunk."""

    def stored(self, name: str) -> Stored:
        """That of the first chunk in which the column has a value."""
        if name not in self._stored:
            for table in self._tables([name]):
                self._stored[name] = table.stored(name)
                if table.size and self._stored[name].kind.type != "empty":
                    break
        return self._stored[name]

    def first_text(self, names: Sequence[str]) -> Mapping[str, Labels]:
        first = next(self._tables(names)).first_text(names)
        return {name: column for name, column in first.items() if isinstance(column, Labels)}

    def count(self) -> int:
        return sum(table.size for table in self._tables([]))

    def parts(self, request: Request) -> Iterator[Part]:
        if request.remote:
            raise OptionError("A stream or a query cannot be sent to scheduler=. Pass files.")
        reader, start = self.typing.reader(request.kinds), 0
        declared = {name: self.stored(name).kind for name in request.kinds}
        for table in self._tables(list(request.kinds)):
            if table.size:
                yield Part(partial(self.load, table, declared, reader, Origin(start)))
            start += table.size

    def load(
        self,
        table: memory.InMemory,
        declared: Mapping[str, Kind],
        reader: ColumnReader,
        origin: Origin,
    ) -> Iterator[Batch]:
        for name, kind in declared.items():
            if (found := table.stored(name).kind.type) not in ("empty", kind.type):
                raise DataError(
                    f"From {origin.place(0)} on, column {quote(name)} is {found}, but before "
                    f"that it is {kind.type}. Give it one type in every chunk, as with dtype= in "
                    "pandas."
                )
        for part in table.parts_for(reader, origin):
            yield from part.load()

    def _tables(self, names: Sequence[str]) -> Iterator[memory.InMemory]:
        reading = replace(self.typing.reading, all_rows=True)  # a chunk's last row is no total
        for chunk in self.chunks(names):
            table = memory.open_data(chunk, reading, {}, None)
            if absent := [name for name in names if name not in table.names]:
                raise DataError(f"A later chunk of the rows has no column {quote(absent[0])}.")
            yield table
