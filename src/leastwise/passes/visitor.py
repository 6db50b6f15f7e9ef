"""What happens to each batch in a reading. This travels to workers, so it refers to no source."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Integers
from leastwise.moments.engine import problem_of_size
from leastwise.passes.base import Pass
from leastwise.passes.split import TEST, Split
from leastwise.read.batch import Batch
from leastwise.read.cells.adapter import ColumnAdapter
from leastwise.read.labels import Labels
from leastwise.read.merging import merge


@dataclass(slots=True)
class Visitor:
    passes: Sequence[Pass[Any]]
    adapter: ColumnAdapter | None
    split: Split | None
    shown: Collection[int] | None
    rows: int
    """About how many the source has."""

    def __call__(self, batch: Batch) -> tuple[tuple[Any, Any], ...]:
        """Each pass's result and checksum."""
        batch = self.adapter(batch) if self.adapter else batch
        folds, found = self.split.folds(batch) if self.split else None, []
        with problem_of_size(self.rows):
            for one in self.passes:
                visit = one.view.visit_in_pieces if one.view.width else one.view.visit
                results, checksum = {}, None
                for group, rows in self._groups(one, batch, folds):
                    results[group], more = visit(rows, group, one.work)
                    checksum = more if checksum is None else merge(checksum, more)
                found.append((results[None] if one.by is None else results, checksum))
        return tuple(found)

    def _groups(
        self, one: Pass[Any], batch: Batch, folds: Integers | None
    ) -> Iterable[tuple[Any, Batch]]:
        shown = self.shown if one.folds is None else one.folds
        if self.split and folds is not None:
            every = np.arange(TEST, self.split.holdout.folds)
            if one.by == "fold":
                members = _members(Labels(folds - TEST, every))
                return ((f, batch.take(rows)) for f, rows in members if shown is None or f in shown)
            if shown is not None:
                batch = batch.keep(np.isin(every, list(shown)).take(folds - TEST))
        if one.by is None or one.by == "fold":  # with no split, all the rows are fold 0
            return [(None if one.by is None else 0, batch)]
        return ((group, batch.take(rows)) for group, rows in _members(one.by(batch)))


def _members(labels: Labels) -> Iterator[tuple[Any, Integers]]:
    codes, levels = labels.codes, labels.levels.tolist()
    order = np.argsort(codes, kind="stable")
    edges = np.searchsorted(codes, np.arange(len(levels) + 1, dtype=codes.dtype), sorter=order)
    for level, start, stop in zip(levels, edges, edges[1:], strict=False):
        if start < stop:
            yield level, order[start:stop]
