"""Each group's fit is that of its rows alone."""

import datetime as dt
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import support
from every_source import SOURCES
from support import assert_same_fit, digits, exact_fit, with_ones

import leastwise as lw
from leastwise.design import group_reduction
from leastwise.estimate import alone

STATISTICS = ["n", "rows_dropped", "df_resid", "r2", "adj_r2", "sigma", "mse", "aic", "bic"]


def assert_each_alone(rows, formula, by, **options):
    fits = lw.fit_each(rows, formula, by=by, **options)
    table, statistics = fits.coefficients(), fits.statistics()
    assert list(fits) == sorted(set(rows[by]))
    for key in fits:
        want = lw.fit(rows[rows[by] == key], formula, **options)
        own = table.filter(pl.col(by) == key)
        assert own.filter(~pl.col("term").is_in(want.terms))["estimate"].is_null().all()
        own = want.coefficients().select("term").join(own, on="term", maintain_order="left")
        assert digits(own["estimate"], want.coef, want.se) >= 10
        assert digits(own["se"], want.se) >= 10
        assert digits(own["p"], want.p, 1e-6) >= 8
        assert digits(own["high"], want.coefficients()["high"], want.se) >= 9
        got = statistics.filter(pl.col(by) == key).select(STATISTICS).row(0)
        assert digits(got, [getattr(want, name) for name in STATISTICS], 1e-3) >= 10
        assert_same_fit(fits[key], want)
    return fits


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("sales ~ area + staff", {}),
        ("sales ~ area * zone + open", {"weights": "w", "se": "HC3"}),
        ("sales ~ area + zone:open", {"frequency": "times", "se": "HC1"}),
        ("log(sales) ~ log(area) + I(age^2)", {"weights": "w", "frequency": "times", "se": "HC2"}),
        ("sales ~ 0 + area + age", {"se": "HC0", "where": "staff > 1"}),
        ("sales ~ 0 + zone + area", {}),
        ("sales ~ area + offset(100 * staff)", {}),
        ("sales ~ 1", {}),
    ],
)
def test_a_stack_of_groups(formula, options, kernels, batch_rows):
    rows = support.shops(600).sort_values("zone")
    rows.loc[rows.index[::37], "area"] = np.nan
    batch_rows(170)
    assert not assert_each_alone(rows, formula, "year", **options)._targets[0].alone


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("sales ~ poly(area, 2) + scale(age)", {}),
        ("sales ~ area | firm", {}),
        ("sales ~ area + age", {"cluster": "firm"}),
        ("sales ~ area + age", {"se": "HAC", "time": "day"}),
        ("sales ~ area + age", {"missing": "fill"}),
    ],
)
@pytest.mark.parametrize("held", [1 << 24, 1500, 10])
def test_groups_that_are_fitted_one_by_one(formula, options, held, monkeypatch, batch_rows):
    monkeypatch.setattr(alone, "_HELD_CELLS", held)
    rows = support.shops(600)
    rows.loc[::37, "area"] = np.nan
    batch_rows(250)
    fits = assert_each_alone(rows, formula, "zone", **options)
    east = rows[rows.zone == "east"].dropna()
    assert digits(fits.predict(east), fits["east"].predict(east)) > 12


def test_a_group_keeps_only_its_own_levels(shops):
    rows = shops[~((shops.year == 2016) & (shops.zone == "east"))]
    rows = rows[~((rows.year == 2017) & (rows.zone == "west"))]
    fits = assert_each_alone(rows, "sales ~ area * zone", "year")
    reasons = dict(fits.statistics().select("year", "reason").rows())
    assert reasons[2016] == "'zone' is never 'east', so its baseline is 'north'."
    assert (reasons[2015], reasons[2017]) == (None, "'zone' is never 'west'.")
    with pytest.warns(lw.LeastwiseWarning, match="no prediction for 1 row.*'2016'"):
        found = fits.predict({"year": [2016, 2015], "zone": "east", "area": 50})
    assert np.isnan(found).tolist() == [True, False]


def test_a_row_that_decides_an_estimate_leaves_it_no_error(shops):
    shops.loc[shops.index[shops.year == 2015][0], "zone"] = "south"
    fits = assert_each_alone(shops, "sales ~ area + zone", "year", se="HC3")
    assert np.isnan(fits.se[0]).tolist() == [term == "zone[south]" for term in fits.terms]
    assert "decides 'zone[south]'" in fits.statistics()["reason"][0]


def test_ill_scaled_groups_keep_ten_digits(kernels, batch_rows):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 60))
    cases = {
        "far": (1e9 + a, 1e-9 * b, 1e6 + a + noise),
        "alike": (a, a + 1e-7 * b, a + noise),
        "very alike": (a, a + 1e-11 * b, a + noise),
        "nearly exact": (a, b, 3 + a - b + 1e-9 * noise),
        "spike first": (np.append(1e12, a[1:]), b, a + noise),
        "spike last": (a, b, np.append(noise[1:], 1e12)),
        "huge": (1e120 * a, 1e-120 * b, noise),
        "narrow": (1e6 + 1e-3 * a, b, noise),
    }
    frames = [pd.DataFrame(dict(zip("aby", own, strict=True), g=g)) for g, own in cases.items()]
    batch_rows(100)
    fits = lw.fit_each(pd.concat(frames).sort_index(kind="stable"), "y ~ a + b", by="g")
    for place, key in enumerate(fits):
        if key != "huge":
            want = exact_fit(with_ones(*cases[key][:2]), cases[key][2])
        else:
            want = lw.fit(frames[6], "y ~ a + b")
        for coef, se in ((fits.coef[place], fits.se[place]), (fits[key].coef, fits[key].se)):
            assert min(digits(coef, want.coef, want.se), digits(se, want.se)) >= 10, key


@pytest.mark.parametrize("se", ["classical", "HC3"])
def test_raw_powers_keep_ten_digits(se, shops):
    shops["t"] = 2000 + shops.age
    assert_each_alone(shops, "sales ~ t + I(t^2) + I(t^3)", "zone", weights="w", se=se)


def test_a_category_of_numbers_stays_numbers(shops):
    assert list(lw.fit_each(shops.astype({"times": "category"}), "sales ~ 1", "times")) == [1, 2, 3]


def test_small_and_collinear_groups_get_nulls_and_a_reason(kernels):
    groups = {
        "fine": ([1, 2, 3, 4], [1, 0, 2, 7], [1, 3, 2, 5]),
        "one": ([1], [2], [3]),
        "three": ([1, 2, 3], [1, 0, 2], [3, 2, 6]),
        "flat": ([1, 2, 3, 4], [5, 5, 5, 5], [1, 3, 2, 5]),
        "twice": ([0.1, 0.2, 0.3, 0.7], [0.3, 0.6, 0.9, 2.1], [1, 3, 2, 5]),
        "empty": ([1, 2], [1, 2], [np.nan, np.nan]),
    }
    rows = pd.concat(pd.DataFrame(dict(zip("aby", v, strict=True), g=g)) for g, v in groups.items())
    fits = lw.fit_each(rows, "y ~ a + b", by="g")
    nulls = dict(zip(fits, np.isnan(fits.coef).sum(axis=1), strict=True))
    assert nulls == {"empty": 3, "fine": 0, "flat": 1, "one": 3, "three": 0, "twice": 1}
    assert dict(fits.statistics().select("g", "reason").rows()) == {
        "empty": "There are no usable rows.",
        "fine": None,
        "flat": "'b' is constant, or collinear with other terms.",
        "one": "Too few rows: 1, for 3 coefficients.",
        "three": "Too few rows for standard errors.",
        "twice": "'b' is constant, or collinear with other terms.",
    }
    for key in ("flat", "twice", "three"):
        want = lw.fit(rows[rows.g == key], "y ~ a + b")
        assert digits(fits.coef[list(fits).index(key)], want.coef, 1) > 12
    with pytest.raises(lw.DataError, match=r"'one' has no model\. Too few rows"):
        fits["one"]
    with pytest.warns(lw.LeastwiseWarning, match="2 rows"):
        found = fits.predict({"g": ["flat", "flat", "one"], "a": 1, "b": [5, 6, 2]})
    assert np.isnan(found).tolist() == [False, True, True]


@pytest.mark.parametrize("rounded", [np.float32, lambda values: values.round(9)])
def test_a_dependency_that_rounding_has_blurred(rounded, shops):
    shops["part"] = rounded(shops.area / 7)
    fits = assert_each_alone(shops, "sales ~ area + part", "zone")
    assert np.isnan(fits.coef[:, 2]).all()


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_groups(source, shops, tmp_path):
    frame = pl.from_pandas(shops).with_columns(
        id=pl.col("year") % 2 + 2**60, month=pl.date(2020, pl.col("times"), 1)
    )
    by, formula = ["id", "month"], "sales ~ area + zone"
    want = lw.fit_each(frame, formula, by=by, se="HC1")
    data = SOURCES[source](frame, tmp_path)
    got = lw.fit_each(data, formula, by=by, se="HC1")
    assert got.statistics()["id"].to_list() == [2**60] * 3 + [2**60 + 1] * 3
    assert min(digits(got.coef, want.coef), digits(got.se, want.se)) > 11
    assert digits(got.predict(data), want.predict(frame)) > 11
    assert got[next(iter(got))].rows().height == got.statistics()["n"][0]


@pytest.mark.parametrize(
    "key",
    [
        pl.col("times").cast(pl.Int16),
        pl.col("times").cast(pl.Float32),
        pl.col("times").cast(pl.String),
        pl.col("zone").cast(pl.Categorical),
        pl.col("zone").cast(pl.Enum(["west", "north", "east"])),
        pl.col("open"),
        pl.date(2020, pl.col("times"), 1),
        pl.datetime(2020, pl.col("times"), 1, time_unit="ns", time_zone="Europe/Oslo"),
    ],
    ids=str,
)
def test_group_columns_come_first_and_keep_their_type(key, shops):
    frame = pl.from_pandas(shops).with_columns(term=key)
    fits = pickle.loads(pickle.dumps(lw.fit_each(frame, "sales ~ area", by="term")))
    table = fits.coefficients()
    assert table.columns[:3] == ["term", "(term)", "estimate"]
    assert table["term"].dtype == frame["term"].dtype
    assert set(table["term"]) == set(frame["term"]) == set(fits)
    assert fits[frame["term"][0]].n == (frame["term"] == frame["term"][0]).sum()
    assert not np.isnan(fits.predict(frame)).any()


@pytest.mark.parametrize("se", ["classical", "HC2"])
def test_predictions_are_those_of_each_rows_group(se, shops):
    formula, options = "log(sales) ~ area + open + offset(age / 100)", {"weights": "w", "se": se}
    found = lw.fit_each(shops, formula, by="zone", **options).intervals(shops, 0.9)
    for zone, rows in shops.groupby("zone"):
        want = lw.fit(rows, formula, **options).intervals(rows, 0.9)
        assert found.columns == want.columns
        assert digits(found.filter(shops.zone.to_numpy() == zone), want) > 10


def test_rows_of_no_known_group(shops):
    shops.loc[:4, "zone"] = None
    fits = lw.fit_each(shops, "sales ~ area", by="zone")
    assert fits.notes == ("Left out 5 rows with no 'zone'.",)
    new = {"zone": ["east", None, "moon"], "area": 50}
    with pytest.raises(lw.DataError, match="row 2, the group 'moon' was not seen"):
        fits.predict(new)
    assert np.isnan(fits.predict(new, unseen="null")).tolist() == [False, True, True]
    with pytest.raises(KeyError, match="Did you mean 'east'"):
        fits["eats"]


@pytest.mark.parametrize("formula", ["sales ~ age + zone", "sales ~ area + poly(age, 2)"])
def test_a_saved_set_answers_as_it_did(formula, shops):
    shops["sales"] = shops.sales.where(shops.year != 2015, 3 + shops.age + 1e-8 * shops.sales)
    fits, file = lw.fit_each(shops, formula, by="year", se="HC1"), io.StringIO()
    fits.save(file)
    for opened in (lw.load(io.StringIO(file.getvalue())), pickle.loads(pickle.dumps(fits))):
        assert opened.to_dict() == fits.to_dict()
        assert opened.intervals(shops).equals(fits.intervals(shops))
        assert opened[2015].to_dict() == fits[2015].to_dict()


def test_a_saved_set_holds_no_row():
    x = np.array([0.123456789, -5, 5, 1, 0.987654321, -5, 5, 2])
    rows, file = (
        {"g": np.arange(8) // 4, "x": x, "y": np.add(x, [0, 1, 0, 3, 0, 0, 1e-9, 0])},
        io.StringIO(),
    )
    lw.fit_each(rows, "y ~ x", by="g").save(file)
    assert "0.123456789" not in file.getvalue() and "0.987654321" not in file.getvalue()


def test_several_targets_share_a_reading(shops, monkeypatch):
    from leastwise.passes import dataset

    shops.loc[:9, "age"], scans, scan = np.nan, [], dataset.scan
    rows = shops[["sales", "age", "area", "staff", "zone"]]
    monkeypatch.setattr(dataset, "scan", lambda *given: scans.append(1) or scan(*given))
    fits = lw.fit_each(rows, "sales + age ~ .", by="zone")
    assert len(scans) == 1
    assert fits.coefficients().columns[:3] == ["zone", "target", "term"]
    for target in ("sales", "age"):
        want = lw.fit(rows[rows.zone == "west"], f"{target} ~ area + staff")
        assert_same_fit(fits["west", target], want)
    both = lw.fit_each(shops, "cbind(sales, age) ~ area")
    assert_same_fit(both["age"], lw.fit(shops, "age ~ area"))
    assert digits(both.predict(shops)[:, 0], both["sales"].predict(shops)) > 12


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("sales ~ area", {}, "Name the groups"),
        ("sales ~ area", {"by": "zoen"}, "Did you mean 'zone'"),
        ("sales ~ area", {"by": [1, 2]}, "names of columns"),
        ("sales ~ area", {"by": "zone", "cv": 5}, "holds no rows out"),
        ("sales ~ area", {"by": "zone", "cv": "loo"}, "holds no rows out"),
        ("sales - age ~ area", {"by": "zone"}, r"I\(sales - age\)"),
        ("sales ~ log(area - 30)", {"by": "zone"}, "At row .* no finite value"),
        ("sales ~ C(day)", {"by": "zone"}, "over 200 columns"),
        ("sales ~ area", {"by": "day"}, "at least 300 groups, and the limit is 100"),
        ("sales ~ area", {"by": "zone", "where": "area < 0"}, "no usable rows"),
    ],
)
def test_refusals(formula, options, words, shops, monkeypatch):
    monkeypatch.setattr(group_reduction, "MOST_SUMS", 600)
    with pytest.raises(lw.LeastwiseError, match=words):
        lw.fit_each(shops, formula, **options)


def test_the_plot_and_the_summary(shops):
    shops["when"] = [dt.date(2020, 1, k) for k in shops.times]
    fits = lw.fit_each(shops, "sales ~ area", by="when")
    assert list(fits.plot("area").data[1].x) == fits.coef[:, 1].tolist()
    assert f"2020-01-02  {fits['2020-01-02'].n:>3}" in str(fits)
    assert "in brackets: CR2." in str(lw.fit_each(shops, "sales ~ 1", by="zone", cluster="firm"))
    many = lw.fit_each(shops, "sales ~ area", by="firm")
    assert list(many.plot("area").data[1].y) == sorted(many.coef[:, 1])
    assert "median" in str(many)
