"""Each kind of term works with each estimator, effect, plot and saved model."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import support
from support import digits

import leastwise as lw

ROWS = support.shops()
ROWS["on"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(ROWS.day * 3, "D")
ROWS["period"] = ROWS.on.dt.strftime("%b %Y")
ROWS.loc[::9, "age"] = np.nan
TERMS = [
    "ns(area, 4) * open",
    "bs(area, 5) + ns(on, 3)",
    "cut(area, 4) + C(firm, min_rows=8)",
    "pmax(area - 50, 0) + area + year(on) + month(on)",
    "area + date(period) + quarter(period)",
    "offset(area^1.5) + ifelse(staff > 4, 1, 0)",
]


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("missing", ["drop", "fill"])
def test_a_fit_answers_every_question(term, missing):
    formula = f"sales ~ {term} + age"
    fit = lw.fit(ROWS, formula, missing=missing)
    fit.save(saved := io.StringIO())
    want = fit.predict(ROWS, check_range=False)
    for copy in (lw.load(io.StringIO(saved.getvalue())), pickle.loads(pickle.dumps(fit))):
        assert copy.terms == fit.terms
        assert np.array_equal(copy.predict(ROWS, check_range=False), want, equal_nan=True)
    for options in ({"solver": lw.GradientDescent()}, {"penalty": lw.Ridge(1e-12), "cv": 3}):
        other = lw.fit(ROWS, formula, missing=missing, **options)
        assert digits(other.predict(ROWS, check_range=False), want) >= 4

    low, high = (np.nanmean(fit.predict(ROWS.assign(area=x), check_range=False)) for x in (30, 60))
    assert fit.contrast({"area": 30}, {"area": 60})["estimate"][0] == pytest.approx(high - low)
    assert fit.effects()["estimate"].null_count() == fit.importance()["change"].null_count() == 0
    for kind in ("features", "plane", "residuals", "coefficients", "influence"):
        assert fit.plot(kind).data


@pytest.mark.parametrize("term", [TERMS[i] for i in (0, 1, 3, 5)])
def test_an_effect_is_the_average_slope_of_the_predictions(term):
    fit = lw.fit(ROWS, f"sales ~ {term}")
    moved = fit.predict(ROWS.assign(area=ROWS.area + 1e-6), check_range=False)
    slope = (moved - fit.predict(ROWS)).mean() / 1e-6
    assert fit.effects().row(0)[:3] == ("area", "per unit", pytest.approx(slope, rel=1e-5))


def test_the_effects_of_a_period_a_year_a_jump_and_a_gap():
    fit = lw.fit(
        ROWS, "sales ~ date(period) + year(on) + ifelse(staff > 4, 1, 0) + age", missing="fill"
    )
    table = fit.effects()
    assert table["change"].to_list() == [
        "per day",
        "per day",
        "8 vs 1",
        "per unit",
        "(missing) vs its mean",
    ]
    assert digits(table["estimate"], fit.coef[1:] / [1, 365.2425, 1, 1, 1]) >= 12
    swings = dict(fit.importance().select("term", "change").rows())
    assert swings["age[(missing)]"] == pytest.approx(fit.coef[-1])
