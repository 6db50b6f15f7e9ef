import re

import numpy as np
import pytest
from support import digits, shared, with_ones

import leastwise as lw


def test_a_rate_takes_the_textbook_steps(shops):
    X, y = with_ones(shops.area, shops.staff), shops.sales.to_numpy()
    weights = [np.array([1.0, -2.0, 3.0])]
    for _ in range(777):
        weights.append(
            weights[-1] - 2e-4 * (2 / 240) * X[:240].T @ (X[:240] @ weights[-1] - y[:240])
        )
    solver = lw.GradientDescent(rate=2e-4, epochs=777, start=(1, -2, 3))
    fit = lw.fit(shops, "sales ~ area + staff", solver=solver, test=0.2, shuffle=False)
    squares = (np.array(weights) @ X.T - y) ** 2
    want = np.column_stack(
        [range(778), squares[:, :240].mean(1), squares[:, 240:].mean(1), weights]
    )
    assert fit.history.columns == ["epoch", "train_mse", "test_mse", "Intercept", "area", "staff"]
    assert digits(fit.history.to_numpy(), want) >= 10
    assert digits([*fit.coef, fit.mse, fit.test["mse"]], want[-1, [3, 4, 5, 1, 2]]) >= 10
    assert np.isnan(fit.se).all() and "stopped short" in fit.notes[0]


def test_the_plane_exercise():
    solver = lw.GradientDescent(rate=4e-5, epochs=50_000, start=(0.83, 0.13, 0.91))
    fit = lw.fit(shared("data/plane.csv"), "y", test=0.2, shuffle=False, solver=solver)
    assert fit.history["Intercept"][10_000::10_000].round(3).to_list() == [
        1.49,
        1.79,
        1.925,
        1.987,
        2.014,
    ]


def test_a_long_history_is_thinned_and_still_ends_on_the_last_epoch(shops):
    def run(epochs):
        return lw.fit(shops, "sales ~ area", solver=lw.GradientDescent(1e-6, epochs))

    short, long = run(100_000), run(250_001)
    assert len(short.history) == 100_001 > len(long.history)
    assert long.history["epoch"][-1] == 250_001
    assert long.history.filter(epoch=99_999).row(0) == pytest.approx(short.history.row(99_999))
    assert digits(run(10**11).coef, lw.fit(shops, "sales ~ area").coef) >= 8


@pytest.mark.parametrize("right", ["area * zone + year + I(2 * area)", "0 + area + zone", "1"])
def test_without_a_rate_it_reaches_the_closed_form(shops, right):
    want = lw.fit(shops, f"sales ~ {right}", weights="w", se="HC1")
    fit = lw.fit(shops, f"sales ~ {right}", weights="w", se="HC1", solver=lw.GradientDescent())
    assert min(digits(fit.coef, want.coef), digits(fit.se, want.se)) >= 8
    assert len(fit.history) < 2000


def test_a_diverging_rate_is_refused_with_the_largest_stable_one(shops):
    def run(rate):
        return lw.fit(shops, "sales ~ area", solver=lw.GradientDescent(rate, 5000))

    with pytest.raises(lw.OptionError, match="diverges") as refusal:
        run(0.01)
    stable = float(re.search(r"columns is ([\d.e-]+\d)", str(refusal.value))[1])
    errors = run(stable).history["train_mse"]
    assert errors[-1] < errors[0]
    with pytest.raises(lw.OptionError):
        run(stable * 1.01)


@pytest.mark.parametrize("settings", [{"rate": -1}, {"epochs": 0}, {"epochs": 1.5}, {"start": [1]}])
def test_bad_settings(shops, settings):
    with pytest.raises(lw.OptionError):
        lw.fit(shops, "sales ~ area", solver=lw.GradientDescent(**settings))


@pytest.mark.parametrize("terms", [80, 1100])
def test_wide_data_gets_the_shortest_slopes_and_says_so(terms, tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, terms)) + 1e4, rng.normal(size=30)
    lw.fit(X, y, cv=3).save(tmp_path / "model.json")
    fit = lw.load(tmp_path / "model.json")
    assert digits(fit.coef[1:], np.linalg.pinv(X - X.mean(0), 1e-9) @ (y - y.mean()), 0.01) >= 9
    assert (fit.rank, fit.df_resid) == (30, 0) and np.isnan(fit.se).all()
    assert "outnumber the rows" in str(fit) and digits(fit.predict(X), y, 1) >= 9
