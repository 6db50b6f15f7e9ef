import numpy as np
import pandas as pd
import pytest
from support import digits

import leastwise as lw


@pytest.mark.parametrize(
    ("arguments", "levels", "keywords"),
    [
        ("4", "(0.241,2.44] (2.44,4.62] (4.62,6.81] (6.81,9.01]", {"bins": 4}),
        ("c(3, 0, Inf)", "(0,3] (3,Inf]", {"bins": [0, 3, np.inf]}),
        ("c(-Inf, 3, 10), right=FALSE", "[-Inf,3) [3,10)", {"bins": [-1, 3, 10], "right": False}),
        ("c(0.25, 3, 9), include.lowest=TRUE", "[0.25,3] (3,9]", {"bins": [0, 3, 9]}),
        ("[0.25, 3, 9], include.lowest=T, right=F", "[0.25,3) [3,9]", {"bins": [0, 2.9, 9]}),
        ("c(0, 3, 9), labels=c('low', 'high')", "low high", {"bins": [0, 3, 9]}),
    ],
)
def test_the_levels_are_those_of_r_and_the_rows_those_of_pandas(curve, arguments, levels, keywords):
    fit = lw.fit(curve, f"y ~ 0 + cut(x, {arguments})")
    assert [
        term.rpartition("x, ")[2].partition(")[")[2][:-1] for term in fit.terms
    ] == levels.split()
    means = pd.Series(curve["y"]).groupby(pd.cut(curve["x"], **keywords), observed=True).mean()
    assert digits(fit.coef, means) >= 12


def test_learned_intervals_go_on_beyond_the_data(curve):
    fit = lw.fit(curve, "y ~ 0 + cut(x, 3)")
    assert fit.predict({"x": [-50, 50]}) == pytest.approx(fit.coef[[0, -1]])


@pytest.mark.parametrize("missing", ["drop", "fill"])
def test_a_value_outside_given_breaks_is_an_error_and_not_a_gap(curve, missing):
    with pytest.raises(lw.DataError, match=r"row 5, 'x' is 9, .* outside the breaks"):
        lw.fit(curve, "y ~ cut(x, c(0, 4, 8.9))", missing=missing)
    with pytest.raises(lw.DataError, match=r"'x' is 11, .* outside the breaks"):
        lw.fit(curve, "y ~ cut(x, c(0, 4, 9))", missing=missing).predict({"x": 11})


def test_dates_are_cut_at_dates(shops):
    shops["on"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(shops.day, "D")
    fit = lw.fit(shops, "sales ~ cut(on, c(-Inf, '2024-03-01', Inf), right=FALSE)")
    assert fit.terms[1].endswith("[[2024-03-01,Inf)]")
    assert digits(fit.coef, lw.fit(shops, "sales ~ I(day >= 60)").coef) >= 12


@pytest.mark.parametrize("arguments", ["", ", 1", ", c(1, 1, 2)", ", 2, labels=c('a')", ", c(1)"])
def test_breaks_that_make_no_intervals_are_refused(curve, arguments):
    with pytest.raises(lw.FormulaError, match="not a form"):
        lw.fit(curve, f"y ~ cut(x{arguments})")
