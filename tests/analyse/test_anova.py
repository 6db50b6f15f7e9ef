import numpy as np
import pytest
from support import digits

import leastwise as lw


def test_type_three_is_cars_with_sum_contrasts(shops):
    """options(contrasts = c("contr.sum", "contr.poly")); Anova(m, type = 3, white.adjust = ...)"""
    formula = "sales ~ zone*open*area + poly(age, 2)"
    squares = [289198.3323, 31504.83205, 128186567.6, 9261.174603, 1463.059497, 7998.14097]
    robust = [1.983570743, 0.3956207437, 1487.946122, 0.05777330149, 0.008578821628]
    assert digits(lw.fit(shops, formula).anova(type=3)["sum_sq"][:6], squares) >= 9
    assert digits(lw.fit(shops, formula, se="HC3").anova(type=3)["f"][:5], robust) >= 9


@pytest.mark.parametrize("baseline", ["east", "north", "west"])
def test_with_an_empty_cell_it_tests_what_is_determined(shops, baseline):
    """emmeans::joint_tests(lm(sales ~ zone * factor(year)))"""
    frame = shops.query("zone != 'west' or year != 2016")
    table = lw.fit(frame, f"sales ~ C(zone, ref='{baseline}') * C(year)").anova(3)
    assert table["df"].to_list() == [1, 5, 11]
    assert table["f"].to_list() == pytest.approx([1.121, 2.148, 0.869], abs=5e-4)


@pytest.mark.parametrize(
    "right",
    ["zone + area", "0 + zone + area", "zone:open", "area + zone:area | firm", "area:zone + open"],
)
def test_the_last_term_has_one_test_in_every_type(shops, right):
    fit = lw.fit(shops, f"sales ~ {right}")
    first, *others = (fit.anova(kind).row(-1)[1:] for kind in (1, 2, 3))
    assert others == [pytest.approx(first)] * 2


def test_type_one_adds_the_terms_in_order(shops):
    shops["twice"] = 2 * shops.area
    terms = ["1", "zone", "area", "twice", "poly(age, 2)", "zone:open"]
    fits = [lw.fit(shops, f"sales ~ {' + '.join(terms[:k])}", weights="w") for k in range(1, 7)]
    table = fits[-1].anova(type=1)
    assert table["df"].to_list() == [2, 1, 0, 2, 3]
    gains = -np.diff([fit.mse * fit.n for fit in fits])
    assert digits(table["sum_sq"], gains, floor=1e4) >= 9


def test_there_are_three_types(shops):
    with pytest.raises(lw.OptionError, match="1, 2 or 3"):
        lw.fit(shops, "sales ~ zone").anova(4)


@pytest.mark.parametrize(
    ("written", "without"),
    [
        ("zone", "area + C(year) + poly(age, 2)"),
        ("year = 0", "zone * area + poly(age, 2)"),
        ("poly(age, 2), C(year)", "zone * area"),
        ("zone:area; zone", "area + C(year) + poly(age, 2)"),
    ],
)
def test_a_hypothesis_on_a_whole_factor_drops_every_term_that_holds_it(shops, written, without):
    fit = lw.fit(shops, "sales ~ zone * area + C(year) + poly(age, 2)")
    want = lw.compare(lw.fit(shops, f"sales ~ {without}"), fit)["f", "f_df", "f_p"].row(1)
    assert fit.hypothesis(written)["f", "df", "f_p"].row(0) == pytest.approx(want)


def test_an_absorbed_factor_is_tested_by_comparing(shops):
    with pytest.raises(lw.FormulaError, match="compare the fits"):
        lw.fit(shops, "sales ~ area | firm").hypothesis("firm")


def test_one_coefficient_by_name(shops):
    fit = lw.fit(shops, "sales ~ area + zone")
    assert fit.coefficient("zone[west]", 0.9) == fit.coefficients(0.9).row(3)[1:]
    with pytest.raises(lw.OptionError, match=r"one of 'zone\[north\]'"):
        fit.coefficient("zone")
