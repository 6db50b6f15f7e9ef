"""Statistics with one value a term: type II tests and variance inflation."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import wald
from leastwise.moments.moments import Moments
from leastwise.solve.closed import solve
from leastwise.solve.solution import Problem, Solution


def type_two(
    solution: Solution, own: Integers, relatives: Integers, covariance: Covariance, root: Floats
) -> float:
    """χ² for a term's coefficients, given every term but its relatives, which contain it."""
    assert solution.whitening
    both = np.append(relatives, own)
    if not len(relatives):
        return wald(root[own], solution.coef[own], covariance)
    # The part of the term that is uncorrelated with its relatives' estimates.
    lengths = np.linalg.norm(root[both], axis=1)
    basis = np.linalg.qr((root[both] / lengths[:, None]).T)[0].T
    others, extra = basis[: len(relatives)], basis[len(relatives) :]
    if covariance.meat is not None:
        inverse = np.linalg.pinv(covariance.between(others), hermitian=True)
        extra = extra - extra @ covariance.meat @ others.T @ inverse @ others
    return wald(extra, extra @ solution.whitening.target, covariance)


def inflation(moments: Moments, problem: Problem, terms: Sequence[Integers]) -> list[float]:
    """Fox and Monette's generalised VIF of each term's columns, among those of all the terms.

    It is how many times larger their confidence region's squared volume is than without the rest.
    """

    def root_of(columns: Integers) -> Floats:
        chosen = np.append([0] * problem.intercept, columns).astype(int)
        solution = solve(moments, replace(problem, columns=chosen)).solution
        return solution.root()[int(problem.intercept) :]

    def log_volume(root: Floats) -> float:
        return 2 * float(np.log(np.abs(np.diagonal(np.linalg.qr(root.T, "r")))).sum())

    if not terms:
        return []
    together = np.split(root_of(np.concatenate(terms)), np.cumsum([len(t) for t in terms])[:-1])
    lengths = moments.spreads * moments.weight**0.5 if problem.intercept else moments.sizes
    alone = [root_of(t) if len(t) > 1 else 1 / lengths[t, None] for t in terms]
    return [math.exp(log_volume(a) - log_volume(b)) for a, b in zip(together, alone, strict=True)]


def condition_number(solution: Solution, moments: Moments) -> float:
    """Of the design matrix with its columns at unit length."""
    live = ~np.isnan(solution.coef)
    scaled = solution.root()[live] * moments.sizes[solution.columns[live], None]
    return float(np.linalg.cond(scaled)) if live.any() else math.nan
