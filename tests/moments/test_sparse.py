"""Sparse input gives what the same numbers give in a dense array."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from support import assert_same_fit, digits, exact_fit, with_ones

import leastwise as lw
from leastwise.moments import engine
from leastwise.read.sources import sparse as source


@pytest.fixture(autouse=True, params=["portable", "compiled"])
def kernels(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(engine, "LARGE", 0)
        monkeypatch.setattr(source, "_WORTH_A_THREAD", 0)


@pytest.fixture
def rows():
    """With a full column far from zero, a negative one and an empty one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 60)) * (rng.random((900, 60)) < 0.08)
    X[:, 3], X[:, 5], X[:, 7] = rng.integers(2000, 2025, 900), -np.abs(X[:, 5]), 0
    return X, X @ rng.normal(size=60) + rng.normal(size=900), rng.uniform(0.5, 2, 900)


def one_hot(rng, rows, levels, factors):
    columns = rng.integers(0, levels, (rows, factors)) + np.arange(factors) * levels
    return sparse.csr_array((np.ones(columns.size), columns.ravel(), np.arange(rows + 1) * factors))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intercept": False},
        {"se": "HC3"},
        {"cluster": np.arange(900) % 40},
        {"cv": 3, "test": 0.2},
    ],
    ids=str,
)
def test_it_equals_the_dense_fit(rows, options):
    X, y, w = rows
    got, want = (lw.fit(each, y, weights=w, **options) for each in (sparse.csr_array(X), X))
    assert_same_fit(got, want)
    assert got._model.ranges == want._model.ranges
    assert (
        digits(
            got.predict(sparse.csr_array(X), check_range=False),
            want.predict(X, check_range=False),
            1,
        )
        >= 10
    )
    assert got.cv is None or got.cv["mse"] == pytest.approx(want.cv["mse"])


@pytest.mark.parametrize("options", [{"penalty": lw.Lasso(0.02)}, {"positive": True}], ids=str)
def test_with_other_estimators(rows, options):
    X, y, _ = rows
    got, want = (lw.fit(each, y, **options) for each in (sparse.csc_matrix(X), X))
    assert digits(got.coef, want.coef) >= 8


def test_a_formula_may_pick_and_transform_columns(rows):
    X, y, _ = rows
    X = np.column_stack([X, y, np.arange(900) % 4])
    X[5, 9] = X[8, 20] = np.nan
    for formula in ("x61 ~ . - x10 - x4 - x62 + poly(x4, 2) + C(x62)", "x61 ~ x1 + x2 + x3 | x62"):
        assert_same_fit(lw.fit(sparse.coo_array(X), formula), lw.fit(X, formula))


def test_repeated_entries_add_up_and_the_matrix_is_left_alone():
    X = sparse.csr_array(
        (np.arange(1, 9, dtype=np.int8), [1, 1, 0, 1, 0, 0, 1, 0], [0, 3, 4, 6, 7, 8])
    )
    y = [3.0, 1, 4, 1, 5]
    assert_same_fit(lw.fit(X, y), lw.fit(X.toarray(), y))
    assert X.nnz == 8


@pytest.mark.parametrize("weighted", [False, True])
def test_nearly_equal_columns_keep_their_digits(weighted):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(6000, 4)) * (rng.random((6000, 4)) < 0.3)
    X[:, 1] = X[:, 0] * (1 + 1e-6 * rng.normal(size=6000))
    y, w = X.sum(axis=1) + rng.normal(size=6000), rng.integers(1, 4, 6000) ** 2.0
    w = w if weighted else None
    fit, want = lw.fit(sparse.csr_array(X), y, weights=w), exact_fit(with_ones(*X.T), y, w)
    assert min(digits(fit.coef, want.coef, want.se), digits(fit.se, want.se)) >= 11


def test_one_hot_columns_are_aliased_and_never_written_out(kernels, monkeypatch):
    monkeypatch.setattr(engine, "LARGE", 1 << 19)
    rng = np.random.default_rng(2)
    X = one_hot(rng, 60_000, 20, 15)
    y, w = X @ rng.normal(size=300) + rng.normal(size=60_000), rng.uniform(1, 2, 60_000)
    tracemalloc.start()
    fit = lw.fit(X, y, weights=w)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 300 * 8 / 4
    assert np.flatnonzero(np.isnan(fit.coef)).tolist() == list(range(20, 301, 20))
    assert np.abs(X.T @ (w * (y - fit.predict(X)))).max() < 1e-8


def test_bad_input():
    X = sparse.csr_array(np.array([[1, 0], [0, np.inf], [2, 1], [0, 3]]))
    with pytest.raises(lw.DataError, match=r"row 1.*'x2' is infinite"):
        lw.fit(X, [1, 2, 3, 4])
    with pytest.raises(lw.DataError, match="real numbers"):
        lw.fit(X.astype(complex), [1, 2, 3, 4])
