"""CR2 and CR3, against R and against their definitions."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from by_the_book import bias_reduced
from every_source import SOURCES
from scipy import stats
from support import digits, with_ones

import leastwise as lw

FORMULA = "sales ~ area + staff + zone"
limits = import_module("leastwise.estimate.robust.bias_reduced")


def design(shops):
    return with_ones(shops.area, shops.staff, shops.zone == "north", shops.zone == "west")


def dummies(*columns):
    return np.hstack([pd.get_dummies(column) for column in columns])


def test_errors_match_r(shops):
    """clubSandwich's vcovCR(m, firm, type), with which estimatr's lm_robust agrees on CR2."""
    in_r = {
        "CR1": [32.286468667744, 0.496495919233, 4.383592087251, 25.088471063361, 19.883834521743],
        "CR2": [32.395648691346, 0.498920204666, 4.404109475742, 25.153939575391, 19.894257050201],
        "CR3": [33.149425124597, 0.511300162236, 4.512174303462, 25.718512540580, 20.299943697576],
    }
    for se, want in in_r.items():
        assert digits(lw.fit(shops, FORMULA, cluster="firm", se=se).se, want) >= 10
    assert lw.fit(shops, FORMULA, cluster="firm").se_kind == "CR2"
    # lm_robust(sales ~ area + staff, clusters = firm, fixed_effects = ~firm)
    within = lw.fit(shops, "sales ~ area + staff | firm", cluster="firm")
    assert digits(within.se, [0.6306727607334, 6.0146019830933]) >= 10


@pytest.mark.parametrize(
    ("se", "df", "test"),
    [
        ("CR2", [5.767057072579, 5.835815541447, 5.855044136761], [76.73596917274, 1.981903308e-4]),
        ("CR3", [5.694429986613, 5.782873522202, 5.817827587916], [64.15628721393, 3.115816403e-4]),
    ],
)
def test_with_no_cluster_effect_the_tests_match_r(shops, se, df, test):
    """coef_test(m, type, cluster = year) and Wald_test(m, constrain_zero(4:5), ...)."""
    fit = lw.fit(shops, FORMULA, cluster="year", se=se)
    assert digits(fit.coefficients()["df"][:3], df) >= 10
    assert digits(fit.hypothesis("zone[north], zone[west]").select("f", "f_p").row(0), test) >= 8


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("se", "power"), [("CR2", 0.5), ("CR3", 1)])
def test_every_interval_and_test_follows_the_definition(
    shops, kernels, batch_rows, se, power, weights
):
    batch_rows(45)
    shops["firm"] = shops.firm.clip(12)
    fit, X = lw.fit(shops, FORMULA, cluster="firm", se=se, weights=weights), design(shops)
    want = bias_reduced(X, shops.sales, shops.firm, shops.get(weights), power)
    assert digits(fit.vcov, want.vcov) >= 9
    assert digits(fit.coefficients()["df"], want.df(np.eye(5))) >= 9
    assert digits([fit.f, fit.f_p], want.test(np.eye(5)[1:])) >= 8
    assert digits(fit.anova().select("f", "p").row(2), want.test(np.eye(5)[3:])) >= 8

    def margins(rows):
        return stats.t.ppf(0.975, want.df(rows)) * np.sqrt(np.vecdot(rows @ want.vcov, rows))

    contrast = fit.hypothesis("3 * area = staff")
    assert (
        digits(contrast["high"] - contrast["estimate"], margins(np.array([[0, 3, -1, 0, 0]]))) >= 9
    )
    for rows in (shops[:6], pd.concat([shops] * 2)):  # many rows take another route
        table = fit.intervals(rows)[:6]
        assert digits(table["mean_high"] - table["prediction"], margins(X[:6])) >= 9


def test_cr3_is_the_jackknife(shops):
    fit = lw.fit(shops, FORMULA, cluster="year", se="CR3", weights="w")
    steps = [
        lw.fit(shops[shops.year != y], FORMULA, weights="w").coef - fit.coef for y in {*shops.year}
    ]
    assert digits(fit.vcov, np.transpose(steps) @ steps) >= 9


def test_clusters_of_one_row_give_hc2(shops):
    assert (
        digits(*(lw.fit(shops, FORMULA, **o).se for o in ({"cluster": "day"}, {"se": "HC2"}))) >= 10
    )


@pytest.mark.parametrize("factors", [["year"], ["year", "zone"], ["zone"]])
def test_the_leverage_is_net_of_absorbed_effects(shops, batch_rows, factors):
    batch_rows(64)
    fit = lw.fit(shops, f"sales ~ area + age | {' + '.join(factors)}", cluster="year", weights="w")
    effects = dummies(*(shops[name] for name in factors))
    want = bias_reduced(shops[["area", "age"]], shops.sales, shops.year, shops.w, effects=effects)
    assert digits(fit.vcov, want.vcov) >= 8
    assert digits(fit.coefficients()["df"], want.df(np.eye(2))) >= 8


@pytest.mark.parametrize("origin", [0, 1e6])
@pytest.mark.parametrize("widest", [0, 64])
def test_small_and_large_clusters_a_few_at_a_time(shops, monkeypatch, batch_rows, origin, widest):
    """With ten columns, a cluster of fewer rows is kept as its rows."""
    monkeypatch.setattr("leastwise.estimate.robust.spectra._CELLS_A_PASS", 900)
    monkeypatch.setattr("leastwise.estimate.robust.spectra._WIDEST_BY_LEVEL", widest)
    batch_rows(100)
    X = np.column_stack([with_ones(shops.area, shops.age), dummies(shops.staff)[:, 1:]])
    want = bias_reduced(X, shops.sales, shops.firm, shops.w)
    fit = lw.fit(shops, f"sales ~ I(area + {origin}) + age + C(staff)", cluster="firm", weights="w")
    assert digits(fit.se[1:], want.se[1:]) >= 9
    assert digits(fit.coefficients()["df"][1:], want.df(np.eye(10)[1:])) >= 8


@pytest.mark.parametrize("screen", ["EXACT_CELLS", "EXACT_WORK"])
def test_many_slight_clusters_are_approximated_and_the_few_treated_are_not(monkeypatch, screen):
    rng, g = np.random.default_rng(0), np.arange(6000) // 4
    X = np.column_stack([g < 5, rng.normal(size=(6000, 3 if screen == "EXACT_CELLS" else 30))])
    y = rng.normal(size=1500)[g] + rng.normal(size=6000)
    monkeypatch.setattr(limits, "EXACT_CELLS", np.inf)
    monkeypatch.setattr(limits, "ALL_KEPT", 2000)
    exact = lw.fit(X, y, cluster=g).coefficients()
    monkeypatch.undo()
    monkeypatch.setattr(limits, "EXACT_CELLS", 0)
    monkeypatch.setattr(limits, screen, 0)
    rough = lw.fit(X, y, cluster=g).coefficients()
    assert 3 < digits(rough["se"], exact["se"]) < 9
    assert rough["df"][1] == pytest.approx(exact["df"][1], rel=0.002) and rough["df"][1] < 5
    assert digits(rough["high"] - rough["low"], exact["high"] - exact["low"]) > 2


def test_a_large_joint_test_is_close_to_the_exact_one(shops, monkeypatch):
    exact = lw.fit(shops, FORMULA, cluster="firm").f
    monkeypatch.setattr("leastwise.infer.satterthwaite._LARGEST_JOINT", 0)
    assert 3 < digits(lw.fit(shops, FORMULA, cluster="firm").f, exact) < 9


@pytest.mark.parametrize("source", ["dask", "csv files", "parquet"])
def test_text_clusters_from_any_source(shops, tmp_path, source):
    import polars as pl

    shops["firm"] = "f" + shops.firm.astype(str)
    data = SOURCES[source](pl.from_pandas(shops), tmp_path)
    got, want = (lw.fit(rows, FORMULA, cluster="firm").coefficients() for rows in (data, shops))
    assert digits(got[:, 1:], want[:, 1:]) >= 9


def test_two_large_clusters_among_small_ones_still_cover():
    """CR1 holds 72% here."""
    rng, g = np.random.default_rng(0), np.repeat(np.arange(40), [200, 150] + [10] * 38)
    draws = [0.6 * rng.normal(size=40)[g] + rng.normal(size=len(g)) for _ in range(300)]
    held = sum(lw.fit(1.0 * (g < 6), y, cluster=g).p[1] > 0.05 for y in draws)
    assert held >= stats.binom.ppf(0.001, 300, 0.95)
