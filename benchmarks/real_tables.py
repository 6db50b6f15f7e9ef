"""Splines, gaps and a real table. The aim beside our own plain fit is at most 3 times its time."""

import sys
from pathlib import Path

import numpy as np
from measure import Process, case
from peers import M, arrays, ours, pandas_frame, polars_frame, right_side

AMES = Path(__file__).resolve().parents[2] / "shared/data/real/ames.csv"
PIPELINE = """
import sys, numpy as np, pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(sys.argv[1]).drop(columns=["rownames", "Order", "PID"])
y = np.log(X.pop("price"))
numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
columns = make_column_transformer(
    (numbers, make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
model = make_pipeline(columns, RidgeCV(np.logspace(-2, 4, 25)))
folds = KFold(5, shuffle=True, random_state=0)
print(np.sqrt(-cross_val_score(model, X, y, cv=folds, scoring="neg_mean_squared_error").mean()))
model.fit(X, y)
"""


def plain(columns):
    return f"our plain fit, {columns} columns", ours(polars_frame(*arrays(M, columns)), "y"), 1 / 3


def with_statsmodels(formula, frame):
    from statsmodels.formula.api import ols

    return "statsmodels", lambda: ols(formula, frame()).fit().bse, 20


@case("Real tables", "1M rows, a spline of 6 columns and 4 others")
def spline():
    X, y = arrays(M, 5)
    formula, frame = "y ~ bs(x5, df=6) + x1 + x2 + x3 + x4", pandas_frame(X, y)
    return ours(polars_frame(X, y), formula), plain(10), with_statsmodels(formula, lambda: frame)


@case("Real tables", "1M × 10, with a tenth of 5 columns filled")
def filled():
    X, y = arrays(M, 10)
    X[:, :5][np.random.default_rng(1).random((M, 5)) < 0.1] = np.nan
    frame, gappy = pandas_frame(X, y), [f"x{j}" for j in range(1, 6)]

    def by_hand():
        flags = {f"no_{name}": frame[name].isna().astype(float) for name in gappy}
        return frame.fillna(frame[gappy].mean()).assign(**flags)

    formula = f"y ~ {right_side(X)} + no_{' + no_'.join(gappy)}"
    return (
        ours(polars_frame(X, y), "y", missing="fill"),
        plain(15),
        with_statsmodels(formula, by_hand),
    )


def ames():
    formula, options = (
        "log(price) ~ . - rownames - Order - PID",
        "--missing fill --penalty ridge --cv 5 --save m.json",
    )
    command = Process(
        Path(sys.executable).with_name("leastwise"), "fit", AMES, formula, *options.split()
    )
    return command, ("scikit-learn pipeline", Process(sys.executable, "-c", PIPELINE, AMES), 3)


if AMES.exists():
    case("Real tables", "Ames houses: fill, ridge and 5 folds, whole process")(ames)
