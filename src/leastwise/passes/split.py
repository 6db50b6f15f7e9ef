"""Which rows are held out, and which fold each of the others is in."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from leastwise.arrays import Array, Floats, Integers, looked_up, namespace, per_row, to_host
from leastwise.design.cells import CellSums
from leastwise.design.evaluate import Evaluator
from leastwise.errors import DataError, counted, quote
from leastwise.formula.syntax import name
from leastwise.options.holdout import Holdout
from leastwise.read.batch import Batch, as_labels
from leastwise.read.labels import Labels, Levels
from leastwise.transforms.dates import Date

TEST = -1
_RUN = 1 << 14
"""Rows are shuffled within runs of this many, and each run gives its share to each group."""


@dataclass(frozen=True, eq=False)
class Split(ABC):
    holdout: Holdout

    needs_positions = False

    @abstractmethod
    def folds(self, batch: Batch) -> Array:
        """The fold of each row of a batch as it was read, or TEST."""


@dataclass(frozen=True, eq=False)
class RowSplit(Split):
    """A row's fold depends only on the seed and its position in the source."""

    rows: int

    needs_positions = True

    @classmethod
    def of(cls, holdout: Holdout, rows: int) -> "RowSplit":
        fold_ends(holdout, rows)
        return cls(holdout, rows)

    def folds(self, batch: Batch) -> Array:
        start, stop = batch.origin.start, batch.origin.start + batch.size
        if stop > self.rows:
            raise DataError("The data has changed since the fit: it has more rows. Fit it again.")
        none = per_row(np.zeros(0, np.int16))
        if self.holdout.shuffle:
            runs = self._shuffled(range(start - start % _RUN, stop, _RUN))
            return namespace(none).concat([none, *runs])[start % _RUN :][: batch.size]
        ends = [0, *fold_ends(self.holdout, self.rows), stop]
        sizes = np.diff(np.clip(ends, start, stop)).clip(0)
        runs = (
            per_row(np.broadcast_to(*run))
            for run in zip(_in_order(self.holdout), sizes, strict=True)
        )
        return namespace(none).concat([*runs])

    def _shuffled(self, starts: range) -> Iterator[Array]:
        """Each run is a turn of one of a few patterns, so only those are sent to a device."""
        holdout = self.holdout
        placed = cache(lambda *which: per_row(_pattern(*which)))
        for start in starts:
            stop = min(start + _RUN, self.rows)
            before, after = round(holdout.test * start), round(holdout.test * stop)
            phase = (start - before) % holdout.folds
            pattern = placed(stop - start, holdout.seed, after - before, holdout.folds, phase)
            turn = _mix(holdout.seed, start) % (stop - start)
            yield from (pattern[turn:], pattern[:turn])


@dataclass(frozen=True, eq=False)
class ClusterSplit(Split):
    column: str
    levels: Levels
    fold_of_level: Integers

    @classmethod
    def of(cls, holdout: Holdout, rows: int, column: str, found: CellSums) -> "ClusterSplit":
        """`found` has each cluster's count of rows, and the sum of their positions."""
        sizes, positions = found.sums.T
        order = np.argsort(positions / sizes, kind="stable")
        if holdout.shuffle:
            order = order[permutation(len(order), holdout.seed)]
        held = 0
        if holdout.test:
            if len(order) < 2:
                raise DataError(f"{quote(column)} has one cluster, so none can be held out.")
            totals = np.cumsum(sizes[order[:0:-1]])
            held = 1 + int(np.abs(totals - round(holdout.test * rows)).argmin())
        training = len(order) - held
        _require_enough(training, "cluster", holdout)
        # A row with no label trains, and is refused there if it is otherwise usable.
        folds = np.append(np.full(len(order), TEST), 0).astype(np.int16)
        folds[order[:training]] = np.arange(training) * holdout.folds // training
        return cls(holdout, column, found.levels[0], folds)

    def folds(self, batch: Batch) -> Array:
        return looked_up(self.fold_of_level, as_labels(batch[self.column]).recoded(self.levels))


@dataclass(frozen=True, eq=False)
class PeriodSplit(Split):
    column: str
    starts: Floats
    """The first time of each period but the first."""

    def folds(self, batch: Batch) -> Array:
        times = np.nan_to_num(times_in(batch, self.column), nan=-np.inf)
        return _in_order(self.holdout).take(np.searchsorted(self.starts, times, "right"))


def times_in(batch: Batch, column: str) -> Floats:
    times = to_host(Evaluator(batch, {})(name(column)))
    words = batch[column]
    if isinstance(words, Labels) and (odd := np.isnan(times) & (words.codes >= 0)).any():
        row = int(odd.argmax())
        raise DataError(
            f"At {batch.place(row)}, the time {quote(column)} is "
            f"{quote(words.levels[words.codes[row]])}, which {Date.no_value}."
        )
    return times


def fold_ends(holdout: Holdout, rows: int) -> Integers:
    """Where each fold of consecutive rows ends, at the sizes that scikit-learn gives them."""
    held, folds = round(holdout.test * rows), np.arange(1, holdout.folds + 1)
    if holdout.test and not 0 < held < rows:
        raise DataError(
            f"Holding out {holdout.test:g} of {counted(rows, 'row')} leaves none to "
            f"{'train' if held else 'test'} on. Change the share."
        )
    _require_enough(rows - held, "row", holdout)
    size, extra = divmod(rows - held, holdout.folds)
    return folds * size + (extra if holdout.in_time else np.minimum(folds, extra))


def _in_order(holdout: Holdout) -> Integers:
    return np.append(np.arange(holdout.folds), TEST).astype(np.int16)


def _require_enough(count: int, noun: str, holdout: Holdout) -> None:
    if count < holdout.folds > 1:
        raise DataError(
            f"Cross-validation needs {holdout.folds} groups, but there "
            f"{'is' if count == 1 else 'are'} only {counted(count, noun)}. Use fewer folds, or "
            "with a penalty give its alpha."
        )


@lru_cache(64)
def _pattern(size: int, seed: int, held: int, folds: int, phase: int) -> Integers:
    ranks = permutation(size, seed)
    return np.where(ranks < held, TEST, (ranks - held + phase) % folds).astype(np.int16)


@lru_cache(4)
def permutation(size: int, seed: int) -> Integers:
    """Our own, because NumPy's may change between its releases."""
    return np.argsort(_mix(_mix(seed, 0), np.arange(size, dtype=np.uint64)))


def _mix(seed: int, index: int | Integers) -> int:
    """The SplitMix64 generator's output at an index, or at each of an array of them."""
    mask = 2**64 - 1
    x = ((index + 1) * 0x9E3779B97F4A7C15 + (seed & mask)) & mask
    x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & mask
    x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & mask
    return x ^ (x >> 31)  # type: ignore[return-value]
