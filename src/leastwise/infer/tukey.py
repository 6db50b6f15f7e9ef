"""The studentised range: the widest gap among k normal means, in estimated standard errors.

SciPy has it too, but takes a hundredth of a second for each value, and a factor may have thousands
of pairs, each with its own degrees of freedom.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from leastwise.arrays import Floats

_WIDEST = 52.0
"""A normal range beyond this has a chance that float64 cannot hold."""
_NODES = np.linspace(0, 1, 800)


def range_p(q: Floats, count: int, df: Floats) -> Floats:
    """The chance of a range above each q, by the trapezium rule over the log of the error."""
    from scipy.special import gammaln

    q, df = np.abs(q)[:, None], np.minimum(df, 1e7)[:, None]
    peak, reach = -np.log1p(q * q / (2 * df)) / 2, 9 / np.sqrt(2 * df)
    start, stop = peak - reach - 30 / df, np.minimum(peak + 2.5, 0) + np.minimum(reach, 3)
    logs, half = start + (stop - start) * _NODES, df / 2
    density = np.log(2) + half * (np.log(half) - 1) - gammaln(half)
    density = density + half * (2 * logs - np.expm1(2 * logs))
    chances = np.exp(density + _log_tail(count)(np.minimum(q * np.exp(logs), _WIDEST)))
    return np.minimum(chances.sum(axis=1) * (stop - start)[:, 0] * _NODES[1], 1)  # type: ignore[no-any-return]


def critical_range(level: float, count: int, df: Floats) -> Floats:
    """The range that has a chance of `level` not to be passed."""
    from scipy.optimize import newton
    from scipy.special import stdtrit

    known, found = ~np.isnan(df), np.full(len(df), np.nan)
    distinct, places = np.unique(df[known], return_inverse=True)

    def excess(logs: Floats) -> Floats:
        return np.log(range_p(np.exp(np.atleast_1d(logs)), count, distinct) / (1 - level))

    if known.any():
        bonferroni = -(2**0.5) * stdtrit(distinct, (1 - level) / (count * (count - 1)))
        roots = newton(excess, np.log(bonferroni), tol=1e-9)
        found[known] = np.exp(np.atleast_1d(roots))[places]
    return found


@lru_cache(8)
def _log_tail(count: int) -> Callable[[Floats], Floats]:
    """The log of the chance that `count` standard normal values span more than a width."""
    from scipy.interpolate import CubicSpline
    from scipy.special import log_ndtr

    widths = _WIDEST * np.linspace(1e-6, 1, 1500) ** 2
    step = 0.05
    highest = widths[:, None] / 2 + np.arange(-9, 9, step)
    below = log_ndtr(highest)
    far = np.exp(log_ndtr(highest - widths[:, None]) - below)
    density = count * np.exp((count - 1) * below - highest**2 / 2) / np.sqrt(2 * np.pi)
    chances = (density * -np.expm1((count - 1) * np.log1p(-far.clip(max=1 - 1e-16)))).sum(
        axis=1
    ) * step
    return CubicSpline(widths, np.log(chances))  # type: ignore[no-any-return]
