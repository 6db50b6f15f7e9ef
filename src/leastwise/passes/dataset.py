"""`Dataset`: a source as one model sees it, and the one place where passes run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from leastwise.design.spec import Spec
from leastwise.passes.base import Pass
from leastwise.passes.split import Split
from leastwise.passes.visitor import Visitor
from leastwise.read.cells.conform import Conformity
from leastwise.read.merging import merge
from leastwise.read.scan import scan, stream
from leastwise.read.source import Kind, Request, Source, settled

T = TypeVar("T")
U = TypeVar("U")


@dataclass(slots=True, eq=False)
class Dataset:
    source: Source
    spec: Spec
    conform: Callable[[Source], Conformity] | None = None
    """For rows other than those that the spec was bound to."""
    scheduler: Any = None
    is_provisional: bool = False
    """Whether the spec rests on a guess about the columns, so that a restart must bind it anew."""
    split: Split | None = None
    folds: Collection[int] | None = None
    """Those of the split that passes see; all, and the test rows too, if None."""
    repeated_time: str | None = None
    """The place of a row that has the time of another, if any does."""

    def only(self, folds: Collection[int]) -> "Dataset":
        return replace(self, folds=folds) if self.split else self

    def training(self) -> "Dataset":
        if self.split and self.split.holdout.test:
            return self.only(range(self.split.holdout.folds))
        return replace(self, split=None, folds=None) if self.split else self

    def run(self, one: Pass[T]) -> Any:
        """The sum of the pass's results, or None if it had none."""
        return self.run_together([one])[0]

    def run_together(self, passes: Sequence[Pass[Any]]) -> list[Any]:
        """Several passes in one reading."""

        def read(client: Any) -> list[Any]:
            found = scan(self.source, *self._plan(passes), client) or [(None, None)] * len(passes)
            for each, (_, checksum) in zip(passes, found, strict=True):
                each.view.verify(checksum)
            return [result for result, _ in found]

        return self._reading(read)

    def stream(self, one: Pass[T], consume: Callable[[Iterator[T]], U]) -> U:
        """Give `consume` the results in order, unadded. It is called afresh after a restart."""

        def results() -> Any:
            checksum = None
            for ((result, more),) in stream(self.source, *self._plan([one])):
                checksum = merge(checksum, more)
                if result is not None:
                    yield result
            one.view.verify(checksum)

        def read(client: Any) -> U:
            with closing(results()) as each:
                return consume(each)

        return self._reading(read)

    def count(self) -> int:
        """The source's rows."""
        return self._reading(lambda _: self._plan(()) and self.source.count())

    def kind_of(self, label: str) -> Kind:
        """Of a column that a pass read besides the model's."""
        return self._reading(lambda _: self.source.kinds([label], {label})[label])

    def _reading(self, read: Callable[[Any], T]) -> T:
        """Connect to any scheduler, and start again whenever the source asks to."""
        if not self.is_provisional:
            return settled(self.source, lambda: self._connected(read))
        return self._connected(read)

    def _connected(self, read: Callable[[Any], T]) -> T:
        if self.scheduler is None:
            return read(None)
        from leastwise.read.cluster import connected

        with connected(self.scheduler) as client:
            return read(client)

    def _plan(self, passes: Sequence[Pass[Any]]) -> tuple[Request, Visitor]:
        source, split = self.source, self.split
        conformity = self.conform(source) if self.conform else None
        kinds = conformity.kinds if conformity else self.spec.kinds
        numbered, ordered, cells = bool(split and split.needs_positions), False, False
        for each in passes:
            numbered, ordered = numbered or each.numbered, ordered or each.ordered
            cells = cells or each.cells
            if more := [name for name in each.labels if name not in kinds]:
                kinds = source.kinds(more, set(more)) | kinds
        visitor = Visitor(passes, conformity, split, self.folds, source.rough_rows())
        return Request(kinds, numbered, ordered, cells), visitor
