"""What happens to each batch in a reading. This travels to workers, so it refers to no source."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Integers
from leastwise.moments.engine import problem_of_size
from leastwise.passes.base import Pass
from leastwise.passes.split import TEST, Split
from leastwise.read.batch import Batch
from leastwise.read.cells.conform import Conformity
from leastwise.read.labels import Labels
from leastwise.read.merging import merge


@dataclass(slots=True)
class Visitor:
    passes: Sequence[Pass[Any]]
    conformity: Conformity | None
    split: Split | None
    shown: Collection[int] | None
    rows: int
    """About how many the source has."""

    def __call__(self, batch: Batch) -> tuple[tuple[Any, Any], ...]:
        """Each pass's result and checksum."""
        batch = self.conformity(batch) if self.conformity else batch
        folds = self.split.folds(batch) if self.split else None
        with problem_of_size(self.rows):
            return tuple([self._visit(each, batch, folds) for each in self.passes])

    def _visit(self, one: Pass[Any], batch: Batch, folds: Integers | None) -> tuple[Any, Any]:
        shown = self.shown if one.folds is None else one.folds
        if self.split and folds is not None:
            count = self.split.holdout.folds
            if one.by == "fold":
                return _by_group(one, batch, Labels(folds - TEST, np.arange(TEST, count)), shown)
            if shown is not None:
                wanted = np.zeros(count + 1, bool)
                wanted[list(shown)] = True
                batch = batch.keep(wanted.take(folds))
        if one.by is None:
            return one.view.visit(batch, None, one.work)
        if one.by == "fold":  # with no split, all the rows are fold 0
            result, checksum = one.view.visit(batch, 0, one.work)
            return {0: result}, checksum
        return _by_group(one, batch, one.by(batch), None)


def _by_group(
    one: Pass[Any], batch: Batch, labels: Labels, wanted: Collection[Any] | None
) -> tuple[Any, Any]:
    results, checksum = {}, None
    for group, rows in _members(labels):
        if wanted is None or group in wanted:
            results[group], more = one.view.visit(batch.take(rows), group, one.work)
            checksum = merge(checksum, more)
    return results, checksum


def _members(labels: Labels) -> Iterator[tuple[Any, Integers]]:
    codes, levels = labels.codes, labels.levels.tolist()
    order = np.argsort(codes, kind="stable")
    edges = np.searchsorted(codes, np.arange(len(levels) + 1, dtype=codes.dtype), sorter=order)
    for level, start, stop in zip(levels, edges, edges[1:], strict=False):
        if start < stop:
            yield level, order[start:stop]
