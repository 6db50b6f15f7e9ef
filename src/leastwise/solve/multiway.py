"""Regress columns on the levels of several factors at once.

The largest factor is eliminated, and the system that is left for the others is solved by conjugate
gradients. It is never multiplied out: each step sweeps once over the meetings of levels.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.errors import DataError
from leastwise.moments import engine
from leastwise.moments.links import COLUMNS
from leastwise.solve.absorb import link_kernels
from leastwise.solve.banded import banded_solver

TOLERANCE = 1e-11
"""The relative residual at which conjugate gradients stop. It enters the moments squared."""
_NOISE = 1e-13
"""The rounding in a level's mean, as a share of the column's spread. No step can remove it."""
_PATIENCE = 50
"""Well-mixed factors take about ten steps."""
_PROBES, _MORE_PROBES = 2, (16, 128, 1024)
_PROBING_BUDGET = 1 << 25
"""The most probes times meetings. Past it, a few degrees of freedom are not worth the time."""

Map: TypeAlias = Callable[[Callable[[int], None], Iterable[int]], Iterable[None]]
"""`map`, or one that uses threads."""


class Multiway(NamedTuple):
    """The lists have an entry a factor. `Effects` and `Absorbed` say what each is."""

    tables: Sequence[Floats]
    components: Sequence[Integers]
    drifts: Sequence[Floats | None]
    redundant: int = 0
    is_rank_exact: bool = True


class _Tie(NamedTuple):
    """Two factors' components. Within each, a constant can move from one factor to the other."""

    partner: int
    theirs: Integers
    ours: Integers

    @property
    def size(self) -> int:
        return int(self.ours.max()) + 1


def multiway(
    sums: Sequence[Floats],
    codes: Sequence[Integers],
    weights: Floats | None,
    spreads: Floats,
    mapping: Map = map,
) -> Multiway:
    """`sums` has a row a level: its weight, and then its sum of each column, whose `spreads` say
    how large rounding is. `codes` and `weights` are those of the meetings of levels."""
    if len(sums) == 1:
        return Multiway([sums[0][:, 1:] / sums[0][:, :1]], [np.zeros(len(sums[0]), int)], [None])
    order = sorted(range(len(sums)), key=lambda f: -len(sums[f]))
    system = _System([sums[f][:, 0] for f in order], [codes[f] for f in order], weights, mapping)
    ties, probes = system.ties(), _PROBES * (len(sums) > 2)
    tables, drifts = system.solve([sums[f][:, 1:] for f in order], spreads, probes)
    back = np.argsort(order)
    tables = [tables[f] for f in back]
    if len(sums) == 2:
        return Multiway(tables, [(ties[0].theirs, ties[0].ours)[f] for f in back], [None] * 2)

    # Each probe ends as a random solution for a column of zeros, so their rank counts the levels
    # that are redundant in ways that no two factors show, as with age, period and cohort.
    hidden = _hidden_rank(drifts, ties)
    for more in _MORE_PROBES:
        if hidden == probes and (more == _MORE_PROBES[0] or more * system.size <= _PROBING_BUDGET):
            nothing = [sums[f][:, :0] for f in order]
            hidden, probes = (
                _hidden_rank(system.solve(nothing, spreads[:0], more)[1], ties),
                more,
            )
    redundant = hidden + sum(tie.size - 1 for tie in ties)
    kept = [drifts[f] if redundant else None for f in back]
    return Multiway(tables, [np.zeros(len(s), int) for s in sums], kept, redundant, hidden < probes)


def _hidden_rank(drifts: Sequence[Floats], ties: Sequence[_Tie]) -> int:
    """Of what is left once the first level of each tie's components is moved to zero."""
    drifts = list(drifts)
    for factor, tie in reversed(list(enumerate(ties, 1))):
        shifts = drifts[factor][np.unique(tie.ours, return_index=True)[1]]
        drifts[factor] = drifts[factor] - shifts[tie.ours]
        drifts[tie.partner] = drifts[tie.partner] + shifts[tie.theirs]
    left = np.vstack(drifts[1:])
    squares = np.linalg.eigvalsh(left.T @ left)
    return int((squares > max(1e-7, 1e-13 * squares[-1])).sum())


class _System:
    def __init__(
        self,
        totals: Sequence[Floats],
        codes: Sequence[Integers],
        weights: Floats | None,
        mapping: Map,
    ) -> None:
        """The largest factor comes first. `totals` are the levels' weights."""
        self.size, self._codes, self._counts = len(codes[0]), codes, list(map(len, totals))
        self._weights, self._map = weights, mapping
        self._kernels = link_kernels(32 * self.size >= engine.LARGE)
        self._links = self._kernels.linked(codes, self._counts, weights)
        diagonal = self._links.diagonal
        self._scale = 1 / np.where(diagonal > 0, diagonal, np.inf)[:, None]
        self._noise = _NOISE**2 * (np.concatenate(totals[1:]) ** 2 @ self._scale)

    def ties(self) -> list[_Tie]:
        """For each factor after the first, the earlier one with which it has the most."""

        def tie(a: int, b: int) -> _Tie:
            codes, counts = self._codes, self._counts
            found = self._kernels.components(codes[a], codes[b], counts[a], counts[b])
            return _Tie(a, found[: counts[a]], found[counts[a] :])

        later = range(1, len(self._codes))
        return [max((tie(a, b) for a in range(b)), key=lambda each: each.size) for b in later]

    def solve(
        self, sums: Sequence[Floats], spreads: Floats, probes: int
    ) -> tuple[list[Floats], list[Floats]]:
        """Each factor's effects on the columns; and on columns of zeros, from random starts."""
        width, others = len(spreads), np.vstack(sums[1:])
        tables = [np.empty((count, width)) for count in self._counts]
        drifts = [np.empty((count, probes)) for count in self._counts]

        def some(start: int) -> None:
            own = slice(start, start + COLUMNS)
            given = len(spreads[own])
            probed = slice(max(start - width, 0), max(start + COLUMNS - width, 0))
            free = slice(given, given + len(range(probes)[probed]))
            effects, sizes = np.zeros((len(others), COLUMNS)), _padded(spreads[own])
            effects[:, free] = np.random.default_rng(start).normal(size=effects[:, free].shape)
            sizes[free] = 1
            first, right = _padded(sums[0][:, own]), _padded(others[:, own])
            residual = right - self._kernels.sweep(self._links, effects, first, None)
            self._descend(effects, residual, self._noise * sizes**2)
            self._kernels.sweep(self._links, effects, first, first)
            found = [first, *np.split(effects, np.cumsum(self._counts[1:-1], dtype=int))]
            for table, drift, each in zip(tables, drifts, found, strict=True):
                table[:, own], drift[:, probed] = each[:, :given], each[:, free]

        for _ in self._map(some, range(0, width + probes, COLUMNS)):
            pass
        return tables, drifts

    def _descend(self, effects: Floats, residual: Floats, noise: Floats) -> None:
        """Each column's effects, in place. If the diagonal is slow to lead there, try a band."""
        goal = np.maximum(_dots(residual, self._scaled(residual)) * TOLERANCE**2, noise)
        state = effects, residual, goal
        steps = self._conjugate_gradients(*state)
        if sum(1 for _ in islice(steps, _PATIENCE)) == _PATIENCE and self._band:
            steps = self._conjugate_gradients(*state, self._banded)
        for count, _ in enumerate(steps):
            if count > 10 * len(effects) + 1000:
                raise DataError(
                    "The absorbed factors are linked too weakly to be told apart. Absorb fewer."
                )

    def _conjugate_gradients(
        self,
        effects: Floats,
        residual: Floats,
        goal: Floats,
        ease: Callable[[Floats], Floats] | None = None,
    ) -> Iterator[None]:
        """It yields after each step, until every column's residual is within its goal."""
        direction, before = np.zeros_like(effects), np.ones(COLUMNS)
        while (going := _dots(residual, eased := self._scaled(residual)) > goal).any():
            eased = ease(residual) if ease else eased
            sizes = _dots(residual, eased)
            direction *= np.divide(sizes, before, out=np.zeros(COLUMNS), where=going)
            direction += eased
            image = self._kernels.sweep(self._links, direction, None, None)
            step = np.divide(sizes, _dots(direction, image), out=np.zeros(COLUMNS), where=going)
            effects += step * direction
            residual -= step * image
            before = sizes
            yield

    def _scaled(self, residual: Floats) -> Floats:
        return residual * self._scale

    def _banded(self, residual: Floats) -> Floats:
        assert self._band
        eased, second = self._scaled(residual), slice(self._counts[1])
        eased[second] = self._band(residual[second])
        return eased

    @cached_property
    def _band(self) -> Callable[[Floats], Floats] | None:
        return banded_solver(self._codes[0], self._codes[1], self._weights)


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)  # type: ignore[no-any-return]


def _padded(values: Floats) -> Floats:
    """With columns of zeros, up to as many as a sweep takes."""
    padded = np.zeros((*values.shape[:-1], COLUMNS))
    padded[..., : values.shape[-1]] = values
    return padded
