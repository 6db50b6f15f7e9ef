"""What happens to each batch in a reading. This travels to workers, so it refers to no source."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import (
    Array,
    looked_up,
    namespace,
    per_row,
    rows_beside,
    take,
)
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
        folds, found = None, []
        with problem_of_size(self.rows):
            for one in self.passes:
                if one.view.any_device and batch.device is not None:
                    with rows_beside(batch.device):
                        folds = self._folds(batch, folds)
                        found.append(self._visit(one, batch, folds, bool(one.view.held)))
                else:
                    folds = self._folds(batch, folds) if self.split else None
                    found.append(self._visit(one, batch, folds, False))
        return tuple(found)

    def _folds(self, batch: Batch, known: Array | None) -> Array | None:
        return self.split and per_row(self.split.folds(batch) if known is None else known)

    def _visit(
        self, one: Pass[Any], batch: Batch, folds: Array | None, in_pieces: bool
    ) -> tuple[Any, Any]:
        visit = one.view.visit_in_pieces if in_pieces or one.view.width else one.view.visit
        results, checksum = {}, None
        for group, rows in self._groups(one, batch, folds):
            results[group], more = visit(rows, group, one.work)
            checksum = more if checksum is None else merge(checksum, more)
        return results[None] if one.by is None else results, checksum

    def _groups(
        self, one: Pass[Any], batch: Batch, folds: Array | None
    ) -> Iterable[tuple[Any, Batch]]:
        shown = self.shown if one.folds is None else one.folds
        if self.split and folds is not None:
            every = np.arange(TEST, self.split.holdout.folds)
            if one.by == "fold":
                members = _members(Labels(folds - TEST, every))
                return ((f, batch.take(rows)) for f, rows in members if shown is None or f in shown)
            if shown is not None:
                batch = batch.keep(looked_up(np.isin(every, list(shown)), folds - TEST))
        if one.by is None or one.by == "fold":  # with no split, all the rows are fold 0
            return [(None if one.by is None else 0, batch)]
        return ((group, batch.take(rows)) for group, rows in _members(one.by(batch)))


def _members(labels: Labels) -> Iterator[tuple[Any, Array]]:
    codes, levels = labels.codes, labels.levels.tolist()
    xp = namespace(codes)
    order = xp.argsort(codes, stable=True)
    each = xp.arange(len(levels) + 1, dtype=codes.dtype, device=codes.device)
    edges = xp.searchsorted(take(codes, order), each).tolist()
    for level, start, stop in zip(levels, edges, edges[1:], strict=False):
        if start < stop:
            yield level, order[start:stop]
