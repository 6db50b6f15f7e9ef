"""Robust errors and tests, against statsmodels and against their own promise of coverage."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import binom
from statsmodels.stats.anova import anova_lm
from support import assert_same_fit, digits

import leastwise as lw

FORMULA = "sales ~ zone + area + staff"  # statsmodels puts factors first
KINDS = {f"HC{i}": ({"se": f"HC{i}"}, f"HC{i}", lambda f: None) for i in range(4)}
KINDS["HAC"] = {"se": "HAC", "lags": 6}, "HAC", lambda f: {"maxlags": 6}
KINDS["one-way"] = {"cluster": "firm", "se": "CR1"}, "cluster", lambda f: {"groups": f.firm}
KINDS["two-way"] = (
    {"cluster": ["firm", "year"], "se": "CR1"},
    "cluster",
    lambda f: {"groups": f[["firm", "year"]].to_numpy()},
)

OPTIONS = {kind: options for kind, (options, _, _) in KINDS.items()}
OPTIONS |= {"CR2": {"cluster": "firm"}, "CR3": {"cluster": "firm", "se": "CR3"}}
OPTIONS["two-way"] = {"cluster": ["firm", "year"]}
OPTIONS |= {"own lags": {"se": "HAC"}, "Driscoll-Kraay": {"se": "HAC", "time": "year"}}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_errors_match_statsmodels(shops, kernels, batch_rows, kind, weighted):
    options, name, settings = KINDS[kind]
    shops.loc[5::9, "staff"] = np.nan
    shops["year"] = shops.day % 30  # enough for a two-way covariance that needs no repair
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


@pytest.mark.parametrize("kind", OPTIONS)
def test_frequency_is_repetition_for_every_kind(shops, batch_rows, kind):
    shops.loc[10, "times"] = 40
    batch_rows(50)
    repeated = shops.loc[shops.index.repeat(shops.times)]
    counted = lw.fit(shops, FORMULA, frequency="times", weights="w", **OPTIONS[kind])
    want = lw.fit(repeated, FORMULA, weights="w", **OPTIONS[kind])
    assert_same_fit(counted, want)
    assert digits(counted.coefficients()["df"], want.coefficients()["df"]) >= 9


@pytest.mark.parametrize("kind", OPTIONS)
def test_units_origins_and_the_order_of_terms_change_no_test(shops, kind):
    fit = lw.fit(shops, "sales ~ area + staff + age", **OPTIONS[kind])
    shops["area"] = shops.area * 1e3 + 1e9
    other = lw.fit(shops, "sales ~ age + staff + area", **OPTIONS[kind])
    assert (
        digits(other.coefficients()[:0:-1, ["t", "df"]], fit.coefficients()[1:, ["t", "df"]]) >= 8
    )
    assert digits(other.f_p, fit.f_p) >= 7


@pytest.mark.parametrize("kind", OPTIONS)
def test_a_saved_model_keeps_its_errors(shops, tmp_path, kind):
    shops.loc[4, "zone"] = "zoo"
    fit = lw.fit(shops, FORMULA, **OPTIONS[kind])
    fit.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert (str(loaded), loaded.to_dict()) == (str(fit), fit.to_dict())
    assert loaded.intervals(shops).equals(fit.intervals(shops))
    assert loaded.hypothesis("area, staff").equals(fit.hypothesis("area, staff"))


@pytest.mark.parametrize("formula", ["sales ~ 1 | zone", "sales ~ 1", "I(0 * sales) ~ area"])
@pytest.mark.parametrize("kind", OPTIONS)
def test_a_fit_with_nothing_to_estimate_or_no_error_still_prints(shops, kind, formula):
    fit = lw.fit(shops, formula, **{"time": "day"} | OPTIONS[kind])
    assert "Standard errors" in " ".join(str(fit).split())
    assert np.isnan(fit.f) and not np.isnan(fit.se).any()


def test_time_orders_the_rows(shops, batch_rows):
    batch_rows(64)
    fit = lw.fit(shops, FORMULA, se="HAC", time="day", lags=5)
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
        (lambda f: {"firm": 1}, {"cluster": "firm"}, "single cluster"),
        (
            lambda f: {"firm": f.firm.mask(f.index == 8)},
            {"cluster": "firm"},
            "row 8, the cluster label",
        ),
        (lambda f: {"firm": 1}, {"cluster": "firm", "se": "CR1"}, "single cluster"),
        (lambda f: {"year": 1}, {"se": "HAC", "time": "year"}, "single time"),
        (lambda f: {}, {"se": "CR2"}, "--cluster"),
        (lambda f: {}, {"se": "CR3", "cluster": ["firm", "year"]}, "two cluster columns"),
        (lambda f: {}, {"lags": 3}, "HAC"),
        (lambda f: {}, {"se": "HC1", "cluster": "firm"}, "does not go with"),
    ],
)
def test_what_has_no_answer_is_refused(shops, change, options, says):
    with pytest.raises(lw.LeastwiseError, match=says):
        lw.fit(shops.assign(**change(shops)), FORMULA, **options)


def test_few_clusters_get_notes_and_no_f(shops):
    fit = lw.fit(shops, "sales ~ area + staff + age", cluster="zone", se="CR1")
    assert fit.to_dict()["f"] is None
    assert "only 3 clusters" in fit.notes[0] and "singular" in fit.notes[1]
    assert "CR1, clustered by zone (3 clusters)" in " ".join(str(fit).split())


def test_a_two_way_covariance_has_no_negative_variance():
    rng, i = np.random.default_rng(3), np.arange(200)
    data = pd.DataFrame(rng.normal(size=(200, 5)), columns=[*"abcdy"]).assign(
        firm=i // 5, year=i % 5
    )
    formula = "y ~ a + b + c + d"
    model = smf.ols(formula, data)
    root = np.linalg.cholesky(model.exog.T @ model.exog)
    by_firm, by_year, both = (
        root.T
        @ model.fit(cov_type="cluster", cov_kwds={"groups": groups}).cov_params().values
        @ root
        for groups in (i // 5, i % 5, data[["firm", "year"]].to_numpy())
    )
    values, vectors = np.linalg.eigh(both)
    assert values[0] < 0 < values[-1]
    one_way = np.maximum(*(np.diag(vectors.T @ each @ vectors) for each in (by_firm, by_year)))
    want = (vectors * np.where(values < 0, one_way, values)) @ vectors.T
    fit = lw.fit(data, formula, cluster=["firm", "year"])
    assert digits(root.T @ fit.vcov @ root, want, 0.01) >= 10
    assert "negative variance" in " ".join(fit.notes)
    assert np.isfinite(fit.intervals(data).to_numpy()).all()


def test_two_columns_give_the_fewer_degrees_of_freedom(shops):
    shops["treated"] = shops.firm < 3
    by_firm, by_year, both = (
        lw.fit(shops, "sales ~ area + treated", cluster=columns).coefficients()
        for columns in ("firm", "year", ["firm", "year"])
    )
    assert both["df"].to_list() == [*by_year["df"][:2], by_firm["df"][2]] and both["df"][2] < 3
    plain = lw.fit(shops, "sales ~ area + treated", cluster=["firm", "year"], se="CR1")
    assert both["se"].to_list() == plain.se.tolist()


@pytest.mark.parametrize("cluster", ["firm", ["firm", "year"]])
@pytest.mark.parametrize(("origin", "absorbed"), [(0, ""), (1000, ""), (0, "| firm + times")])
def test_the_sparse_sums_of_a_large_factor_give_the_same_errors(
    shops, monkeypatch, batch_rows, cluster, origin, absorbed
):
    batch_rows(70)
    shops["age"] += origin
    formula = f"sales ~ area + zone * age + C(staff) {absorbed}"
    options = {"cluster": cluster, "weights": "w"}
    dense = lw.fit(shops, formula, **options)
    monkeypatch.setattr("leastwise.estimate.robust.totals._MOST_DENSE_DUMMIES", 0)
    assert_same_fit(lw.fit(shops, formula, **options), dense, 9)


def drawn(kind, rng):
    """Errors of the sort that this kind allows for. CR1 needs many clusters."""
    firm, year = np.divmod(np.arange(1600), 8 if kind == "one-way" else 40)

    def draw():
        values, by_firm, by_year = rng.normal(size=(3, 1600))
        if kind == "own lags":
            return values + 0.5 * np.roll(values, 1)
        by_firm *= "cluster" in OPTIONS.get(kind, ())
        return values + by_firm[firm] + by_year[year] * (kind == "two-way")

    x = draw()
    y = 2 * x + draw() * (1 + np.abs(x) if kind == "HC3" else 1)
    return {"x": x, "y": y, "firm": firm, "year": year}


@pytest.mark.parametrize("kind", ["classical", "HC3", "one-way", "CR2", "two-way", "own lags"])
def test_intervals_cover_at_about_95_percent(kind):
    """The bounds are binomial: a kind that covers 95% breaks each for one seed in 2,000."""
    rng, draws, covered = np.random.default_rng(7), 500, 0
    for _ in range(draws):
        slope = lw.fit(drawn(kind, rng), "y ~ x", **OPTIONS.get(kind, {})).to_dict()[
            "coefficients"
        ][1]
        covered += slope["low"] < 2 < slope["high"]
    least, most = binom.interval(0.999, draws, 0.95)
    assert least <= covered <= most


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
