"""The estimator for absorbed factors.

One pass finds each level's effect on each column, and another sums what is left. For a subset of
the folds, those effects need only a slight correction, which takes no pass.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers
from leastwise.design.cells import CellSums
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.errors import NotFinite
from leastwise.estimate.least_squares import determined, over_blocks
from leastwise.estimate.precision import solve_exactly
from leastwise.estimate.training import TrainingSet
from leastwise.model.record import Estimate
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.precision import PLAIN, Precision
from leastwise.moments.products import level_sums
from leastwise.options.fitting import Options
from leastwise.passes.fitted import training_block
from leastwise.read.labels import Labels, places
from leastwise.solve.absorb import TOLERANCE, Absorbed, Effects, one_way, two_way
from leastwise.solve.solution import TARGET, Problem


def absorbing(training: TrainingSet, options: Options) -> Estimate:
    own, whole = determined(training), training.whole.reduction()
    design, raw = whole.design, own.moments_in(own.design)
    absorbed = replace(
        _of_whole(training.whole), total=float(raw.spreads[TARGET] ** 2 * raw.weight)
    )
    accuracy = 1e-13 if len(absorbed.factors) == 1 else 1000 * TOLERANCE
    view = training.view(design.width)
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
    return Estimate(design, own.counts, solution, raw.weight, moments, absorbed, error=error)


def _of_whole(whole: TrainingSet) -> Absorbed:
    def prepare(each: TrainingSet) -> Callable[[Sample], Any]:
        reduction = each.reduction()
        return partial(_raw_sums, reduction.design, reduction.moments_in(reduction.design).centre)

    if "effects" not in whole.kept:
        reduction = whole.reduction()
        effects = _effects(whole.sum("levels", prepare, whole.view()))
        whole.kept["effects"] = Absorbed(effects, reduction.moments_in(reduction.design).centre, 0)
    return whole.kept["effects"]  # type: ignore[no-any-return]


def _raw_sums(design: Design, centre: Floats, sample: Sample) -> tuple[CellSums, ...]:
    encoder = Encoder(design.spec, sample.batch)
    factors = [encoder.labels(variable) for variable in design.spec.absorbed]
    if any(factor.codes.min() < 0 for factor in factors):
        raise NotFinite
    return _level_sums(training_block(design, None, sample.batch)[0], centre, sample, factors)


def _within_work(for_folds: bool, whole: TrainingSet) -> Callable[[Sample], Any]:
    design, absorbed = whole.reduction().design, _of_whole(whole)
    zeros, for_folds = np.zeros(design.width), for_folds and not whole.siblings

    def work(sample: Sample) -> tuple[Moments, tuple[CellSums, ...] | None]:
        block, codes = training_block(design, absorbed, sample.batch)
        factors = [Labels(own, f.levels) for own, f in zip(codes, absorbed.factors, strict=True)]
        sums = _level_sums(block, zeros, sample, factors) if for_folds else None
        return Moments.of(block, sample.weights, PLAIN, zeros), sums

    return work


def _level_sums(
    block: Block, centre: Floats, sample: Sample, factors: Sequence[Labels]
) -> tuple[CellSums, ...]:
    """Each factor's sums by level and then, if there are two, the weight in each pair of levels."""
    weights = sample.weights

    def add_up(codes: Integers, count: int) -> Floats:
        return level_sums(block, centre, weights, codes, count)

    each = tuple(CellSums.of([factor], add_up) for factor in factors)
    return (*each, CellSums.counted(factors, weights)) if len(factors) > 1 else each


def _effects(sums: Sequence[CellSums]) -> tuple[Effects, ...]:
    if len(sums) == 1:
        return one_way(sums[0].levels[0], sums[0].sums)
    first, second, pairs = sums
    return two_way(pairs.levels, (first.sums, second.sums), pairs.codes, pairs.sums)


def _corrected(
    absorbed: Absorbed, within: Moments, sums: Sequence[CellSums]
) -> tuple[Absorbed, Moments]:
    """From the whole's effects, and some rows net of them, to those rows' own."""
    gram, factors, explained = within.gram.copy(), [], np.zeros_like(within.gram[1:, 1:])
    for whole, change, own in zip(absorbed.factors, _effects(sums), sums, strict=False):
        explained += own.sums[:, 1:].T @ change.table
        table = whole.table[places(change.levels, whole.levels)] + change.table
        factors.append(replace(change, table=table))
    gram[1:, 1:] -= (explained + explained.T) / 2
    gram[0, 1:] = gram[1:, 0] = 0
    noise = within.noise + (within.gram - gram).diagonal().clip(0) * (
        EPSILON if len(factors) == 1 else TOLERANCE / 100
    )
    return replace(absorbed, factors=tuple(factors)), replace(within, gram=gram, noise=noise)
