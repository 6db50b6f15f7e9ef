import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
import support
from support import digits

import leastwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")
KEYS = {"prediction": "mean", "mean_low": "mean_ci_lower", "mean_high": "mean_ci_upper"}
KEYS |= {"low": "obs_ci_lower", "high": "obs_ci_upper"}
NEW = support.shops(50, seed=1)


def test_intervals_match_statsmodels_whatever_the_order_of_columns(shops, kernels, batch_rows):
    formula = "sales ~ area * zone + staff"
    want = smf.ols(formula, shops).fit().get_prediction(NEW).summary_frame(alpha=0.2)
    batch_rows(7)
    got = lw.fit(shops, formula).intervals(NEW[NEW.columns[::-1]], level=0.8)
    assert got.columns == list(KEYS)
    assert digits(got.to_numpy(), want[list(KEYS.values())]) >= 10


def test_a_weighted_interval_uses_the_rows_weight_or_else_the_mean(shops):
    fit, want = (
        lw.fit(shops, "sales ~ area", weights="w"),
        smf.wls("sales ~ area", shops, weights=shops.w).fit(),
    )
    for rows, weights in ((NEW, NEW.w), (NEW[["area"]], np.full(50, shops.w.mean()))):
        low = want.get_prediction(NEW, weights=weights).summary_frame()["obs_ci_lower"]
        assert digits(fit.intervals(rows)["low"], low) >= 10


@pytest.mark.parametrize(
    ("function", "back"),
    [
        ("log", np.exp),
        ("log1p", np.expm1),
        ("log2", np.exp2),
        ("log10", lambda v: 10**v),
        ("sqrt", np.square),
    ],
)
def test_a_transformed_target_comes_back_in_its_own_units(shops, function, back):
    fit = lw.fit(shops, f"{function}(sales) ~ area")
    want = smf.ols(f"np.{function}(sales) ~ area", shops).fit()
    bounds = want.get_prediction(NEW).summary_frame()[list(KEYS.values())]
    assert digits(fit.intervals(NEW, scale="model").to_numpy(), bounds) >= 10
    assert digits(fit.intervals(NEW).select(*KEYS).to_numpy(), back(bounds)) >= 10
    if function != "sqrt":  # Duan: the mean over the training residuals
        averages = back(bounds["mean"].to_numpy()[:, None] + want.resid.to_numpy()).mean(axis=1)
        assert digits(fit.intervals(NEW)["average"], averages) >= 10


def test_a_roots_bound_is_clipped_before_it_is_squared():
    fit = lw.fit({"x": [1, 2, 3, 4], "y": [0.1, 3, 0.2, 4]}, "sqrt(y) ~ x")
    assert fit.intervals({"x": 1}, scale="model")["low"][0] < 0
    assert fit.intervals({"x": 1})["low"][0] == 0


def test_a_missing_value_gives_a_missing_prediction(shops, kernels):
    fit = lw.fit(shops, "sales ~ log(area) + staff + zone")
    rows = {"area": [30, np.nan, 30, 30], "staff": [2, 2, None, 2], "zone": ["west"] * 3 + [None]}
    assert np.isnan(fit.predict(rows)).tolist() == [False, True, True, True]
    assert fit.intervals(rows)["low"].is_null().to_list() == [False, True, True, True]
    assert fit.predict({"area": [], "staff": [], "zone": []}).shape == (0,)


def test_one_row_in_any_form(shops):
    fit = lw.fit(shops, "sales ~ area + staff")
    row = {"staff": 3, "area": 40.0}
    forms = [
        row,
        [row],
        pd.Series(row),
        pl.DataFrame([row]),
        pl.LazyFrame([row]),
        [40, 3],
        [[40, 3]],
    ]
    assert (
        digits(np.ravel([fit.predict(form) for form in forms]), [fit.coef @ [1, 40, 3]] * 7) >= 13
    )


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        ({"area": 30, "gross": 42, "zone": "south"}, "'zone' is 'south', a level not seen"),
        ({"area": [30, 30], "gross": [42, 50], "zone": "west"}, "row 1.*cannot determine.*'gross'"),
        ({"area": np.inf, "gross": 42, "zone": "west"}, "infinite"),
        ({"area": "big", "gross": 42, "zone": "west"}, "'big' is not a number"),
        ({"area": 30, "zone": "west"}, "needs 'gross'"),
        (np.ones((2, 2)), "2 columns, but the model takes 3"),
    ],
)
def test_rows_that_cannot_be_predicted(shops, rows, says):
    fit = lw.fit(shops.assign(gross=shops.area + 12), "sales ~ area + gross + zone")
    assert np.isfinite(
        fit.predict({"area": [30, 1e9], "gross": [42, 1e9 + 12], "zone": "west"})
    ).all()
    with pytest.raises(lw.DataError, match=says):
        fit.predict(rows)


def test_a_value_outside_the_training_range_warns_with_the_range(kernels):
    fit = lw.fit({"x": [1, 2, 4], "z": [3, 5, 9.5], "y": [1, 2, 4]}, "y ~ x + log(z)")
    with pytest.warns(
        lw.ExtrapolationWarning, match="'x' = 7 .* 1 to 4. 'z' = 2 .* 3 to 9.5"
    ) as seen:
        fit.predict({"x": [2, np.nan, 7], "z": [2, 4, 4]})
    assert seen[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_row_that_is_refused_is_not_said_to_be_averaged(shops):
    fit = lw.fit(shops.assign(twice=2 * shops.area), "sales ~ area + twice + zone", missing="fill")
    rows = pd.DataFrame({"area": [50.0], "twice": [7.0], "zone": [None]}).astype({"zone": "string"})
    assert np.isnan(fit.predict(rows, unseen="null")).all()
