"""The factorisation, against QR and against exact arithmetic."""

import numpy as np
import pytest
from support import digits, exact_fit

from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.multiprecision import from_parts, working_precision
from leastwise.moments.precision import HIGHEST
from leastwise.solve.factor import factorise, factorise_precisely


def below(least):
    return lambda vectors, columns: np.full(vectors.shape[1], least)


@pytest.mark.parametrize("width", [1, 2, 7, 300])
def test_it_is_the_triangle_of_qr(width):
    X = np.random.default_rng(width).normal(size=(2 * width + 5, width))
    factor, triangle = factorise(X.T @ X, below(0.0)), np.linalg.qr(X, "r")
    assert factor.kept.all()
    assert digits(factor.squares, triangle.diagonal() ** 2) >= 12
    assert digits(triangle @ factor.residuals, np.diag(triangle.diagonal()), 1) >= 12


@pytest.mark.parametrize("width", [6, 300])
@pytest.mark.parametrize("long", [False, True])
def test_the_later_of_dependent_columns_is_dropped_and_takes_no_part(width, long):
    width = min(width, 20) if long else width
    X = np.random.default_rng(0).integers(-9, 9, (3 * width, width)).astype(float)
    X[:, 0], X[:, 3] = 0, X[:, 1] - 2 * X[:, 2]
    with working_precision():
        factor = factorise(from_parts(X.T @ X) if long else X.T @ X, below(1e-6))
        residuals = factor.residuals.astype(float)
    assert np.flatnonzero(~factor.kept).tolist() == [0, 3]
    assert residuals[:4, 3] == pytest.approx([0, -1, 2, 1], abs=1e-13)
    assert not residuals[[0, 3], 4:].any()


def precisely(X, precise, floor):
    sums = Moments.of(Block([X], len(X)), None, HIGHEST, np.zeros(X.shape[1] + 1))
    precise = np.array(precise)
    parts = sums.parts(precise + 1)[:, :, 1:]
    return factorise_precisely(sums.gram[1:, 1:], precise, parts, below(floor), X[0])


def test_long_numbers_for_a_near_copy_alone_give_every_digit():
    X = np.random.default_rng(1).normal(size=(30, 7))
    X[:, 4] = X[:, 1] + 1e-9 * X[:, 4]
    (factor, overlaps, values), want = precisely(X, [1, 4, 6], 0.0), exact_fit(X[:, :-1], X[:, -1])
    assert digits(-factor.residuals[:-1, -1], want.coef, want.se) >= 13
    assert digits([factor.squares[-1], overlaps[-1]], [want.rss] * 2) >= 13
    assert values[:4] == pytest.approx(X[0] @ factor.residuals[:, :4])


def test_a_precise_column_that_depends_on_a_plain_one_takes_no_part():
    X = np.random.default_rng(2).integers(-9, 9, (30, 5)).astype(float)
    X[:, 2] = X[:, 0] + X[:, 1]
    factor, *_ = precisely(X, [1, 2, 3, 4], 1e-6)
    assert factor.kept.tolist() == [True, True, False, True, True]
    assert factor.residuals[2, -1] == 0
    assert digits(-factor.residuals[[0, 1, 3], -1], exact_fit(X[:, [0, 1, 3]], X[:, 4]).coef) >= 12
