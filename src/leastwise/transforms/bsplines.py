"""Spline bases on given knots, as piecewise polynomials. Their columns are those of R."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.piecewise import Pieces


@lru_cache(256)
def b_spline(knots: tuple[float, ...], degree: int, intercept: bool) -> Pieces:
    """`knots` ascend, and the first and last are the boundary. The end pieces go on beyond it."""
    starts, unit = np.unique(knots)[:-1], 1 / (knots[-1] - knots[0])
    table = np.stack([_polynomials(knots, degree, start, start, unit) for start in starts], axis=-1)
    return Pieces(starts, starts, unit, np.ascontiguousarray(table[0 if intercept else 1 :]))


@lru_cache(256)
def natural_spline(knots: tuple[float, ...], intercept: bool) -> Pieces:
    """The cubic B-splines, mixed so as to be straight at the boundary, and straight beyond it."""
    inside = b_spline(knots, 3, True)
    low = inside.table[:, :, 0].copy()
    high = _polynomials(knots, 3, inside.starts[-1], knots[-1], inside.unit)
    first = 0 if intercept else 1
    curvatures = np.column_stack([low[first:, 2], high[first:, 2]]) + 0.0  # no -0.0 picks a sign
    mixes = np.linalg.qr(curvatures, "complete").Q[:, 2:]
    low[:, 2:] = high[:, 2:] = 0
    table = np.concatenate([low[:, :, None], inside.table, high[:, :, None]], axis=-1)
    origins = np.array([knots[0], *inside.starts, knots[-1]])
    return Pieces(origins, origins, inside.unit, np.tensordot(mixes.T, table[first:], 1))


def _polynomials(
    knots: Sequence[float], degree: int, start: float, origin: float, unit: float
) -> Floats:
    """Every B-spline on the piece that begins at `start`, by Cox and de Boor's recurrence.

    Each is a row of coefficients of the powers of (x - origin) * unit.
    """
    padded = np.array([knots[0]] * degree + [*knots] + [knots[-1]] * degree)
    t, splines = (padded - origin) * unit, np.zeros((len(padded) - 1, degree + 1))
    splines[np.searchsorted(padded, start, "right") - 1, 0] = 1
    for order in range(1, degree + 1):
        widths = (padded[order:] - padded[:-order]) * unit
        scaled = splines / np.where(widths > 0, widths, 1)[:, None]
        raised = np.roll(scaled, 1, axis=1)
        rising, falling = raised - t[:-order, None] * scaled, t[order:, None] * scaled - raised
        splines = rising[:-1] + falling[1:]
    return splines
