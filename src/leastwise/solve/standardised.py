"""A problem with its predictors at unit variance and its rows at unit total weight.

It is made from the moments or, if the terms outnumber the rows, from the rows themselves.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.errors import OptionError
from leastwise.moments.moments import Moments
from leastwise.solve.solution import TARGET, Solution, has_intercept, residual_vectors


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of a block about a centre, times the roots of their weights. They add, as moments do."""

    values: Floats
    centre: Floats

    def __add__(self, other: "Rows") -> "Rows":
        moved = other.values + np.outer(other.values[:, 0], other.centre - self.centre)
        return Rows(np.vstack([self.values, moved]), self.centre)

    @cached_property
    def weight(self) -> float:
        return float(self.values[:, 0] @ self.values[:, 0])

    @cached_property
    def offsets(self) -> Floats:
        """From the centre to the means."""
        return self.values[:, 0] @ self.values / self.weight

    @property
    def means(self) -> Floats:
        return self.centre + self.offsets

    @property
    def spreads(self) -> Floats:
        squares = np.einsum("ij,ij->j", self.values, self.values) / self.weight
        return np.sqrt(np.maximum(squares - self.offsets**2, 0))  # type: ignore[no-any-return]

    def squares(self, vectors: Floats, centre: Floats) -> Floats:
        """As `Moments.squares`."""
        images = vectors @ self.values.T
        images += np.outer(vectors @ (self.centre - centre), self.values[:, 0])
        return np.einsum("ij,ij->i", images, images)  # type: ignore[no-any-return]


Sums = Moments | Rows


def mean_squared_errors(sums: Sums, coefs: Floats, columns: Integers) -> Floats:
    """Of each row of coefficients."""
    return sums.squares(residual_vectors(coefs, columns, sums.centre), sums.centre) / sums.weight


class Standardised:
    def __init__(self, sums: Sums, columns: Integers) -> None:
        self.sums, self.columns, self.intercept = sums, columns, has_intercept(columns)
        self._used = np.append(columns[int(self.intercept) :], TARGET)
        if len(self._used) == 1:
            raise OptionError("A penalty needs at least one predictor to shrink.")
        every = sums.offsets if isinstance(sums, Rows) else sums.gram[0] / sums.weight
        self._offsets, spreads = every[self._used], sums.spreads[self._used]
        self._means = sums.centre[self._used] + self._offsets
        self._varies = spreads > 1e-7 * np.abs(self._offsets)  # a constant leaves only rounding
        self._scales = np.where(self._varies, spreads, 1)
        self.scales = self._scales[:-1]

    @cached_property
    def root(self) -> tuple[Floats, Floats]:
        """x, with a row for each predictor, and y, whose cross-products are the data's."""
        if isinstance(self.sums, Rows):
            rows = self.sums.values / math.sqrt(self.sums.weight)
            root = (rows.T[self._used] - np.outer(self._offsets, rows[:, 0])) * self._varies[
                :, None
            ]
            if not self.intercept:
                root += np.outer(self._means, rows[:, 0])
            root /= self._scales[:, None]
        else:
            lengths = np.sqrt(self._gram.diagonal())
            divisors = np.where(lengths > 0, lengths, 1)
            values, vectors = np.linalg.eigh(self._gram / np.outer(divisors, divisors))
            root = vectors * np.sqrt(values.clip(0)) * lengths[:, None]
        return root[:-1], root[-1] * self._scales[-1]

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats, Floats]:
        """Of the predictors' cross-products: the eigenvalues, the vectors, and y's pull on each."""
        if isinstance(self.sums, Rows):
            vectors, roots, right = np.linalg.svd(self.root[0], full_matrices=False)
            return roots**2, vectors, roots * (right @ self.root[1])
        values, vectors = np.linalg.eigh(self._gram[:-1, :-1])
        pulls = self._gram[-1, :-1] @ vectors * self._scales[-1]
        is_real = values > 4e-16 * values[-1]
        vectors[self._gram.diagonal()[:-1] == 0] = 0
        return values * is_real, vectors, pulls * is_real

    @cached_property
    def _gram(self) -> Floats:
        """With the target last, and scaled too."""
        assert isinstance(self.sums, Moments)
        gram = self.sums.gram.take(self._used, 0).take(self._used, 1) / self.sums.weight
        gram -= np.outer(self._offsets, self._offsets)
        gram[~self._varies] = gram[:, ~self._varies] = 0
        if not self.intercept:
            gram += np.outer(self._means, self._means)
        gram /= np.outer(self._scales, self._scales)
        return gram

    def in_units(self, scaled: Floats) -> Floats:
        """Rows of scaled coefficients in the data's units, with their intercepts."""
        slopes = scaled / self.scales
        if not self.intercept:
            return slopes
        return np.column_stack([self._means[-1] - slopes @ self._means[:-1], slopes])

    def residuals(self, scaled: Floats | Sequence[Floats]) -> Floats:
        """`Solution.residual` for each row of scaled coefficients."""
        vectors = residual_vectors(self.in_units(np.array(scaled)), self.columns, self.sums.centre)
        if self.intercept:  # the residuals add up to zero, which is surer than the far intercept
            vectors[:, 0] = -vectors[:, self._used] @ self._offsets
        return vectors

    def rss(self, scaled: Floats | Sequence[Floats]) -> Floats:
        return self.sums.squares(self.residuals(scaled), self.sums.centre)

    def solution(self, scaled: Floats) -> Solution:
        coef, centre = self.in_units(scaled[None])[0], self.sums.centre
        rss, tss = self.rss([scaled, scaled * 0]).tolist()
        residual, nulls = self.residuals([scaled])[0], np.zeros((0, len(centre)))
        return Solution(self.columns, centre, coef, residual, rss, tss - rss, nulls, coef[:0], None)

    def least_norm(self) -> tuple[Solution, int]:
        """The least-squares optimum whose slopes are shortest in the data's units, and its rank."""
        x, y = self.root
        slopes, _, rank, _ = np.linalg.lstsq(x.T * self.scales, y)
        return self.solution(slopes * self.scales), int(rank) + self.intercept
