import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import digits

from leastwise.moments.moments import Moments
from leastwise.sklearn import Regressor


@parametrize_with_checks(
    [Regressor(), Regressor(alpha=0.01), Regressor(alpha=None), Regressor(positive=True)]
)
def test_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("rows", "twin"), [(50, False), (50, True), (3, False)])
def test_it_stands_in_for_linear_regression(rows, twin, intercept):
    rng = np.random.default_rng(0)
    X, Y, w = rng.normal(size=(rows, 5)), rng.normal(size=(rows, 2)), rng.uniform(1, 2, rows)
    X[:, 3] = 2 * X[:, 0] if twin else X[:, 3]
    ours, theirs = (
        kind(fit_intercept=intercept).fit(X, Y, w) for kind in (Regressor, LinearRegression)
    )
    new = rng.normal(size=(9, 5))
    assert digits(ours.coef_, theirs.coef_) >= 9
    assert digits(ours.predict(new), theirs.predict(new)) >= 9
    assert np.allclose(ours.intercept_, theirs.intercept_, rtol=1e-9)


def test_partial_fit_is_exact_and_names_reach_the_fit(shops):
    X, model = shops[["area", "year"]], Regressor()
    weights = shops.w.where(shops.index.isin(range(100, 200)), 1)
    for start in range(0, 300, 100):
        rows = slice(start, start + 100)
        model.partial_fit(X[rows], shops.sales[rows], weights[rows] if start == 100 else None)
    whole = Regressor().fit(X, shops.sales, weights)
    assert digits(model.fit_.se, whole.fit_.se) >= 10 and digits(model.coef_, whole.coef_) >= 10
    assert model.fit_.terms == ("Intercept", "area", "year")


def test_in_a_pipeline_and_a_grid_search():
    x = np.linspace(-1, 1, 60)[:, None]
    steps = make_pipeline(PolynomialFeatures(), Regressor(l1_ratio=1))
    grid = {"polynomialfeatures__degree": [1, 2], "regressor__alpha": [1e-4, 1.0]}
    search = GridSearchCV(steps, grid).fit(x, x[:, 0] ** 2)
    assert search.best_params_ == {"polynomialfeatures__degree": 2, "regressor__alpha": 1e-4}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("terms", [200, 6000])
def test_wide_data_gets_the_solution_of_least_norm(terms, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, terms)) * (rng.random((40, terms)) < 0.3) * rng.uniform(1, 9, terms)
    X[-1], y, w = X[0], rng.normal(size=40), rng.uniform(1, 2, 40)
    ours, theirs = Regressor().fit(form(X), y, w), LinearRegression().fit(X, y, w)
    assert digits(ours.coef_, theirs.coef_, np.abs(theirs.coef_).max()) >= 10
    assert digits(ours.predict(form(X + 1)), theirs.predict(X + 1), 1) >= 9
    assert ours.rank_ == theirs.rank_ == 38


def test_after_a_one_hot_encoder(shops):
    X = shops[["zone", "firm", "year"]]
    ours = make_pipeline(OneHotEncoder(), Regressor()).fit(X, shops.sales)
    dense = OneHotEncoder(sparse_output=False)
    theirs = make_pipeline(dense, LinearRegression()).fit(X, shops.sales)
    assert digits(ours[-1].coef_, theirs[-1].coef_, 1) >= 9


@pytest.mark.parametrize("alpha", [0.0, 0.1, None])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_several_targets_share_one_pass(alpha, form, monkeypatch):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(9000, 4)), rng.uniform(1, 2, 9000)
    Y = (X @ rng.normal(size=(4, 3)) + rng.normal(size=(9000, 3))) * [1, 1e6, 1e-6] + 5
    with monkeypatch.context() as patch:
        patch.setattr("leastwise.api.targets._TOGETHER", 1)
        alone = Regressor(alpha=alpha).fit(form(X), Y, weights)
    sums, summed = [], Moments.of
    monkeypatch.setattr(
        Moments, "of", lambda block, *a: sums.append(block.size) or summed(block, *a)
    )
    together = Regressor(alpha=alpha).fit(form(X), Y, weights)
    assert sum(sums) == len(X)
    assert digits(together.coef_, alone.coef_) > 10
    assert digits([f.se for f in together.fit_], [f.se for f in alone.fit_]) > 10
    assert together.fit_[1].formula == alone.fit_[1].formula


def test_partial_fit_may_start_with_fewer_rows_than_columns():
    rng = np.random.default_rng(0)
    X, y, model = rng.normal(size=(120, 70)) + 3, rng.normal(size=120), Regressor()
    for stop in (30, 60, 90, 120):
        model.partial_fit(X[stop - 30 : stop], y[stop - 30 : stop])
        assert digits(model.coef_, LinearRegression().fit(X[:stop], y[:stop]).coef_, 0.1) >= 9
