"""Choosing terms, and leaving one out. R times itself, so that its start is not counted."""

import subprocess

import numpy as np
from measure import case
from peers import names, polars_frame

import leastwise as lw

GROUP = "Choosing terms"


def problem(rows, columns):
    """Correlated columns, of which ten matter."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    return X, X[:, :10] @ rng.normal(0, 0.3, 10) + rng.standard_normal(rows)


def in_r(X, y, call):
    """A session that holds the rows, and makes the call each time that it is asked."""
    polars_frame(X, y).write_csv("selection.csv")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    session = subprocess.Popen(["R", "--no-echo", "--vanilla"], **pipes)

    def run(code):
        print(f'invisible({code}); cat("done\\n"); flush(stdout())', file=session.stdin)
        assert session.stdout.readline() == "done\n"

    run('{d <- read.csv("selection.csv"); X <- as.matrix(d[names(d) != "y"]); library(leaps)}')
    return lambda: run(call)


@case(GROUP, "best subset of 40, on 2,000 rows", 2000, 40, 2)
@case(GROUP, "best subset of 30, on 200k rows", 200_000, 30, 5)
def best(rows, columns, target):
    X, y = problem(rows, columns)
    leaps = in_r(X, y, f"regsubsets(X, d$y, nvmax={columns})")
    return lambda: lw.select(X, y).selection, ("R's leaps", leaps, target)


@case(GROUP, "stepwise, 20k × 30")
def stepwise():
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.linear_model import LinearRegression

    X, y = problem(20_000, 30)
    step = in_r(X, y, f"step(lm(y ~ 1, d), y ~ {' + '.join(names(X))}, trace=0)")
    selector = SequentialFeatureSelector(LinearRegression(), n_features_to_select=10)
    return (
        lambda: lw.select(X, y, method="forward", criterion="aic").selection,
        ("R's step", step, 100),
        ("scikit-learn's selector", lambda: selector.fit(X, y), 100),
    )


@case(GROUP, "leave-one-out, 1M × 10")
def leave_one_out():
    X, y = problem(1_000_000, 10)
    return lambda: lw.fit(X, y, cv="loo").cv, ("our own fit", lambda: lw.fit(X, y), None)
