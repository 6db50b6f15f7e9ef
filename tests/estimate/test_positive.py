import numpy as np
import pytest
from scipy.optimize import lsq_linear, nnls
from sklearn import linear_model
from support import assert_same_fit, digits, with_ones

import leastwise as lw


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("terms", [1, 6, 40])
def test_it_equals_scipys_bounded_least_squares(terms, intercept):
    rng = np.random.default_rng(terms)
    X = (rng.normal(size=(200, terms)) + rng.normal(size=(200, 1))) * 10.0 ** rng.integers(
        -3, 3, terms
    )
    y, w = (
        X / X.std(0) @ np.cos(np.arange(terms) + 3) + rng.normal(size=200),
        rng.uniform(1, 3, 200),
    )
    fit = lw.fit(X, y, weights=w, intercept=intercept, positive=True)
    want = linear_model.LinearRegression(positive=True, fit_intercept=intercept).fit(X, y, w)
    assert digits(fit.coef, [*[want.intercept_] * intercept, *want.coef_]) >= 9
    assert digits(fit.predict(X), want.predict(X), 1) >= 9
    assert np.isnan(fit.se).all() and "The bound holds" in " ".join(fit.notes)


def test_with_no_bound_in_play_it_is_least_squares(shops):
    formula = "sales ~ area + staff"
    assert_same_fit(
        lw.fit(shops, formula, positive=True, se="HC1"), lw.fit(shops, formula, se="HC1")
    )


def test_levels_are_free_whatever_the_baseline(shops):
    fit = lw.fit(shops, "sales ~ I(-area) + staff + C(zone, ref='west')", positive=True)
    X = with_ones(-shops.area, shops.staff, shops.zone == "east", shops.zone == "north")
    want = lsq_linear(X, shops.sales, ([-np.inf, 0, 0, -np.inf, -np.inf], np.inf), "bvls").x
    assert digits(fit.coef, want) >= 9 and fit.coef[-1] < 0


def test_it_is_saved_updated_validated_and_ranked(shops, tmp_path):
    formula = "sales ~ I(-area) + staff + firm"
    lw.fit(shops[:150], formula, positive=True).save(tmp_path / "model.json")
    whole = lw.fit(shops, formula, positive=True, cv=2, shuffle=False)
    first = lw.load(tmp_path / "model.json")
    assert digits(first.update(shops[150:]).coef, whole.coef) >= 9
    errors = shops.sales[150:] - first.predict(shops[150:], check_range=False)
    assert whole.cv["folds"][1] == pytest.approx((errors**2).mean())
    without = lw.fit(shops, "sales ~ I(-area) + firm", positive=True)
    assert whole.importance()["r2_lost"][0] == pytest.approx(whole.r2 - without.r2)


@pytest.mark.parametrize("l1_ratio", [0.01, 1])
def test_with_a_penalty(l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 30))
    y = X @ rng.normal(size=30)
    want = linear_model.ElasticNet(0.1, l1_ratio=l1_ratio, positive=True, tol=1e-14).fit(
        X / X.std(0), y
    )
    fit = lw.fit(X, y, penalty=lw.ElasticNet(0.1, l1_ratio), positive=True)
    assert digits(fit.coef[1:], want.coef_ / X.std(0)) >= 8


@pytest.mark.parametrize("terms", [30, 1200])
def test_more_terms_than_rows(terms):
    rng = np.random.default_rng(0)
    X, y = rng.random((20, terms)), rng.normal(size=20)
    fit = lw.fit(X, y, positive=True, intercept=False)
    assert fit.coef.min() == 0
    assert np.linalg.norm(y - X @ fit.coef) == pytest.approx(nnls(X, y)[1])


@pytest.mark.parametrize("right", ["poly(area, 2)", "area * zone", "area | firm"])
def test_what_has_no_plain_slope_is_refused(shops, right):
    with pytest.raises(lw.OptionError, match="positive"):
        lw.fit(shops, f"sales ~ {right}", positive=True)


def test_leaving_one_out_is_refused_even_if_no_bound_holds(shops):
    with pytest.raises(lw.OptionError, match="loo"):
        lw.fit(shops, "sales ~ area", positive=True, cv="loo")
