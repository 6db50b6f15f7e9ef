"""The two passes that absorb factors."""

from typing import Any

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.api.rows import over_blocks, over_samples, training_block
from leastwise.arrays import Floats
from leastwise.design.cells import CellSums
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.design.tally import Tally
from leastwise.estimate.precision import solve_exactly
from leastwise.model.record import Model
from leastwise.moments.moments import Moments
from leastwise.moments.precision import PLAIN, Precision
from leastwise.moments.products import level_sums
from leastwise.solve.absorb import TOLERANCE, Absorbed, one_way, two_way
from leastwise.solve.solution import TARGET, Problem


def absorbing(data: Dataset, tally: Tally) -> Model:
    """One pass finds each level's effect on each column, and another fits what is left."""
    design, raw = tally.design, tally.moments
    assert design and raw
    absorbed = _effects(data, tally, design, raw)
    accuracy = 1e-13 if len(absorbed.factors) == 1 else 1000 * TOLERANCE
    rounding = tally.rounding() + accuracy * np.sqrt(raw.gram.diagonal())
    zeros = np.zeros(design.width)
    problem = Problem(design.columns, rounding, zeros.astype(bool), tally.census.n - absorbed.rank)

    def reduce(precision: Precision) -> Moments:
        within: Moments = over_blocks(
            data,
            tally,
            absorbed,
            lambda block, weights: Moments.of(block, weights, precision, zeros),
        )
        return within

    moments, solution, _ = solve_exactly(
        reduce(PLAIN),
        reduce,
        lambda work: over_blocks(data, tally, absorbed, work),
        problem,
        tally.census.rows,
        PLAIN,
    )
    return Model(design, tally.census, solution, raw.weight, moments, absorbed)


def _effects(data: Dataset, tally: Tally, design: Design, raw: Moments) -> Absorbed:
    def sums_of(sample: Sample) -> tuple[CellSums, ...]:
        block, weights = training_block(design, None, sample.batch)[0], sample.weights
        encoder = Encoder(design.spec, sample.batch)
        factors = [encoder.labels(variable) for variable in design.spec.absorbed]
        if any(factor.codes.min() < 0 for factor in factors):
            raise encoder.first_fault()

        def add_up(codes: Any, count: int) -> Floats:
            return level_sums(block, raw.centre, weights, codes, count)

        each = tuple(CellSums.of([factor], add_up) for factor in factors)
        return (*each, CellSums.counted(factors, weights)) if len(factors) > 1 else each

    first, *more = over_samples(data, tally, sums_of, dense=False)
    if more:
        second, pairs = more
        factors = two_way(pairs.levels, (first.sums, second.sums), pairs.codes, pairs.sums)
    else:
        factors = one_way(first.levels[0], first.sums)
    return Absorbed(factors, raw.centre, float(raw.spreads[TARGET] ** 2 * raw.weight))
