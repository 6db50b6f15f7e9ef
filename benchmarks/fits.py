"""Plain fits of many shapes and kinds of input, timed within one process."""

import numpy as np
import peers
from measure import case
from peers import M, arrays, ours, pandas_frame, polars_frame, right_side, size

import leastwise as lw


def dense(rows, columns, target=2, frame=None):
    X, y = arrays(rows, columns)
    return ours(frame(X, y), "y") if frame else ours(X, y), peers.fastest(X, y, target)


for shape in [(M, 10), (10 * M, 10), (10 * M, 5), (3 * M, 1), (2 * M, 30)]:
    case("Fit", f"{size(*shape)}, array", *shape)(dense)
case("Fit", "1M × 10, Polars frame", M, 10, 2, polars_frame)(dense)
case("Fit", "1M × 10, pandas frame", M, 10, 2, pandas_frame)(dense)


@case("Fit", "1M × 10, beside scikit-learn itself")
def beside_scikit_learn():
    X, y = arrays(M, 10)
    return ours(X, y), peers.scikit_learn(X, y, 20)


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


@case("Small", "200 × 3")
def small():
    X, y = arrays(200, 3)
    return ours(X, y), peers.statsmodels(X, y, 1)


for shape in [(2000, 10), (20_000, 7)]:
    case("Small", size(*shape), *shape, 1.5)(dense)


@case("Small", "2k × 10, R² of 0.998", 2000, 10)
@case("Small", "200 × 3, R² of 0.998", 200, 3)
def small_and_close(rows, columns):
    close, usual = (ours(*arrays(rows, columns, r2)) for r2 in (0.998, 0.5))
    return close, ("our own fit at 0.5", usual, 1 / 1.5)


@case("Small", "200 rows, a formula with a factor")
def small_formula():
    from statsmodels.formula.api import ols

    frame = pandas_frame(*arrays(200, 3), g=np.array(["a", "b", "c", "d"] * 50))
    formula = "y ~ x1 * g + x2 + x3"
    return ours(frame, formula), ("statsmodels", lambda: ols(formula, frame).fit().bse, 1)


for *shape, target in [(M, 100, 2.5), (300_000, 257, 2), (100_000, 1000, 1.5)]:
    case("Wide", size(*shape), *shape, target)(dense)


@case("Wide", "20k × 1,000 with a near copy, updated by 10 rows", True)
@case("Wide", "20k × 1,000 with a near copy", False)
def near_copy(updating):
    X, y = arrays(20_000, 1000)
    alike = X.copy()
    alike[:, 700] = X[:, 1] + 1e-6 * X[:, 1].std() * np.random.default_rng(1).normal(size=len(y))
    plain = ("our own fit without it", ours(X, y), 1 / 6)
    if not updating:
        return ours(alike, y), plain
    fit = lw.fit(alike[10:], y[10:])
    return lambda: fit.update(alike[:10], y[:10]).se, plain


def awkward(kind):
    (X, y), rng = arrays(1_300_000, 13), np.random.default_rng(1)
    nulls = False
    match kind:
        case "Fortran order":
            X = np.asfortranarray(X)
        case "float32":
            X, y = X.astype(np.float32), y.astype(np.float32)
        case "5% of rows incomplete" | "nullable pandas columns":
            X[np.flatnonzero(rng.random(len(y)) < 0.05), 3] = np.nan
            nulls = True
        case "weights":
            # polars-ds 0.13 fails with weights on Polars 2, so this is against plain fits.
            return ours(X, y, weights=rng.uniform(0.5, 2, len(y))), peers.fastest(X, y)
        case "an aliased column":
            X[:, 7] = X[:, 1] + X[:, 2]
        case "an offset of 1e9":
            X += 1e9
        case "columns alike to 4 digits":
            X[:, 7] = X[:, 1] + 1e-4 * X[:, 1].std() * rng.standard_normal(len(y))
        case "no noise":
            y = 1 + X @ (rng.standard_normal(13) / X.std(axis=0))
        case "a coefficient of zero":
            y -= X[:, 0] * lw.fit(X, y).coef[1]
        case "Polars nulls in every column":
            X[rng.random(X.shape) < 0.004] = np.nan
            return ours(polars_frame(X, y), "y"), peers.polars_ds(X, y, null_policy="skip")
        case "a year and its square":
            X[:, 0] = rng.integers(1990, 2026, len(y))
            call = ours(polars_frame(X, y), f"y ~ {right_side(X)} + I(x1^2)")
            return call, peers.fastest(np.column_stack([X, X[:, 0] ** 2]), y)
        case "added by update":
            fit = lw.fit(X, y)
            return lambda: fit.update(X, y).se, peers.fastest(np.vstack([X, X]), np.append(y, y))
    data = (pandas_frame(X, y).astype("Float64"), "y") if "pandas" in kind else (X, y)
    return ours(*data), peers.polars_ds(X, y, null_policy="skip") if nulls else peers.fastest(X, y)


for kind in (
    *("Fortran order", "float32", "5% of rows incomplete", "nullable pandas columns"),
    *("weights", "an aliased column", "an offset of 1e9", "a coefficient of zero"),
    *("Polars nulls in every column", "columns alike to 4 digits", "a year and its square"),
    *("no noise", "added by update"),
):
    case("Other inputs", f"1.3M × 13, {kind}", kind)(awkward)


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
