"""`Dataset`: a source as one model sees it. Every pass over the rows starts here."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from leastwise.design.cells import CellSums
from leastwise.design.layout import Design
from leastwise.design.select import select
from leastwise.design.spec import Spec
from leastwise.design.split import TEST, Holdout, Split
from leastwise.errors import DataError, quote
from leastwise.moments.engine import problem_of_size
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch, as_labels
from leastwise.read.cells.conform import Conformity
from leastwise.read.labels import Labels
from leastwise.read.scan import scan, stream
from leastwise.read.source import Kind, Request, Source

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Dataset:
    source: Source
    spec: Spec
    conformity: Conformity | None = None
    """For rows other than those that the spec was bound to."""
    split: Split | None = None
    groups: frozenset[int] | None = None
    """The groups of the split that passes see; all, if None."""
    scheduler: Any = None
    client: Any = None

    @classmethod
    def new_rows(
        cls,
        source: Source,
        spec: Spec,
        reading: Reading,
        names: Sequence[str] | None = None,
        design: Design | None = None,
    ) -> "Dataset":
        names = list(spec.kinds) if names is None else names
        kinds = dict(spec.kinds)
        for i, levels in design.levels.items() if design else ():
            if (column := spec.variables[i].column) and levels.dtype == object:
                kinds[column] = kinds[column]._replace(levels=frozenset(levels))
        found = Conformity.of(source, names, kinds, spec.labels, bool(reading.fold_case))
        return cls(source, spec, found)

    def only(self, groups: Iterable[int]) -> "Dataset":
        return replace(self, groups=frozenset(groups)) if self.split else self

    def training(self) -> "Dataset":
        if self.split and self.split.holdout.test:
            return self.only(range(self.split.holdout.folds))
        return replace(self, split=None, groups=None) if self.split else self

    @contextmanager
    def connected(self) -> Iterator["Dataset"]:
        if self.scheduler is None or self.client is not None:
            yield self
            return
        from leastwise.read.cluster import connected

        with connected(self.scheduler) as client:
            yield replace(self, client=client)

    def refuse_subtotals(self) -> None:
        """If the model would use both subtotals and other rows."""
        if not self.source.subtotals:
            return
        with closing(self.stream(lambda batch: select(self.spec, batch).batch)) as batches:
            used = next(batches)
        for column, numbers in self.source.subtotals:
            summing = np.isin(used.origin.numbers(used.rows), numbers)
            if summing.any() and not summing.all():
                raise DataError(
                    f"Column {quote(column)} marks subtotals, the first at "
                    f"{used.place(int(summing.argmax()))}, so their rows would count twice. Delete "
                    "them, or leave them out with --where (where= in Python)."
                )

    def split_by(self, holdout: Holdout) -> "Dataset":
        if not holdout.splits:
            return self
        rows = self.source.count()
        if not self.spec.cluster:
            return replace(self, split=Split.of_rows(holdout, rows))
        column = self.spec.cluster[0]

        def sizes(batch: Batch) -> CellSums | None:
            labels = as_labels(batch[column])
            known = np.flatnonzero(labels.codes >= 0)
            weights = np.ones(len(known)), known + float(batch.origin.start)
            return CellSums.of(
                [Labels(labels.codes[known], labels.levels)],
                lambda codes, n: np.column_stack([np.bincount(codes, w, n) for w in weights]),
            )

        found = self.scan(sizes, positions=True)
        if found is None or not len(found.cells):
            raise DataError(f"The cluster label {quote(column)} is missing in every row.")
        return replace(self, split=Split.of_clusters(holdout, rows, column, found))

    def scan(
        self,
        work: Callable[[Batch], Any],
        positions: bool = False,
        also: Mapping[str, Kind] | None = None,
        ordered: bool = False,
    ) -> Any:
        """The merged results of `work`. `also` names more columns to read."""
        request = self._request(positions, False, also)
        request = replace(request, ordered=True) if ordered else request
        return scan(self.source, request, self._view.applying(work), self.client)

    def scan_groups(self, work: Callable[[int, Batch], Any]) -> dict[int, Any]:
        """The merged results of `work` on each group of the split."""
        found = scan(self.source, self._request(), self._view.applying_by_group(work), self.client)
        return found or {}

    def stream(
        self, work: Callable[[Batch], T], positions: bool = False, cells: bool = False
    ) -> Generator[T, None, None]:
        return stream(self.source, self._request(positions, cells), self._view.applying(work))

    def _request(
        self, positions: bool = False, cells: bool = False, also: Mapping[str, Kind] | None = None
    ) -> Request:
        kinds = self.conformity.kinds if self.conformity else self.spec.kinds
        positions = positions or bool(self.split and not self.split.clusters)
        return Request({**also, **kinds} if also else kinds, positions, cells=cells)

    @property
    def _view(self) -> "_View":
        return _View(self.conformity, self.split, self.groups, self.source.rough_rows())


@dataclass(frozen=True)
class _View:
    """The part of a dataset that travels to workers, which must not be sent its source."""

    conformity: Conformity | None
    split: Split | None
    groups: frozenset[int] | None
    rows: int

    def _sized(self, work: Callable[[Batch], T]) -> Callable[[Batch], T]:
        def sized(batch: Batch) -> T:
            with problem_of_size(self.rows):
                return work(batch)

        return sized

    def applying(self, work: Callable[[Batch], T]) -> Callable[[Batch], T]:
        def applied(batch: Batch) -> T:
            batch = self.conformity(batch) if self.conformity else batch
            if self.split and self.groups is not None:
                wanted = np.zeros(self.split.holdout.folds + 1, bool)
                wanted[list(self.groups)] = True
                batch = batch.keep(wanted.take(self.split.groups(batch)))
            return work(batch)

        return self._sized(applied)

    def applying_by_group(self, work: Callable[[int, Batch], T]) -> Callable[[Batch], dict[int, T]]:
        def applied(batch: Batch) -> dict[int, T]:
            batch = self.conformity(batch) if self.conformity else batch
            if not self.split:
                return {0: work(0, batch)}
            groups = self.split.groups(batch)
            wanted = range(TEST, self.split.holdout.folds) if self.groups is None else self.groups
            order = np.argsort(groups, kind="stable")
            edges = np.searchsorted(
                groups,
                np.arange(TEST, self.split.holdout.folds + 1, dtype=groups.dtype),
                sorter=order,
            )
            members = ((g, order[edges[g - TEST] : edges[g - TEST + 1]]) for g in sorted(wanted))
            return {group: work(group, batch.take(rows)) for group, rows in members if len(rows)}

        return self._sized(applied)
