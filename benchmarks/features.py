"""Training, inference and model choice, timed within one process."""

from pathlib import Path

import numpy as np
import peers
from measure import case
from peers import M, arrays, ours, pandas_frame, polars_frame, right_side, standard_arrays

import leastwise as lw


@case("Training", "50,000 epochs with history")
def textbook_descent():
    import torch

    X, y = standard_arrays(1000, 2)
    X, start = 144 * X, (0.83, 0.13, 0.91)
    solver = lw.GradientDescent(rate=4e-5, epochs=50_000, start=start)
    A, b = torch.tensor(np.column_stack([np.ones(1000), X])[:800]), torch.tensor(y[:800])

    def loop():
        w = torch.tensor(start, dtype=torch.float64)
        for _ in range(50_000):
            w = w - 4e-5 * (2 / 800) * (A.T @ (A @ w - b))

    return lambda: lw.fit(X, y, solver=solver, test=0.2).history, ("a PyTorch loop", loop, 10)


@case("Training", "default descent, 1M × 10")
def default_descent():
    from sklearn.linear_model import SGDRegressor

    X, y = standard_arrays(M, 10)
    return ours(X, y, solver=lw.GradientDescent()), (
        "SGDRegressor",
        lambda: SGDRegressor().fit(X, y),
        50,
    )


@case("Training", "a report on 10M × 5, of under 8 MB")
def report():
    fit = lw.fit(*arrays(10 * M, 5))

    def write():
        fit.report("report.html")
        assert Path("report.html").stat().st_size < 8e6

    return write, ("its two passes", lambda: (fit.diagnostics(), fit.plot("residuals")), None)


@case("Inference, 1M × 10", "HC1")
def hc1():
    X, y = arrays(M, 10)
    return ours(X, y, se="HC1"), peers.polars_ds(X, y, 2, "lin_reg_report", std_err="hc1")


@case("Inference, 1M × 10", "HC3")
def hc3():
    X, y = arrays(M, 10)
    fastest = peers.polars_ds(X, y, 2, "lin_reg_report", std_err="hc3")
    return ours(X, y, se="HC3"), peers.statsmodels(X, y, 12, cov_type="HC3"), fastest


@case("Inference, 1M × 10", "10,000 clusters")
def clusters():
    (X, y), groups = arrays(M, 10), np.random.default_rng(1).integers(0, 10_000, M)
    peer = peers.statsmodels(X, y, 10, cov_type="cluster", cov_kwds={"groups": groups})
    return ours(X, y, cluster=groups), peer


@case("Inference, 1M × 10", "Newey-West, 10 lags")
def newey_west():
    X, y = arrays(M, 10)
    peer = peers.statsmodels(X, y, 6, cov_type="HAC", cov_kwds={"maxlags": 10})
    return ours(X, y, se="HAC", lags=10), peer


@case("Inference, 1M × 10", "rows() and diagnostics()")
def diagnostics():
    from statsmodels.stats import diagnostic, stattools

    X, y = arrays(M, 10)
    fit, result = lw.fit(X, y), peers.statsmodels(X, y, None, then=lambda result: result)[1]()

    def theirs():
        # Its own studentised residuals refit once a row, so these come from the closed form.
        each, df = result.get_influence(), result.df_resid
        internal, leverage = each.resid_studentized_internal, each.hat_matrix_diag
        studentised = internal * np.sqrt((df - 1) / (df - internal**2))
        return (
            (each.cooks_distance, studentised * np.sqrt(leverage / (1 - leverage)), each.ess_press),
            diagnostic.het_breuschpagan(result.resid, result.model.exog),
            diagnostic.linear_reset(result, 3, use_f=True),
            (stattools.durbin_watson(result.resid), stattools.jarque_bera(result.resid)),
        )

    return lambda: (fit.rows(), fit.diagnostics()), ("statsmodels", theirs, 10)


@case("Absorbed and average effects", "1M × 10, 10,000 firms, 30 years, clustered")
def panel():
    (X, y), rng = arrays(M, 10), np.random.default_rng(1)
    firm, year = rng.integers(0, 10_000, M), rng.integers(0, 30, M)
    frame = pandas_frame(X, y + np.sin(firm) + np.cos(year), firm=firm, year=year)
    formula = f"y ~ {right_side(X)} | firm + year"
    return ours(frame, formula, cluster="firm", se="CR1"), peers.pyfixest(
        formula, frame, 4, vcov={"CRV1": "firm"}
    )


@case("Absorbed and average effects", "1M × 10, 100,000 workers, 10,000 firms")
def workers():
    (X, y), rng = arrays(M, 10), np.random.default_rng(1)
    worker = rng.integers(0, 100_000, M)
    firm = np.where(rng.random(M) < 0.1, rng.integers(0, 10_000, M), worker % 10_000)
    frame = pandas_frame(X, y + np.sin(firm) + np.cos(worker), firm=firm, worker=worker)
    formula = f"y ~ {right_side(X)} | worker + firm"
    peer = peers.pyfixest(formula, frame, 10)
    check = peers.pyfixest(formula, frame, None, fixef_rm="none")[1]
    np.testing.assert_allclose(lw.fit(frame, formula).coef, check().coef(), rtol=1e-7)
    return ours(frame, formula), peer


@case("Absorbed and average effects", "effects(), 1M rows")
def effects():
    X, y = arrays(M, 10)
    frame = pandas_frame(X, y, g=np.arange(M) % 5)
    formula = f"y ~ {right_side(X)} + x1:x2 + I(x3^2) + C(g) * x4"
    return lw.fit(frame, formula).effects, ("our own fit", ours(frame, formula), 1 / 3)


@case("Model choice", "10-fold error, 1M × 10")
def cross_validation():
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import cross_val_score

    X, y = arrays(M, 10)
    return ours(X, y, cv=10), (
        "cross_val_score",
        lambda: cross_val_score(LinearRegression(), X, y, cv=10),
        30,
    )


@case("Model choice", "10 folds with poly(), 1M × 10", "+ poly(w, 3)")
@case("Model choice", "10 folds with scale(), 1M × 10", "+ scale(w)")
@case("Model choice", "10 folds with 1,000 absorbed levels, 1M × 10", "| g")
def folds_that_learn(more):
    (X, y), rng = arrays(M, 10), np.random.default_rng(1)
    frame = polars_frame(X, y, w=rng.uniform(0, 9, M), g=rng.integers(0, 1000, M))
    formula = f"y ~ {right_side(X)} {more}"
    return ours(frame, formula, cv=10), ("our own fit", ours(frame, formula), 1 / 4)


@case("Model choice", "lasso, 100 alphas, 5 folds, 500 × 5,000", 500, 5000, 1)
@case("Model choice", "lasso, 100 alphas, 5 folds, 200k × 50", 200_000, 50, 8)
def lasso(rows, columns, target):
    from sklearn.linear_model import LassoCV

    X, y = standard_arrays(rows, columns)
    y = X[:, :20] @ np.linspace(0.2, 2, 20) + np.random.default_rng(1).standard_normal(rows)
    model = LassoCV(eps=1e-2 if columns > rows else 1e-4)  # the same alphas as ours
    return ours(X, y, penalty=lw.Lasso()), ("LassoCV", lambda: model.fit(X, y), target)


@case("Model choice", "ridge, 100 alphas, 200k × 50")
def ridge():
    from sklearn.linear_model import RidgeCV

    (X, y), model = arrays(200_000, 50), RidgeCV(np.geomspace(1e-3, 1e6, 100))
    return ours(X, y, penalty=lw.Ridge()), ("RidgeCV", lambda: model.fit(X, y), 30)


@case("Model choice", "the estimator, 200 × 3", 200, 3, 1)
@case("Model choice", "the estimator, 1M × 10", M, 10, 2)
def estimator(rows, columns, target):
    from leastwise.sklearn import Regressor

    X, y = arrays(rows, columns)
    return lambda: Regressor().fit(X, y), peers.scikit_learn(X, y, target)
