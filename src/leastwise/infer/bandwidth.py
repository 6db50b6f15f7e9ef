"""Newey-West's lags from the data, and what must then be done for its intervals to hold.

The scores are taken to be AR(1). Their correlation shows in the meats with no lag and with one.
"""

import numpy as np

from leastwise.arrays import Floats

_LEAST_SHARE = 0.5


def andrews_lags(no_lag: Floats, one_lag: Floats, series: Floats, n: float) -> int:
    """Andrews's choice for the combinations in the rows of `series`, each at unit variance."""
    squares, both = (np.vecdot(series @ meat, series) for meat in (no_lag, one_lag))
    varies = squares > 1e-9 * np.abs(no_lag).max(initial=0) * np.vecdot(series, series)
    if not varies.any():
        return 0
    rho = _correlation(both[varies] / squares[varies], n)
    alpha = np.average((2 * rho / (1 - rho**2)) ** 2, weights=((1 + rho) / (1 - rho)) ** 2)
    return int(min(1.1447 * (alpha * n) ** (1 / 3), n - 1))


def unbiased(meat: Floats, no_lag: Floats, one_lag: Floats, lags: int, n: float) -> Floats:
    """The meat, with what it loses to the tapered lags and to the fit put back."""
    sizes, axes = np.linalg.eigh(no_lag)
    varies = sizes > 1e-9 * sizes.max(initial=0)
    roots, axes = np.sqrt(sizes[varies]), axes[:, varies]
    ratios, turn = np.linalg.eigh((axes / roots).T @ one_lag @ (axes / roots))
    rho, window = _correlation(ratios, n), lags + 1
    tapered = 1 - 2 * rho * (1 - rho**window) / (window * (1 - rho**2))
    scales = tapered.clip(_LEAST_SHARE, 1) ** -0.5
    stretch = np.eye(len(meat)) + (axes * roots) @ (turn * (scales - 1)) @ ((axes / roots) @ turn).T
    # Fitting a mean leaves this share, and a slope on a persistent predictor takes as much again.
    fitted = 1 - window / n + (window / n) ** 2 / 3
    return stretch @ meat @ stretch.T / fitted**2  # type: ignore[no-any-return]


def degrees_of_freedom(lags: int, n: float) -> float:
    """Of the χ² that has the variance of Bartlett's estimate."""
    return 1.5 * n / (lags + 1)


def _correlation(ratios: Floats, n: float) -> Floats:
    """From the ratios of the two meats, with Kendall's correction for a short series."""
    rho = ratios - 1
    return (rho + (1 + 3 * rho) / n).clip(1 / n - 1, 1 - 1 / n)
