"""One pass that sums the scores within each cluster, or within each pair of clusters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from leastwise.arrays import Array, Floats, Integers, as_float, bin_sums, per_row, to_host
from leastwise.design.cells import CellSums
from leastwise.errors import DataError, quote
from leastwise.estimate.robust.alone import Company
from leastwise.estimate.robust.residuals import Residuals
from leastwise.moments.block import Block, Strip, even_slices
from leastwise.moments.lengths import Lengths
from leastwise.moments.products import level_sums
from leastwise.passes.fitted import FittedRows, training_block
from leastwise.read.batch import Batch, as_labels
from leastwise.read.labels import Labels, Levels
from leastwise.solve.absorb import Absorbed

Key: TypeAlias = Callable[[Batch], Labels]

_MOST_DENSE_DUMMIES = 24
_CELLS = 1 << 20
_FACTS = 3


def column_key(name: str) -> Key:
    return lambda batch: as_labels(batch[name])


@dataclass(frozen=True, eq=False)
class Totals:
    """A row for each cluster. Scores stay in the block's coordinates, where dummies are sparse."""

    labels: Levels
    dense: Floats
    dummies: Any
    """A sparse array of the remaining columns, or None."""
    facts: Floats | None
    """The count of rows, their weight, and their leverage."""
    to_z: Floats
    is_tame: bool

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def sizes(self) -> Floats:
        assert self.facts is not None
        return self.facts[:, 0]

    @property
    def leverage(self) -> Floats | None:
        return None if self.facts is None else self.facts[:, 2]

    @property
    def count(self) -> int:
        """Of the clusters with a row that counts."""
        return len(self) if self.facts is None else int(np.count_nonzero(self.sizes))

    def scores(self, chosen: Integers | slice = slice(None)) -> Floats:
        """On z."""
        width = self.dense.shape[1]
        scores = self.dense[chosen] @ self.to_z[:width]
        return scores if self.dummies is None else scores + self.dummies[chosen] @ self.to_z[width:]

    def meat(self, scales: Floats | None = None) -> Floats:
        """The sum of each cluster's score, scaled, times itself."""
        if self.dummies is not None and self.is_tame:
            column = np.ones((len(self), 1)) if scales is None else scales[:, None]
            dense, dummies = self.dense * column, self.dummies.multiply(column).tocsr()
            cross = dummies.T @ dense
            gram = np.block([[dense.T @ dense, cross.T], [cross, (dummies.T @ dummies).toarray()]])
            return self.to_z.T @ gram @ self.to_z  # type: ignore[no-any-return]
        meat = np.zeros((self.to_z.shape[1],) * 2)
        for run in self._runs():
            scores = self.scores(run) if scales is None else self.scores(run) * scales[run, None]
            meat += scores.T @ scores
        return meat

    def squared_scores(self) -> Floats:
        return np.concatenate([np.vecdot(z, z) for z in map(self.scores, self._runs())])

    def _runs(self) -> list[slice]:
        return even_slices(len(self), max(_CELLS // (1 + self.to_z.shape[1]), 1024))

    def gathered(self, codes: Integers, labels: Levels) -> "Totals":
        """In larger clusters."""
        from scipy import sparse

        members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        dummies, facts = (t if t is None else members @ t for t in (self.dummies, self.facts))
        return Totals(labels, members @ self.dense, dummies, facts, self.to_z, self.is_tame)

    def require_several(self, column: str) -> None:
        if self.count < 2:
            raise DataError(
                f"{quote(column)} has a single cluster in the rows used, and clustered errors need "
                "at least two. Cluster by another column, or use --se HC3."
            )


def totals(
    residuals: Residuals,
    keys: Sequence[Key],
    with_facts: bool,
    also: Callable[[FittedRows], Any] = lambda rows: None,
    scores: Callable[[FittedRows], Floats] = lambda rows: rows.scores,
    any_device: bool = False,
) -> tuple[list[Totals], Any]:
    """By each key and then, if there are two, by their pairs; and the sum of some other work."""
    model, company = residuals.model, residuals.company
    lengths = residuals.lengths if with_facts else None
    (cells, strips), other = residuals.run(
        lambda rows: (_sums(keys, lengths, company, rows, scores(rows)), also(rows)),
        any_device=any_device,
    )
    dense, facts = np.hsplit(cells.sums, [-_FACTS]) if lengths else (cells.sums, None)
    to_z, is_tame = model.whitening.rows, residuals.basis.is_own
    if strips and model.absorbed:
        effects = [-factor.table @ to_z[1:] for factor in model.absorbed.factors]
        to_z, is_tame = np.vstack([to_z, *effects]), False
    dummies = _sparse(cells, strips, len(to_z) - dense.shape[1]) if strips else None
    labels = cells.levels[0] if len(keys) == 1 else cells.cells
    finest = Totals(labels, dense, dummies, facts, to_z, is_tame)
    if len(keys) == 1:
        return [finest], other
    each = [finest.gathered(*margin) for margin in zip(cells.codes, cells.levels, strict=True)]
    return [*each, replace(finest, labels=labels[:0])], other


def _sums(
    keys: Sequence[Key], lengths: Lengths | None, company: Company, rows: FittedRows, scores: Floats
) -> tuple[CellSums, tuple[CellSums, ...]]:
    block, centre, model = rows.block, rows.model.solution.centre, rows.model
    clusters, strips = [key(rows.sample.batch) for key in keys], []
    if model.design.width - model.spec.dense_width > _MOST_DENSE_DUMMIES:
        if model.absorbed:
            block, centre = _before_absorbing(rows, model.absorbed), model.absorbed.centre
        for strip, span in block.placed_strips():
            columns = Labels(strip.codes, np.arange(span.start, span.stop) - block.dense_width)
            values = 1.0 if strip.values is None else per_row(as_float(strip.values))
            strips.append(CellSums.counted([*clusters, columns], scores * values))
        block = Block(block.panels, block.size)

    def add_up(codes: Integers, count: int) -> Floats:
        sums = level_sums(block, centre, scores, codes, count)
        if lengths is None:
            return sums
        copies, precision = company.copies(rows), rows.sample.precision
        leverage = lengths(rows.block)

        def total(values: Array | None) -> Floats:
            return to_host(bin_sums(codes, count, values))

        sizes = weight = total(copies)
        if precision is not None:
            weight = total(precision if copies is None else precision * copies)
        if rows.weights is not None:
            leverage *= rows.weights
        return np.column_stack([sums, sizes, weight, total(leverage)])

    return CellSums.of(clusters, add_up), tuple(strips)


def _before_absorbing(rows: FittedRows, absorbed: Absorbed) -> Block:
    """Net of the effects, dummies are dense. So the absorbed factors become dummies as well."""
    block = training_block(rows.model.design, None, rows.sample.batch)[0]
    more = map(Strip, rows.groups, [len(factor.levels) for factor in absorbed.factors])
    return Block(block.panels, block.size, [*block.strips, *more])


def _sparse(cells: CellSums, strips: Sequence[CellSums], width: int) -> Any:
    from scipy import sparse

    table = sparse.csr_array((len(cells.cells), width))
    for strip in strips:
        cell, column = np.divmod(strip.cells, len(strip.levels[-1]))
        places = np.searchsorted(cells.cells, cell), strip.levels[-1][column]
        table += sparse.csr_array((strip.sums, places), shape=table.shape)
    return table
