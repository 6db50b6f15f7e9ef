import numpy as np
import pytest
import support
from support import digits

import leastwise as lw

ROWS = support.shops(70)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("sales ~ poly(area, 2) + zone", {}),
        ("log(sales) ~ area + age", {"weights": "w"}),
        ("sales ~ area | firm", {}),  # some firms have one row
    ],
)
def test_it_equals_a_refit_without_each_row(batch_rows, formula, options):
    want = lw.fit(ROWS, formula, cv=70, **options).cv
    batch_rows(30)
    got = lw.fit(ROWS, formula, cv="loo", **options).cv
    keys = "n", "mse", "mae", "r2"
    assert digits([got[key] for key in keys], [want[key] for key in keys]) >= 10


def test_one_copy_of_a_counted_row_is_left_out():
    got = lw.fit(ROWS, "sales ~ area", cv="loo", frequency="times")
    want = lw.fit(ROWS.loc[ROWS.index.repeat(ROWS.times)], "sales ~ area", cv="loo")
    assert (got.cv["n"], got.cv["mse"]) == (want.n, pytest.approx(want.cv["mse"], rel=1e-10))


def test_test_rows_and_gaps_stay_out(command, tmp_path):
    frame = ROWS.assign(area=ROWS.area.mask(ROWS.index == 5))
    frame.to_csv(tmp_path / "d.csv", index=False)
    words = "fit", tmp_path / "d.csv", "sales ~ area", "--cv", "loo", "--test", 0.2, "--no-shuffle"
    want = lw.fit(frame[:56].dropna(), "sales ~ area", cv=55).cv["mse"]
    assert command(*words, "--json").json()["cv"]["mse"] == pytest.approx(want, rel=1e-10)
    assert "leave-one-out" in command(*words).out


def test_models_are_compared_on_the_rows_that_all_predict():
    formulas = "sales ~ area", "sales ~ area + C(firm)"
    got, want = (lw.compare(*(lw.fit(ROWS, f, cv=cv) for f in formulas)) for cv in ("loo", 70))
    assert digits(np.array(got["cv_mse"]), np.array(want["cv_mse"])) >= 10


@pytest.mark.parametrize(
    "options",
    [
        {"cluster": "firm"},
        {"time": "day"},
        {"penalty": lw.Ridge(1)},
        {"solver": lw.GradientDescent(1e-6, 3)},
    ],
)
def test_it_is_refused_where_leverage_would_mislead(options):
    with pytest.raises(lw.OptionError, match=r"number of folds|least-squares optimum"):
        lw.fit(ROWS, "sales ~ area", cv="loo", **options)
