"""Whether a figure is the statistic that it claims to be, given that both were rounded."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.read.totals.suspects import Suspect

PROOF = 1e-3
"""Figures prove a summary if an ordinary row would agree as well by at most this chance."""
_FLOAT32 = 1e-6
_ROWS_FOR_MEDIAN = 1 << 16


def last_place(claimed: Floats) -> Floats:
    """The unit of the last decimal shown: 0.01 for 2.35."""
    shown = [claimed == claimed.round(decimals) for decimals in range(7)]
    unit = np.select(shown, [10.0**-decimals for decimals in range(7)])
    return np.asarray(unit + _FLOAT32 * abs(claimed))


def is_near(claimed: Floats, due: Floats) -> Mask:
    return abs(claimed - due) <= 0.6 * last_place(claimed)


def is_sum(claimed: Floats, total: Floats, count: Floats) -> Mask:
    """Each cell may have been rounded after the total was taken."""
    drift = np.clip(last_place(claimed) * np.sqrt(count), 2e-3 * abs(total), 0.02 * abs(total))
    return is_near(claimed, total) | (abs(claimed - total) <= drift)


def chance_of(claimed: Floats, scale: Floats, miss: Floats | float = 0) -> Floats:
    """Of coming so near a figure by luck, among values of this scale. A zero tells nothing."""
    unit = last_place(claimed)
    return np.where(abs(claimed) > 0, (unit + np.abs(miss)) / (unit + abs(scale)), 1.0)


@dataclass(frozen=True)
class Statistics:
    """Those of each column of some rows. They add, so that a table can be read in runs."""

    sums: Floats
    """Over the rows that have both column i and column j: of 1, of i, and of i times j."""
    extremes: Floats
    first_rows: Floats

    @classmethod
    def of(cls, rows: Floats) -> "Statistics":
        known, values = np.isfinite(rows) * 1.0, np.where(np.isfinite(rows), rows, 0)
        sums = np.stack([known.T @ known, values.T @ known, values.T @ values])
        extremes = np.fmax.reduce(np.stack([-rows, rows]), 1, initial=np.nan)
        return cls(sums, extremes, rows[:_ROWS_FOR_MEDIAN])

    def __add__(self, other: "Statistics") -> "Statistics":
        rows = np.concatenate([self.first_rows, other.first_rows])[:_ROWS_FOR_MEDIAN]
        return Statistics(self.sums + other.sums, np.fmax(self.extremes, other.extremes), rows)

    def chance(self, suspect: Suspect | None, claimed: Floats) -> float:
        """That an ordinary row would agree as well as this one. Infinite if a figure disagrees."""
        if suspect is None:
            return 1.0 if np.isnan(claimed).all() else np.inf
        n, total = np.diag(self.sums[0]), np.diag(self.sums[1])
        least, most = -self.extremes[0], self.extremes[1]
        # A key that all rows share cannot tell, nor can a counter that runs on.
        is_idle = np.isnan(claimed + least) | ((claimed == least) & (least == most))
        is_idle |= (most - least == n - 1) & (claimed == most + 1) & (n > 2)
        agrees = self._agrees(suspect.statistic, claimed)
        chance = chance_of(claimed, most - least).prod(where=agrees & ~is_idle)
        summed = is_sum(claimed, total, n)
        if suspect.statistic == "sum" and (summed & (n > 1) & (total != 0)).any():
            chance *= chance_of(claimed, total, claimed - total).prod(where=summed & (n > 1))
            chance *= 0.01 if suspect.label else 0.1  # few real rows have such a label
            # Any score of 1 to 5 is about the mean, so a mean must be given finely to count.
            is_fine = chance_of(claimed, most - least) < 0.1
            is_mean = is_fine & (agrees | self._is_weighted_mean(claimed, summed))
            agrees = summed | is_mean | (claimed == n)
        return float(chance) if (agrees | is_idle).all() else np.inf

    def _agrees(self, statistic: str, claimed: Floats) -> Mask:
        """Beside its sums, a total may show means, so those are what it is compared with here."""
        n, total, squares = map(np.diag, self.sums)
        least, most, mean = -self.extremes[0], self.extremes[1], total / n
        variances = (squares - total * mean).clip(0) / np.stack([n, n - 1])
        if statistic == "median":
            offsets, unit = self.first_rows - claimed, last_place(claimed)
            beyond = np.maximum((offsets < -unit).sum(0), (offsets > unit).sum(0))
            is_possible = (claimed - mean) ** 2 <= variances[0]
            return np.asarray(2 * beyond <= n if len(offsets) < _ROWS_FOR_MEDIAN else is_possible)
        due = {"min": [least], "max": [most], "range": [most - least], "count": [n]}
        due |= {"var": list(variances), "sd": list(np.sqrt(variances))}
        return np.asarray(is_near(claimed, np.array(due.get(statistic, [mean]))).any(0))

    def _is_weighted_mean(self, claimed: Floats, summed: Mask) -> Mask:
        """By a column that is summed, as a price or a rate is in a row of totals."""
        near = abs(self.sums[2] / self.sums[1] - claimed) <= last_place(claimed)
        return np.asarray(near[summed].any(0))
