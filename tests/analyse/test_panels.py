"""Questions to a fit with absorbed effects, and the rows as arrays."""

import numpy as np
import pytest
from support import digits

import leastwise as lw


@pytest.mark.parametrize("groups", ["firm", "year + firm", "firm + zone^year + open"])
def test_the_effects_and_the_slopes_make_the_fitted_values(shops, groups):
    shops["year"] += 100 * (shops.firm % 2)
    fit = lw.fit(shops, f"sales ~ area | {groups}", weights="w", frequency="times")
    table, total = fit.absorbed_effects(), shops.area * fit.coef[0]
    assert table.columns == ["factor", "level", "rows", "effect"]
    for factor in groups.split(" + "):
        own = table.filter(factor=factor)
        levels = shops[factor.split("^")].astype(str).agg("^".join, axis=1)
        assert dict(own["level", "rows"].rows()) == shops.times.groupby(levels).sum().to_dict()
        assert (own["effect"][0] == 0) != groups.startswith(factor)
        total += levels.map(dict(own["level", "effect"].rows()))
    assert digits(total, fit.fitted()) >= 10


@pytest.mark.parametrize("weights", [None, "w"])
def test_one_factor_has_the_checks_of_dummies(shops, batch_rows, weights):
    batch_rows(53)
    got, want = (
        lw.fit(shops, f"sales ~ area + zone {right}", weights=weights).diagnostics()
        for right in ("| firm", "+ C(firm)")
    )
    same = [1, 2, 3, 5, 6]  # the other two concern the predictors alone
    assert digits(got["statistic"][same], want["statistic"][same]) >= 8


@pytest.mark.parametrize(("lag", "concern"), [(0, False), (0.6, True)])
def test_a_short_panel_is_not_taken_for_serial_correlation(batch_rows, lag, concern):
    rng, firm = np.random.default_rng(0), np.arange(6000) // 5
    x, noise = rng.normal(size=(2, 6000))
    batch_rows(333)
    rows = {"firm": firm, "x": x, "y": x + firm + noise + lag * np.roll(noise, 1)}
    check = lw.fit(rows, "y ~ x | firm").diagnostics().row(1, named=True)
    assert check["concern"] == concern and (concern or check["p"] > 0.05)


@pytest.mark.parametrize(
    ("small", "large", "dummies"),
    [
        ("", "| firm", ("", "+ C(firm)")),
        ("| firm", "| firm + year", ("+ C(firm)", "+ C(firm) + C(year)")),
        ("+ zone | year", "| zone^year", ("+ zone + C(year)", "+ zone * C(year)")),
        ("| chain", "| firm", ("+ C(chain)", "+ C(chain) + C(firm)")),
    ],
)
def test_nested_sets_of_effects_have_the_f_test_of_dummies(shops, small, large, dummies):
    shops["chain"] = shops.firm // 5
    got, want = (
        lw.compare(*(lw.fit(shops, f"sales ~ area {right}") for right in pair))
        for pair in ((small, large), dummies)
    )
    assert got["f", "f_df", "f_p"].row(1) == pytest.approx(want["f", "f_df", "f_p"].row(1))
    assert got["f"][1] > 0


@pytest.mark.parametrize(
    ("small", "options", "says"),
    [("| year", {}, "all the other's terms"), ("", {"cluster": "firm"}, "no robust test")],
)
def test_effects_that_cannot_be_tested_say_why(shops, small, options, says):
    table = lw.compare(*(lw.fit(shops, f"sales ~ area {r}", **options) for r in (small, "| firm")))
    assert table["f"][1] is None and says in table.notes[0]


@pytest.mark.parametrize("options", [{}, {"time": "day"}, {"time": "day", "test": 0.2}])
@pytest.mark.parametrize("from_file", [False, True])
def test_arrays_line_up_with_the_data(shops, tmp_path, batch_rows, options, from_file):
    batch_rows(70)
    shops.loc[5, "area"] = np.nan
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    fit = lw.fit(path if from_file else shops, "log(sales) ~ area", where="staff > 1", **options)
    fitted, residuals = fit.fitted(), fit.residuals()
    used = ~np.isnan(fitted)
    assert used.sum() == fit.n and not used[5] and not used[shops.staff == 1].any()
    assert digits(fitted[used], fit.predict(shops[used], scale="model")) >= 12
    assert digits((fitted + residuals)[used], np.log(shops.sales[used])) >= 12
