"""When the rows are read again, for which columns, and what their rounding does to the rank."""

import numpy as np
import polars as pl
import pytest
from support import assert_same_fit, digits, exact_fit, with_ones

import leastwise as lw
from leastwise.estimate.precision import first_precision
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")

STORED = {
    "ten decimals": lambda X: X.round(10),
    "eight decimals": lambda X: X.round(8),
    "twelve decimals": lambda X: X.round(12),
    "nine digits": lambda X: np.char.mod("%.9g", X).astype(float),
    "float32": lambda X: X.astype("f4").astype(float),
    "float32 as text": lambda X: X.astype("f4").astype(str).astype(float),
}


@pytest.fixture
def passes(monkeypatch):
    """For each precision that rows were summed to, how many columns got more than 16 digits."""
    seen, real = {}, Moments.of

    def of(block, weights=None, *args, **options):
        found = real(block, weights, *args, **options)
        seen[id(args[0]), args[0]] = int(found.precise.sum())
        return found

    monkeypatch.setattr(Moments, "of", of)
    return seen.values()


def shares(rows):
    rng = np.random.default_rng(0)
    parts = rng.dirichlet([2, 1, 3], rows)
    return parts, parts @ [1, 2, 3] + rng.normal(0, 0.1, rows)


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize("stored", STORED)
def test_shares_that_were_rounded_are_aliased(batch_rows, stored, rows):
    batch_rows(rows // 3)
    X, y = shares(rows)
    assert_same_fit(lw.fit(STORED[stored](X), y), lw.fit(X, y), 5)


def test_rounded_shares_stay_aliased_in_later_questions(tmp_path):
    X, y = shares(300)
    fit, want = lw.fit(X[:200].round(10), y[:200]), lw.fit(X, y)
    fit.save(tmp_path / "model.json")
    for each in (fit, lw.load(tmp_path / "model.json")):
        assert_same_fit(each.update(X[200:].round(10), y[200:]), want, 7)
        assert digits(each.predict(X.round(10)), lw.fit(X[:200], y[:200]).predict(X)) >= 7
        assert each.anova()["df"].equals(lw.fit(X[:200], y[:200]).anova()["df"])


@pytest.mark.parametrize("others", [0, 60])
def test_a_rounded_total_of_weighted_rows_is_aliased(kernels, others):
    rng = np.random.default_rng(1)
    X = rng.normal(50, 9, (900, 3 + others))
    X[:, 2] = X[:, 0] + X[:, 1]
    fit = lw.fit(X.round(7), X[:, 0] + rng.normal(size=900), weights=rng.uniform(50, 99, 900))
    assert np.flatnonzero(np.isnan(fit.coef)).tolist() == [3]


@pytest.mark.parametrize(("decimals", "miss"), [(10, 1e-8), (17, 1e-11), (5, 0), (2, 0)])
def test_a_miss_beyond_the_rounding_or_beyond_rs_tolerance_is_kept(decimals, miss):
    X, y = shares(200)
    X = (X + miss * np.cos(np.arange(200))[:, None]).round(decimals)
    want = exact_fit(with_ones(X), y)
    assert digits(lw.fit(X, y).coef, want.coef, want.se) >= 12


def test_timestamps_in_milliseconds_and_their_squares_are_kept():
    rng = np.random.default_rng(2)
    t, y = (1.7e9 + rng.uniform(0, 3000, 99)).round(3), rng.normal(size=99)
    end = (t + rng.uniform(0, 0.1, 99)).round(3)
    for X in (np.column_stack([t, t**2]), np.column_stack([t, end])):
        assert not np.isnan(lw.fit(X, y).coef).any()


@pytest.mark.parametrize("alike", [1e-4, 1e-6, 1e-9])
def test_a_near_copy_among_many_columns_gets_digits_alone(kernels, passes, alike):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(90, 50)) + 2
    X[:, 40] = X[:, 7] + alike * X[:, 40]
    y = X.sum(axis=1) + 5 * rng.normal(size=90)
    # With the difference in the copy's place, which is exact, the same fit is well conditioned.
    X[:, [7, 40]] = np.round(X[:, [7, 40]] * 2.0**48) / 2.0**48
    apart, change = X.copy(), np.eye(51)
    apart[:, 40], change[8, 41] = X[:, 40] - X[:, 7], -1
    rows = np.tile(np.arange(90), 9)
    fit = lw.fit(X[rows[10:]], y[rows[10:]]).update(X[:10], y[:10])
    assert 3 <= max(passes) <= 8
    want = lw.fit(apart[rows], y[rows])
    assert digits(fit.coef, change @ want.coef, fit.se) >= 10
    assert digits(np.delete(fit.se, 8), np.delete(want.se, 8)) >= 10


@pytest.mark.parametrize(("alike", "wanted"), [(1, 16), (0.1, 16), (1e-4, 27), (0, 16)])
def test_a_pilot_foretells_the_need_for_more_digits(alike, wanted):
    X = np.random.default_rng(7).normal(size=(500, 4))
    X[:, 2], X[:, 3] = X[:, 1] + alike * X[:, 2], 5
    first = first_precision(10**7, 5, False, False, lambda: Moments.of(Block([X], 500)))
    assert first.digits == wanted


@pytest.mark.parametrize("options", [{}, {"cv": 3}, {"where": "x > -9"}])
def test_many_years_and_their_squares_are_read_once(passes, options):
    rng = np.random.default_rng(8)
    year, x, y = rng.integers(1990, 2026, 50) * 1.0, rng.normal(size=50), rng.normal(size=50)
    rows = {name: np.tile(c, 20_000) for name, c in {"year": year, "x": x, "y": y}.items()}
    fit = lw.fit(rows, "y ~ x + year + I(year^2)", **options)
    assert [*passes] == [0, 5]  # the pilot, and then all the rows
    assert digits(fit.coef, exact_fit(with_ones(x, year, year**2), y).coef) >= 13


def test_an_exact_fit_of_many_rows_needs_no_more_digits(passes):
    X = np.random.default_rng(4).normal(size=(30_000, 3))
    fit = lw.fit(X, 1 + X @ [1, -2, 0.3])
    assert [*passes] == [0]
    assert digits(fit.coef, [1, 1, -2, 0.3]) >= 15 and fit.sigma == 0


def test_a_small_fit_with_a_high_r2_needs_no_more_digits(passes):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(2000, 3))
    y = X @ [1, -2, 0] + 0.1 * rng.normal(size=2000)
    fit, want = lw.fit(X, y), exact_fit(with_ones(X), y)
    assert [*passes] == [0] and fit.r2 > 0.997
    assert min(digits(fit.coef, want.coef, want.se), digits(fit.se, want.se)) >= 12.5


def test_a_large_text_file_gets_its_digits_in_the_first_pass(passes, tmp_path):
    rng = np.random.default_rng(6)
    X, g = (rng.normal(size=(60, 4)) * [1, 9, 99, 1] + [0, 2000, 5, 0]).round(3), np.arange(60) % 3
    y = (X.sum(axis=1) + g + 0.01 * rng.normal(size=60)).round(4)
    frame = pl.DataFrame(X).with_columns(g=np.array(["a", "b", "c"])[g], y=y)
    pl.concat([frame] * 2500).write_csv(tmp_path / "rows.csv")
    fit, want = lw.fit(tmp_path / "rows.csv", "y"), exact_fit(with_ones(X, g == 1, g == 2), y)
    assert [*passes] == [9]
    assert digits(fit.coef, want.coef) >= 13
