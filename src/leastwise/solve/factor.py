"""Regress each column of a cross-product matrix on those before it, from left to right.

This is Gram–Schmidt, or an LDLᵀ factorisation, by halves. It runs in float64 or in wide numbers.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.moments.wide import Numbers, like, matmul

_LAPACK_SIZE = 256

Floor = Callable[[Floats], Floats]
"""For combinations of the columns, the sum of squares up to which each counts as zero."""


@dataclass(frozen=True)
class Factor:
    residuals: Numbers
    """Column k holds the combination that is column k less its regression on the kept before it."""
    squares: Numbers
    """Each residual's sum of squares."""
    kept: Mask
    """Whether each residual is above the floor."""


def factorise(gram: Numbers, floor: Floor) -> Factor:
    size = len(gram)
    factor = Factor(like(np.eye(size), gram), gram.diagonal().copy(), np.zeros(size, bool))
    _sweep(gram, 0, factor, floor)
    return factor


def _sweep(gram: Numbers, start: int, factor: Factor, floor: Floor) -> None:
    """Settle the columns from `start`, whose products net of the earlier columns are `gram`."""
    stop = start + len(gram)
    own = slice(start, stop)
    residuals = factor.residuals[:stop]
    if len(gram) == 1:
        factor.squares[start] = gram[0, 0]
        factor.kept[start] = float(gram[0, 0]) > floor(residuals[:, own].astype(float))[0]
        return
    if gram.dtype != object and len(gram) <= _LAPACK_SIZE:
        with suppress(np.linalg.LinAlgError):
            root = np.linalg.cholesky(gram).T
            lengths = root.diagonal()
            candidates = residuals[:, own] @ np.linalg.inv(root / lengths[:, None])
            if (lengths**2 > floor(candidates)).all():
                residuals[:, own], factor.squares[own] = candidates, lengths**2
                factor.kept[own] = True
                return
    half = len(gram) // 2
    middle = start + half
    _sweep(gram[:half, :half], start, factor, floor)
    kept = start + np.flatnonzero(factor.kept[start:middle])
    rest = gram[half:, half:]
    if kept.size:
        overlaps = matmul(residuals[start:middle, kept].T, gram[:half, half:])
        slopes = overlaps / factor.squares[kept, None]
        rest = rest - matmul(overlaps.T, slopes)
        residuals[:middle, middle:stop] -= matmul(residuals[:middle, kept], slopes)
    _sweep(rest, middle, factor, floor)
