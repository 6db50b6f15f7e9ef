"""The functions of numbers: their values, and the slopes and rounding errors that they carry."""

import numpy as np
import pytest
from support import digits

import leastwise as lw
from leastwise.design.evaluate import twofold
from leastwise.transforms import TRANSFORMS
from leastwise.transforms.dual import Dual, bare

X = np.array([0.3, 1.7, 3.9, 4.2, 8.1])
SMOOTH = {
    "np.log(x)": np.log(X),
    "numpy.log1p(x)": np.log1p(X),
    "I(log2(x) + log10(x) * math.exp(-x))": np.log2(X) + np.log10(X) * np.exp(-X),
    "I(sin(pi * x) / sqrt(x) + abs(cos(x)))": np.sin(np.pi * X) / X**0.5 + abs(np.cos(X)),
    "I(x^x + 2^x + x^1.5)": X**X + 2**X + X**1.5,
    "pmax(x - 4, 0)": (X - 4).clip(0),
    "pmin(x, 5, x^2)": np.minimum(X, X**2).clip(max=5),
    "np.maximum(x, 2)": X.clip(2),
    "ifelse(x > 2 & !(x > 8), log(x - 2), -x)": [-0.3, -1.7, np.log(1.9), np.log(2.2), -8.1],
    "np.where(x > 4, 1, 0)": [0, 0, 0, 1, 1],
    "poly(x, 2, raw=TRUE)": X,
}


@pytest.mark.parametrize("term", SMOOTH)
def test_values(curve, columns, term):
    fit = lw.fit(curve, f"y ~ {term}")
    assert digits(columns(fit, X)[0], SMOOTH[term], 1e-3) >= 13
    assert digits(bare(columns(fit, X, twofold)[0]), SMOOTH[term], 1e-3) >= 13


@pytest.mark.parametrize("term", [*SMOOTH, "scale(x)", "poly(x, 3)", "ns(x, 4)", "bs(2 * x, 5)"])
def test_slopes_are_the_limits_of_differences(curve, columns, term):
    fit = lw.fit(curve, f"y ~ {term}")
    slopes = [c.slope + 0 * X for c in columns(fit, X, lambda name, values: Dual(values, 1.0))]
    differences = np.subtract(columns(fit, X + 1e-6), columns(fit, X - 1e-6)) / 2e-6
    assert digits(slopes, differences, 1) >= 7


def test_scale_and_poly_are_standard_on_the_training_rows(curve, columns):
    (z,) = columns(lw.fit(curve, "y ~ scale(x)"), curve["x"])
    assert (z.mean(), z.std(ddof=1)) == pytest.approx((0, 1))
    basis = np.array([np.full(23, 23**-0.5), *columns(lw.fit(curve, "y ~ poly(x, 6)"), curve["x"])])
    assert digits(basis @ basis.T, np.eye(7), 1) >= 13


@pytest.mark.parametrize(
    ("term", "x", "in_r"),
    [
        ("round(x, 1)", [0.15, 0.25, 0.35, 2.675, -1.45, 0.45], [0.1, 0.2, 0.3, 2.7, -1.4, 0.4]),
        ("round(x)", [0.5, 1.5, 2.5, -2.5], [0, 2, 2, -2]),
        ("round(x, digits=-1)", [15, 25, 149], [20, 20, 150]),
        ("floor(x)", [-0.5, 2, 2.9], [-1, 2, 2]),
        ("ceiling(x)", [-1.5, 2, 2.1], [-1, 2, 3]),
    ],
)
def test_rounding_is_that_of_r(curve, columns, term, x, in_r):
    assert columns(lw.fit(curve, f"y ~ {term}"), x)[0].tolist() == in_r


def test_terms_print_as_they_were_typed(shops):
    fit = lw.fit(shops, "np.log(sales) ~ sin(2 * pi * day / 7) + np.sqrt(area)")
    assert fit.terms[1:] == ("sin(2 * pi * day/7)", "np.sqrt(area)")
    assert (fit.target, fit.predicts()) == ("np.log(sales)", "sales")


def test_an_unknown_function_lists_all_the_known_ones(shops):
    with pytest.raises(lw.FormulaError, match="Did you mean 'log'") as caught:
        lw.fit(shops, "sales ~ np.logg(area)")
    assert set(TRANSFORMS) <= set(str(caught.value)[:-1].replace(",", "").split())


def test_ifelse_makes_a_factor_of_words(shops):
    fit = lw.fit(shops, "sales ~ ifelse(area > 70, 'big', ifelse(open, 'open', 'closed'))")
    shops["kind"] = np.where(shops.area > 70, "big", np.where(shops.open, "open", "closed"))
    assert [term.rpartition("[")[2] for term in fit.terms[1:]] == ["closed]", "open]"]
    assert digits(fit.coef, lw.fit(shops, "sales ~ kind").coef) >= 12


def test_a_column_that_is_tested_for_gaps_costs_no_rows(shops):
    shops.loc[::5, "age"] = np.nan
    fit = lw.fit(shops, "sales ~ ifelse(is.na(age), 0, age) + is.na(age)")
    want = lw.fit(shops.assign(age=shops.age.fillna(0), gap=shops.age.isna()), "sales ~ age + gap")
    assert digits(fit.coef, want.coef) >= 12
    assert fit.predict({"age": [None]}) == pytest.approx(want.coef[0] + want.coef[2])
    assert lw.fit(shops, "sales ~ area", where="!is.na(age)").n == 240


def test_the_side_that_ifelse_leaves_is_no_fault(shops):
    fit = lw.fit(shops, "sales ~ ifelse(area > 50, log(area - 50), 0) + age")
    found = fit.predict({"area": [30, 30], "age": [None, 10]})
    assert found[1] == pytest.approx(fit.coef[0] + 10 * fit.coef[2])
