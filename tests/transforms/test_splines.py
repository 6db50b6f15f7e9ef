import json
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_fit, digits

import leastwise as lw

R = json.loads(Path(__file__).with_name("r_splines.json").read_text())
"""For each call, R's predict(call, c(-3, 0.25, 2.6, 9, 14)), whose ends are beyond the data."""


@pytest.mark.parametrize("call", R)
def test_the_columns_are_those_of_r(curve, columns, kernels, call):
    got = np.transpose(columns(lw.fit(curve, f"y ~ {call}"), [-3, 0.25, 2.6, 9, 14]))
    assert digits(got, R[call], 1) >= 13


@pytest.mark.parametrize("call", ["ns(x, 4)", "bs(x, 5)"])
@pytest.mark.parametrize(("shift", "unit"), [(2.0**30, 1), (0, 1e120), (0, 1e-120)])
def test_origin_and_units_change_nothing(curve, call, shift, unit):
    moved = curve | {"x": curve["x"] * unit + shift}
    assert_same_fit(lw.fit(moved, f"y ~ {call}"), lw.fit(curve, f"y ~ {call}"), 6 if shift else 12)


def test_frequencies_place_the_knots_as_copies_would(shops):
    shops.loc[::7, "times"] = 0
    copies = shops.loc[shops.index.repeat(shops.times)]
    formula = "sales ~ ns(area, 4) + bs(age, 5)"
    assert_same_fit(lw.fit(shops, formula, frequency="times"), lw.fit(copies, formula))


def test_a_column_with_no_rows_under_it_is_aliased(shops):
    rows = shops[(shops.area < 50) | ~shops.open]
    assert np.isnan(lw.fit(rows, "sales ~ bs(area, knots=60) * open").coef).sum() == 1


def test_a_knot_on_the_boundary_moves_inside(shops):
    fit = lw.fit(shops.assign(x=(shops.area - 45).clip(0)), "sales ~ ns(x, 4)")
    assert np.isfinite(fit.coef).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("bs(area, 2)", "not a form"),
        ("ns(area, 5, knots=50)", "not a form"),
        ("ns(area, 3, degree=2)", "not a form"),
        ("ns(area, knots=age)", "has no value|not a fixed number"),
        ("ns(area, knots=c(50, age))", "not a fixed number"),
        ("ns(area, knots=500)", "not inside the range"),
        ("ns(area, 3, Boundary.knots=c(0, 1))", "no values between"),
        ("ns(I(0 * area), 3)", "all alike"),
        ("ns(open, 3)", "ties"),
        ("ns(log(area - 50), 3)", r"row \d+, 'log"),
        ("log(ns(area, 3))", "whole term"),
    ],
)
def test_what_cannot_be_a_spline_is_refused(shops, call, words):
    with pytest.raises(lw.LeastwiseError, match=words):
        lw.fit(shops, f"sales ~ {call}")
