"""Degrees of freedom for CR2 and CR3: those of the χ² with the variance estimate's two moments.

The moments are taken under Imbens and Kolesár's working model, in which the rows of a cluster
share one random effect. With H a cluster's z'z and m its sum of z, its score u then has the
covariance Q = σ²H + ρmm'. What is seen of it is t = (I − H)^−power (u − HΣu), and the meat is
Σtt'. So all follows from Γ, the covariances between the clusters' t.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats
from leastwise.infer.leverage import Spectra

_CACHED_CELLS = 1 << 16
_MANY_ROWS, _MOST_WORK = 500, 2e10
_LARGEST_JOINT = 2500
"""Clusters times restrictions, up to which Γ is written out."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The clusters that are not kept one by one. Each t is taken as independent of the others."""

    meat: Floats
    weighted: Floats
    """Their meat again, with each cluster's part times its leverage in a typical direction."""
    directions: float
    """How many directions a typical cluster has leverage in."""


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    clusters: Spectra
    power: float
    own: float
    """σ², the variance of a row's own error."""
    shared: float
    """ρ, the variance of a cluster's effect."""
    pool: Pool | None = None

    @np.errstate(all="ignore")
    def each(self, z: Floats) -> Floats:
        """For each row of z by itself."""
        count, _, width = self.clusters.vectors.shape
        moments, cells = self._moments, count * width
        if len(z) >= _MANY_ROWS and self._suits_polynomials:
            moments, cells = self._moments_by_polynomials, width * width
        step = max(_CACHED_CELLS // max(cells, 1), 32)
        runs = (moments(z[start : start + step]) for start in range(0, len(z), step))
        mean, squares = np.hstack([np.zeros((2, 0)), *runs])
        if self.pool:
            meat, weighted = (np.vecdot(z @ m, z) for m in (self.pool.meat, self.pool.weighted))
            mean, squares = mean + meat, squares + meat * weighted
        return mean * mean / squares  # type: ignore[no-any-return]

    def together(self, basis: Floats) -> float:
        """Of the Wishart with the same total variance: Pustejovsky and Tipton's HTZ."""
        size = len(basis)
        mean = self._blocks(basis)[0].sum(axis=0)
        if self.pool:
            mean += basis @ self.pool.meat @ basis.T
        values, vectors = np.linalg.eigh(mean)
        if not values[0] > 0:
            return 0.0
        basis = (vectors / np.sqrt(values)).T @ basis
        variance = _total_variance(*self._blocks(basis))
        if self.pool:
            meat, weighted = (basis @ m @ basis.T for m in (self.pool.meat, self.pool.weighted))
            directions = min(np.trace(meat), self.pool.directions)
            variance += np.vdot(meat, weighted) + directions * np.trace(weighted)
        return float(size * (size + 1) / variance)

    @cached_property
    def total_covariance(self) -> Floats:
        """ΣQ."""
        roots = np.sqrt(self.clusters.values)[..., None] * self.clusters.vectors
        roots, sums = roots.reshape(-1, roots.shape[2]), self.clusters.sums
        total = self.own * roots.T @ roots + self.shared * sums.T @ sums
        return total + self.pool.meat if self.pool else total

    def _factors(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """A, B and P, a matrix a cluster, with Γ_gh = [g = h] A_g A_g' + P_g B_h' + B_g P_h'."""
        values, vectors, sums = self.clusters.values, self.clusters.vectors, self.clusters.sums
        adjusted = (z @ vectors.mT) * self.clusters.inflation(self.power)[:, None]
        effects = adjusted @ (vectors @ sums[..., None])
        fitted = (adjusted * values[:, None]) @ vectors
        pulls = fitted @ (self.total_covariance / 2 - self.own * np.eye(z.shape[1]))
        pulls -= effects * (self.shared * sums[:, None])
        alone = adjusted * np.sqrt(self.own * values[:, None]), effects * self.shared**0.5
        return np.concatenate(alone, axis=2), fitted, pulls

    def _blocks(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Γ_gg, B and P."""
        alone, fitted, pulls = self._factors(z)
        cross = pulls @ fitted.mT
        return alone @ alone.mT + cross + cross.mT, fitted, pulls

    def _moments(self, z: Floats) -> Floats:
        """tr Γ and tr Γ² for each row of z."""
        alone, fitted, pulls = (factor.swapaxes(0, 1) for factor in self._factors(z))
        cross = 2 * np.einsum("ngp,ngp->ng", pulls, fitted)
        diagonal = np.einsum("ngr,ngr->ng", alone, alone) + cross
        off_diagonal = (_squared_norms(pulls, fitted) - np.vecdot(cross, cross)).clip(0)
        return np.array([diagonal.sum(axis=1), np.vecdot(diagonal, diagonal) + off_diagonal])

    def _moments_by_polynomials(self, z: Floats) -> Floats:
        """The same, as a quadratic and a quartic in z, whose cost is not by the cluster."""
        first, second = np.triu_indices(z.shape[1])
        products, (quadratic, quartic) = z[:, first] * z[:, second], self._polynomials
        return np.array([products @ quadratic, np.vecdot(products @ quartic, products)])

    @cached_property
    def _suits_polynomials(self) -> bool:
        count, _, width = self.clusters.vectors.shape
        is_quicker = width**2 < 50 * count and count**2 * width**4 < _MOST_WORK
        # Terms that are hugely inflated would cancel, and swamp the rest.
        return bool(is_quicker and self.clusters.inflation(self.power).max(initial=0) < 100)

    @cached_property
    def _polynomials(self) -> tuple[Floats, Floats]:
        width = self.clusters.vectors.shape[2]
        diagonal, fitted, pulls = self._blocks(np.eye(width))
        first, second = np.triu_indices(width)
        quadratic, quartic = np.zeros(len(first)), np.zeros((len(first),) * 2)
        for g in range(len(diagonal)):
            blocks = pulls @ fitted[g].T + fitted @ pulls[g].T
            blocks[g] = diagonal[g]
            terms = (blocks + blocks.mT)[:, first, second] / (1 + (first == second))
            quadratic += terms[g]
            quartic += terms.T @ terms
        return quadratic, quartic


def _squared_norms(a: Floats, b: Floats) -> Floats:
    """Of each ab' + ba', by way of the smaller products."""
    if a.shape[1] <= 2 * a.shape[2]:
        cross = a @ b.mT
        return 2 * np.einsum("nij,nij->n", cross, cross + cross.mT)  # type: ignore[no-any-return]
    cross = a.mT @ b
    return 2 * ((a.mT @ a) * (b.mT @ b) + cross * cross.mT).sum(axis=(1, 2))  # type: ignore[no-any-return]


def _total_variance(diagonal: Floats, fitted: Floats, pulls: Floats) -> float:
    """The sum over all pairs of clusters of tr(Γ_gh)² + tr(Γ_gh²)."""
    count, size, width = fitted.shape
    own = float((np.einsum("gss->g", diagonal) ** 2).sum() + np.vdot(diagonal, diagonal))
    traces = pulls.reshape(count, size * width) @ fitted.reshape(count, size * width).T
    traces = traces + traces.T
    np.fill_diagonal(traces, 0)
    if count * size > _LARGEST_JOINT:  # tr(Γ²) is the lesser term, and about tr(Γ)²/size
        return float(own + np.vdot(traces, traces) * (1 + 1 / size))
    blocks = pulls.reshape(-1, width) @ fitted.reshape(-1, width).T
    blocks = (blocks + blocks.T).reshape(count, size, count, size)
    blocks[np.arange(count), :, np.arange(count)] = 0
    return own + float(np.vdot(traces, traces) + np.einsum("gsht,gths->", blocks, blocks))
