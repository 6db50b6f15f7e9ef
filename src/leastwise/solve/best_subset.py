"""The best subset of each size, by branch and bound.

A node is a model in which some terms are still free to go. Its children each drop one, and fix
those that would cost more to drop. No model below a node has a smaller RSS than it has, so most
are never visited. Nodes are expanded many at a time.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.solve.subsets import Candidates, Subset, backward, forward

_CACHED_CELLS = 400_000


class _Nodes(NamedTuple):
    """Each field has an entry a node."""

    rows: Floats
    """The free terms' coefficients as combinations of z, and then the target."""
    rss: Floats
    inside: Mask
    free: Mask


def best_subsets(candidates: Candidates) -> list[Subset]:
    search = _Search(candidates)
    if search.terms:
        slopes = np.concatenate([candidates.slopes[term] for term in search.terms])
        rows = np.vstack([candidates.rows[slopes], candidates.target])
        everything = np.ones((1, len(search.terms)), bool)
        search.expand(_Nodes(rows[None], np.array([candidates.rss]), everything, everything))
    chosen = (np.array(search.terms)[inside].tolist() for inside in search.leaders())
    return [candidates.nested(terms)[-1] for terms in chosen]


class _Search:
    def __init__(self, candidates: Candidates) -> None:
        is_choice = [t not in candidates.forced and len(s) for t, s in enumerate(candidates.slopes)]
        self.terms: list[int] = np.flatnonzero(is_choice).tolist()
        self.widths = np.array([len(candidates.slopes[term]) for term in self.terms], int)
        self.starts = np.cumsum(self.widths) - self.widths
        needs = [[other in candidates.margins[t] for other in self.terms] for t in self.terms]
        self.needs = np.array(needs, float) if any(map(any, needs)) else None
        self.best = np.full(self.widths.sum() + 1, np.inf)
        self.models = np.zeros((len(self.best), len(self.terms)), bool)
        # The stepwise paths are good first guesses, which prune most of the tree.
        guesses = [*forward(candidates), *backward(candidates)]
        inside = np.array([[term in each.terms for term in self.terms] for each in guesses], bool)
        self._record(inside, np.array([each.rss for each in guesses]))

    def leaders(self) -> Mask:
        """The models that beat every smaller one."""
        earlier = np.append(np.inf, np.minimum.accumulate(self.best)[:-1])
        return self.models[self.best < earlier]

    def expand(self, nodes: _Nodes) -> None:
        rows, rss, inside, free = nodes
        losses = np.where(free, self._losses(rows), -1)
        order = np.argsort(-losses, axis=1)
        ranks = np.argsort(order, axis=1)
        # The child that drops a term keeps every dearer one, and so has at least this size.
        dearer = np.cumsum(self.widths[order], axis=1) - self.widths[order]
        least = np.take_along_axis(dearer, ranks, 1) + ((inside & ~free) @ self.widths)[:, None]
        bounds = rss[:, None] + losses
        parents, dropped = np.nonzero(free & (bounds < self._to_beat(least)))
        bounds, least = bounds[parents, dropped], least[parents, dropped]
        inside = inside[parents]
        inside[np.arange(len(parents)), dropped] = False
        free = free[parents] & (ranks[parents] > ranks[parents, dropped, None])
        self._record(inside, bounds)
        live = free.any(axis=1) & self._has_margins(inside & ~free, inside)
        waiting, most = np.flatnonzero(live), max(_CACHED_CELLS // rows[0].size, 1)
        while len(waiting := waiting[bounds[waiting] < self._to_beat(least[waiting])]):
            now, waiting = waiting[:most], waiting[most:]
            smaller = self._without(rows[parents[now]], dropped[now])
            self.expand(_Nodes(smaller, bounds[now], inside[now], free[now]))

    def _to_beat(self, sizes: Integers) -> Floats:
        return np.minimum.accumulate(self.best)[np.minimum(sizes, len(self.best) - 1)]

    def _has_margins(self, terms: Mask, inside: Mask) -> Mask:
        if self.needs is None:
            return np.ones(len(terms), bool)
        return ~((terms @ self.needs > 0) & ~inside).any(axis=1)  # type: ignore[no-any-return]

    def _record(self, inside: Mask, rss: Floats) -> None:
        sizes = inside @ self.widths
        for i in np.flatnonzero((rss < self.best[sizes]) & self._has_margins(inside, inside)):
            if rss[i] < self.best[sizes[i]]:
                self.best[sizes[i]], self.models[sizes[i]] = rss[i], inside[i]

    def _losses(self, rows: Floats) -> Floats:
        """What dropping each term would add to the RSS. It makes each term's rows orthogonal."""
        for start, width in zip(
            self.starts[self.widths > 1], self.widths[self.widths > 1], strict=True
        ):
            own = rows[:, start : start + width]
            own[:] = np.linalg.qr(own.mT)[0].mT
        slopes, target = rows[:, :-1], rows[:, -1, :, None]
        each = (slopes @ target)[..., 0] ** 2 / np.einsum("nij,nij->ni", slopes, slopes).clip(
            1e-300
        )
        return np.add.reduceat(each, self.starts, axis=1)

    def _without(self, rows: Floats, dropped: Integers) -> Floats:
        for step in range(self.widths[dropped].max()):
            gone = rows[
                np.arange(len(rows)),
                self.starts[dropped] + np.minimum(step, self.widths[dropped] - 1),
            ]
            scale = (step < self.widths[dropped]) / np.vecdot(gone, gone).clip(1e-300)
            rows -= np.einsum("ni,nj->nij", (rows @ gone[..., None])[..., 0], gone * scale[:, None])
        return rows
