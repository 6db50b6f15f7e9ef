"""Simulated data, and each peer's way to fit it. A peer gets its own kind of data, ready made."""

import numpy as np


def arrays(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, 1 + X @ rng.standard_normal(columns) + rng.standard_normal(rows)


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
