"""Estimates that one row or cluster decides, and rows that are alone in an absorbed level."""

import numpy as np
import pandas as pd
import pytest
from support import digits

import leastwise as lw

CLUSTERED = [{"cluster": "firm", "se": f"CR{i}"} for i in (1, 2, 3)]
KINDS = [{"se": f"HC{i}"} for i in range(4)] + CLUSTERED + [{"cluster": ["firm", "year"]}]
KINDS += [{"se": "HAC", "time": time, "lags": 2} for time in ("day", "year")]


def name(options):
    return "-".join(map(str, options.values()))


@pytest.mark.parametrize("options", KINDS, ids=name)
def test_a_level_with_one_row_has_no_error_and_the_others_keep_theirs(shops, batch_rows, options):
    batch_rows(64)
    shops.loc[100, "zone"] = "south"
    fit = lw.fit(shops, "sales ~ area + zone", weights="w", **options)
    table = fit.coefficients()
    assert table.row(3)[0] == "zone[south]" and table.row(3)[2:] == (None,) * 6
    assert table.drop_nulls().height == 4 and np.isnan(fit.vcov[3]).all() and np.isnan(fit.f)
    assert any("no standard error for 'zone[south]'" in note for note in fit.notes)
    assert fit.anova()["p"].is_null().to_list() == [False, True]
    if options.get("se") in ("HC0", "HC2", "HC3", "CR2", "CR3"):  # the others count the row
        without = lw.fit(shops.drop(100), "sales ~ area + zone", weights="w", **options)
        assert digits(table.drop_nulls()["se"], without.se) >= 9


def test_the_note_names_the_line_or_the_cluster(shops, tmp_path):
    shops.loc[100, "zone"] = "south"
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    assert "single row (line 102)" in " ".join(lw.fit(path, "sales ~ zone", se="HC3").notes)
    notes = " ".join(lw.fit(path, "sales ~ zone", cluster="firm").notes)
    assert f"single cluster (firm {shops.firm[100]})" in notes


def test_a_lone_baseline_leaves_the_contrasts_between_other_levels(shops):
    shops.loc[100, "zone"] = "a"
    fit = lw.fit(shops, "sales ~ area + zone", se="HC3")
    assert np.isnan(fit.se).tolist() == [True, False, True, True, True]
    without = lw.fit(shops.drop(100), "sales ~ area + zone", se="HC3")
    assert digits(fit.hypothesis("zone[west] = zone[east]")["se"], without.se[-1:]) >= 9


def test_a_decided_mean_has_no_interval_but_a_new_row_has(shops):
    shops.loc[100, "zone"] = "south"
    got, plain = (
        lw.fit(shops, "sales ~ zone", se=se).intervals(shops[99:101]) for se in ("HC3", "classical")
    )
    assert got["mean_low"].is_null().to_list() == [False, True]
    assert got["low"][1] == pytest.approx(plain["low"][1], rel=1e-12)


@pytest.mark.parametrize("options", CLUSTERED, ids=name)
def test_dummies_for_the_clusters_have_no_errors_but_the_slope_has(shops, options):
    fit = lw.fit(shops, "sales ~ area + C(firm)", **options)
    assert np.flatnonzero(~np.isnan(fit.se)).tolist() == [1]
    if options["se"] != "CR1":
        assert digits(fit.se[1:2], lw.fit(shops, "sales ~ area | firm", **options).se) >= 9


@pytest.mark.parametrize("absorbed", ["firm", "year", "firm + year", "firm + year + zone"])
@pytest.mark.parametrize("options", [*CLUSTERED, {"cluster": ["firm", "year"]}], ids=name)
def test_one_treated_cluster_among_absorbed_effects(shops, options, absorbed):
    for treated, is_decided in ([3], True), ([3, 4, 5], False):
        shops["law"] = np.where(shops.firm.isin(treated) & (shops.year > 2017), "on", "off")
        fit = lw.fit(shops, f"sales ~ area + law | {absorbed}", **options)
        assert np.isnan(fit.se).tolist() == [False, is_decided]


def test_one_cluster_that_departs_from_a_common_path(shops):
    shops["wage"] = np.sin(shops.year) + (shops.firm == 3) * (shops.year > 2017)
    fit = lw.fit(shops, "sales ~ area + wage | firm + year", cluster="firm", time="day", test=0.1)
    assert np.isnan(fit.se).tolist() == [False, True]


@pytest.mark.parametrize(
    ("absorbed", "se"), [("firm", "HC1"), ("firm", "HC3"), ("firm + year", "HC1")]
)
def test_a_dummy_for_one_row_among_absorbed_effects(shops, absorbed, se):
    fit = lw.fit(shops.assign(odd=shops.index == 7), f"sales ~ area + odd | {absorbed}", se=se)
    assert np.isnan(fit.se).tolist() == [False, True]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("absorbed", ["firm", "firm + year"])
@pytest.mark.parametrize("options", [*CLUSTERED, {"cluster": "staff"}, {"se": "HC1"}], ids=name)
def test_rows_alone_in_a_level_change_nothing(shops, batch_rows, options, absorbed, weights):
    """With years absorbed, firm 50's second row is alone only once its first is set aside."""
    batch_rows(64)
    alone = shops[:60].assign(firm=np.arange(100, 160))
    chain = shops[60:62].assign(firm=50, year=[1999, 2016])[: 2 * ("year" in absorbed)]
    formula = f"sales ~ area + age | {absorbed}"
    got, want = (
        lw.fit(rows, formula, weights=weights, **options)
        for rows in (pd.concat([shops, alone, chain]), shops)
    )
    assert digits(got.coefficients()[:, ["se", "df"]], want.coefficients()[:, ["se", "df"]]) >= 8
    assert got.to_dict().get("clusters") == want.to_dict().get("clusters")
    assert f"the {60 + len(chain)} rows" in " ".join(got.notes)
