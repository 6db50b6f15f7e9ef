"""Regress each column of a cross-product matrix on those before it, from left to right.

This is Gram–Schmidt, or an LDLᵀ factorisation, by halves. It runs in float64 or in long numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.moments.multiprecision import Numbers, from_parts, like, matmul, working_precision

_LAPACK_SIZE = 256

Floor = Callable[[Floats, Integers | slice], Floats]
"""For combinations of some columns, the sum of squares up to which each counts as zero.

The combinations are the residuals of the last of those columns, in order.
"""


@dataclass(frozen=True)
class Factor:
    residuals: Numbers
    """Column k holds the combination that is column k less its regression on the kept before it."""
    squares: Numbers
    """Each residual's sum of squares."""
    kept: Mask
    """Whether each residual is above the floor."""


def factorise(gram: Numbers, floor: Floor) -> Factor:
    if whole := _by_cholesky(gram, None, floor):
        return whole
    size = len(gram)
    factor = Factor(like(np.eye(size), gram), gram.diagonal().copy(), np.zeros(size, bool))
    _sweep(gram, 0, factor, floor)
    return factor


def factorise_precisely(
    gram: Floats, precise: Integers, parts: Floats, floor: Floor, point: Floats
) -> tuple[Factor, Floats, Floats]:
    """Also each residual's product with the last column, and its value at a point.

    `parts` are the rows of the `precise` columns, among which is the last. Those columns are
    regressed on each other in long numbers. With their residuals in their place, float64 will do.
    """
    barred = np.zeros(len(precise), bool)

    def inner_floor(vectors: Floats, columns: Integers | slice) -> Floats:
        floors = floor(vectors, precise[columns])
        return np.where(vectors[barred[columns]].any(axis=0), np.inf, floors)

    def restored(vectors: Floats) -> Floats:
        """Combinations of the first few new columns, as combinations of the old."""
        own, vectors = precise[precise < len(vectors)], vectors.copy()
        vectors[own] = basis[: len(own), : len(own)] @ vectors[own]
        return vectors

    while True:
        changed, probes = gram.copy(), np.array([parts[0, -1], point])
        with working_precision():
            rows = from_parts(*parts)
            inner = factorise(rows[:, precise], inner_floor)
            long_probes = np.array([rows[-1, precise], from_parts(point[precise])])
            probes[:, precise] = matmul(long_probes, inner.residuals)
            rows = matmul(inner.residuals.T, rows)
            rows[:, precise] = matmul(rows[:, precise], inner.residuals)
            basis, rows = inner.residuals.astype(float), rows.astype(float)
        changed[precise], changed[:, precise] = rows, rows.T
        outer = factorise(changed, lambda vectors, columns: floor(restored(vectors), columns))
        # A column that proves to depend on the others must play no part in later residuals.
        if not (lost := inner.kept & ~outer.kept[precise])[:-1].any():
            overlaps, values = probes @ outer.residuals
            return Factor(restored(outer.residuals), outer.squares, outer.kept), overlaps, values
        barred |= lost


def _by_cholesky(gram: Numbers, earlier: Floats | None, floor: Floor) -> Factor | None:
    """If every column is kept. `earlier` holds their residuals on the columns before these."""
    if gram.dtype == object or len(gram) > _LAPACK_SIZE:
        return None
    try:
        root = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return None
    lengths = root.diagonal()
    residuals: Numbers = np.linalg.inv((root / lengths).T)
    residuals, squares = residuals if earlier is None else earlier @ residuals, lengths * lengths
    kept = squares > floor(residuals, slice(len(residuals)))
    return Factor(residuals, squares, kept) if kept.all() else None


def _sweep(gram: Numbers, start: int, factor: Factor, floor: Floor) -> None:
    """Settle the columns from `start`, whose products net of the earlier columns are `gram`."""
    stop = start + len(gram)
    own = slice(start, stop)
    residuals = factor.residuals[:stop]
    if len(gram) == 1:
        factor.squares[start] = gram[0, 0]
        least = floor(residuals[:, own].astype(float), slice(stop))[0]
        factor.kept[start] = float(gram[0, 0]) > least
        return
    if len(gram) < len(factor.kept) and (found := _by_cholesky(gram, residuals[:, own], floor)):
        residuals[:, own], factor.squares[own], factor.kept[own] = (
            found.residuals,
            found.squares,
            True,
        )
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
