"""A source in the order of one of its columns."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from leastwise.arrays import Integers, to_host
from leastwise.errors import DataError, quote
from leastwise.read.batch import Batch, Origin, joined
from leastwise.read.cells.periods import as_numbers
from leastwise.read.scan import stream
from leastwise.read.source import Kind, Part, Request, Source

MOST_SORTED_CELLS = 50_000_000
_ROWS = 1 << 17


@dataclass(frozen=True)
class _Listed(Origin):
    listed: Integers = field(default_factory=lambda: np.zeros(0, int))
    noun: str = "row"

    def numbers(self, rows: Integers) -> Integers:
        return self.listed[rows]

    def place(self, row: int) -> str:
        return f"{self.noun} {self.listed[row]}"


@dataclass(eq=False)
class Sorted(Source):
    """Another source in the order of one column. Each pass sorts afresh, so no rows are kept."""

    inner: Source | None = None
    time: str = ""

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        return self._source.kinds(names, labels, expected)

    def count(self) -> int:
        return self._source.count()

    def rough_rows(self) -> int:
        return self._source.rough_rows()

    def release(self) -> None:
        self._source.release()

    def parts(self, request: Request) -> Iterator[Part]:
        kinds = {**self.kinds([self.time]), **request.kinds}
        if request.remote or self.count() * len(kinds) > MOST_SORTED_CELLS:
            raise DataError(
                f"The rows are not in the order of {quote(self.time)}, and are too many, or too "
                "far away, to sort here. Sort the source by that column first."
            )
        whole = Request(kinds, positions=True)
        batches = [b for part in stream(self._source, whole, lambda b: [b]) for b in part]
        columns = {name: joined([batch[name] for batch in batches]) for name in kinds}
        numbers = np.concatenate([batch.origin.numbers(batch.rows) for batch in batches])
        noun = batches[0].origin.noun
        everything = Batch(columns, len(numbers), from_text=batches[0].from_text)
        order = np.argsort(to_host(as_numbers(columns[self.time])), kind="stable")

        def load(start: int) -> list[Batch]:
            rows = order[start : start + _ROWS]
            origin = _Listed(start, numbers[rows], noun)
            return [replace(everything.take(rows), origin=origin, kept=None)]

        for start in range(0, len(order), _ROWS):
            yield Part(partial(load, start), _ROWS / len(order))

    @property
    def _source(self) -> Source:
        assert self.inner
        return self.inner
