"""The calls that are timed within one process. Ours always includes the standard errors."""

from pathlib import Path

import numpy as np
import peers
from measure import case
from peers import arrays, pandas_frame, polars_frame, right_side

import leastwise as lw

M = 1_000_000


def ours(data, y, **options):
    fit = lw.fit
    return lambda: fit(data, y, **options).se


def size(rows, columns):
    unit, letter = (M, "M") if rows >= M else (1000, "k")
    return f"{rows // unit}{letter} × {columns:,}"


def dense(rows, columns, kind, beside_polars_ds=2, beside_scikit_learn=20):
    X, y = arrays(rows, columns)
    frames = {"Polars": polars_frame, "pandas": pandas_frame}
    call = ours(frames[kind](X, y), "y") if kind in frames else ours(X, y)
    return (
        call,
        peers.polars_ds(X, y, beside_polars_ds),
        peers.scikit_learn(X, y, beside_scikit_learn),
    )


for shape in [(M, 10), (10 * M, 10), (10 * M, 5), (2 * M, 30), (M, 100)]:
    case("Fit", f"{size(*shape)}, array", *shape, "array")(dense)
for kind in ("Polars", "pandas"):
    case("Fit", f"1M × 10, {kind} frame", M, 10, kind)(dense)
case("Fit", "100k × 1,000, array", 100_000, 1000, "array", 1.5, 6)(dense)


@case("Fit", "200 × 3, array")
def small():
    X, y = arrays(200, 3)
    return lambda: lw.fit(X, y), peers.statsmodels(X, y, 1, then=id)


@case("Fit", "2M × 10 and a 200-level factor")
def one_factor():
    X, y = arrays(2 * M, 10)
    level = np.random.default_rng(1).integers(0, 200, len(y))
    frame = pandas_frame(X, y + np.sin(level), g=level).astype({"g": "category"})
    return ours(frame, "y"), peers.pyfixest(f"y ~ {right_side(X)} | g", frame, 5)


@case("Fit", "predict, 1M × 10", M)
@case("Fit", "predict, one row", 1)
def predict(rows):
    X, y = arrays(M, 10)
    fit, model, new = lw.fit(X, y), peers.scikit_learn(X, y)[1](), X[:rows]
    return lambda: fit.predict(new), ("scikit-learn", lambda: model.predict(new), 1)


@case("Training", "50,000 epochs with history")
def textbook_descent():
    import torch

    X, y = arrays(1000, 2)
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

    X, y = arrays(M, 10)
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
    return ours(frame, formula, cluster="firm"), peers.pyfixest(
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


@case("Model choice", "lasso, 100 alphas, 5 folds, 500 × 5,000", 500, 5000, 1)
@case("Model choice", "lasso, 100 alphas, 5 folds, 200k × 50", 200_000, 50, 8)
def lasso(rows, columns, target):
    from sklearn.linear_model import LassoCV

    X, y = arrays(rows, columns)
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


def awkward(kind):
    (X, y), rng = arrays(1_300_000, 13), np.random.default_rng(1)
    theirs = {}
    match kind:
        case "Fortran order":
            X = np.asfortranarray(X)
        case "float32":
            X, y = X.astype(np.float32), y.astype(np.float32)
        case "5% of rows incomplete" | "nullable pandas columns":
            X[np.flatnonzero(rng.random(len(y)) < 0.05), 3] = np.nan
            theirs["null_policy"] = "skip"
        case "weights":
            # polars-ds 0.13 fails with weights on Polars 2, so this is against its plain fit.
            return ours(X, y, weights=rng.uniform(0.5, 2, len(y))), peers.polars_ds(X, y)
        case "an aliased column":
            X[:, 7] = X[:, 1] + X[:, 2]
        case "an offset of 1e9":
            X += 1e9
        case "columns alike to 4 digits":
            X[:, 7] = X[:, 1] + 1e-4 * X[:, 7]
        case "no noise":
            y = 1 + X @ rng.standard_normal(13)
        case "a coefficient of zero":
            y = 1 + X[:, 1:] @ rng.standard_normal(12) + rng.standard_normal(len(y))
        case "Polars nulls in every column":
            X[rng.random(X.shape) < 0.004] = np.nan
            return ours(polars_frame(X, y), "y"), peers.polars_ds(X, y, null_policy="skip")
        case "a year and its square":
            X[:, 0] = 2000 + 10 * X[:, 0]
            call = ours(polars_frame(X, y), f"y ~ {right_side(X)} + I(x1^2)")
            return call, peers.polars_ds(np.column_stack([X, X[:, 0] ** 2]), y)
        case "added by update":
            fit = lw.fit(X, y)
            return lambda: fit.update(X, y).se, peers.polars_ds(np.vstack([X, X]), np.append(y, y))
    data = (pandas_frame(X, y).astype("Float64"), "y") if "pandas" in kind else (X, y)
    return ours(*data), peers.polars_ds(X, y, **theirs)


for kind in (
    *("Fortran order", "float32", "5% of rows incomplete", "nullable pandas columns"),
    *("weights", "an aliased column", "an offset of 1e9", "a coefficient of zero"),
    *("Polars nulls in every column", "columns alike to 4 digits", "a year and its square"),
    *("no noise", "added by update"),
):
    case("Other inputs", f"1.3M × 13, {kind}", kind)(awkward)
for shape in [(3 * M, 1), (300_000, 257)]:
    case("Other inputs", size(*shape), *shape, "array", 2, None)(dense)
case("Other inputs", size(20_000, 7), 20_000, 7, "array", 1, None)(dense)


@case("Other inputs", "1M rows, two text factors crossed", "a * b", "| a^b")
@case("Other inputs", "1M rows, three text factors", "a + b + c", "| a + b + c")
def factors(mine, theirs):
    (X, y), rng = arrays(M, 4), np.random.default_rng(1)
    words = np.array([f"level {i}" for i in range(40)])
    frame = pandas_frame(
        X, y, **{k: words[rng.integers(0, n, M)] for k, n in zip("abc", (5, 12, 40), strict=True)}
    )
    return ours(frame, f"y ~ {right_side(X)} + {mine}"), peers.pyfixest(
        f"y ~ {right_side(X)} {theirs}", frame, 2
    )


@case("Other inputs", "200 rows, a formula with a factor")
def small_formula():
    from statsmodels.formula.api import ols

    frame = pandas_frame(*arrays(200, 3), g=np.array(["a", "b", "c", "d"] * 50))
    formula = "y ~ x1 * g + x2 + x3"
    return ours(frame, formula), ("statsmodels", lambda: ols(formula, frame).fit().bse, 1)


@case("Scale", "Dask array, 10M × 10")
def dask_array():
    import dask.array as da

    X, y = arrays(10 * M, 10)
    design = da.from_array(np.column_stack([np.ones(len(y)), X]), (M, -1), name=False).persist()
    X, y = (da.from_array(a, (M, *a.shape[1:]), name=False).persist() for a in (X, y))
    return ours(X, y), (
        "dask.array.linalg.lstsq",
        lambda: da.linalg.lstsq(design, y)[0].compute(),
        3,
    )


def gpu(rows, columns, dtype):
    import torch

    X = torch.randn(rows, columns, device="cuda", dtype=getattr(torch, dtype))
    y = 1 + X @ torch.randn_like(X[0]) + torch.randn_like(X[:, 0])
    design = torch.column_stack([torch.ones_like(y), X])
    return ours(X, y), (
        "torch.linalg.lstsq",
        lambda: torch.linalg.lstsq(design, y[:, None])[0].cpu(),
        3,
    )


for dtype in ("float64", "float32"):
    for shape in [(10 * M, 10), (10 * M, 30), (5 * M, 100)]:
        case("GPU", f"{size(*shape)}, {dtype}", *shape, dtype)(gpu)
