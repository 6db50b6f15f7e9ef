"""Which terms to keep, from one least-squares solution and no rows.

In the solution's orthonormal coordinates, adding a term explains the target's projection on its
columns. Dropping one loses the target's projection on its coefficients' rows. So both are
Gram–Schmidt steps, and lose only the digits of the condition number, not of its square.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.solve.solution import Solution

_NOTHING_NEW = 1e-11
"""The share of a column's length below which the columns before it determine it."""
_NUDGE = 1e-7
"""The share of its length by which an aliased column is moved off the others, to have a row."""


class Subset(NamedTuple):
    terms: frozenset[int]
    size: int
    """How many slopes its columns determine."""
    rss: float


@dataclass(frozen=True, eq=False)
class Candidates:
    """The terms to choose from. Their slopes are numbered in a row, without any intercept."""

    columns: Floats
    """A row for each slope: its column."""
    rows: Floats
    """A row for each slope: the combination that is its coefficient in the full model."""
    target: Floats
    rss: float
    """Of the full model."""
    n: float
    slopes: Sequence[Integers]
    """Each term's, but for those whose column is zero."""
    margins: Sequence[frozenset[int]]
    """The terms without which each may not stay."""
    forced: frozenset[int]

    @classmethod
    def of(
        cls,
        solution: Solution,
        term_of: Integers,
        margins: Sequence[frozenset[int]],
        forced: frozenset[int],
        n: float,
    ) -> "Candidates":
        assert solution.whitening
        skip = int(solution.intercept)
        places, aliased = solution.columns[skip:], np.isnan(solution.coef[skip:])
        to_z, nulls = solution.whitening.rows[places, skip:], solution.nulls[:, places]
        columns = np.zeros((len(places), len(places)))
        columns[~aliased, : to_z.shape[1]] = np.linalg.inv(to_z[~aliased]).T
        columns[aliased] = -nulls[:, ~aliased] @ columns[~aliased]
        lengths = np.linalg.norm(columns, axis=1)
        rows = np.hstack([to_z, nulls.T / (_NUDGE * lengths[aliased]).clip(1e-100)])
        target = np.append(solution.whitening.target[skip:], np.zeros(len(nulls)))
        terms = np.where(lengths > 0, term_of[skip:], -1)
        slopes = [np.flatnonzero(terms == term) for term in range(len(margins))]
        return cls(columns, rows, target, solution.rss, n, slopes, margins, forced)

    def nested(self, order: Iterable[int]) -> list[Subset]:
        """The model of the forced terms, and then with each of these terms added in turn."""
        projection, terms = _Projection(self.columns, self), set(self.forced)
        size, found = sum(map(projection.remove, sorted(terms))), []
        for term in (None, *order):
            if term is not None:
                size += projection.remove(term)
                terms.add(term)
            found.append(Subset(frozenset(terms), size, self.rss + projection.left))
        return found

    def coefficients(self, subset: Subset) -> Floats:
        slopes = np.zeros(len(self.columns))
        own = np.concatenate([np.zeros(0, int), *(self.slopes[term] for term in subset.terms)])
        lengths = np.linalg.norm(self.columns[own], axis=1)
        slopes[own] = np.linalg.lstsq(self.columns[own].T / lengths, self.target)[0] / lengths
        return slopes


def forward(candidates: Candidates) -> list[Subset]:
    """Add the term that lowers AIC most, again and again."""
    projection, kept = _Projection(candidates.columns, candidates), set(candidates.forced)
    for term in sorted(kept):
        projection.remove(term)
    order: list[int] = []
    while free := [t for t, own in enumerate(candidates.margins) if t not in kept and own <= kept]:
        gains, sizes = projection.shares(free)
        rss = candidates.rss + projection.left
        aic = _aic(candidates, rss - gains, sizes)
        order.append(free[int(aic.argmin())])
        projection.remove(order[-1])
        kept.add(order[-1])
    return candidates.nested(order)


def backward(candidates: Candidates) -> list[Subset]:
    """Drop the term whose loss lowers AIC most, again and again."""
    projection, kept = _Projection(candidates.rows, candidates), set(range(len(candidates.slopes)))
    order, total = list[int](), candidates.rss + projection.left
    while free := sorted(
        kept.difference(candidates.forced, *(candidates.margins[t] for t in kept))
    ):
        losses, sizes = projection.shares(free)
        aic = _aic(candidates, total - projection.left + losses, -sizes)[::-1]
        order.append(free[::-1][int(aic.argmin())])
        projection.remove(order[-1])
        kept.remove(order[-1])
    return candidates.nested(reversed(order))


def worthwhile(subsets: Iterable[Subset]) -> Iterator[Subset]:
    """The best of each size."""
    size = -1
    for subset in sorted(subsets, key=lambda each: (each.size, len(each.terms), each.rss)):
        if subset.size > size:
            size = subset.size
            yield subset


def _aic(candidates: Candidates, rss: Floats, sizes: Integers) -> Floats:
    aic: Floats = candidates.n * np.log(rss.clip(1e-300)) + 2 * sizes
    aic -= aic.min()
    return aic.round(6)  # so that ties go by order, not by rounding


class _Projection:
    """Vectors and the target, with some terms' vectors projected out of them all."""

    def __init__(self, vectors: Floats, candidates: Candidates) -> None:
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        self.vectors, self.target = vectors / lengths.clip(1e-300), candidates.target.copy()
        self.slopes = candidates.slopes

    @property
    def left(self) -> float:
        return float(self.target @ self.target)

    def shares(self, terms: Sequence[int]) -> tuple[Floats, Integers]:
        """How much of the target lies along each term, and in how many directions."""
        squares = np.vecdot(self.vectors, self.vectors)
        is_new = squares > _NOTHING_NEW**2
        alone = (self.vectors @ self.target) ** 2 / np.where(is_new, squares, np.inf)
        shares, sizes = np.zeros(len(terms)), np.zeros(len(terms), int)
        for place, term in enumerate(terms):
            if len(own := self.slopes[term]) == 1:
                shares[place], sizes[place] = alone[own[0]], is_new[own[0]]
            else:
                along = self._basis(term) @ self.target
                shares[place], sizes[place] = along @ along, len(along)
        return shares, sizes

    def remove(self, term: int) -> int:
        """Returns how many directions that took."""
        basis = self._basis(term)
        self.vectors -= (self.vectors @ basis.T) @ basis
        self.target -= (basis @ self.target) @ basis
        return len(basis)

    def _basis(self, term: int) -> Floats:
        own: Floats = self.vectors[self.slopes[term]]
        if len(own) == 1:
            length = math.sqrt(own[0] @ own[0])
            own /= length or 1
            return own if length > _NOTHING_NEW else own[:0]
        _, lengths, directions = np.linalg.svd(own, full_matrices=False)
        return np.asarray(directions[lengths > _NOTHING_NEW], float)
