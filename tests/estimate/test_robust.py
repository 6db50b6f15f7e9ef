"""Robust errors and tests, against statsmodels and against their own promise of coverage."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm
from support import assert_same_fit, digits

import leastwise as lw

FORMULA = "sales ~ zone + area + staff"  # statsmodels puts factors first
KINDS = {f"HC{i}": ({"se": f"HC{i}"}, f"HC{i}", lambda f: None) for i in range(4)}
KINDS["HAC"] = {"se": "HAC", "lags": 6}, "HAC", lambda f: {"maxlags": 6}
KINDS["one-way"] = {"cluster": "firm"}, "cluster", lambda f: {"groups": f.firm}
KINDS["two-way"] = (
    {"cluster": ["firm", "year"]},
    "cluster",
    lambda f: {"groups": f[["firm", "year"]].to_numpy()},
)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_errors_match_statsmodels(shops, kernels, batch_rows, kind, weighted):
    options, name, settings = KINDS[kind]
    shops.loc[5::9, "staff"] = np.nan
    kept = shops.dropna()
    want = smf.wls(FORMULA, kept, weights=kept.w if weighted else 1.0).fit(
        cov_type=name, cov_kwds=settings(kept), use_t=True
    )
    batch_rows(4)
    fit = lw.fit(shops, FORMULA + " + I(2 * area)", weights="w" if weighted else None, **options)
    assert digits(fit.vcov[:-1, :-1], want.cov_params()) >= 9
    assert digits(fit.p, [*want.pvalues, np.nan]) >= 7
    if kind != "two-way":
        assert digits([fit.f, fit.f_p], [want.fvalue, want.f_pvalue]) >= 7


@pytest.mark.parametrize("kind", KINDS)
def test_frequency_is_repetition_for_every_kind(shops, batch_rows, kind):
    shops.loc[10, "times"] = 40
    batch_rows(50)
    repeated, options = shops.loc[shops.index.repeat(shops.times)], KINDS[kind][0]
    counted = lw.fit(shops, FORMULA, frequency="times", weights="w", **options)
    assert_same_fit(counted, lw.fit(repeated, FORMULA, weights="w", **options))


def test_time_orders_the_rows(shops, batch_rows):
    batch_rows(64)
    fit = lw.fit(shops, FORMULA, se="HAC", time="day")
    want = lw.fit(shops.sort_values("day"), FORMULA, se="HAC", lags=5)
    assert_same_fit(fit, want)
    assert "5 lags" in str(fit)
    assert fit.diagnostics()["statistic"][1] == pytest.approx(want.diagnostics()["statistic"][1])
    assert fit.rows()["row"].to_list() == np.argsort(shops.day).tolist()


def test_a_source_too_large_to_sort_must_be_in_order(shops, monkeypatch):
    monkeypatch.setattr("leastwise.read.sources.ordered.MOST_SORTED_CELLS", 100)
    assert lw.fit(shops.sort_values("day"), FORMULA, se="HAC", time="day").n == 300
    with pytest.raises(lw.DataError, match="Sort the source"):
        lw.fit(shops, FORMULA, se="HAC", time="day")


@pytest.mark.parametrize(
    ("change", "options", "says"),
    [
        (
            lambda f: {"zone": f.zone.mask(f.index == 4, "z")},
            {"se": "HC2"},
            "row 4, the leverage is 1",
        ),
        (lambda f: {"firm": 1}, {"cluster": "firm"}, "single cluster"),
        (
            lambda f: {"firm": f.firm.mask(f.index == 8)},
            {"cluster": "firm"},
            "row 8, the cluster label",
        ),
        (lambda f: {}, {"cluster": ["zone", "open"]}, "negative variance"),
        (lambda f: {}, {"se": "HAC", "time": "year"}, "repeats.*cluster"),
        (lambda f: {}, {"lags": 3}, "HAC"),
        (lambda f: {}, {"se": "HC1", "cluster": "firm"}, "does not go with"),
    ],
)
def test_what_has_no_answer_is_refused(shops, change, options, says):
    with pytest.raises(lw.LeastwiseError, match=says):
        lw.fit(shops.assign(**change(shops)), FORMULA, **options)


def test_few_clusters_get_notes_and_no_f(shops):
    fit = lw.fit(shops, FORMULA, cluster="zone")
    assert fit.to_dict()["f"] is None
    assert "only 3 clusters" in fit.notes[0] and "singular" in fit.notes[1]
    assert "clustered by zone (3 clusters)" in " ".join(str(fit).split())


@pytest.mark.parametrize("kind", ["classical", *KINDS])
def test_intervals_cover_at_about_95_percent(kind):
    """1,000 draws give a standard error of 0.7 points."""
    rng, n = np.random.default_rng(7), 1600
    firm, year = np.divmod(np.arange(n), 40)

    def draw():
        values = rng.normal(size=n)
        if kind == "HAC":
            return values + 0.5 * np.roll(values, 1)
        by_firm, by_year = rng.normal(size=(2, 40))
        return values + by_firm[firm] * ("way" in kind) + by_year[year] * (kind == "two-way")

    covered = 0
    for _ in range(1000):
        x = draw()
        y = 2 * x + draw() * (1 + np.abs(x) if "HC" in kind else 1)
        data = {"x": x, "y": y, "firm": firm, "year": year}
        slope = lw.fit(data, "y ~ x", **KINDS.get(kind, ({},))[0]).to_dict()["coefficients"][1]
        covered += slope["low"] < 2 < slope["high"]
    print(f"{kind}: {covered / 10}%")
    assert 925 <= covered <= 970


@pytest.mark.parametrize("kind", ["nonrobust", "HC3"])
def test_hypotheses_match_statsmodels(shops, kind):
    fit = lw.fit(
        shops, "sales ~ zone + log(area) + staff", se=kind.replace("nonrobust", "classical")
    )
    want = smf.ols("sales ~ zone + np.log(area) + staff", shops).fit(cov_type=kind, use_t=True)
    got = fit.hypothesis("zone[west] = 2*staff, (Intercept + log(area)) / 4 - 10 = `zone[north]`")
    restriction = np.array([[0, 0, 1, 0, -2], [0.25, -1, 0, 0.25, 0]]), np.array([0, 10])
    each, joint = want.t_test(restriction), want.f_test(restriction)
    assert got["restriction"][0] == "zone[west] = 2 * staff"
    assert digits(got["estimate"], each.effect - [0, 10]) >= 10
    assert digits(got.select("low", "high").to_numpy(), each.conf_int() - [[0], [10]]) >= 9
    assert digits(got.select("f", "f_p").row(0), [joint.fvalue, joint.pvalue]) >= 8
    assert fit.hypothesis("zone[west] = zone[north] = 0")["f"][0] == pytest.approx(
        fit.anova()["f"][0]
    )


@pytest.mark.parametrize(
    ("written", "says"),
    [
        ("aera = 0", "Did you mean 'area'"),
        ("area * staff = 1", "not a linear"),
        ("area / 0 = 1", "not a linear"),
        ("area = 1, 2 * area = 3", "follow from"),
        ("1 = 1", "name a term"),
        ("I(2 * area) = 0", "aliased"),
        ("exit()", "no term"),
        ("", "empty"),
    ],
)
def test_bad_hypotheses(shops, written, says):
    with pytest.raises(lw.FormulaError, match=says):
        lw.fit(shops, FORMULA + " + I(2 * area)").hypothesis(written)


@pytest.mark.parametrize("robust", [None, "hc3"])
def test_anova_is_type_two(shops, robust):
    formula = "sales ~ zone * area * open + staff"
    got = lw.fit(shops, formula, se=robust or "classical").anova()
    want = anova_lm(smf.ols(formula, shops).fit(), typ=2, robust=robust).loc[got["term"].to_list()]
    assert digits(got.select("df", "f", "p").to_numpy(), want[["df", "F", "PR(>F)"]]) >= 7
    assert robust or digits(got["sum_sq"], want["sum_sq"]) >= 8
