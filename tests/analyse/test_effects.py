"""Effects and contrasts, against statsmodels' t test of the same linear combinations."""

import numpy as np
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
