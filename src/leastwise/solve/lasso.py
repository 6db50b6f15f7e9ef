"""Minimise ½‖y − b·x‖² + α·(ρ·‖b‖₁ + (1 − ρ)/2·‖b‖²), where each row of x is a predictor.

Coefficients that are `bounded` cannot be negative. An active-set method makes one point exact.
With many predictors, compiled coordinate descent follows the path far more quickly.
"""

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.errors import DataError

FEW = 16
"""Up to so many predictors, the exact path takes about as long as loading the kernel would."""


def lasso_path(
    x: Floats,
    y: Floats,
    alphas: Floats,
    l1_ratio: float,
    bounded: Mask,
    start: Floats | None = None,
) -> Floats:
    """Coefficients for falling alphas, each started from those before."""
    coef = np.zeros(len(x)) if start is None else start.copy()
    path = np.zeros((len(alphas), len(x)))
    if len(x) <= FEW:
        for step, alpha in enumerate(alphas):
            path[step] = coef = lasso_exactly(x, y, alpha, l1_ratio, bounded, coef)
        return path
    from leastwise.moments.compiled.coordinates import descend

    x, residual = np.ascontiguousarray(x), y - coef @ x
    squares, pulls = np.einsum("ij,ij->i", x, x), _strengths(x @ residual, bounded)
    for step, alpha in enumerate(alphas):
        l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
        working = (coef != 0) | (pulls > l1)
        while True:
            descend(x, squares, working, l1, l2, bounded, coef, residual)
            pulls = _strengths(x @ residual, bounded)
            if not (wanted := (pulls > l1) & ~working).any():
                break
            working |= wanted
        path[step] = coef
    return path


def _strengths(pulls: Floats, bounded: Mask) -> Floats:
    """How hard each coefficient is pulled from zero, in a direction that it may take."""
    return np.where(bounded, pulls, np.abs(pulls))


def later_twins(x: Floats) -> list[int]:
    """The predictors that repeat an earlier one, but for their sign."""
    marks = np.abs(x @ (np.cos(np.arange(len(x))) @ x))  # twins have the same mark
    order = np.argsort(marks)
    close = np.diff(marks[order]) <= 1e-11 * marks.max()
    twins = []
    for place in np.flatnonzero(close):
        if not place or not close[place - 1]:
            first, *later = sorted(
                order[place : place + 1 + np.append(close[place:], False).argmin()]
            )
            twins += [j for j in later if abs(x[j] @ x[first]) >= (1 - 1e-13) * (x[j] @ x[j])]
    return twins


def lasso_exactly(
    x: Floats, y: Floats, alpha: float, l1_ratio: float, bounded: Mask, start: Floats
) -> Floats:
    """Newton steps on the non-zero coefficients, until the optimality conditions hold."""
    l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
    coef, signs = start.copy(), np.sign(start)
    lengths = np.sqrt(np.einsum("ij,ij->i", x, x))
    for _ in range(20 * len(x) + 100):
        pulls = x @ (y - coef @ x) - l2 * coef
        tolerance = 1e-14 * (lengths * (np.linalg.norm(y) + np.abs(coef) @ lengths) + l1)
        if (np.abs(pulls - l1 * signs) <= tolerance)[signs != 0].all():
            excess = np.where(signs == 0, _strengths(pulls, bounded) - l1 - tolerance, 0)
            if excess.max() <= 0:
                return coef
            signs[excess.argmax()] = np.sign(pulls[excess.argmax()])
        active = signs.nonzero()[0]
        # The slight damping gives dependent columns a step, which runs until one reaches zero.
        damping = l2 + 1e-14 * lengths[active] ** 2
        step = _newton(x[active], damping, (pulls - l1 * signs)[active], l2)
        crossing = (coef[active] + step) * signs[active] < 0
        reach = np.where(crossing, -coef[active] / np.where(crossing, step, 1), 1)
        coef[active] += reach.min() * step
        if crossing.any():
            coef[active[reach.argmin()]] = signs[active[reach.argmin()]] = 0
    raise DataError("The penalised fit did not converge. Use a larger alpha, or fewer terms.")


def _newton(x: Floats, damping: Floats, pulls: Floats, l2: float) -> Floats:
    """Solve (x·xᵀ + damping)·step = pulls, in the smaller of x's two dimensions."""
    if len(x) <= x.shape[1] or l2 < 1e-8:
        return np.asarray(np.linalg.solve(x @ x.T + np.diag(damping), pulls), float)
    eased = x / damping[:, None]
    inner = np.linalg.solve(x.T @ eased + np.eye(x.shape[1]), pulls @ eased)
    return pulls / damping - eased @ inner
