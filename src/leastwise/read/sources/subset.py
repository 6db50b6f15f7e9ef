"""Some rows of another source: picked out at each pass, or held in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from leastwise.arrays import Mask
from leastwise.read.batch import Batch, Origin
from leastwise.read.source import Kind, Part, Request, Restart, Source


@dataclass(eq=False, kw_only=True)
class _Known(Source):
    """A source whose columns' kinds are settled."""

    known: Mapping[str, Kind]
    size: int

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        return {name: self.known[name] for name in names}

    def count(self) -> int:
        return self.size

    def rough_rows(self) -> int:
        return self.size


@dataclass(eq=False, kw_only=True)
class Subset(_Known):
    """Its rows keep the positions that they have in the whole."""

    whole: Source
    wanted: Callable[[Batch], Mask]
    """It may look at any of the known columns."""

    def __post_init__(self) -> None:
        self.names, self.needs_dask = self.whole.names, self.whole.needs_dask

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        others = self.whole.kinds([name for name in names if name not in self.known], labels)
        return {name: (others if name in others else self.known)[name] for name in names}

    def parts(self, request: Request) -> Iterator[Part]:
        for load, share in self.whole.parts(self._wider(request)):
            own = partial(_picked, self.wanted, partial(load.func, **load.keywords), *load.args)
            yield Part(own, share)

    def conclude(self, request: Request, audit: Any) -> None:
        self.whole.conclude(self._wider(request), audit)

    def recover(self, request: Request, signal: Restart) -> None:
        self.whole.recover(self._wider(request), signal)

    def release(self) -> None:
        self.whole.release()

    def _wider(self, request: Request) -> Request:
        return replace(request, kinds={**self.known, **request.kinds})


def _picked(
    wanted: Callable[[Batch], Mask], load: Callable[..., Iterable[Batch]], *arguments: Any
) -> Iterator[Batch]:
    for batch in load(*arguments):
        yield replace(batch.keep(wanted(batch)), audit=batch.audit)


class _Unplaced(Origin):
    def place(self, row: int) -> str:
        return "one of the group's rows"


@dataclass(eq=False, kw_only=True)
class Held(_Known):
    rows: Batch = field(repr=False)

    def parts(self, request: Request) -> list[Part]:
        return [Part(partial(list, [replace(self.rows, origin=_Unplaced(), kept=None)]))]
