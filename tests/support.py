"""Data and independent references that several test files use."""

from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import mpmath
import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).parents[2] / "shared"


def shared(name):
    """A file of public data, which is not part of the project."""
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not at hand")
    return SHARED / name


def shops(n=300, seed=0):
    """A table with a bit of everything."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(20, 90, n).round(1),
            "staff": rng.integers(1, 9, n),
            "age": rng.gamma(11, 0.9, n).round(2),
            "zone": rng.choice(["east", "north", "west"], n),
            "open": rng.random(n) < 0.5,
            "firm": rng.integers(0, 40, n),
            "year": rng.integers(2015, 2022, n),
            "w": rng.uniform(0.5, 3, n).round(2),
            "times": rng.integers(1, 4, n),
            "day": rng.permutation(n),
        }
    )
    signal = 900 + 30 * frame.area + 100 * frame.staff + 200 * (frame.zone == "west")
    noise = rng.normal(0, 2 * frame.area) + 5 * frame.firm
    return frame.assign(sales=(signal + 4 * frame.area * frame.open + noise).round(2))


def _exactly(value):
    return Fraction(value.item() if isinstance(value, np.generic) else value)


def exact_fit(X, y, weights=None):
    """Least squares by exact sums and a 120-digit solve. X includes any column of ones."""
    rows = [[_exactly(v) for v in (*row, target)] for row, target in zip(X, y, strict=True)]
    w = [Fraction(v) for v in (np.ones(len(rows)) if weights is None else weights)]
    p = len(rows[0]) - 1
    with mpmath.workdps(120):
        gram = mpmath.matrix(p + 1)
        for i in range(p + 1):
            for j in range(i + 1):
                total = sum(u * row[i] * row[j] for u, row in zip(w, rows, strict=True))
                gram[i, j] = gram[j, i] = mpmath.mpf(total.numerator) / total.denominator
        inverse = gram[:p, :p] ** -1
        coef = inverse * gram[:p, p]
        rss = gram[p, p] - (gram[p, :p] * coef)[0]
        variance = rss / (len(rows) - p)
        se = [mpmath.sqrt(abs(variance) * inverse[i, i]) for i in range(p)]
    return SimpleNamespace(
        coef=np.array(list(coef), float),
        se=np.array(se, float),
        rss=float(rss),
        wide=(coef, inverse, variance),
    )


def digits(got, want, floor=0.0):
    """The fewest correct digits, relative to the larger of each right value and its floor."""
    got, want = np.asarray(got, float), np.asarray(want, float)
    assert got.shape == want.shape
    assert (np.isnan(got) == np.isnan(want)).all(), (got, want)
    errors = np.abs(got - want) / np.fmax(np.fmax(np.abs(want), floor), 1e-300)
    return -np.log10(max(np.nanmax(errors, initial=0), 1e-17))


def assert_same_fit(got, want, least=10):
    assert (got.terms, got.n, got.df_resid) == (want.terms, want.n, want.df_resid)
    assert digits(got.coef, want.coef, want.se) >= least
    assert digits(got.se, want.se) >= least
    assert digits([got.r2, got.mse], [want.r2, want.mse]) >= least


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns]).astype(float)
