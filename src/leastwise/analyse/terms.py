"""The tables with a row for each term: ANOVA and variance inflation."""

import math
from typing import Any

import numpy as np

from leastwise.analyse.table import columns_of
from leastwise.arrays import Integers
from leastwise.errors import OptionError
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import f_test
from leastwise.infer.terms import inflation, type_two
from leastwise.model.record import Model
from leastwise.solve.solution import Problem

_ALARMING_VIF = 10.0


def _live_coefficients(model: Model) -> list[Integers]:
    """For each term, its coefficients that are not aliased."""
    terms = np.where(np.isnan(model.solution.coef), -1, model.design.term_of)
    return [np.flatnonzero(terms == index) for index in range(len(model.spec.terms))]


def anova(model: Model) -> dict[str, Any]:
    covariance, spec, solution = model.covariance_for("ANOVA"), model.spec, model.solution
    plain, root, own = (
        Covariance("classical", model.df, 1.0),
        solution.root(),
        _live_coefficients(model),
    )
    variables = [set(term.variables) for term in spec.terms]
    higher = [j for j, term in enumerate(variables) if len(term) > 1]
    rows = []
    for index, term in enumerate(spec.terms):
        containing = [own[j] for j in higher if variables[index] < variables[j]]
        relatives = np.concatenate([own[index][:0], *containing])
        squares = type_two(solution, own[index], relatives, plain, root)
        if covariance.meat is None:
            chi_square = squares / covariance.variance if covariance.variance else math.nan
        else:
            chi_square = type_two(solution, own[index], relatives, covariance, root)
        test = f_test(chi_square, len(own[index]), covariance.df)
        rows.append((spec.label(term), test.df, squares, test.f, test.p))
    return columns_of(("term", "df", "sum_sq", "f", "p"), rows)


def vif(model: Model) -> dict[str, Any]:
    """Powers and interactions are judged by their main effects, as centring would change them."""
    spec, moments = model.spec, model.moments
    if model.solution.whitening is None or moments is None:
        raise OptionError("VIF is for a least-squares optimum, which this fit is not.")
    columns = [model.solution.columns[own] for own in _live_coefficients(model)]
    live = [index for index, own in enumerate(columns) if len(own)]
    main, seen = [], set[str]()
    for index in live:
        if not seen & (used := spec.columns_of(spec.terms[index])):
            main.append(index)
            seen |= used
    zeros = np.zeros(model.design.width)
    problem = Problem(model.solution.columns, zeros, zeros.astype(bool), model.counts.n)
    overall, among_main = (
        dict(zip(chosen, inflation(moments, problem, [columns[i] for i in chosen]), strict=True))
        for chosen in (live, main)
    )
    rows = []
    for index, term in enumerate(spec.terms):
        df, value = len(columns[index]), overall.get(index, math.nan)
        concern = index in among_main and among_main[index] ** (1 / df) > _ALARMING_VIF
        rows.append((spec.label(term), df, value, value ** (0.5 / df) if df else math.nan, concern))
    return columns_of(("term", "df", "vif", "se_factor", "concern"), rows)
