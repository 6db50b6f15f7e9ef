"""The closed form and its error estimates, from moments alone."""

import numpy as np
import pytest
from support import digits, exact_fit, with_ones

from leastwise.arrays import EPSILON
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.precision import HIGH, HIGHEST, PLAIN
from leastwise.moments.products import overlaps
from leastwise.solve.closed import refined, solve
from leastwise.solve.errors import Errors, Sensitivity
from leastwise.solve.solution import Problem


def attempt(X, y, precision=PLAIN, intercept=True):
    moments, width = Moments.of(Block([y, X], len(y)), None, precision), X.shape[1] + 2
    columns = np.array([0] * intercept + [*range(2, width)])
    return solve(moments, Problem(columns, moments.sizes * EPSILON, np.zeros(width, bool), len(y)))


def sample(alike=1.0, noise=1.0, width=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20 * width, width)) + 3
    X[:, 2] = X[:, 0] + alike * X[:, 2]
    return X, X.sum(axis=1) + noise * rng.normal(size=len(X))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("precision", "alike"), [(PLAIN, 1), (HIGH, 1e-5), (HIGHEST, 1e-9)])
def test_against_exact_arithmetic(precision, alike, intercept):
    X, y = sample(alike)
    found = attempt(X, y, precision, intercept)
    solution, want = found.solution, exact_fit(with_ones(X) if intercept else X, y)
    se = np.linalg.norm(solution.root(), axis=1) * np.sqrt(solution.rss / found.df)
    assert min(digits(solution.coef, want.coef, want.se), digits(se, want.se)) >= 12
    assert digits(solution.rss + solution.explained, ((y - y.mean() * intercept) ** 2).sum()) >= 13


def test_the_whitened_rows_are_orthonormal_and_give_the_fitted_values():
    X, y = sample()
    solution = attempt(X, y).solution
    rows = with_ones(y, X) - solution.centre
    z, fitted = rows @ solution.whitening.rows, with_ones(X) @ solution.coef
    assert z.T @ z == pytest.approx(np.eye(4), abs=1e-13)
    assert z @ solution.whitening.target + solution.centre[1] == pytest.approx(fitted)
    assert rows @ solution.residual == pytest.approx(y - fitted)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("alike", [0, 1e-10])
def test_sixteen_digits_leave_a_dependency_in_doubt_and_more_settle_it(alike, seed):
    X, y = sample(alike, seed=seed)
    rough, fine = attempt(X, y), attempt(X, y, HIGHEST)
    assert np.isnan(rough.solution.coef).tolist() == [False, False, False, True]
    assert rough.doubts[0, 1:] == pytest.approx([0, -1, 0, 1], abs=1e-9)
    assert (fine.solution.rank, len(fine.doubts)) == (4 if alike else 3, 0)


@pytest.mark.parametrize("alike", [1, 1e-2, 1e-4])
@pytest.mark.parametrize("noise", [1, 1e-3])
def test_the_estimates_cover_the_true_errors_and_the_bound_covers_them(alike, noise):
    for seed in range(5):
        X, y = sample(alike, noise, seed=seed)
        found, want = attempt(X, y), exact_fit(with_ones(X), y)
        errors = Sensitivity(found).errors()
        assert errors.within(Sensitivity(found).bound())
        assert 10 ** -digits(found.solution.coef, want.coef, want.se) < 10 * errors.coef < 1e-3
        assert abs(found.solution.rss / want.rss - 1) < 10 * errors.variance < 1e-3


def test_a_residual_that_noise_has_made_negative_is_in_doubt():
    X, y = sample(0)
    moments = Moments.of(Block([y, X], len(y)))
    moments.gram[4, 4] *= 1 - 20 * EPSILON
    problem = Problem(np.array([0, 2, 3, 4]), moments.sizes * EPSILON, np.zeros(5, bool), len(y))
    assert len(solve(moments, problem).doubts) == 1


def test_the_culprits_are_the_near_copies():
    X, y = sample(1e-5, width=30)
    assert set(Sensitivity(attempt(X, y)).culprits(Errors(1e-11, 1e-11))) <= {0, 2, 4}


def test_refinement_mends_coefficients_that_are_off():
    X, y = sample()
    rough = attempt(X, y + 1e-3 * X[:, 1]).solution
    sums = overlaps(Block([y, X], len(y)), rough.centre, rough.residual, None)
    assert digits(refined(rough, sums[:-1]).coef, exact_fit(with_ones(X), y).coef) >= 13
