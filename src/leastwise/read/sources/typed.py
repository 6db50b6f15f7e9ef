"""What frames share, whether they are in memory, lazy or on Dask: columns that have types."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from leastwise.options.reading import Reading
from leastwise.read.batch import Origin
from leastwise.read.cells.stored import StoredKinds
from leastwise.read.labels import Labels
from leastwise.read.scan import scan
from leastwise.read.source import Kind, Request, Restart, Source, Stored


@dataclass(eq=False)
class TypedSource(Source):
    """A subclass passes each column of a batch through `self.typing.reader(request.kinds)`."""

    typing: StoredKinds = field(default_factory=lambda: StoredKinds(Reading()))

    @abstractmethod
    def stored(self, name: str) -> Stored:
        """A column's declared type."""

    @abstractmethod
    def first_text(self, names: Sequence[str]) -> Mapping[str, Labels]:
        """Some first rows of these columns of text."""

    def scan_text(
        self, names: Sequence[str], work: Callable[[Mapping[str, Labels], Origin], Any]
    ) -> Any:
        request = Request(dict.fromkeys(names, Kind("text")))
        return scan(self, request, lambda batch: work(batch.columns, batch.origin))

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        return self.typing.of(self, {name: self.stored(name) for name in names}, labels, expected)

    def recover(self, request: Request, signal: Restart) -> None:
        self.typing.recover(self, signal)
