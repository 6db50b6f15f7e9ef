import numpy as np
import pytest
from scipy import stats
from support import digits

import leastwise as lw

FORMULA = "sales ~ zone*open + log(area) + zone:staff + poly(age, 2)"


def test_means_and_pairs_are_those_of_emmeans(shops):
    """e <- emmeans(lm(FORMULA, shops, weights = w), "zone"); summary(pairs(e), infer = TRUE)"""
    fit = lw.fit(shops, FORMULA, weights="w")
    means, pairs = fit.means("zone"), fit.pairs("zone")
    assert means["zone"].to_list() == ["east", "north", "west"]
    assert digits(means["estimate"], [3425.770416, 3409.5019, 3643.978543]) >= 9
    assert digits(means["se"], [21.15431582, 21.0477237, 19.15397655]) >= 9
    assert digits(means["low"], [3384.133748, 3368.07503, 3606.279013]) >= 9
    assert pairs["zone", "versus"].rows() == [
        ("east", "north"),
        ("east", "west"),
        ("north", "west"),
    ]
    assert digits(pairs["estimate"], [16.26851612, -218.208127, -234.4766432]) >= 9
    assert digits(pairs["se"], [27.01584033, 26.36422207, 26.42211966]) >= 9
    assert digits(pairs["low"], [-47.37799167, -280.31949, -296.7244069]) >= 7
    assert pairs["p"][0] == pytest.approx(0.8190301547)
    within = fit.pairs("zone", by="open")  # pairs(emmeans(m, "zone", by = "open"))
    assert within["open"].to_list() == [False] * 3 + [True] * 3
    assert digits(within["estimate"][2:4], [-251.1599802, 38.5984095]) >= 9
    assert digits(within["p"][3:5], [0.5942136847, 7.394447261e-06]) >= 6


def test_they_say_what_they_average_over(shops):
    fit = lw.fit(shops, "sales ~ zone + open + area")
    said = " ".join(str(fit.means("zone")).split())
    assert f"area {shops.area.mean():.5g}" in said and "levels of open count equally" in said
    assert "training rows" in str(fit.means("zone", over="rows"))


def test_one_factor_has_tukeys_honest_differences(shops):
    pairs = lw.fit(shops, "sales ~ C(year)").pairs("year")
    want = stats.tukey_hsd(*(group for _, group in shops.groupby("year").sales))
    assert pairs["year"][0] == 2015 and pairs["versus"][0] == 2016
    assert digits(pairs["p"], want.pvalue[np.triu_indices(7, 1)]) >= 8


def test_over_rows_they_are_average_predictions(shops, batch_rows):
    batch_rows(41)
    fit = lw.fit(shops, FORMULA, frequency="times")
    want = [
        np.average(fit.predict(shops.assign(zone=zone)), weights=shops.times)
        for zone in ("east", "north", "west")
    ]
    assert digits(fit.means("zone", over="rows")["estimate"], want) >= 12


def test_a_condition_on_a_number_follows_its_mean(shops):
    fit = lw.fit(shops, "log(sales) ~ zone + area + I(area > 30)")
    want = fit.intervals({"zone": ["east", "north", "west"], "area": [shops.area.mean()] * 3})
    got = fit.means("zone")["prediction", "prediction_low"]
    assert digits(got.to_numpy(), want["prediction", "mean_low"].to_numpy()) >= 12


def test_an_empty_cell_leaves_only_its_own_level_without_a_mean(shops):
    fit = lw.fit(shops.query("zone != 'west' or not open"), "sales ~ zone * open")
    assert fit.means("zone")["estimate"].is_null().to_list() == [False, False, True]
    assert fit.pairs("zone")["p"].is_null().to_list() == [False, True, True]


@pytest.mark.parametrize("over", ["levels", "rows"])
def test_absorbed_effects_leave_the_pairs_of_dummies(shops, over):
    fit, want = (lw.fit(shops, f"sales ~ zone * area {r}") for r in ("| firm", "+ C(firm)"))
    got, want = (each.pairs("zone", over=over)[:, 2:].to_numpy() for each in (fit, want))
    assert digits(got, want) >= 9
    with pytest.raises(lw.OptionError, match="differences but no means"):
        fit.means("zone")


def test_two_levels_have_the_coefficients_own_clustered_interval(shops, tmp_path):
    (fit := lw.fit(shops, "sales ~ open + area", cluster="firm")).save(tmp_path / "m.json")
    pair, want = lw.load(tmp_path / "m.json").pairs("open"), fit.coefficient("open[True]")
    assert pair["low", "p", "df"].row(0) == pytest.approx((-want.high, want.p, want.df))


@pytest.mark.parametrize(
    ("factor", "options", "says"),
    [
        ("area", {}, r"write C\(area\)"),
        ("zome", {}, "zone"),
        ("zone", {"by": "zone"}, "another factor"),
        ("zone", {"over": "all"}, "'levels' or 'rows'"),
        ("I(age > 9)", {}, "cannot change while 'age'"),
    ],
)
def test_what_has_no_means_is_refused(shops, factor, options, says):
    with pytest.raises(lw.OptionError, match=says):
        lw.fit(shops, "sales ~ zone + area + age + I(age > 9)").means(factor, **options)
