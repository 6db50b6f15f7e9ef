import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import digits

from leastwise.sklearn import Regressor


@parametrize_with_checks([Regressor(), Regressor(alpha=0.01)])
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
