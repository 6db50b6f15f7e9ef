"""Results by fold, and their sums over any set of folds."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from leastwise.read.merging import merge_all


class FoldSums:
    """Folds are added, never subtracted, so that an outlier in one cannot blur the rest."""

    def __init__(self, by_fold: dict[int, Any]) -> None:
        self._by_fold = by_fold
        self._spans: dict[tuple[int, int], Any] = {}

    def total(self, folds: Sequence[int]) -> Any:
        if len(folds) == 1:
            return self._by_fold.get(folds[0])
        runs = [[f for _, f in run] for _, run in groupby(enumerate(folds), lambda p: p[1] - p[0])]
        size = 1 << max(folds).bit_length()
        return merge_all(self._span(0, size, run[0], run[-1] + 1) for run in runs)

    def _span(self, low: int, high: int, start: int, stop: int) -> Any:
        """The sum of the folds from `start` to `stop`, from remembered sums over halves."""
        if stop <= low or high <= start:
            return None
        if high - low == 1:
            return self._by_fold.get(low)
        is_whole = start <= low and high <= stop
        if is_whole and (low, high) in self._spans:
            return self._spans[low, high]
        middle = (low + high) // 2
        found = merge_all(
            self._span(*half, start, stop) for half in ((low, middle), (middle, high))
        )
        if is_whole:
            self._spans[low, high] = found
        return found
