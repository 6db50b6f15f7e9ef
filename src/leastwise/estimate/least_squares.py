"""The estimators of the least-squares optimum: in closed form, and by gradient descent."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.design.layout import Design
from leastwise.design.reduction import Reduction
from leastwise.errors import DataError
from leastwise.estimate.precision import solve_exactly
from leastwise.estimate.training import TrainingSet
from leastwise.estimate.wide import WIDE, all_rows, is_wide
from leastwise.model.record import Estimate, Margins
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.options.fitting import Options
from leastwise.passes.fitted import training_block
from leastwise.solve.solution import Problem
from leastwise.solve.standardised import Standardised

if TYPE_CHECKING:
    from leastwise.solve.absorb import Absorbed

_MOST_UNDETERMINED = 1000
_MANY_COLUMNS = 20
"""With fewer, more digits settle a dependency at little cost."""


def closed_form(training: TrainingSet, options: Options) -> Estimate:
    """With many numeric terms and fewer rows, it is the solution of least norm."""
    spec = training.spec
    if spec.dense_width <= WIDE or spec.factors or training.earlier:
        return optimum_among(training)
    # Moments let the fit be updated, and are kept as long as they are small.
    by_rows = spec.dense_width > _MOST_UNDETERMINED and is_wide(training.whole)
    reduction = training.usable(training.levels() if by_rows else training.reduction())
    if reduction.counts.rows < len(reduction.design.columns):
        return _least_norm(training, reduction)
    return optimum_among(training)


def _least_norm(training: TrainingSet, reduction: Reduction) -> Estimate:
    design, counts = reduction.design, reduction.counts
    rows = all_rows(training.data, design, counts.rows, training.folds)
    solution, rank = Standardised(rows, design.columns).least_norm()
    margins = Margins(rows.means, rows.spreads)
    return Estimate(
        design, counts, solution, rows.weight, reduction.moments, margins=margins, wide_rank=rank
    )


def optimum_among(training: TrainingSet, chosen: Mask | None = None) -> Estimate:
    """With only the chosen coefficients, or else all."""
    reduction = determined(training)
    problem = reduction.problem()
    if training.spec.dense_width > _MANY_COLUMNS:
        problem = _with_dummies(problem, reduction.moments_in(reduction.design))
    if chosen is not None:
        problem = replace(problem, columns=problem.columns[chosen])
    design, counts = reduction.design, reduction.counts
    moments, solution, error = solve_exactly(
        reduction.moments_in(design),
        lambda precision: training.reduction(precision).moments_in(design),
        None if training.earlier else partial(over_blocks, training, design, None),
        problem,
        counts.rows,
        training.first_precision,
    )
    return Estimate(design, counts, solution, moments.weight, moments, error=error)


def _with_dummies(problem: Problem, moments: Moments) -> Problem:
    """Also marking the plain columns that hold only 0 and 1, as one-hot encoding gives."""
    least, most = moments.ranges
    dense = slice(len(least))
    sums = moments.means[dense] * moments.weight
    is_dummy = (least == 0) & (most == 1) & (sums - moments.sizes[dense] ** 2 <= 1e-14 * sums)
    return replace(
        problem,
        indicators=np.append(
            is_dummy | problem.indicators[dense], problem.indicators[len(least) :]
        ),
    )


def gradient_descent(training: TrainingSet, options: Options) -> Estimate:
    from leastwise.solve.descent import descend

    optimum = optimum_among(training)
    assert optimum.moments and options.solver
    solution, descent = descend(optimum.moments, optimum.solution, options.solver)
    return replace(optimum, solution=solution, descent=descent)


def determined(training: TrainingSet) -> Reduction:
    """The first pass, unless the terms so outnumber the rows that solving would be pointless."""
    reduction = training.usable(training.reduction())
    terms, rows = len(reduction.design.columns), reduction.counts.rows
    if terms > max(rows, _MOST_UNDETERMINED):
        raise DataError(
            f"There are {terms:,} terms but only {rows:,} rows. Use fewer terms, or --penalty "
            "ridge or lasso (penalty= in Python)."
        )
    return reduction


def over_blocks(
    training: TrainingSet,
    design: Design,
    absorbed: "Absorbed | None",
    work: Callable[[Block, Floats | None], Any],
) -> Any:
    return training.run(
        lambda sample: work(training_block(design, absorbed, sample.batch)[0], sample.weights),
        design.width if absorbed else 0,
        any_device=True,
    )
