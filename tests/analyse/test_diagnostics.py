import json

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
import support
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats import diagnostic, stattools
from support import digits, shared

import leastwise as lw

FORMULA = "sales ~ zone + area + staff"
INFLUENCE = ["leverage", "standardised", "studentised", "cooks_distance", "dffits"]


def statistics(fit):
    return dict(fit.diagnostics().select("check", "statistic").rows())


def concerns(fit):
    return fit.diagnostics().filter("concern")["check"].to_list()


def test_against_r():
    want = json.loads(shared("cases/diagnostics.json").read_text())
    fit = lw.fit(shared("data/real/insurance.csv"), want["formula"])
    rows, found = fit.rows().head(10), statistics(fit)
    names = {"Breusch-Pagan": "breusch_pagan", "Durbin-Watson": "durbin_watson"}
    names |= {"RESET": "reset_powers_2_3", "Jarque-Bera": "jarque_bera"}
    names |= {"Leave-one-out MSE": "leave_one_out_mse"}
    names |= {"Condition number": "condition_number_unit_length_columns"}
    pairs = [(rows[key], want["first_ten_rows"][key]) for key in INFLUENCE]
    pairs += [(found[name], want[key]) for name, key in names.items()]
    pairs += [(fit.vif()["vif"], list(want["generalised_vif"].values()))]
    pairs += [(fit.anova()["f"], list(want["anova_type2_f"].values()))]
    pairs += [(fit.hypothesis("age = bmi")["f"][0], want["f_for_age_equals_bmi"])]
    assert min(digits(*pair) for pair in pairs) >= 8
    assert rows["row"].to_list() == list(range(2, 12))


def test_against_statsmodels(shops, kernels, batch_rows):
    shops.loc[::9, "area"] = np.nan
    batch_rows(32)
    fit, want = lw.fit(shops, FORMULA), smf.ols(FORMULA, shops).fit()
    each, rows, X = want.get_influence(), fit.rows(), want.model.exog
    assert rows["row"].to_list() == want.resid.index.tolist()
    columns = [want.fittedvalues, want.resid, each.hat_matrix_diag, each.resid_studentized_internal]
    columns += [each.resid_studentized_external, each.cooks_distance[0], each.dffits[0]]
    assert digits(rows.drop("row").to_numpy(), np.column_stack(columns)) >= 8
    z = stats.zscore(want.fittedvalues)  # statsmodels' own RESET cubes raw values, and loses digits
    curved = OLS(want.model.endog, np.column_stack([X, z**2, z**3])).fit()
    expected = [
        diagnostic.het_breuschpagan(want.resid, X)[0],
        stattools.durbin_watson(want.resid),
        stattools.jarque_bera(want.resid)[0],
        curved.compare_f_test(want)[0],
        np.linalg.cond(X / np.linalg.norm(X, axis=0)),
        np.mean(each.resid_press**2),
        each.cooks_distance[0].max(),
    ]
    assert digits(fit.diagnostics()["statistic"], expected) >= 8
    assert (
        f"row {want.resid.index[each.cooks_distance[0].argmax()]} "
        in fit.diagnostics()["meaning"][-1]
    )


def test_weighted_influence_is_that_of_deleting_the_row(shops):
    fit, without = (lw.fit(rows, FORMULA, weights="w") for rows in (shops, shops[1:]))
    row, change = fit.rows().row(0, named=True), fit.coef - without.coef
    assert row["cooks_distance"] == pytest.approx(change @ np.linalg.solve(fit.vcov, change) / 5)
    scaled = row["residual"] * (shops.w[0] / (1 - row["leverage"])) ** 0.5
    assert row["studentised"] == pytest.approx(scaled / without.sigma)


def test_frequency_is_repetition(shops):
    counted = lw.fit(shops, FORMULA, frequency="times", weights="w")
    repeated = lw.fit(shops.loc[shops.index.repeat(shops.times)], FORMULA, weights="w")
    assert statistics(counted) == pytest.approx(statistics(repeated), rel=1e-9)


def test_generalised_vif_is_the_ratio_of_determinants(shops):
    shops["size"] = shops.area + 20 * (shops.zone == "west") + shops.age
    X = smf.ols("sales ~ zone + area + size", shops).exog[:, 1:]
    R, det = np.corrcoef(X.T), np.linalg.det
    table = lw.fit(shops, "sales ~ zone + area + size").vif()
    want = [det(R[:2, :2]) * det(R[2:, 2:]) / det(R), *np.linalg.inv(R).diagonal()[2:]]
    assert digits(table["vif"], want) >= 10
    assert table["concern"].to_list() == [False, True, True]


def test_uncentred_powers_and_interactions_raise_no_alarm(shops):
    fit = lw.fit(shops, "sales ~ year + I(year^2) + area * year")
    assert fit.vif()["vif"].min() > 1000
    assert not fit.vif()["concern"].any() and "Condition number" not in concerns(fit)


@pytest.mark.parametrize(("rows", "draws"), [(30, 300), (200, 300), (20_000, 40)])
def test_advice_is_nearly_always_silent_on_good_data(rows, draws):
    rng, raised = np.random.default_rng(0), 0
    for _ in range(draws):
        X = rng.normal(size=(rows, 3))
        raised += bool(concerns(lw.fit(X, X @ [1, 2, 3] + rng.normal(size=rows))))
    print(f"{rows} rows: {raised} of {draws}")
    assert raised <= 0.03 * draws


@pytest.mark.parametrize(
    ("check", "target"),
    [
        ("Breusch-Pagan", lambda x, e: x + e * (1 + x)),
        ("Durbin-Watson", lambda x, e: x + e + np.roll(e, 1)),
        ("Jarque-Bera", lambda x, e: x + np.exp(e)),
        ("RESET", lambda x, e: (x + 1) ** 2 * 3 + e),
    ],
)
def test_each_fault_is_named(check, target):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 2, 1000)
    assert concerns(lw.fit(x, target(x, rng.normal(size=1000)))) == [check]


def test_a_slight_fault_in_many_rows_is_no_concern():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 1, 500_000)
    table = lw.fit(x, x + 0.2 * x**2 + rng.normal(size=len(x)) * (1 + 0.1 * x)).diagnostics()
    assert table["p"][0] < 1e-9 and table["p"][3] < 1e-9
    assert not table["concern"].any()


def test_a_loaded_model_asks_for_its_rows(shops, tmp_path):
    fit = lw.fit(shops, FORMULA, test=0.25, seed=3)
    fit.save(tmp_path / "m.json")
    loaded = lw.load(tmp_path / "m.json")
    assert loaded.anova().equals(fit.anova()) and loaded.vif().equals(fit.vif())
    with pytest.raises(lw.DataError, match="attach"):
        loaded.rows()
    assert loaded.attach(pl.from_pandas(shops)).rows().equals(fit.rows())
    with pytest.raises(lw.DataError, match="changed"):
        loaded.attach(support.shops(seed=1)).rows()


@pytest.mark.parametrize("change", ["target", "idle predictor", "order", "gap"])
def test_an_array_that_changed_after_the_fit_is_an_error(change):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 2))
    y = X[:, 0] + rng.normal(size=10_000)
    fit = lw.fit(X, y)
    if change == "order":
        y[[5, 6]] = y[[6, 5]]
    else:
        (y if change == "target" else X[:, 1])[5] += np.nan if change == "gap" else 1e-4
    with pytest.raises(lw.DataError, match="changed"):
        fit.diagnostics()
