"""The kernels, on every shape that their tiles and vectors could get wrong."""

from fractions import Fraction

import numpy as np
import pytest
from support import assert_same_fit, digits, exact_fit, with_ones

import leastwise as lw
from leastwise.moments import products
from leastwise.moments.block import Block, Strip
from leastwise.moments.moments import Moments
from leastwise.moments.precision import Precision

pytestmark = pytest.mark.usefixtures("kernels")

LAYOUTS = {
    "rows": lambda X: [X],
    "columns": lambda X: [np.asfortranarray(X)],
    "reversed": lambda X: [X[::-1, ::-1].copy()[::-1, ::-1]],
    "mixed types": lambda X: [c.astype(("f4", "i8", "f8", "i2")[j % 4]) for j, c in enumerate(X.T)],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("width", [1, 3, 8, 11, 22, 53])
def test_small_whole_numbers_give_exact_results(layout, width):
    rng = np.random.default_rng(width)
    for rows in (1, 3, 33, 255, 256, 257, 1100):
        X = rng.integers(-99, 99, (rows, width)).astype(float)
        block, centre = Block(LAYOUTS[layout](X), rows), np.append(0.0, X[0] + 1)
        centred, weights = with_ones(X) - centre, rng.integers(1, 4, rows) ** 2.0
        vector, codes = rng.integers(-9, 9, width + 1) * 1.0, rng.integers(0, 5, rows)
        ranges, others = products.no_ranges(block), products.no_ranges(block)
        gram = products.cross_products(block, centre, weights, ranges)
        assert (gram == centred.T * weights @ centred).all()
        assert (products.cross_products(block, centre) == centred.T @ centred).all()
        assert (products.dot(block, centre, vector, others) == centred @ vector).all()
        combined = centred @ vector
        want = np.append(centred.T @ (combined * weights), combined**2 @ weights)
        assert (products.overlaps(block, centre, vector, weights) == want).all()
        assert (products.densified(block, centre) == centred.T).all()
        sums = products.level_sums(block, centre, weights, codes, 5)
        assert (sums == (codes == np.arange(5)[:, None]) * weights @ centred).all()
        centres = centre + rng.integers(-3, 3, (5, width + 1)) * (np.arange(width + 1) > 0)
        for level, found in enumerate(products.level_products(block, centres, weights, codes)):
            own = with_ones(X) - centres[level]
            assert (found == own.T * (weights * (codes == level)) @ own).all()
        assert (ranges == others).all() and (ranges[:, 1:] == [X.min(0), X.max(0)]).all()


@pytest.mark.parametrize(("asked", "least"), [(27, 26), (34, 32)])
@pytest.mark.parametrize("plain", [True, False])
def test_precise_sums_have_the_digits_that_they_claim(asked, least, plain):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(333, 5)) * [1, 1e-9, 1e9, 1, 1] + [0, 0, 0, 3, 1e6]
    X[5, 0] = 1e7
    lows = None if plain else X * rng.normal(size=X.shape) * 1e-17
    roots = None if plain else rng.integers(1, 999, len(X)) / 64
    centre = np.append(0, X[1]) * (not plain)
    block = Block([X], len(X), (), [lows])
    found = Moments.of(block, None if plain else roots**2, Precision(asked), centre)

    exact = np.vectorize(Fraction)
    rows = exact(with_ones(X)) - exact(centre)
    if not plain:
        rows[:, 1:] += exact(lows)
        rows *= exact(roots)[:, None]
    errors = abs(exact(found.gram) + exact(found.low).sum(0) - rows.T @ rows).astype(float)
    lengths = np.sqrt(found.gram.diagonal())
    assert (errors <= 10.0**-least * np.outer(lengths, lengths)).all()
    assert (errors <= 4 * np.sqrt(np.outer(found.noise, found.noise))).all()


@pytest.mark.parametrize("asked", [27, 34])
@pytest.mark.parametrize("chosen", [{3, 50}, {3, 53}])
def test_only_the_chosen_columns_get_more_digits_and_keep_them_in_a_merge(asked, chosen):
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(24, 50)) + np.arange(50), rng.integers(0, [[2], [3]], (2, 24))
    block = Block([X], 24, [Strip(codes[0], 2), Strip(codes[1], 3)])
    precision = Precision(asked, frozenset(chosen))
    first, second = (Moments.of(block.rows(s), None, precision) for s in (slice(9), slice(9, 24)))
    found = (first + second).about(np.zeros(56))
    assert np.flatnonzero(found.precise).tolist() == [
        0,
        3,
        *([50] if 50 in chosen else range(51, 56)),
    ]

    exact = np.vectorize(Fraction)
    rows = exact(with_ones(X, np.eye(2)[codes[0]], np.eye(3)[codes[1]]))
    errors = abs(exact(found.gram) + exact(found.low).sum(0) - rows.T @ rows).astype(float)
    assert (errors <= 4 * np.sqrt(np.outer(found.noise, found.noise))).all()
    assert found.noise[3] < 10.0 ** (2 - asked) * found.gram[3, 3]


def test_a_column_that_is_constant_in_a_batch_keeps_its_digits():
    parts = [Moments.of(Block([np.full(9, value)], 9), None, Precision(34)) for value in (7.1, 0.3)]
    found = (parts[0] + parts[1]).about(np.zeros(2))
    total = sum(map(Fraction, (found.gram[1, 1], *found.low[:, 1, 1])))
    assert found.precise.all()
    assert abs(total / (9 * (Fraction(7.1) ** 2 + Fraction(0.3) ** 2)) - 1) < 1e-32


def test_sums_within_a_large_level_round_no_worse_than_in_a_small_one():
    block, codes = Block([np.full(200_000, 0.1)], 200_000), np.zeros(200_000, int)
    assert digits(products.level_sums(block, np.zeros(2), None, codes, 1), [[2e5, 2e4]]) >= 14.5
    found = products.level_products(block, np.zeros((1, 2)), None, codes)
    assert digits(found, [[[2e5, 2e4], [2e4, 2e3]]]) >= 14.5


@pytest.mark.parametrize("width", [2, 13])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("role", [None, "weights", "frequency"])
def test_incomplete_rows_leave_no_trace(batch_rows, width, dtype, role):
    batch_rows(700)
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(3000, width)).round(1).astype(dtype), rng.normal(size=3000)
    X[:, 1], weights = np.arange(3000), rng.integers(role == "weights", 4, 3000)
    gone = (rng.random(3000) < 0.1) | (np.arange(3000) // 700 == 2) | (np.arange(3000) < 130)
    X[gone] = rng.choice([1e30, -np.inf, 0.123], (gone.sum(), width))
    X[gone, rng.integers(0, width, gone.sum())] = np.nan
    y[:9] = np.nan

    got = lw.fit(X, y, **{role: weights} if role else {})
    want = lw.fit(X[~gone], y[~gone], **{role: weights[~gone]} if role else {})
    assert_same_fit(got, want, 12)
    assert (got.rows_dropped, got.aic) == (gone.sum(), pytest.approx(want.aic, rel=1e-13))
    counts = got._model.counts
    assert got._model.ranges == want._model.ranges
    assert np.array_equal(counts.rounding, want._model.counts.rounding)
    lacking = {f"x{j + 1}": count for j, count in enumerate(np.isnan(X).sum(0))}
    assert counts.missing == lacking | {"y": 9}


def test_a_term_with_no_value_is_not_taken_for_a_gap():
    x = np.linspace(1, 2, 5000)
    data = {"x": x.copy(), "z": np.cos(x), "y": np.sin(x)}
    data["z"][7], data["x"][4000] = np.nan, -1
    with pytest.raises(lw.DataError, match=r"row 4000, 'log\(x\)'"):
        lw.fit(data, "y ~ log(x) + z")
    data["x"][4000] = 9
    data["x"][7] = 99
    assert lw.fit(data, "y ~ log(x) + z")._model.ranges["x"] == (1, 9)


@pytest.mark.parametrize("alike", [1e-4, 1e-6, 1e-9])
@pytest.mark.parametrize("offset", [0, 5, 1e4])
def test_many_rows_of_near_twins(alike, offset):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(40, 3))
    X[:, 2] = X[:, 0] + alike * X[:, 2]
    y, X = X.sum(1) + rng.normal(size=40), X + offset
    want, fit = exact_fit(with_ones(X), y), lw.fit(np.tile(X, (500, 1)), np.tile(y, 500))
    se = want.se * np.sqrt(36 / fit.df_resid)
    assert min(digits(fit.coef, want.coef, se), digits(fit.se, se)) >= 11


@pytest.mark.parametrize("noise", [0, 1e-13, 1e-10])
def test_many_rows_that_fit_exactly_or_nearly(noise):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(40, 3))
    y = 1 + X @ [1, -2, 0.3] + noise * rng.normal(size=40)
    want, fit = exact_fit(with_ones(X), y), lw.fit(np.tile(X, (500, 1)), np.tile(y, 500))
    assert digits(fit.coef, want.coef) >= 14
    if noise:
        assert digits(fit.mse, want.rss / 40) >= (10 if noise > 1e-11 else 4)
    else:
        assert fit.sigma < 1e-15 and "exact" in fit.notes[0]


@pytest.mark.parametrize("alike", [1, 1e-5, 1e-10])
def test_an_update_by_many_rows_keeps_the_digits(alike):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(40, 3))
    X[:, 2] = X[:, 0] + alike * X[:, 2]
    y = X.sum(1) + rng.normal(size=40)
    fit, want = (
        lw.fit(X, y).update(np.tile(X, (500, 1)), np.tile(y, 500)),
        exact_fit(with_ones(X), y),
    )
    assert digits(fit.coef, want.coef, want.se * np.sqrt(36 / fit.df_resid)) >= 10
