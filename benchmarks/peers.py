"""Simulated data, and each peer's way to fit it. A peer gets its own kind of data, ready made."""

from importlib.util import find_spec

import numpy as np

M = 1_000_000


def standard_arrays(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    return X, 1 + X @ rng.standard_normal(columns) + rng.standard_normal(rows)


def arrays(rows, columns, r2=0.98):
    """Like users' own: scales from 0.1 to 1,000, means up to ten deviations off, and a high R²."""
    rng = np.random.default_rng(0)
    slopes, scales = rng.standard_normal(columns), 10 ** rng.uniform(-1, 3, columns)
    offsets, X = rng.uniform(0, 10, columns), rng.standard_normal((rows, columns))
    noise = np.linalg.norm(slopes) * np.sqrt(1 / r2 - 1)
    y = 100 + X @ slopes + noise * rng.standard_normal(rows)
    X += offsets
    X *= scales
    return X, y


def size(rows, columns):
    unit, letter = (M, "M") if rows >= M else (1000, "k")
    return f"{rows // unit}{letter} × {columns:,}"


def ours(data, y, **options):
    """It always includes the standard errors."""
    from leastwise import fit

    return lambda: fit(data, y, **options).se


def names(X):
    return [f"x{j + 1}" for j in range(X.shape[1])]


def right_side(X):
    return " + ".join(names(X))


def polars_frame(X, y, **more):
    import polars as pl

    columns = dict(zip(names(X), X.T, strict=True)) | {"y": y} | more
    return pl.DataFrame({k: np.ascontiguousarray(v) for k, v in columns.items()}, nan_to_null=True)


def pandas_frame(X, y, **more):
    return polars_frame(X, y, **more).to_pandas()


def polars_ds(X, y, target=2, function="lin_reg", **options):
    import polars_ds

    frame = polars_frame(X, y)
    query = getattr(polars_ds, function)(*names(X), target="y", **{"add_bias": True} | options)
    return f"polars-ds {function}", lambda: frame.select(query), target


def intelex(X, y, target):
    from sklearnex.linear_model import LinearRegression

    return "scikit-learn-intelex", lambda: LinearRegression().fit(X, y), target


def fastest(X, y, target=2):
    """Rivals, of which the faster counts. Intel's does not run on every processor."""
    return [peer(X, y, target) for peer in (polars_ds, intelex)[: 1 + bool(find_spec("sklearnex"))]]


def scikit_learn(X, y, target=None):
    from sklearn.linear_model import LinearRegression

    return "scikit-learn", lambda: LinearRegression().fit(X, y), target


def statsmodels(X, y, target, then=lambda result: result.bse, **options):
    from statsmodels.api import OLS, add_constant

    design = add_constant(X)
    return "statsmodels", lambda: then(OLS(y, design).fit(**options)), target


def pyfixest(formula, frame, target, **options):
    from pyfixest import feols

    return "pyfixest", lambda: feols(formula, frame, **{"vcov": "iid"} | options), target
