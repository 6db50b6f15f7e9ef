"""Newey–West's meat, in a form that adds across consecutive runs of rows.

With Bartlett's weights it is the sum of squares of the scores' moving sums, over L + 1.
"""

import math
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats

MOST_LAGS = 2000


def usual_lags(n: float) -> int:
    """Newey and West's rule of thumb."""
    return math.floor(4 * (n / 100) ** (2 / 9))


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
        moving = np.empty((len(scores), size + lags))
        np.cumsum(scores, axis=1, out=moving[:, :size])
        moving[:, size:] = moving[:, size - 1 : size]
        moving[:, window:] -= moving[:, :-window].copy()
        meat += moving @ moving.T / window
        return cls(meat, lags, scores[:, :lags].copy(), scores[:, max(size - lags, 0) :].copy())

    def __add__(self, later: "Lagged") -> "Lagged":
        lags = self.lags
        apart = np.arange(self.last.shape[1], 0, -1)[:, None] + np.arange(later.first.shape[1])
        across = self.last @ np.maximum(1 - apart / (lags + 1), 0) @ later.first.T
        first, last = np.hstack([self.first, later.first]), np.hstack([self.last, later.last])
        meat = self.meat + later.meat + across + across.T
        return Lagged(meat, lags, first[:, :lags], last[:, max(last.shape[1] - lags, 0) :])
