"""Newey–West's meat, in a form that adds across consecutive runs of rows.

With Bartlett's weights it is the sum of squares of the scores' moving sums, over L + 1.
"""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats

_CACHED_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class Lagged:
    meat: Floats
    lags: int
    first: Floats
    last: Floats
    """The scores at each end, a column a row, which the neighbouring runs still need."""

    @classmethod
    def of(cls, scores: Floats, lags: int, frequency: Floats | None = None) -> "Lagged":
        """`scores` has a column for each row of data."""
        window = lags + 1
        meat = np.zeros((len(scores),) * 2)
        if frequency is not None:
            # Once copies of a row fill a window, each further copy adds the same amount.
            meat += window * (scores * np.maximum(frequency - window, 0)) @ scores.T
            scores = np.repeat(scores, np.minimum(frequency, window).astype(int), axis=1)
        size = scores.shape[1]
        padded = np.zeros((len(scores), size + 2 * lags))
        padded[:, lags : lags + size] = scores
        run = max(_CACHED_CELLS // max(len(scores), 1), 8 * window)
        for start in range(0, size + lags, run):
            moving = _moving_sums(padded[:, start : start + run + lags], window)
            meat += moving @ moving.T / window
        return cls(meat, lags, scores[:, :lags].copy(), scores[:, max(size - lags, 0) :].copy())

    def __add__(self, later: "Lagged") -> "Lagged":
        lags = self.lags
        apart = np.arange(self.last.shape[1], 0, -1)[:, None] + np.arange(later.first.shape[1])
        across = self.last @ np.maximum(1 - apart / (lags + 1), 0) @ later.first.T
        first, last = np.hstack([self.first, later.first]), np.hstack([self.last, later.last])
        meat = self.meat + later.meat + across + across.T
        return Lagged(meat, lags, first[:, :lags], last[:, max(last.shape[1] - lags, 0) :])


def _moving_sums(values: Floats, window: int) -> Floats:
    """Sums of each full window along the rows, by doubling, which is quicker than `cumsum`."""
    if window == 1:
        return values
    half = window // 2
    halves = _moving_sums(values, half)
    sums = halves[:, :-half] + halves[:, half:]
    return sums[:, :-1] + values[:, window - 1 :] if window % 2 else sums
