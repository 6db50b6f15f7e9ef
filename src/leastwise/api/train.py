"""From a dataset to coefficients, for all the training rows or for some of their folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from leastwise.api.absorb import absorbing
from leastwise.api.dataset import Dataset
from leastwise.api.learn import learn, lessons
from leastwise.api.options import Options
from leastwise.api.penalise import Penaliser
from leastwise.api.rows import over_blocks
from leastwise.api.tallies import Tallies
from leastwise.design.tally import Tally
from leastwise.errors import DataError
from leastwise.estimate.precision import first_precision, solve_exactly
from leastwise.model.record import Model
from leastwise.solve.descent import GradientDescent, descend
from leastwise.solve.solution import Problem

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
        first = first_precision(
            data.source.rough_rows(), data.spec.dense_width, data.source.is_text, False
        )
        slices = None if self.options.penalty and penaliser.works_on_rows else first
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
            return absorbing(data, tally)
        design, rows = tally.design, tally.census.rows
        moments, solution, _ = solve_exactly(
            tally.moments,
            lambda precision: tallies.of(groups, precision).moments_in(design),
            partial(over_blocks, data, tally, None),
            problem_of(tally),
            rows,
            first,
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
