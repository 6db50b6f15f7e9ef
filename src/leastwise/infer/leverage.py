"""The leverage of whole clusters: the eigenvalues and eigenvectors of each one's z'z."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Integers, Mask

FULL_LEVERAGE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Spectra:
    """The first axis is the clusters. Those of lower rank than the rest are padded with zeros."""

    values: Floats
    """An eigenvalue is the cluster's share of all that is known about one combination."""
    vectors: Floats
    """A row for each value."""
    sums: Floats
    """The weighted sum of z."""

    @classmethod
    def none(cls, width: int) -> "Spectra":
        return cls(np.zeros((0, 0)), np.zeros((0, 0, width)), np.zeros((0, width)))

    @classmethod
    def of_products(cls, products: Floats, sums: Floats) -> "Spectra":
        values, vectors = np.linalg.eigh(products)
        return cls(values.clip(0, 1), np.ascontiguousarray(vectors.mT), sums)

    @classmethod
    def of_rows(cls, rows: Floats, sums: Floats) -> "Spectra":
        """From the weighted rows of z, which is quicker if they are fewer than its columns."""
        values, mixes = np.linalg.eigh(rows @ rows.mT)
        values = np.where(values > 1e-13 * values[:, -1:], values, 0)
        scales = np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0)
        return cls(values.clip(0, 1), scales[..., None] * (mixes.mT @ rows), sums)

    @classmethod
    def joined(cls, parts: Sequence["Spectra"]) -> "Spectra":
        rank = max(part.values.shape[1] * bool(len(part)) for part in parts)
        count, width = sum(map(len, parts)), parts[0].sums.shape[1]
        values, vectors, start = np.zeros((count, rank)), np.zeros((count, rank, width)), 0
        for part in filter(len, parts):
            place = slice(start, start + len(part)), slice(part.values.shape[1])
            values[place], vectors[place], start = part.values, part.vectors, start + len(part)
        return cls(values, vectors, np.concatenate([part.sums for part in parts]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Integers | Mask) -> "Spectra":
        return Spectra(self.values[chosen], self.vectors[chosen], self.sums[chosen])

    @property
    def is_full(self) -> Mask:
        """Whether the cluster alone decides each combination."""
        return self.values > FULL_LEVERAGE

    @property
    def largest(self) -> Floats:
        return self._partial.max(axis=1, initial=0)  # type: ignore[no-any-return]

    @property
    def typical(self) -> Floats:
        """The mean eigenvalue, weighted by itself."""
        return np.vecdot(self._partial, self._partial) / self._partial.sum(axis=1).clip(1e-300)  # type: ignore[no-any-return]

    @property
    def _partial(self) -> Floats:
        return np.where(self.is_full, 0, self.values)

    def inflation(self, power: float) -> Floats:
        """The eigenvalues of (I − z'z)^−power, as a pseudo-inverse."""
        return np.where(self.is_full, np.inf, 1 - self.values) ** -power

    def adjusted(self, scores: Floats, power: float) -> Floats:
        """Each cluster's score, with the shrinkage from fitting that cluster undone."""
        parts = np.vecdot(self.vectors, scores[:, None]) * (self.inflation(power) - 1)
        return scores + (parts[:, None] @ self.vectors)[:, 0]  # type: ignore[no-any-return]
