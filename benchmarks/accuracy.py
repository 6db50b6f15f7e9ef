"""Print the correct digits of each library on NIST's linear least-squares problems.

    python benchmarks/accuracy.py FOLDER

FOLDER holds a CSV for each problem, and certified.json with each one's model, coef and se.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import peers
import polars as pl
from sklearn.linear_model import LinearRegression
from statsmodels.api import OLS

import leastwise as lw


def digits(got, certified):
    """The fewest in any value. NIST certifies 15."""
    want = np.array(certified, float)
    if not want.any():
        return "-"
    error = np.nan_to_num(np.abs(np.asarray(got, float) - want) / np.abs(want), nan=1).max()
    return f"{np.floor(10 * np.clip(-np.log10(max(error, 1e-15)), 0, 15)) / 10 + 0:.1f}"


def row(path, certified):
    table, intercept = pl.read_csv(path, infer_schema_length=None), certified["model"]["intercept"]
    X, y, right = table.drop("y").to_numpy().astype(float), table["y"].to_numpy() * 1.0, "."
    if X.shape[1] == 1:
        degree = certified["model"]["degree"]
        X, right = X ** np.arange(1, degree + 1), f"poly(x, {degree}, raw=TRUE)"
    ours = lw.fit(path, f"y ~ {right}", intercept=intercept)
    design = np.column_stack([np.ones(len(y)), X]) if intercept else X
    learned = LinearRegression(fit_intercept=intercept).fit(X, y)
    others = [
        OLS(y, design).fit().params,
        np.append([learned.intercept_] * intercept, learned.coef_),
        np.roll(peers.polars_ds(X, y, add_bias=intercept)[1]().item(), int(intercept)),
    ]
    cells = [digits(ours.coef, certified["coef"]), digits(ours.se, certified["se"])]
    return [path.stem, *cells, *(digits(coef, certified["coef"]) for coef in others)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    print("| problem | leastwise | its standard errors | statsmodels | scikit-learn | polars-ds |")
    print("|---" * 6 + "|")
    for name, certified in json.loads((folder / "certified.json").read_text()).items():
        print(f"| {' | '.join(row(folder / f'{name}.csv', certified))} |")
