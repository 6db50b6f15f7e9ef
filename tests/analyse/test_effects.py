"""Effects and contrasts, against statsmodels' t test of the same linear combinations."""

import tracemalloc

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from support import digits

import leastwise as lw

RIGHT = "area * zone + I(area**2) + np.log(age) * staff + open"


@pytest.fixture(params=["nonrobust", "HC3"])
def pair(request, shops, batch_rows):
    batch_rows(41)
    se = request.param.replace("nonrobust", "classical")
    fit = lw.fit(shops, "sales ~ " + RIGHT.replace("np.", ""), se=se)
    return fit, smf.ols("sales ~ " + RIGHT, shops).fit(cov_type=request.param, use_t=True)


def t_test(want, change):
    test = want.t_test(change)
    return [test.effect[0], test.sd[0, 0], *test.conf_int()[0]]


def mean_row(shops, rows, **values):
    layout = patsy.dmatrix(RIGHT, shops).design_info
    return np.asarray(patsy.dmatrix(layout, rows.assign(**values))).mean(axis=0)


def changes(shops, rows):
    def step(name, a, b):
        return mean_row(shops, rows, **{name: b}) - mean_row(shops, rows, **{name: a})

    def slope(name, h):  # five points, whose error is far below the eight digits compared
        near, far = (step(name, rows[name] - k * h, rows[name] + k * h) for k in (1, 2))
        return (8 * near - far) / (12 * h)

    zones = [step("zone", "east", zone) for zone in ("north", "west")]
    return [
        slope("area", 1),
        *zones,
        slope("age", 0.002),
        slope("staff", 1),
        step("open", False, True),
    ]


def test_average_effects(shops, pair):
    fit, want = pair
    table = fit.effects()
    assert table.select("predictor", "change").rows()[:2] == [
        ("area", "per unit"),
        ("zone", "north vs east"),
    ]
    expected = [t_test(want, change) for change in changes(shops, shops)]
    assert digits(table.select("estimate", "se", "low", "high").to_numpy(), expected) >= 8


def test_effects_by_a_column_outside_the_model(shops, pair):
    fit, want = pair
    table = fit.effects(by="times").filter(by="2")
    expected = [t_test(want, change) for change in changes(shops, shops[shops.times == 2])]
    assert digits(table.select("estimate", "se", "low", "high").to_numpy(), expected) >= 8


def test_a_contrast_keeps_each_rows_other_values(shops, pair):
    fit, want = pair
    for a, b in [({"area": 30}, {"area": 60, "zone": "west"}), ({}, {"staff": 4})]:
        expected = t_test(want, mean_row(shops, shops, **b) - mean_row(shops, shops, **a))
        assert (
            digits(fit.contrast(a, b).select("estimate", "se", "low", "high").row(0), expected) >= 8
        )


@pytest.mark.parametrize(
    "right",
    ["poly(area, 3):zone", "sqrt(scale(area) + 9)", "I(age / area + 2^(area / 30) - sin(area))"],
)
def test_an_effect_is_the_slope_of_the_predictions(shops, right):
    fit = lw.fit(shops, f"sales ~ {right}", frequency="times")
    with pytest.warns(lw.ExtrapolationWarning):
        rise = fit.predict(shops.assign(area=shops.area + 1e-4)) - fit.predict(
            shops.assign(area=shops.area - 1e-4)
        )
    found = fit.effects().filter(predictor="area")["estimate"][0]
    assert found == pytest.approx(np.average(rise, weights=shops.times) / 2e-4, rel=1e-6)


@pytest.mark.parametrize(("log", "base"), [("log", np.e), ("log10", 10)])
def test_a_logged_target_reads_in_percent(shops, log, base):
    fit = lw.fit(shops, f"{log}(sales) ~ open")
    assert fit.effects()["percent"][0] == pytest.approx(100 * (base ** fit.coef[1] - 1))


def test_a_loaded_model_answers_what_needs_no_rows(shops, tmp_path):
    for name, right in (("plain", "area + zone"), ("crossed", "area * zone")):
        lw.fit(shops, f"sales ~ {right}").save(tmp_path / name)
    plain, crossed = lw.load(tmp_path / "plain"), lw.load(tmp_path / "crossed")
    assert digits(plain.effects()["estimate"], plain.coef[1:]) >= 14
    a, b = {"area": 30, "zone": "east"}, {"area": 40, "zone": "west"}
    assert crossed.contrast(a, b)["estimate"][0] == pytest.approx(
        (crossed.predict(b) - crossed.predict(a))[0]
    )
    with pytest.raises(lw.DataError, match="attach"):
        crossed.effects()


def test_what_the_fit_cannot_tell_is_not_estimated(shops):
    fit = lw.fit(shops.assign(gross=shops.area + 12), "sales ~ area + gross + staff")
    assert fit.effects()["estimate"].is_null().to_list() == [True, True, False]
    together = fit.contrast({"area": 30, "gross": 42}, {"area": 31, "gross": 43})
    assert together["estimate"][0] == pytest.approx(fit.coef[1])
    for scenario, says in [
        ({"area": 31}, "cannot determine"),
        ({"stuff": 1}, "Did you mean 'staff'"),
    ]:
        with pytest.raises(lw.LeastwiseError, match=says):
            fit.contrast({}, scenario)


def test_effects_at_each_combination_of_values(shops, pair):
    fit, want = pair
    table = fit.effects(at={"area": [30, 60], "zone": "west"})
    assert table["at"][:2].to_list() == ["area=30, zone=west", "area=60, zone=west"]
    rows = shops.assign(area=60.0, zone="west")
    expected = [t_test(want, change) for change in changes(shops, rows)]
    found = table.filter(at="area=60, zone=west").select("estimate", "se", "low", "high")
    assert digits(found.to_numpy(), expected) >= 8


@pytest.mark.parametrize("function", ["log1p(tv)", "sqrt(tv)", "ifelse(tv > 100, 5, 0)"])
def test_a_slope_that_a_few_rows_supply_gives_way_to_a_step(function):
    rng = np.random.default_rng(0)
    tv, z = rng.uniform(0, 1000, 500) * (rng.random(500) < 0.7), rng.uniform(1, 2, 500)
    data = pd.DataFrame({"tv": tv, "z": z, "y": 100 * np.log1p(tv) * z + rng.normal(size=500)})
    fit = lw.fit(data, f"y ~ {function} * log(z)")
    table = fit.effects()
    high, low = map(float, table["change"][0].split(" vs "))
    rise = fit.predict(data.assign(tv=high)) - fit.predict(data.assign(tv=low))
    assert table["estimate"][0] == pytest.approx(rise.mean())
    assert table["change"][1] == fit.effects(at={"tv": 200})["change"][0] == "per unit"


@pytest.mark.parametrize(
    ("scenario", "moved"),
    [
        ("area +10%", lambda area: area * 1.1),
        ({"Area": "-5%"}, lambda area: area * 0.95),
        ("area -2.5", lambda area: area - 2.5),
        ([{"area": "*1.5"}], lambda area: area * 1.5),
    ],
)
def test_a_step_starts_from_each_rows_own_value(shops, pair, scenario, moved):
    fit, want = pair
    change = mean_row(shops, shops, area=moved(shops.area)) - mean_row(shops, shops)
    found = fit.contrast(scenario).select("estimate", "se", "low", "high").row(0)
    assert digits(found, t_test(want, change)) >= 8


def test_a_step_follows_the_first_scenario_and_is_never_guessed(shops):
    fit = lw.fit(shops, "sales ~ area + zone")
    assert fit.contrast({"area": 50}, "area +10%")["estimate"][0] == pytest.approx(5 * fit.coef[1])
    for scenario, says in [
        ({"area": "+10"}, "could be a value"),
        ("zone +1", "a factor"),
        ("x", "dict"),
    ]:
        with pytest.raises(lw.OptionError, match=says):
            fit.contrast(scenario)


def test_an_offset_counts_and_a_filled_value_has_no_slope(shops):
    data = shops.assign(age=shops.age.mask(shops.index % 3 == 0))
    fit = lw.fit(data, "sales ~ area + log(age) + offset(2 * area + staff)", missing="fill")
    want = [fit.coef[1] + 2, fit.coef[2] * (1 / data.age).mean(), 1, fit.coef[3]]
    assert fit.effects()["estimate"].to_list() == pytest.approx(want)
    assert fit.contrast({"staff": 2}, {"staff": 5})["estimate"][0] == pytest.approx(3)


def test_many_groups_take_little_memory():
    rng = np.random.default_rng(0)
    data = {"g": rng.integers(0, 1000, 20_000), "f": rng.integers(0, 150, 20_000)}
    data |= {"x": rng.normal(size=20_000), "y": rng.normal(size=20_000)}
    fit = lw.fit(data, "y ~ x * C(f)")
    tracemalloc.start()
    table = fit.effects(by="g")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table) == 150 * 1000 and peak < 50e6  # one dense row for each would take 360 MB


def test_a_scenario_meets_columns_on_a_device(shops):
    torch = pytest.importorskip("torch")
    columns = {name: shops[name].to_numpy(float) for name in ("sales", "area", "age")}
    tensors = {name: torch.tensor(values) for name, values in columns.items()}
    got, want = (lw.fit(data, "sales ~ log(area) * age") for data in (tensors, columns))
    for ask in (
        lambda fit: fit.contrast({"area": 30}, {"area": torch.tensor([60.0]), "age": "+1%"}),
        lambda fit: fit.effects(at={"age": 9}),
    ):
        assert digits(ask(got)["se"], ask(want)["se"]) >= 10
