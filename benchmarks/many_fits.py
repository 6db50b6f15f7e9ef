"""A fit for each group, for each window, and for each of several targets."""

import numpy as np
from measure import case
from peers import arrays, polars_frame, right_side

import leastwise as lw

M = 1_000_000


def grouped(columns):
    X, y = arrays(2 * M, columns)
    groups = np.random.default_rng(1).integers(0, 20_000, len(y))
    frame = polars_frame(X, y).with_columns(g=groups)
    return frame, f"y ~ {right_side(X)}", [name for name in frame.columns if name[0] == "x"]


@case("Many fits", "2M × 5 in 20,000 groups")
def groups():
    import polars_ds as pds

    frame, formula, names = grouped(5)

    def peer(regression):
        return lambda: frame.group_by("g").agg(regression(*names, target="y", add_bias=True))

    return (
        lambda: lw.fit_each(frame, formula, by="g").se,
        ("polars-ds, coefficients only", peer(pds.lin_reg), 5),
        ("polars-ds, with errors", peer(pds.lin_reg_report), 20),
    )


@case("Many fits", "2M × 1 in 20,000 groups")
def simple_groups():
    import duckdb

    frame, formula, (x,) = grouped(1)
    database = duckdb.connect()
    database.register("frame", frame)
    database.execute("CREATE TABLE held AS SELECT * FROM frame")
    query = f"SELECT g, regr_slope(y, {x}), regr_intercept(y, {x}) FROM held GROUP BY g"
    return (
        lambda: lw.fit_each(frame, formula, by="g").se,
        ("DuckDB, coefficients only", lambda: database.execute(query).fetchnumpy(), 1),
    )


def windows(rows):
    X, y = arrays(rows, 5)
    frame = polars_frame(X, y)
    return X, y, frame, lambda: lw.rolling(frame, f"y ~ {right_side(X)}", window=250)


@case("Many fits", "1M × 5, windows of 250")
def rolling():
    import polars_ds as pds

    _, _, frame, ours = windows(M)
    names = [name for name in frame.columns if name != "y"]
    peer = pds.rolling_lin_reg(*names, target="y", window_size=250, add_bias=True)
    return ours, ("polars-ds, coefficients only", lambda: frame.select(peer), 4)


@case("Many fits", "100k × 5, windows of 250")
def rolling_with_errors():
    from statsmodels.regression.rolling import RollingOLS

    X, y, _, ours = windows(100_000)
    X = np.column_stack([np.ones(len(X)), X])
    return ours, ("statsmodels", lambda: RollingOLS(y, X, 250).fit().bse, 100)


@case("Many fits", "Regressor, 500k × 20 and 10 targets")
def several_targets():
    from sklearn.linear_model import LinearRegression

    from leastwise.sklearn import Regressor

    X, y = arrays(M // 2, 20)
    Y = y[:, None] + np.random.default_rng(1).standard_normal((len(y), 10))
    return lambda: Regressor().fit(X, Y), ("scikit-learn", lambda: LinearRegression().fit(X, Y), 2)
