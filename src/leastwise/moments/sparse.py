"""The kernels of `compiled`, for a large block that has sparse panels.

Centring would fill a sparse column, but its centre is a median, and so is nearly always zero. The
few columns that have another, such as a year, are written out and join the dense panels.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask
from leastwise.moments import compiled, portable
from leastwise.moments.block import Block, even_slices
from leastwise.moments.compiled.sparse_rows import (
    Entries,
    SparseSums,
    add_by_level,
    combine,
    no_extents,
)
from leastwise.moments.parts import accumulate
from leastwise.moments.twofold import Twofold, two_sum
from leastwise.sparse import Sparse

_RUN_CELLS = 1 << 20
_MOST_PAIR_ERROR = 4
"""Times what the moments allow for, before sums of pairs must keep their rounding errors."""

centred_tile, machine = portable.centred_tile, compiled.machine


class _Split:
    """A block as its dense columns, and the entries of its sparse ones."""

    def __init__(self, block: Block, centre: Floats) -> None:
        self.block, self.width = block, block.dense_width
        self.whole: Sparse = next(panel for panel in block.panels if isinstance(panel, Sparse))
        self.places = np.full(self.whole.matrix.shape[1], -1, np.int64)
        """For each column of the matrix, its place in the block; or -1, to be ignored."""
        self._others: list[int] = []
        dense, start = [0], 1
        for index, panel in enumerate(block.panels):
            own = np.arange(start, start + (panel.shape[1] if panel.ndim == 2 else 1))
            if isinstance(panel, Sparse):
                self.places[panel.columns.start : panel.columns.stop] = own
            else:
                self._others.append(index)
                dense += own.tolist()
            start += len(own)
        self._filled = np.flatnonzero(np.append(centre[: self.width], 0)[self.places])
        self.dense = np.append(dense, self.places[self._filled])
        self.places[self._filled] = -1
        self.sparse = self.places[self.places >= 0]
        self.centre, self.extents = centre[self.dense], no_extents(self.width)
        self._ranges: list[Floats] = []

    def runs(self) -> Iterator[tuple[slice, Block, Entries]]:
        """A few rows at a time, so that what is written out stays in the cache."""
        matrix, rows = self.whole.matrix, self.whole.rows
        entries = int(matrix.indptr[rows.stop] - matrix.indptr[rows.start]) // max(len(rows), 1)
        for run in even_slices(len(rows), max(_RUN_CELLS // (entries + len(self.dense)), 512)):
            part, own = self.block.rows(run), self.whole[run]
            panels = [part.panels[index] for index in self._others]
            lows = [part.lows[index] for index in self._others] if part.lows else []
            if len(self._filled):
                panels.append(own.compressed()[:, self._filled].toarray())
                lows += [None] * bool(lows)
            dense = Block(panels or [np.zeros((part.size, 0))], part.size, (), lows)
            starts, columns, values = own.entries()
            yield run, dense, Entries(starts, columns, values, self.places)

    def new_ranges(self) -> Floats:
        """For a kernel to fill with the dense columns' ranges in one run."""
        self._ranges.append(np.empty((2, len(self.dense))))
        return self._ranges[-1]

    def widen(self, ranges: Floats | None) -> None:
        """After the runs. A column with fewer entries than rows holds a zero too."""
        if ranges is not None:
            own, has_zero = self.extents[:, :2].T.copy(), self.extents[:, 2] < self.block.size
            own[0, has_zero], own[1, has_zero] = (
                own[0, has_zero].clip(max=0),
                own[1, has_zero].clip(0),
            )
            own[:, self.dense] = np.min(self._ranges, axis=0)[0], np.max(self._ranges, axis=0)[1]
            portable.widen(ranges, own.T)


def gram(
    block: Block,
    centre: Floats,
    weights: Floats | None,
    ranges: Floats | None,
    gaps: Mask | None,
    precise: Sequence[int] = (),
) -> Floats:
    """It marks no gaps: a NaN shows in the sums."""
    split = _Split(block, centre)
    parts = _products(split, weights, bool(precise))
    split.widen(ranges)
    if precise:
        return parts[:, precise]
    if _may_have_drifted(parts[0], split):
        return _products(split, weights, True).sum(axis=0)  # type: ignore[no-any-return]
    return parts[0]  # type: ignore[no-any-return]


def _products(split: _Split, weights: Floats | None, precise: bool) -> Floats:
    """XᵀWX; with a low part too, if `precise`."""
    width, count = split.width, len(split.dense)
    sums, corner = SparseSums(width, count, precise), np.zeros((2, count, count))
    every = range(count if precise else 0)
    for run, dense, entries in split.runs():
        own = None if weights is None else weights[run]
        found = compiled.gram(dense, split.centre, own, split.new_ranges(), None, [*every])
        for part in found if precise else [found]:
            accumulate(corner, part)
        roots = None if own is None else np.sqrt(own, dtype=float)
        beside = _beside(dense, split.centre, roots, sums)
        sums.add(entries, _or_ones(roots, dense.size), beside, split.extents)

    pairs = np.moveaxis(sums.pairs, 2, 0)
    parts = pairs + pairs.mT
    if precise:
        parts[1] += two_sum(pairs[0], pairs[0].T)[1]

    def as_parts(high: Floats, low: Floats) -> Array:
        return np.array(two_sum(high, low)[: len(parts)])

    parts[:, range(width), range(width)] = as_parts(*sums.squares.T)
    edge = as_parts(*np.moveaxis(sums.with_dense[:, :, :count], 1, 0))
    edge[:, split.dense] = as_parts(*corner)
    parts[:, :, split.dense], parts[:, split.dense] = edge, edge.mT
    return parts


def _beside(dense: Block, centre: Floats, roots: Floats | None, sums: SparseSums) -> Floats:
    """The dense columns, centred and weighted, as `SparseSums` takes them."""
    if sums.precise:
        exact = Twofold(*two_sum(portable.tile(dense), -centre[:, None]))
        if errors := dense.errors():
            exact += (
                portable.tile(Block(errors, dense.size)) * (np.arange(len(centre)) > 0)[:, None]
            )
        exact = exact if roots is None else exact * roots
        parts = [exact.high, exact.low]
    else:
        values = portable.centred_tile(dense, centre)
        parts = [values if roots is None else values * roots]
    out = np.zeros((dense.size, len(parts), sums.dense_width))
    for place, part in enumerate(parts):
        out[:, place, : len(centre)] = part.T
    return out


def _may_have_drifted(gram: Floats, split: _Split) -> bool:
    """Whether two columns overlap so much that a plain running sum rounds by more than it may.

    The error of m terms is about √m roundings. Sums of whole numbers have none.
    """
    lengths = np.zeros(split.width)
    lengths[split.sparse] = 1 / np.sqrt(gram.diagonal()[split.sparse]).clip(1e-150)
    shares = lengths * split.extents[:, 2] ** 0.25
    for start in range(0, split.width, 64):
        rows = gram[start : start + 64, : start + 64]
        errors = np.tril(np.abs(rows) * shares[: rows.shape[1]], start - 1)
        suspects = rows[errors * shares[start : start + 64, None] > _MOST_PAIR_ERROR]
        if (suspects != np.round(suspects)).any():
            return True
    return False


def dot(block: Block, centre: Floats, vector: Floats, ranges: Floats | None) -> Floats:
    split, out = _Split(block, centre), np.empty(block.size)
    own, extents = np.ascontiguousarray(vector), None if ranges is None else split.extents
    for run, dense, entries in split.runs():
        out[run] = compiled.dot(dense, split.centre, vector[split.dense], split.new_ranges())
        out[run] += combine(entries, own, extents)
    split.widen(ranges)
    return out


def level_sums(
    block: Block, centre: Floats, weights: Floats | None, codes: Integers, count: int
) -> Floats:
    split = _Split(block, centre)
    sums = np.zeros((count, split.width))
    for run, dense, entries in split.runs():
        own = None if weights is None else weights[run]
        sums[:, split.dense] += compiled.level_sums(dense, split.centre, own, codes[run], count)
        add_by_level(entries, _or_ones(own, dense.size), codes[run], sums)
    return sums


def _or_ones(values: Floats | None, size: int) -> Floats:
    return np.ones(size) if values is None else np.ascontiguousarray(values, float)


def overlaps(block: Block, centre: Floats, vector: Floats, weights: Floats | None) -> Floats:
    values = dot(block, centre, vector, None)
    weighted = values if weights is None else values * weights
    sums = level_sums(block, centre, weighted, np.zeros(block.size, np.int64), 1)
    return np.append(sums, weighted @ values)


def _written_out(block: Block) -> Iterator[tuple[slice, Block]]:
    for run in portable.runs(block):
        part = block.rows(run)
        yield run, Block([np.asarray(panel) for panel in part.panels], part.size, (), part.lows)


def level_products(
    block: Block, centres: Floats, weights: Floats | None, codes: Integers
) -> Floats:
    each = (
        compiled.level_products(
            part, centres, None if weights is None else weights[run], codes[run]
        )
        for run, part in _written_out(block)
    )
    return sum(each, np.zeros(1))


def precise_level_sums(block: Block, centre: Floats, codes: Integers, count: int) -> Floats:
    sums = np.zeros((2, count, block.dense_width))
    for run, part in _written_out(block):
        for found in compiled.precise_level_sums(part, centre, codes[run], count):
            accumulate(sums, found)
    return sums
