"""The estimator for absorbed factors.

One pass finds each level's effect on each column, and another sums what is left. For a subset of
the folds, those effects need only a slight correction, which takes no pass.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers, bin_sums, to_host
from leastwise.design.absorbed import parts_of
from leastwise.design.cells import Cells, CellSums
from leastwise.design.crossings import Crossings, Meetings
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.errors import NotFinite
from leastwise.estimate.least_squares import determined, over_blocks
from leastwise.estimate.precision import solve_exactly
from leastwise.estimate.training import TrainingSet
from leastwise.model.record import Estimate, Margins
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.precision import PLAIN, Precision
from leastwise.moments.products import level_sums
from leastwise.options.fitting import Options
from leastwise.passes.fitted import training_block
from leastwise.read.labels import Labels
from leastwise.read.threads import ordered_map
from leastwise.solve.absorb import Absorbed, Effects
from leastwise.solve.multiway import TOLERANCE, multiway
from leastwise.solve.solution import TARGET, Problem

_Sums: TypeAlias = tuple[tuple[CellSums, ...], Crossings | None]
"""For each factor, its levels' counts, weights and sums; and, if there are several, their links."""


def absorbing(training: TrainingSet, options: Options) -> Estimate:
    own, whole = determined(training), training.whole.reduction()
    design, raw = whole.design, own.moments_in(own.design)
    absorbed = replace(
        _of_whole(training.whole), total=float(raw.spreads[TARGET] ** 2 * raw.weight)
    )
    accuracy = 1e-13 if len(absorbed.factors) == 1 else 1000 * TOLERANCE
    view = training.view(design.width, any_device=True)
    moments, sums = training.sum("within", partial(_within_work, bool(options.cv)), view)
    if training.superset:
        absorbed, moments = _corrected(absorbed, moments, sums)

    zeros = np.zeros(design.width)
    rounding = whole.rounding() + accuracy * np.sqrt(whole.moments_in(design).gram.diagonal())
    blocks = partial(over_blocks, training, design, absorbed)

    def summed_again(precision: Precision) -> Moments:
        return blocks(lambda block, weights: Moments.of(block, weights, precision, zeros))  # type: ignore[no-any-return]

    problem = Problem(design.columns, rounding, zeros.astype(bool), own.counts.n - absorbed.rank)
    moments, solution, error = solve_exactly(
        moments, summed_again, blocks, problem, own.counts.rows, PLAIN
    )
    return Estimate(
        design,
        own.counts,
        solution,
        raw.weight,
        moments,
        absorbed,
        error=error,
        margins=Margins(raw.means, raw.spreads),
    )


def _of_whole(whole: TrainingSet) -> Absorbed:
    def prepare(each: TrainingSet) -> Callable[[Sample], Any]:
        reduction = each.reduction()
        return partial(_raw_sums, reduction.design, reduction.moments_in(reduction.design).centre)

    if "effects" not in whole.kept:
        reduction = whole.reduction()
        if whole.siblings:
            sums = whole.sum("levels", prepare, whole.view(any_device=True))
        else:  # no fold needs sums of its own
            sums = whole.run(prepare(whole), any_device=True)
        moments = reduction.moments_in(reduction.design)
        whole.kept["effects"] = _solved(sums, moments, whole.spec.weights is not None)
    return whole.kept["effects"]  # type: ignore[no-any-return]


def _raw_sums(design: Design, centre: Floats, sample: Sample) -> _Sums:
    encoder = Encoder(design.spec, sample.batch)
    factors = [[*map(encoder.labels, parts_of(variable))] for variable in design.spec.absorbed]
    if any(part.codes.min() < 0 for parts in factors for part in parts):
        raise NotFinite
    held, codes = zip(*map(Cells.held_by, factors), strict=True)
    return _level_sums(training_block(design, None, sample.batch)[0], centre, sample, held, codes)


def _within_work(for_folds: bool, whole: TrainingSet) -> Callable[[Sample], Any]:
    design, absorbed = whole.reduction().design, _of_whole(whole)
    zeros, for_folds = np.zeros(design.width), for_folds and not whole.siblings
    places = [np.arange(len(factor.levels)) for factor in absorbed.factors]
    every = [Cells((own,), own) for own in places]

    def work(sample: Sample) -> tuple[Moments, _Sums | None]:
        block, codes = training_block(design, absorbed, sample.batch)
        moments = Moments.of(block, sample.weights, PLAIN, zeros)
        if not for_folds:
            return moments, None
        held = list(every)
        for f, own in enumerate(places):
            if len(own) > 2 * block.size:  # a row for every level would be mostly zeros
                held[f], codes[f] = Cells.held_by([Labels(codes[f], own)])
        return moments, _level_sums(block, zeros, sample, held, codes)

    return work


def _level_sums(
    block: Block, centre: Floats, sample: Sample, held: Sequence[Cells], codes: Sequence[Integers]
) -> _Sums:
    weights, each = sample.weights, []
    for cells, own in zip(held, codes, strict=True):
        sums = level_sums(block, centre, weights, own, len(cells.cells))
        if sample.precision is not None:
            sums = np.column_stack([sums, to_host(bin_sums(own, len(sums), sample.frequency))])
        each.append(CellSums(cells.levels, cells.cells, sums))
    if len(held) == 1:
        return tuple(each), None
    meetings = Meetings(held, [*map(to_host, codes)], None if weights is None else to_host(weights))
    return tuple(each), Crossings((meetings.distinct_if_cheap(),))


def _solved(sums: _Sums, moments: Moments, has_counts: bool) -> Absorbed:
    """`moments` are of the columns that were summed."""
    (each, crossings), width = sums, len(moments.centre)
    _, codes, weights = crossings.among(each) if crossings else Meetings((), (), None)
    spreads = np.sqrt(moments.gram.diagonal()[1:] / moments.weight)
    tables = [own.sums[:, :width] for own in each]
    found = multiway(tables, codes, weights, spreads, ordered_map)
    factors = (
        Effects(
            own.cells if len(own.levels) > 1 else own.levels[0],
            own.sums[:, 0].copy(),
            table,
            component,
            own.levels if len(own.levels) > 1 else (),
            own.sums[:, width].copy() if has_counts else None,
            drift,
        )
        for own, table, component, drift in zip(each, *found[:3], strict=True)
    )
    return Absorbed(tuple(factors), moments.centre, 0, found.redundant, found.is_rank_exact)


def _occupied(sums: CellSums) -> CellSums:
    if (held := sums.sums[:, 0] > 0).all():
        return sums
    return CellSums((sums.levels[0][held],), np.arange(held.sum()), sums.sums[held])


def _corrected(absorbed: Absorbed, within: Moments, sums: _Sums) -> tuple[Absorbed, Moments]:
    """From the whole's effects, and some rows net of them, to those rows' own."""
    gram, factors, explained = within.gram.copy(), [], np.zeros_like(within.gram[1:, 1:])
    sums = tuple(map(_occupied, sums[0])), sums[1]
    changes = _solved(sums, within, False)
    for whole, change, own in zip(absorbed.factors, changes.factors, sums[0], strict=True):
        explained += own.sums[:, 1 : len(gram)].T @ change.table
        levels, table = whole.levels[change.levels], whole.table[change.levels] + change.table
        factors.append(replace(change, levels=levels, parts=whole.parts, table=table))
    gram[1:, 1:] -= (explained + explained.T) / 2
    gram[0, 1:] = gram[1:, 0] = 0
    noise = within.noise + (within.gram - gram).diagonal().clip(0) * EPSILON
    changes = replace(changes, factors=tuple(factors), centre=absorbed.centre, total=absorbed.total)
    return changes, replace(within, gram=gram, noise=noise)
