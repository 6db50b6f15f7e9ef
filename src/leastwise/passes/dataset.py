"""`Dataset`: a source as one model sees it, and the one place where passes run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import Any, TypeVar

from leastwise.design.spec import Spec
from leastwise.passes.base import Pass
from leastwise.passes.split import Split
from leastwise.passes.visitor import Visitor
from leastwise.read.cells.adapter import ColumnAdapter
from leastwise.read.merging import merge
from leastwise.read.scan import scan, stream
from leastwise.read.source import Kind, Request, Source, restarting

T = TypeVar("T")
U = TypeVar("U")


@dataclass(slots=True, eq=False)
class Dataset:
    source: Source
    spec: Spec
    adapt: Callable[[Source], ColumnAdapter] | None = None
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
        return self._reading(self._scan, [one])[0]

    def run_together(self, passes: Sequence[Pass[Any]]) -> list[Any]:
        """Several passes in one reading."""
        return self._reading(self._scan, passes)

    def stream(self, one: Pass[T], consume: Callable[[Iterator[T]], U]) -> U:
        """Give `consume` the results in order, unadded. It is called afresh after a restart."""

        def results() -> Any:
            checksum = None
            for ((result, more),) in stream(self.source, *self._plan([one])):
                checksum = merge(checksum, more)
                if result is not None:
                    yield result
            one.view.verify(checksum)

        def read(_: Any) -> U:
            with closing(results()) as each:
                return consume(each)

        return self._reading(read)

    def count(self) -> int:
        """The source's rows."""
        return self._reading(lambda _: self._plan(()) and self.source.count())

    def kind_of(self, label: str) -> Kind:
        """Of a column that a pass read besides the model's."""
        return self._reading(lambda _: self.source.kinds([label], {label})[label])

    def _reading(self, read: Callable[..., T], *args: Any) -> T:
        """Call it with any scheduler's client, and again whenever the source must start again."""
        if self.is_provisional:  # the fit is already connected, and does the restarting
            return read(self.scheduler, *args)
        return connected_job(self.source, self.scheduler, read, *args)

    def _scan(self, client: Any, passes: Sequence[Pass[Any]]) -> list[Any]:
        found, results = scan(self.source, *self._plan(passes), client), []
        for each, (result, checksum) in zip(passes, found or repeat((None, None)), strict=False):
            each.view.verify(checksum)
            results.append(result)
        return results

    def _plan(self, passes: Sequence[Pass[Any]]) -> tuple[Request, Visitor]:
        source, split = self.source, self.split
        adapter = self.adapt(source) if self.adapt else None
        kinds = adapter.kinds if adapter else self.spec.kinds
        numbered, ordered, cells = bool(split and split.needs_positions), False, False
        any_device = True
        for each in passes:
            any_device = any_device and each.view.any_device
            numbered, ordered = numbered or each.numbered, ordered or each.ordered
            cells = cells or each.cells
            if more := [name for name in each.labels if name not in kinds]:
                kinds = source.kinds(more, set(more)) | kinds
        visitor = Visitor(passes, adapter, split, self.folds, source.rough_rows())
        return Request(kinds, numbered, ordered, cells, any_device=any_device), visitor


def connected_job(source: Source, scheduler: Any, job: Callable[..., T], *args: Any) -> T:
    """Run `job(client, *args)`, and again if a late row changes how the source is read."""
    if scheduler is None:
        return restarting(source, partial(job, None, *args))
    from leastwise.read.cluster import connected

    with connected(scheduler) as client:
        return restarting(source, partial(job, client, *args))
