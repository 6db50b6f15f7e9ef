"""The passes that find the leverage of chosen clusters in every direction.

A large cluster is summed as its cross-products, and one with fewer rows than columns is kept as
its rows. Either way, only so many clusters are held at a time.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from leastwise.arrays import Floats, Integers, to_host
from leastwise.design.cells import CellSums
from leastwise.estimate.robust.alone import Company
from leastwise.estimate.robust.residuals import Basis, Residuals
from leastwise.estimate.robust.totals import Key, Totals, totals
from leastwise.infer.leverage import Spectra
from leastwise.moments.block import Block, even_slices
from leastwise.moments.products import cross_products, densified, dot, level_products
from leastwise.passes.fitted import FittedRows
from leastwise.read.labels import Labels, Levels
from leastwise.read.threads import ordered_map

_CELLS_A_PASS, _CELLS_A_THREAD = 1 << 22, 1 << 15
_WIDEST_BY_LEVEL = 64
_LEAST_WIDTH_FOR_ROWS = 8
_PROBES = 4


def spectra(
    residuals: Residuals, key: Key, found: Totals, chosen: Integers
) -> Iterator[tuple[Integers, Spectra]]:
    """Some of the chosen clusters, with their spectra, until all are done."""
    model, basis, company = residuals.model, residuals.basis, residuals.company
    rank, sizes = model.solution.rank, found.sizes[chosen]
    is_small = sizes < rank * (rank >= _LEAST_WIDTH_FOR_ROWS)
    for part in _parts(chosen[~is_small], np.full((~is_small).sum(), len(basis.to_z) ** 2)):
        work = partial(_products, key, found.labels[part], company, basis)
        products = residuals.run(work, dense=not basis.is_own).sums
        runs = even_slices(len(part), max(_CELLS_A_THREAD // products[0].size, 1))
        each = ordered_map(partial(_decomposed, basis), (products[run] for run in runs))
        yield part, Spectra.joined([*each])
    for part in _parts(chosen[is_small], 2 * rank * sizes[is_small]):
        pieces = residuals.run(partial(_rows, key, found.labels[part], company))
        for members, rows in _stacked(*map(np.concatenate, zip(*pieces, strict=True))):
            roots, weighted = rows[..., :1], rows[..., 1:]
            yield part[members], Spectra.of_rows(weighted, (roots * weighted).sum(axis=1))


def _decomposed(basis: Basis, products: Floats) -> Spectra:
    return Spectra.of_products(basis.whitened(products), products[:, 0] @ basis.to_z)


def squared_sizes(residuals: Residuals, key: Key) -> Floats:
    """Roughly, each cluster's sum of squared eigenvalues: Hutchinson's mean of |z'z r|².

    The directions r are random, but always the same.
    """
    model = residuals.model
    probes = np.random.default_rng(0).normal(size=(_PROBES, model.solution.rank))
    sizes = np.zeros(1)
    for probe in probes @ model.whitening.rows.T:
        (found,), _ = totals(residuals, [key], False, scores=partial(_along, probe))
        sizes = sizes + found.squared_scores() / _PROBES
    return sizes


def _along(probe: Floats, rows: FittedRows) -> Floats:
    values = to_host(dot(rows.block, rows.model.solution.centre, probe))
    return values if rows.weights is None else values * rows.weights


def _parts(clusters: Integers, cells: Floats) -> list[Integers]:
    turns = (np.cumsum(cells) - cells) // _CELLS_A_PASS
    return np.split(clusters, np.flatnonzero(np.diff(turns)) + 1) if len(clusters) else []


def _members(
    key: Key, labels: Levels, company: Company, rows: FittedRows, in_order: bool = False
) -> tuple[FittedRows, Integers] | None:
    """The rows of these clusters that count, and their codes."""
    codes, sample = key(rows.sample.batch).recoded(labels), rows.sample
    if company.shared:
        codes = np.where(company.copies(rows), codes, -1)  # type: ignore[arg-type]
    if not len(taken := np.flatnonzero(codes >= 0)):
        return None
    if in_order:
        taken = taken[np.argsort(codes[taken], kind="stable")]
    elif len(taken) == len(codes):
        return rows, codes
    precision, frequency = (
        w if w is None else w[taken] for w in (sample.precision, sample.frequency)
    )
    batch = sample.batch.take(taken)
    sample = replace(sample, batch=batch, precision=precision, frequency=frequency)
    return FittedRows(rows.model, sample), codes[taken]


def _products(
    key: Key, labels: Levels, company: Company, basis: Basis, rows: FittedRows
) -> CellSums | None:
    is_wide = len(basis.to_z) > _WIDEST_BY_LEVEL
    if not (found := _members(key, labels, company, rows, in_order=is_wide)):
        return None
    (block, centre), weights = basis.of(found[0]), found[0].weights

    def by_level(codes: Integers, count: int) -> Floats:
        dense, about = block, centre
        if block.strips:
            dense, about = Block([densified(block, centre)[1:].T], block.size), 0 * centre
        return level_products(dense, np.tile(about, (count, 1)), weights, codes)

    def one_by_one(codes: Integers, count: int) -> Floats:
        ends = np.searchsorted(codes, np.arange(count + 1))
        products = np.empty((count, block.width, block.width))
        for i, own in enumerate(map(slice, ends, ends[1:])):
            own_weights = None if weights is None else weights[own]
            products[i] = cross_products(block.rows(own), centre, own_weights)
        return products

    clusters = Labels(found[1], np.arange(len(labels)))
    return CellSums.of([clusters], one_by_one if is_wide else by_level)


def _rows(
    key: Key, labels: Levels, company: Company, rows: FittedRows
) -> list[tuple[Integers, Floats]] | None:
    """Each row's cluster; and a 1 and its z, times the root of its weight."""
    if not (found := _members(key, labels, company, rows)):
        return None
    rows, codes = found
    values = np.column_stack([np.ones(len(codes)), to_host(rows.z).T])
    return [(codes, values if rows.weights is None else values * np.sqrt(rows.weights)[:, None])]


def _stacked(codes: Integers, rows: Floats) -> Iterator[tuple[Integers, Floats]]:
    """Clusters of about one size, and their rows, padded with zeros."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts, classes = np.cumsum(sizes) - sizes, np.ceil(np.log2(sizes))
    for size_class in np.unique(classes):
        members = np.flatnonzero(classes == size_class)
        steps = np.arange(sizes[members].max())
        is_real = steps < sizes[members, None]
        yield members, rows[order[(starts[members, None] + steps) * is_real]] * is_real[..., None]
