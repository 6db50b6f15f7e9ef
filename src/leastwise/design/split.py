"""Which rows are held out, and which fold each of the others is in.

A row's group depends only on the seed and its position in the source.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from leastwise.arrays import Integers
from leastwise.design.cells import CellSums
from leastwise.errors import DataError, counted, quote
from leastwise.read.batch import Batch, as_labels
from leastwise.read.labels import Levels

TEST = -1
_RUN = 1 << 14
"""Rows are shuffled within runs of this many, and each run gives its share to each group."""


@dataclass(frozen=True)
class Holdout:
    test: float = 0.0
    folds: int = 1
    seed: int = 0
    shuffle: bool = True
    in_time: bool = False
    """Whether the folds are consecutive periods."""

    @property
    def splits(self) -> bool:
        return self.test > 0 or self.folds > 1


@dataclass(frozen=True, eq=False)
class Split:
    holdout: Holdout
    rows: int
    clusters: tuple[str, Levels, Integers] | None = None
    """The column whose levels stay whole, its levels, and the group of each."""

    @classmethod
    def of_rows(cls, holdout: Holdout, rows: int) -> "Split":
        held = round(holdout.test * rows)
        if holdout.test and not 0 < held < rows:
            raise DataError(
                f"Holding out {holdout.test:g} of {counted(rows, 'row')} leaves none to "
                f"{'train' if held else 'test'} on. Change the share."
            )
        _require_enough(rows - held, "row", holdout)
        return cls(holdout, rows)

    @classmethod
    def of_clusters(cls, holdout: Holdout, rows: int, column: str, found: CellSums) -> "Split":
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
        groups = np.full(len(order), TEST)
        groups[order[:training]] = np.arange(training) * holdout.folds // training
        return cls(holdout, rows, (column, found.levels[0], groups))

    def groups(self, batch: Batch) -> Integers:
        """The fold of each row of a batch as it was read, or TEST."""
        if self.clusters:
            column, levels, groups = self.clusters
            # A row with no label trains, and is refused there if it is otherwise usable.
            return (
                np.append(groups, 0).astype(np.int16).take(as_labels(batch[column]).recoded(levels))
            )
        holdout, start = self.holdout, batch.origin.start
        stop = start + batch.size
        if stop > self.rows:
            raise DataError("The data has changed since the fit: it has more rows. Fit it again.")
        if holdout.shuffle:
            runs = [self._shuffled(first) for first in range(start - start % _RUN, stop, _RUN)]
            shuffled = np.concatenate([np.zeros(0, np.int16), *runs])[start % _RUN :][: batch.size]
            if not holdout.in_time:
                return shuffled
            return np.where(shuffled == TEST, TEST, self._in_order(start, stop, self.rows))
        return self._in_order(start, stop, self.rows - round(holdout.test * self.rows))

    def _shuffled(self, start: int) -> Integers:
        holdout, stop = self.holdout, min(start + _RUN, self.rows)
        before, after = round(holdout.test * start), round(holdout.test * stop)
        phase = (start - before) % holdout.folds
        pattern = _pattern(stop - start, holdout.seed, after - before, holdout.folds, phase)
        turn = _mix(holdout.seed, start) % len(pattern)
        return np.concatenate([pattern[turn:], pattern[:turn]])

    def _in_order(self, start: int, stop: int, training: int) -> Integers:
        """Consecutive folds, of the sizes that scikit-learn gives them."""
        folds = self.holdout.folds
        size, extra = divmod(training, folds)
        longer = extra if self.holdout.in_time else np.minimum(np.arange(1, folds + 1), extra)
        ends = np.arange(1, folds + 1) * size + longer
        counts = np.diff(np.clip([0, *ends, stop], start, stop), prepend=start)[1:]
        return np.repeat(np.append(np.arange(folds), TEST).astype(np.int16), counts.clip(0))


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
