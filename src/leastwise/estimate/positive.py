"""The estimator for least squares with no negative slope.

An active-set method finds the slopes that rest at zero, and the closed form then fits the others.
"""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Mask
from leastwise.design.layout import Design
from leastwise.errors import OptionError, quote
from leastwise.estimate.least_squares import closed_form, optimum_among
from leastwise.estimate.training import TrainingSet
from leastwise.estimate.wide import all_rows
from leastwise.model.record import Estimate
from leastwise.options.fitting import Options
from leastwise.solve.penalty import Shrinkage

_TRACE = 1e-10


def bounded_terms(design: Design) -> Mask:
    """The coefficients that are slopes. A level's is free, or the baseline would change the fit."""
    spec = design.spec
    for term in spec.terms:
        roles = {i: spec.variables[i].role for i in term.variables}
        against_baseline = any(role == "factor" and i not in term.full for i, role in roles.items())
        if "basis" in roles.values():
            why = "those of a curve. Use a function that only rises, such as log or sqrt"
        elif against_baseline and "number" in roles.values():
            why = "differences of slopes. For a slope in each level, write g + g:x"
        else:
            continue
        raise OptionError(
            f"positive bounds slopes, and the coefficients of {quote(spec.label(term))} are {why}."
        )
    return ~design.indicators[design.columns]


def non_negative(training: TrainingSet, options: Options) -> Estimate:
    estimate = closed_form(training, options)
    design, bounded = estimate.design, bounded_terms(estimate.design)
    if (estimate.solution.coef[bounded] >= 0).all():
        return replace(estimate, positive=True)
    sums = estimate.moments or all_rows(training.data, design, estimate.counts.rows, training.folds)
    problem = Shrinkage(sums, design.columns, 1.0, bounded)
    # Where many solutions fit equally well, a trace of the lasso picks the same one every time.
    is_unique = not (estimate.wide_rank or len(estimate.solution.nulls))
    solution = problem.solution(problem.exactly(0.0 if is_unique else _TRACE * problem.alphas()[0]))
    free = ~bounded | (solution.coef > 0)
    while estimate.moments:
        estimate = optimum_among(training, free)
        coef = np.zeros(len(free))
        coef[free] = estimate.solution.coef
        if not (below := bounded & (coef < 0)).any():  # as a slope may be, by rounding
            solution = replace(estimate.solution, columns=design.columns, coef=coef, whitening=None)
            break
        free &= ~below
    return replace(estimate, solution=solution, positive=True, wide_rank=None)
