"""Importance, against refits without each term and against predictions at the stated values."""

import numpy as np
import pandas as pd
import pytest
from support import digits

import leastwise as lw


def rows_of(fit):
    return {row["term"]: row for row in fit.importance().to_dicts()}


@pytest.mark.parametrize(
    ("options", "absorbed"),
    [
        ({}, ""),
        ({"weights": "w", "se": "HC1"}, ""),
        ({}, " | firm"),
        ({"penalty": lw.Ridge(0.3)}, ""),
        ({"penalty": lw.Lasso(8)}, ""),
        ({"penalty": lw.ElasticNet(0.5), "weights": "w"}, ""),
    ],
    ids=str,
)
def test_the_loss_is_that_of_a_refit(shops, options, absorbed):
    terms = ["ns(area, 3)", "zone", "staff", "log(age)", "open", "C(year)"]

    def fitted(terms):
        return lw.fit(shops, f"sales ~ {' + '.join(terms)}{absorbed}", **options)

    whole = fitted(terms)
    table = whole.importance()
    want = [whole.r2 - fitted([t for t in terms if t != term]).r2 for term in table["term"]]
    assert digits(table["r2_lost"], want, 1e-3) >= 8
    assert digits(table["share"], np.divide(want, whole.r2), 1e-3) >= 8
    assert table["term"][:2].to_list() == ["ns(area, 3)", "staff"]


def test_an_aliased_column_takes_over(shops):
    data = shops.assign(gross=shops.area + 12, is_west=(shops.zone == "west") * 1.0)
    fit = lw.fit(data, "sales ~ area + gross + is_west + zone + staff")
    found = rows_of(fit)
    assert found["area"]["r2_lost"] == found["gross"]["r2_lost"] == found["is_west"]["r2_lost"] == 0
    assert found["area"]["change"] is None
    without = lw.fit(data, "sales ~ area + is_west + staff")
    assert found["zone"]["r2_lost"] == pytest.approx(fit.r2 - without.r2)


def test_a_main_effect_does_not_depend_on_centring_or_the_baseline(shops):
    plain = lw.fit(shops, "sales ~ area * zone").importance()
    moved = lw.fit(shops.assign(area=shops.area - 500), "sales ~ area * C(zone, ref='west')")
    columns = ["r2_lost", "change"]
    assert digits(moved.importance()[columns].to_numpy(), plain[columns].to_numpy()) >= 8
    lost = lw.fit(shops, "sales ~ area + zone").r2 - lw.fit(shops, "sales ~ zone").r2
    assert plain["r2_lost"][0] == pytest.approx(lost)


@pytest.mark.parametrize(
    "term",
    [
        "age",
        "log(age)",
        "poly(age, 3)",
        "bs(age, 5)",
        "age + I(age^2)",
        "age + offset(9 * sqrt(age))",
    ],
)
def test_the_change_is_between_the_stated_values(shops, term):
    fit = lw.fit(shops, f"sales ~ {term} + zone + area")
    found = rows_of(fit)
    for name, row in (("age", found[term.split(" + ")[0]]), ("zone", found["zone"])):
        ends = [float(row[key]) if name == "age" else row[key] for key in ("from", "to")]
        want = fit.contrast({name: ends[0]}, {name: ends[1]})["estimate"][0]
        assert row["change"] == pytest.approx(want)
        low, high = fit.predict(
            shops[:2].assign(**{"age": 9, "zone": "east", "area": 50} | {name: ends})
        )
        assert want == pytest.approx(high - low)


@pytest.mark.parametrize("term", ["x", "ns(x, 4)", "poly(x, 2)", "log(x)"])
def test_the_usual_range_leaves_out_far_rows(term):
    x = np.append(np.random.default_rng(0).normal(100, 5, 5000), [60, 170])
    (row,) = lw.fit({"x": x, "y": 3 * x + np.sin(x)}, f"y ~ {term}").importance().to_dicts()
    assert [float(row["from"]), float(row["to"])] == pytest.approx([90, 110], abs=1)


def test_a_hump_is_not_hidden_and_a_rare_dummy_has_its_whole_step():
    x, rare = np.linspace(-1, 1, 201), np.arange(201) % 50 == 0
    data = {"x": x, "rare": rare * 1.0, "y": 7 * rare - 10 * x**2}
    found = rows_of(lw.fit(data, "y ~ poly(x, 2) + rare"))
    assert [abs(row["change"]) for row in found.values()] == pytest.approx([10, 7])


@pytest.mark.parametrize(
    ("formula", "options"),
    [("", {}), ("", {"weights": "w"}), ("", {"frequency": "times"}), (" | firm", {})],
)
def test_a_loaded_model_counts_each_levels_rows(shops, formula, options, tmp_path, batch_rows):
    batch_rows(41)
    fit = lw.fit(shops, "sales ~ area + zone" + formula, **options)
    fit.save(tmp_path / "model.json")
    assert lw.load(tmp_path / "model.json").importance().equals(fit.importance())
    row, times = (
        rows_of(fit)["zone"],
        shops.times if "frequency" in options else shops.times * 0 + 1,
    )
    assert row["to"] == "west"
    for key in ("from", "to"):
        assert row[f"{key}_rows"] == times[shops.zone == row[key]].sum()


def test_an_interaction_is_a_difference_of_differences(shops):
    fit = lw.fit(shops, "sales ~ area * open")
    row = rows_of(fit)["area:open"]
    low, high = (float(row[key].split(",")[0]) for key in ("from", "to"))
    assert abs(row["change"]) == pytest.approx(fit.coef[-1] * (high - low))


def test_filled_gaps_are_a_term_of_their_own(shops):
    gaps = shops.index % 7 == 0
    fit = lw.fit(shops.assign(area=shops.area.mask(gaps)), "sales ~ area + staff", missing="fill")
    row = rows_of(fit)["area[(missing)]"]
    assert abs(row["change"]) == pytest.approx(abs(fit.coef[-1]))
    assert row["to_rows" if row["to"] == "(missing)" else "from_rows"] == gaps.sum()


@pytest.mark.parametrize("penalty", [lw.Ridge(0.5), lw.Lasso(0.1)], ids=str)
def test_wide_data_and_the_plots_that_must_choose(penalty, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 90))
    y = 3 * X[:, 80] + 2 * X[:, 70] + rng.normal(size=60)
    X[:, 80] *= 1e6  # its coefficient is the smallest, though it matters most
    fit = lw.fit(X, y, penalty=penalty)
    top = fit.importance().row(0, named=True)
    assert top["term"] == "x81"
    assert top["r2_lost"] == pytest.approx(
        fit.r2 - lw.fit(np.delete(X, 80, 1), y, penalty=penalty).r2
    )
    fit.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert loaded.importance().row(0, named=True) == top | {"r2_lost": None, "share": None}
    assert "x81" in loaded.plot("coefficients").layout.yaxis.ticktext


def test_dates_and_periods_are_stated_as_dates():
    months = pd.period_range("2020-01", periods=48, freq="M")
    data = {"day": months.to_timestamp(), "period": months.astype(str), "y": np.arange(48.0)}
    for term in ("day", "date(period)"):
        (row,) = lw.fit(pd.DataFrame(data), f"y ~ {term}").importance().to_dicts()
        assert (row["from"], row["to"]) == ("2020-01-01", "2023-12-01")
        assert row["change"] == pytest.approx(47, rel=1e-2)


def test_a_model_with_no_terms_has_no_rows(shops):
    assert lw.fit(shops, "sales ~ 1").importance().is_empty()


def test_the_features_plot_keeps_the_predictors_that_matter():
    X = np.random.default_rng(0).normal(size=(200, 55))
    assert lw.fit(X, X[:, 54] + np.sin(X[:, 0] * 99)).plot().layout.xaxis.title.text == "x55"
