"""The digits that are promised, against exact arithmetic and NIST's certified values."""

import json
from fractions import Fraction

import mpmath
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import digits, exact_fit, shared, with_ones

import leastwise as lw

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{i}" for i in range(1, 6)]


def nist(name):
    certified = json.loads(shared("data/nist/certified.json").read_text())[name]
    model = certified["model"]
    right = "." if name == "Longley" else f"poly(x, {model['degree']}, raw=TRUE)"
    formula = f"y ~ {right}{'' if model['intercept'] else ' - 1'}"
    coef, se = (np.array(certified[key], float) for key in ("coef", "se"))
    return shared(f"data/nist/{name}.csv"), formula, coef, se


@pytest.mark.parametrize("name", NIST)
def test_nist(name):
    path, formula, coef, se = nist(name)
    fit = lw.fit(path, formula)
    assert digits(fit.coef, coef) >= 13
    assert digits(fit.se, se) >= 12 if se.any() else (fit.se < 1e-12).all()


@pytest.mark.parametrize("name", ["Norris", "Filip", "Longley", "Wampler5"])
def test_nist_repeated_to_a_million_rows(name):
    path, formula, coef, se = nist(name)
    rows = pl.read_csv(path, infer_schema_length=None)
    copies, df = 1_000_000 // len(rows), len(rows) - len(coef)
    fit = lw.fit(rows[np.tile(np.arange(len(rows)), copies)], formula)
    se = se * np.sqrt(df / fit.df_resid)
    assert digits(fit.coef, coef, se) >= 10
    assert digits(fit.se, se) >= 10


@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(8, 40),
    closeness=st.integers(0, 6),
    offset=st.sampled_from([0, 1, 1e3, 1e6]),
    noise=st.integers(-8, 3),
    weighted=st.booleans(),
    intercept=st.booleans(),
)
def test_against_exact_arithmetic(seed, rows, closeness, offset, noise, weighted, intercept):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 1)) + 10.0**-closeness * rng.normal(size=(rows, 3)) + offset
    X *= (units := 10.0 ** rng.integers(-9, 9, 3))
    y = X @ (rng.normal(size=3) / units) + 10.0**noise * rng.normal(size=rows)
    weights = rng.uniform(0.1, 10, rows) if weighted else None
    fit = lw.fit(X, y, weights=weights, intercept=intercept)
    want = exact_fit(with_ones(X) if intercept else X, y, weights)
    assert digits(fit.coef, want.coef, want.se) >= 12
    assert digits(fit.se, want.se) >= 11


@pytest.mark.parametrize("closeness", [1, 1e-2, 1e-3, 1e-5])
@pytest.mark.parametrize("noise", [1, 1e-2, 1e-3, 1e-6])
def test_ten_digits_on_many_sorted_rows_far_from_zero(kernels, closeness, noise):
    rng = np.random.default_rng(3)
    t = 1.7e9 + np.sort(rng.uniform(0, 1000, 50))
    X = np.column_stack([t, t - 1.7e9 + 300 * closeness * rng.normal(size=50), rng.normal(size=50)])
    y = 0.01 * X[:, 1] + noise * rng.normal(size=50)
    fit, want = lw.fit(np.repeat(X, 8000, axis=0), np.repeat(y, 8000)), exact_fit(with_ones(X), y)
    se = want.se * np.sqrt(46 / fit.df_resid)
    assert digits(fit.coef, want.coef, se) >= 10
    assert digits(fit.se, se) >= 10


def test_ten_digits_where_the_sums_round_worst(kernels):
    """Repeated rows make rounding errors add up, and a zero slope is judged by its tiny error."""
    rng = np.random.default_rng(0)
    for case in range(40):
        X = rng.normal(size=(8, 1)) + 10 ** rng.uniform(-2.5, 0) * rng.normal(size=(8, 2))
        y = X @ rng.normal(size=2) + 10 ** rng.uniform(-2.7, -1) * rng.normal(size=8)
        y -= X[:, 1] * exact_fit(with_ones(X), y).coef[2]
        rows = np.repeat(range(8), 40_000) if case % 2 else np.tile(range(8), 40_000)
        fit, want = lw.fit(X[rows], y[rows]), exact_fit(with_ones(X), y)
        se = want.se * np.sqrt(5 / fit.df_resid)
        assert min(digits(fit.coef, want.coef, se), digits(fit.se, se)) >= 10


def test_powers_keep_their_rounding_error():
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-9, -3, 60), rng.normal(size=60)
    want = exact_fit([[Fraction(v) ** k for k in range(10)] for v in x], y)
    powers = " + ".join(f"I(x^{k})" for k in range(2, 10))
    for formula in ("y ~ poly(x, 9, raw=TRUE)", f"y ~ x + {powers}"):
        fit = lw.fit({"x": x, "y": y}, formula)
        assert min(digits(fit.coef, want.coef), digits(fit.se, want.se)) >= 13


def test_slopes_by_level_on_timestamps(batch_rows):
    rng = np.random.default_rng(2)
    t, g = 1.7e12 + np.arange(90) * 250.0, rng.integers(0, 3, 90)
    y, w = (t - t[0]) * (g + 1) / 1000 + rng.normal(size=90), rng.uniform(1, 2, 90)
    batch_rows(7)
    fit = lw.fit({"t": t, "g": g, "y": y, "w": w}, "y ~ C(g) * t", weights="w")
    want = exact_fit(with_ones(g == 1, g == 2, t, t * (g == 1), t * (g == 2)), y, w)
    assert min(digits(fit.coef, want.coef), digits(fit.se, want.se)) >= 12


def awkward(name):
    rng = np.random.default_rng(4)
    if name == "longley":
        table = pl.read_csv(shared("data/nist/Longley.csv"))
        return table.drop("y").to_numpy(), table["y"].to_numpy()
    year = np.repeat(np.arange(1995.0, 2025), 2)
    X = {
        "timestamps": (1.7e12 + 250 * np.arange(60.0))[:, None],
        "cubic": year[:, None] ** [1, 2, 3],
    }
    return X[name], rng.normal(size=60) * np.linspace(1, 3, 60) + np.arange(60)


@pytest.mark.parametrize("name", ["timestamps", "cubic", "longley"])
@pytest.mark.parametrize("kind", ["classical", "HC0", "HC3", "HAC", "cluster"])
def test_errors_and_intervals_keep_eight_digits(name, kind):
    from scipy.stats import t

    X, y = awkward(name)
    n, p, groups = len(y), X.shape[1] + 1, np.arange(len(y)) // 2
    options = {"HAC": {"se": "HAC", "lags": 2}, "cluster": {"cluster": groups, "se": "CR1"}}
    fit = lw.fit(X, y, **options.get(kind, {"se": kind}))
    coef, bread, variance = exact_fit(with_ones(X), y).wide
    with mpmath.workdps(120):
        rows = [mpmath.matrix(row.tolist()) for row in with_ones(X)]
        scores = [x * (float(target) - (x.T * coef)[0]) for x, target in zip(rows, y, strict=True)]

        def weight(i, j):
            if kind == "HAC":
                return max(1 - mpmath.mpf(abs(i - j)) / 3, 0)
            if kind == "cluster":
                return int(groups[i] == groups[j]) * mpmath.mpf(n) / (n - 2) * (n - 1) / (n - p)
            room = 1 - (rows[i].T * bread * rows[i])[0] if i == j and kind == "HC3" else 1
            return (i == j) / mpmath.mpf(room) ** 2

        near = [(i, j) for i in range(n) for j in range(max(i - 2, 0), min(i + 3, n))]
        meat = sum((scores[i] * scores[j].T * weight(i, j) for i, j in near), mpmath.zeros(p))
        V = bread * variance if kind == "classical" else bread * meat * bread
        se = [float(mpmath.sqrt(V[i, i])) for i in range(p)]
        spreads = np.array([float(mpmath.sqrt((x.T * V * x)[0])) for x in rows])
        fitted = [float((x.T * coef)[0]) for x in rows]
    table = fit.intervals(X)
    quantile = t.ppf(0.975, n // 2 - 1 if kind == "cluster" else n - p)
    assert digits(fit.se, se) >= 8
    assert digits(table["prediction"], fitted, spreads) >= 8
    assert digits((table["mean_high"] - table["mean_low"]) / 2, quantile * spreads) >= 8
