import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model, model_selection, pipeline, preprocessing
from support import digits

import leastwise as lw


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([5, 30, 200]),
    terms=st.sampled_from([2, 12, 70]),
    l1_ratio=st.sampled_from([0, 0.3, 1]),
    alpha=st.sampled_from([1e-4, 0.02, 0.5, 50]),
    twin=st.booleans(),
    intercept=st.booleans(),
)
def test_the_optimality_conditions_hold(seed, rows, terms, l1_ratio, alpha, twin, intercept):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, terms)) + 2 * rng.normal(size=(rows, 1)) + 3
    X[:, -1] = X[:, 0] if twin else X[:, -1]
    y, w = X[:, :2] @ [2, -1] + rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    X *= 10.0 ** rng.integers(-4, 4, terms)
    fit = lw.fit(X, y, weights=w, intercept=intercept, penalty=lw.ElasticNet(alpha, l1_ratio))
    spreads = np.sqrt(np.cov(X.T, aweights=w, ddof=0).diagonal())
    scaled, residuals = (
        fit.coef[-terms:] * spreads,
        y - X @ fit.coef[-terms:] - fit.coef[0] * intercept,
    )
    pulls = (w * residuals) @ X / spreads / w.sum() - alpha * (1 - l1_ratio) * scaled
    assert np.abs(pulls - alpha * l1_ratio * np.sign(scaled))[scaled != 0].max(initial=0) < 1e-9
    assert np.abs(pulls[scaled == 0]).max(initial=0) < alpha * l1_ratio + 1e-9
    assert not intercept or abs(w @ residuals) < 1e-9 * rows
    assert fit.mse == pytest.approx(w @ residuals**2 / rows, rel=1e-6, abs=1e-12)


def test_factors_are_penalised_as_their_dummy_columns(shops):
    X = np.column_stack([shops.area, shops.zone == "north", shops.zone == "west"])
    model = linear_model.ElasticNet(alpha=5, l1_ratio=0.9, tol=1e-14).fit(X / X.std(0), shops.sales)
    fit = lw.fit(shops, "sales ~ area + zone", penalty=lw.ElasticNet(5, 0.9))
    assert digits(fit.coef, [model.intercept_, *model.coef_ / X.std(0)]) >= 9
    assert np.isnan(fit.p).all() and "p-values" in fit.notes[0]
    with pytest.warns(lw.LeastwiseWarning, match="no intervals"):
        assert fit.intervals(shops[:1])["low"][0] is None


@pytest.mark.parametrize(("rows", "terms"), [(60, 12), (40, 90)])
@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_the_chosen_alpha_is_that_of_a_grid_search(kind, rows, terms):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, terms)) * rng.uniform(0.1, 10, terms)
    y = (X / X.std(0))[:, :3].sum(axis=1) + rng.normal(size=rows)
    fit = lw.fit(X, y, penalty=lw.Ridge() if kind == "ridge" else lw.Lasso(), shuffle=False)
    path = fit._model.penalised.path

    def error(alpha):
        model = linear_model.Lasso(alpha, tol=1e-10, max_iter=10**6)
        model = linear_model.Ridge(alpha * rows * 0.8) if kind == "ridge" else model
        steps = pipeline.make_pipeline(preprocessing.StandardScaler(), model)
        return -model_selection.cross_val_score(
            steps, X, y, scoring="neg_mean_squared_error"
        ).mean()

    assert digits(path.mse.mean(axis=0)[:60:10], [error(a) for a in path.alphas[:60:10]]) >= 2.5
    assert fit.alpha == path.alphas[path.mse.mean(axis=0).argmin()]
    again = lw.fit(X, y, penalty=lw.ElasticNet(fit.alpha, float(kind == "lasso")))
    assert digits(fit.coef, again.coef) >= 9


def test_test_rows_do_not_choose_alpha(shops):
    spoiled = shops.assign(sales=shops.sales.where(shops.index < 240, 0))
    fits = [
        lw.fit(f, "sales", penalty=lw.Lasso(), test=0.2, shuffle=False) for f in (shops, spoiled)
    ]
    assert (fits[0].alpha, fits[0].coef.tolist()) == (fits[1].alpha, fits[1].coef.tolist())


def test_a_constant_column_gets_no_weight(shops):
    for penalty in (lw.Ridge(1e-6), lw.Lasso(1e-6)):
        assert lw.fit(shops.assign(c=0.1), "sales ~ area + c", penalty=penalty).coef[2] == 0


def test_of_twin_columns_the_lasso_takes_the_first(shops):
    fit = lw.fit(shops, "sales ~ area + staff + I(-2 * area) + I(area + 1)", penalty=lw.Lasso(3))
    want = lw.fit(shops, "sales ~ area + staff", penalty=lw.Lasso(3))
    assert digits(fit.coef, [*want.coef, 0, 0]) >= 10


@pytest.mark.parametrize("terms", [12, 90])
def test_the_path_of_a_users_own_grid_and_the_one_standard_error_rule(terms, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, terms)) * rng.uniform(0.1, 10, terms) + 5
    y, grid = (X / X.std(0))[:, :3].sum(axis=1) + rng.normal(size=60), np.geomspace(0.03, 2, 12)
    fit = lw.fit(X, y, penalty=lw.Lasso(alphas=grid, rule="1se"), shuffle=False)
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Lasso(tol=1e-9))
    errors = -model_selection.validation_curve(
        steps, X, y, param_name="lasso__alpha", param_range=grid, scoring="neg_mean_squared_error"
    )[1]
    mean, se = errors.mean(axis=1), errors.std(axis=1, ddof=1) / 5**0.5
    assert fit.alpha == grid[mean <= mean.min() + se[mean.argmin()]].max() > grid[mean.argmin()]
    path = fit.path
    assert digits(path["mse", "mse_se"].to_numpy()[::-1].T, [mean, se]) >= 6
    assert path.filter("chosen")["alpha"].to_list() == [fit.alpha]
    again = lw.fit(X, y, penalty=lw.Lasso(grid[-4]))
    assert np.allclose(path.row(3)[5:], again.coef)
    assert path["kept"][3] == np.count_nonzero(again.coef[1:])
    fit.save(tmp_path / "model.json")
    assert lw.load(tmp_path / "model.json").path.equals(path)


def test_a_lassos_summary_lists_what_it_kept(shops):
    text = str(lw.fit(shops, "sales ~ area + staff + day + age", penalty=lw.Lasso(60)))
    assert "kept 2 of 4 coefficients" in text and "staff" in text and "day" not in text


@pytest.mark.parametrize(
    "settings", [{"alphas": []}, {"alphas": [1, 0]}, {"alpha": 1, "rule": "1se"}, {"rule": "best"}]
)
def test_bad_settings(settings):
    with pytest.raises(lw.OptionError):
        lw.Ridge(**settings)
