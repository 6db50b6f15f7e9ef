"""Statistics with one value a term: the hypotheses of ANOVA, and variance inflation."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import undetermined
from leastwise.moments.moments import Moments
from leastwise.solve.closed import solve
from leastwise.solve.solution import Problem, Solution


def beyond_relatives(own: Floats, relatives: Floats, covariance: Covariance) -> Floats:
    """The part of a term's estimates that is uncorrelated with those of the terms that contain it.

    Each is a row of orthonormal coordinates. Type II tests that part.
    """
    if not len(relatives):
        return own
    both = np.vstack([relatives, own])
    basis = np.linalg.qr((both / np.linalg.norm(both, axis=1, keepdims=True)).T)[0].T
    others, extra = basis[: len(relatives)], basis[len(relatives) :]
    if (meat := covariance.meat) is None:
        return extra
    inverse = np.linalg.pinv(others @ meat @ others.T, hermitian=True)
    return extra - extra @ meat @ others.T @ inverse @ others  # type: ignore[no-any-return]


def determined_part(solution: Solution, rows: Floats, spreads: Floats) -> Floats:
    """The combinations of these centred rows that aliasing leaves with a fitted value."""
    if not (len(solution.nulls) and len(rows)):
        return rows
    rows = rows * (spreads[rows.any(axis=0)].max() or 1)  # the size that the slack is meant for
    images = rows @ solution.nulls.T
    images[~undetermined(solution, images, np.abs(rows))] = 0
    mixtures, strengths, _ = np.linalg.svd(images / np.abs(images).max(axis=0).clip(1e-300))
    return mixtures[:, (strengths > 1e-8).sum() :].T @ rows  # type: ignore[no-any-return]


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
