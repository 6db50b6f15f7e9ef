"""From a dataset to coefficients, for all the training rows or for some of their folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.api.exact import solve_exactly
from leastwise.api.learn import learn, lessons
from leastwise.api.options import Options
from leastwise.api.penalise import Penaliser
from leastwise.api.rows import pieces, training_block
from leastwise.api.tallies import Tallies
from leastwise.arrays import Floats
from leastwise.design.cells import CellSums
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import Sample, select
from leastwise.design.tally import Tally
from leastwise.errors import DataError
from leastwise.model.record import Model
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.products import level_sums
from leastwise.read.batch import Batch
from leastwise.read.scan import fold
from leastwise.solve.absorb import TOLERANCE, Absorbed, one_way, two_way
from leastwise.solve.descent import GradientDescent, descend
from leastwise.solve.solution import TARGET, Problem

_MOST_UNDETERMINED = 1000


class Trainer:
    """It keeps the folds' moments, so that training on other folds needs no other pass."""

    def __init__(self, data: Dataset, options: Options) -> None:
        self.data, self.options = data, options
        self.everything = range(options.holdout.folds)
        tallies = Tallies(data.only(self.everything))
        self._shared = None if lessons(data.spec) else (tallies, Penaliser(tallies, options))

    def model(self, groups: Sequence[int], vet: Callable[[Tally], None] | None = None) -> Model:
        """`vet` may refuse the rows before they are solved."""
        data = self.data.training() if groups == self.everything else self.data.only(groups)
        if self._shared:
            tallies, penaliser = self._shared
        else:
            data = replace(data, spec=learn(data))
            tallies = Tallies(replace(self.data.only(groups), spec=data.spec))
            penaliser = Penaliser(tallies, self.options)
        slices = 0 if self.options.penalty and penaliser.works_on_rows else 1
        if vet:
            vet(tallies.of(groups, slices))
        tally = tallies.usable(groups, slices)
        if self.options.penalty:
            return penaliser.model(groups, tally)
        assert tally.design and tally.moments
        if len(tally.design.columns) > max(tally.census.rows, _MOST_UNDETERMINED):
            raise DataError(
                f"There are {len(tally.design.columns):,} terms but only {tally.census.rows:,} "
                "rows. Use fewer terms, or --penalty ridge or lasso (penalty= in Python)."
            )
        if data.spec.absorbed:
            return _absorbing(data, tally)
        design, rows = tally.design, tally.census.rows
        moments, solution = solve_exactly(
            lambda slices: (tallies.of(groups, slices) if slices > 1 else tally).moments_in(design),
            lambda work: _blocks(data, tally, None, work),
            problem_of(tally),
            rows,
        )
        model = Model(design, tally.census, solution, moments.weight, moments)
        return descended(model, self.options.solver)


def problem_of(tally: Tally) -> Problem:
    assert tally.design
    return Problem(tally.design.columns, tally.rounding(), tally.design.indicators, tally.census.n)


def descended(model: Model, settings: GradientDescent | None) -> Model:
    if settings is None:
        return model
    assert model.moments
    solution, descent = descend(model.moments, model.solution, settings)
    return model.but(solution=solution, descent=descent)


def _samples(data: Dataset, tally: Tally, work: Callable[[Sample], Any], dense: bool) -> Any:
    assert tally.design
    spec, trusting, width = data.spec, not tally.census.dropped, tally.design.width

    def on_piece(batch: Batch) -> Any:
        sample = select(spec, batch, trusting)
        return work(sample) if sample.batch.size else None

    return data.scan((lambda b: fold(map(on_piece, pieces(b, width)))) if dense else on_piece)


def _blocks(
    data: Dataset,
    tally: Tally,
    absorbed: Absorbed | None,
    work: Callable[[Block, Floats | None], Any],
) -> Any:
    design = tally.design
    assert design

    def on_sample(sample: Sample) -> Any:
        return work(training_block(design, absorbed, sample.batch)[0], sample.weights)

    return _samples(data, tally, on_sample, dense=absorbed is not None)


def _absorbing(data: Dataset, tally: Tally) -> Model:
    """One pass finds each level's effect on each column, and another fits what is left."""
    design, raw = tally.design, tally.moments
    assert design and raw
    absorbed = _effects(data, tally, design, raw)
    accuracy = 1e-13 if len(absorbed.factors) == 1 else 1000 * TOLERANCE
    rounding = tally.rounding() + accuracy * np.sqrt(raw.gram.diagonal())
    zeros = np.zeros(design.width)
    problem = Problem(design.columns, rounding, zeros.astype(bool), tally.census.n - absorbed.rank)

    def reduce(slices: int) -> Moments:
        within: Moments = _blocks(
            data, tally, absorbed, lambda block, weights: Moments.of(block, weights, slices, zeros)
        )
        return within

    moments, solution = solve_exactly(
        reduce, lambda work: _blocks(data, tally, absorbed, work), problem, tally.census.rows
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

    first, *more = _samples(data, tally, sums_of, dense=False)
    if more:
        second, pairs = more
        factors = two_way(pairs.levels, (first.sums, second.sums), pairs.codes, pairs.sums)
    else:
        factors = one_way(first.levels[0], first.sums)
    return Absorbed(factors, raw.centre, float(raw.spreads[TARGET] ** 2 * raw.weight))
