"""The closed form against statsmodels, and what must not change its answer."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import support
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_fit, digits, with_ones

import leastwise as lw
from leastwise.estimate import precision
from leastwise.read import threads

FORMULA = "sales ~ area * open + staff + zone"


def design(frame):
    zones = frame.zone == "north", frame.zone == "west"
    return with_ones(frame.area, frame.open, frame.staff, *zones, frame.area * frame.open)


@pytest.mark.parametrize("weights", [None, "w"])
def test_statistics_match_statsmodels(shops, kernels, weights):
    fit = lw.fit(shops, FORMULA, weights=weights)
    want = sm.WLS(shops.sales.to_numpy(), design(shops), shops.w if weights else 1.0).fit()
    assert fit.terms == (
        *("Intercept", "area", "open[True]", "staff"),
        *("zone[north]", "zone[west]", "area:open[True]"),
    )
    table = fit.coefficients(level=0.9)
    pairs = [
        (fit.coef, want.params),
        (fit.se, want.bse),
        (fit.vcov, want.cov_params()),
        (table.select("low", "high").to_numpy(), want.conf_int(0.1)),
        ([fit.r2, fit.adj_r2, fit.f], [want.rsquared, want.rsquared_adj, want.fvalue]),
        ([fit.sigma**2, fit.mse], [want.scale, want.ssr / 300]),
        ([fit.aic, fit.bic], [want.aic + 2, want.bic + np.log(300)]),  # R counts sigma
    ]
    assert min(digits(*pair) for pair in pairs) >= 10
    assert digits([*fit.p, fit.f_p], [*want.pvalues, want.f_pvalue]) >= 8


def arrays(n=5000, p=7):
    rng = np.random.default_rng(0)
    X = rng.integers(-50, 50, (n, p))
    return X, X @ rng.normal(size=p) + rng.normal(size=n)


LAYOUTS = {
    "C": lambda X: X.astype(float),
    "Fortran": lambda X: np.asfortranarray(X, float),
    "strided": lambda X: np.repeat(np.repeat(X.astype(float), 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].astype(float)[::-1, ::-1],
    "float32": lambda X: X.astype(np.float32),
    "int8": lambda X: X.astype(np.int8),
    "int64": lambda X: X,
    "big-endian": lambda X: X.astype(">f8"),
    "objects": lambda X: X.astype(object),
    "lists": lambda X: X.tolist(),
    "pandas": lambda X: pd.DataFrame(X),
    "nullable": lambda X: pd.DataFrame(X).astype("Int16"),
    "arrow-backed": lambda X: pd.DataFrame(X).astype("double[pyarrow]"),
    "polars": lambda X: pl.concat([pl.DataFrame(X[:99]), pl.DataFrame(X[99:])], rechunk=False),
    "pyarrow": lambda X: pa.table({f"c{j}": column for j, column in enumerate(X.T)}),
    "dict": lambda X: {f"c{j}": column for j, column in enumerate(X.T)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_container_gives_the_same_fit_and_is_left_alone(kernels, layout):
    X, y = arrays()
    data, before = LAYOUTS[layout](X), y.copy()
    fit, want = lw.fit(data, y), np.linalg.lstsq(with_ones(X), y)[0]
    assert digits(fit.coef, want, fit.se) >= 10
    assert digits(fit.predict(data), with_ones(X) @ want, 1) >= 10
    assert (y == before).all()
    assert (
        np.array(list(data.values())).T if layout == "dict" else np.asarray(data)
    ).tolist() == X.tolist()


def test_a_wide_array(kernels):
    X, y = arrays(3000, 300)
    assert digits(lw.fit(X, y).coef, np.linalg.lstsq(with_ones(X), y)[0], 0.01) >= 9


@given(seed=st.integers(0, 999), size=st.integers(1, 200), power=st.integers(-40, 40))
def test_units_offset_order_and_batch_size_do_not_matter(batch_rows, seed, size, power):
    frame = support.shops(120, seed)
    batch_rows(1000)
    want = lw.fit(frame, FORMULA, weights="w")
    batch_rows(size)
    moved = frame.sample(frac=1, random_state=seed).assign(
        area=frame.area * 2.0**power, staff=frame.staff + 10**9
    )
    got = lw.fit(moved, FORMULA, weights="w")
    units = np.array([2.0**power, 1, 1, 1, 1, 2.0**power])
    assert digits(got.coef[1:] * units, want.coef[1:], want.se[1:]) >= 11
    assert digits(got.se[1:] * units, want.se[1:]) >= 11


def test_thread_limits_are_respected_and_change_nothing(shops, batch_rows, monkeypatch):
    batch_rows(20)
    free = lw.fit(shops, FORMULA)
    before = threadpoolctl.threadpool_info()
    with threadpoolctl.threadpool_limits(1):
        assert threads._allowed_threads() == 1
        assert (lw.fit(shops, FORMULA).coef == free.coef).all()
    assert threadpoolctl.threadpool_info() == before
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads._allowed_threads() == 1


def test_calls_from_several_threads(batch_rows):
    batch_rows(30)
    frames = [support.shops(200, seed) for seed in range(8)]

    def coefficients(frame):
        return lw.fit(frame, "sales ~ poly(year, 3, raw=TRUE) + zone", se="HC3").se.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(coefficients, frames)) == list(map(coefficients, frames))


def _in_child(queue, X, y):
    queue.put(lw.fit(X, y).coef.tolist())
    try:
        lw.fit(X, y).coefficients()
    except lw.LeastwiseError as error:
        queue.put(str(error))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_child_fits_arrays_and_is_told_about_polars():
    X, y = arrays(100_000)
    want, context = lw.fit(X, y), multiprocessing.get_context("fork")
    want.coefficients()
    child = context.Process(target=_in_child, args=(queue := context.Queue(), X, y))
    child.start()
    assert digits(queue.get(timeout=60), want.coef) >= 12
    assert "spawn" in queue.get(timeout=60)
    child.join()


def test_frequency_is_repetition_and_zero_weight_is_deletion(shops):
    repeated = shops.loc[shops.index.repeat(shops.times)]
    formula = "sales ~ poly(area, 2) + scale(age) + zone"
    counted = lw.fit(shops, formula, frequency="times", weights="w")
    assert_same_fit(counted, want := lw.fit(repeated, formula, weights="w"))
    assert counted.aic == pytest.approx(want.aic, rel=1e-12)
    shops.loc[shops.zone == "east", "w"] = 0
    kept = lw.fit(shops[shops.w > 0], FORMULA, weights="w")
    assert_same_fit(lw.fit(shops, FORMULA, weights="w"), kept)


def test_missing_values_drop_rows_only_in_used_columns(shops, kernels, batch_rows):
    shops.loc[::7, "area"] = shops.loc[::50, "sales"] = shops.loc[::2, "age"] = np.nan
    shops.loc[3::11, "zone"] = None
    batch_rows(5)
    fit, complete = lw.fit(shops, FORMULA), shops.dropna(subset=["area", "sales", "zone"])
    assert_same_fit(fit, lw.fit(complete, FORMULA))
    assert fit.rows_dropped == 300 - len(complete)
    assert str(fit).startswith(f"* {fit.rows_dropped} rows of 300")
    assert "'area' (43)" in fit.notes[0]


@pytest.mark.parametrize("rows", [40, 30_000])
@pytest.mark.parametrize(
    ("column", "says"),
    [
        (lambda f: f.area, "equals area in"),
        (lambda f: f.area * 0.1 + f.age * 0.3, "equals 0.1·area + 0.3·age in"),
        (lambda f: f.area + 12.3, "equals area + 12.3 in"),
        (lambda f: f.area * 0 + 0.7, "equals 0.7 in"),
        (lambda f: f.area * 0, "is 0 in"),
        (lambda f: (f.area + f.age).astype(np.float32), "equals area + age in"),
        (lambda f: f.zone == "west", "equals zone[west] in"),
    ],
)
def test_the_later_of_dependent_columns_is_aliased(rows, column, says):
    frame = support.shops(rows)
    fit = lw.fit(frame.assign(extra=column(frame)), "sales ~ area + age + zone + extra + staff")
    want = lw.fit(frame, "sales ~ area + age + zone + staff")
    assert digits(fit.coef, np.insert(want.coef, 5, np.nan), np.insert(want.se, 5, 1)) >= 10
    assert (fit.df_resid, says in fit.notes[0]) == (want.df_resid, True)


def test_everyday_aliasing_needs_no_precise_pass(monkeypatch):
    frame = support.shops(30_000)
    frame = frame[(frame.zone != "west") | frame.open].assign(total=frame.area + frame.age)
    monkeypatch.setattr(precision, "Precision", None)
    fit = lw.fit(frame, "sales ~ area + age + total + zone * open")
    assert np.array(fit.terms)[np.isnan(fit.coef)].tolist() == ["total", "zone[west]:open[True]"]


@pytest.mark.parametrize("rows", [40, 30_000])
def test_a_near_miss_is_not_aliased(rows):
    frame = support.shops(rows)
    frame["near"] = frame.area + 2.0**-30 * frame.staff
    fit = lw.fit(frame, "sales ~ area + near")
    assert fit.coef[2] * 2.0**-30 == pytest.approx(
        lw.fit(frame, "sales ~ area + staff").coef[2], rel=1e-4
    )


def test_a_difference_of_timestamps_is_aliased():
    rng = np.random.default_rng(0)
    start, length = (1.7e9 + rng.uniform(0, 1e6, 50)).round(3), rng.uniform(1, 500, 50).round(3)
    calls = {"start": start, "end": (start + length).round(3), "length": length}
    for right in ("start + end + length", "I(end - start) + length"):
        fit = lw.fit(calls | {"y": rng.normal(size=50)}, f"y ~ {right}")
        assert np.isnan(fit.coef).tolist() == [False] * (len(fit.coef) - 1) + [True]


def test_exact_fits_and_constant_targets():
    two = lw.fit({"x": [1, 3], "y": [3, 7]}, "y")
    assert (two.coef.tolist(), np.isnan(two.se).all(), two.df_resid) == ([1, 2], True, 0)
    flat = lw.fit({"x": [1, 3, 4], "y": [0.1] * 3}, "y")
    assert (flat.coef.tolist(), flat.to_dict()["r2"]) == ([0.1, 0], None)
    assert lw.fit({"y": [1, 2, 6]}, "y ~ 1").coef.tolist() == [3]
    assert lw.fit({"y": [1, 2, 6]}, "y ~ 0").mse == pytest.approx(41 / 3)


def test_dates_are_days_since_1970(shops):
    dated = shops.assign(day=pd.Timestamp("1970-01-01") + pd.to_timedelta(shops.day, "D"))
    want = lw.fit(shops, "sales ~ day")
    for frame in (dated, pl.from_pandas(dated), dated.assign(day=dated.day.dt.date)):
        assert_same_fit(lw.fit(frame, "sales ~ day"), want)
    assert lw.fit(dated, "sales ~ day").predict({"day": "1970-01-11"}) == want.predict({"day": 10})


def test_a_fit_cannot_be_changed_and_its_pickle_holds_no_rows():
    X, y = arrays()
    fit = lw.fit(X, y)
    fit.coef[:] = 0
    with pytest.raises(AttributeError):
        fit.r2 = 1
    assert len(pickle.dumps(fit)) < 10_000
    assert pickle.loads(pickle.dumps(fit)).coef.tolist() == lw.fit(X, y).coef.tolist()


BAD = [
    (lambda f: lw.fit(f, "sales ~ aera"), "'aera'. Did you mean 'area'"),
    (lambda f: lw.fit(f, "sales ~ area + + "), "position 18"),
    (lambda f: lw.fit(f, "sales ~ area $ age"), "position 14"),
    (lambda f: lw.fit(f, "sales ~ __import__('os')"), "no function '__import__'"),
    (lambda f: lw.fit(f, "sales ~ area^2"), r"I\(area\^2\)"),
    (lambda f: lw.fit(f, "sales ~ log(zone)"), "'zone' is text"),
    (lambda f: lw.fit(f, "zone ~ area"), "target, 'zone', is text"),
    (lambda f: lw.fit(f, "sales ~ log(area - 30)"), r"row \d+, 'log\(area - 30\)'.*'area' is"),
    (lambda f: lw.fit(f, "sales ~ I(log(area - 30) > 1)"), "no finite value"),
    (lambda f: lw.fit(f, "sales ~ poly(open, 2)"), "more distinct values"),
    (lambda f: lw.fit(f, "sales ~ C(zone, ref='wets')"), "Did you mean 'west'"),
    (
        lambda f: lw.fit(f.assign(area=f.area.mask(f.index == 7, np.inf)), FORMULA),
        "row 7.*infinite",
    ),
    (lambda f: lw.fit(f.assign(area=f.area * 1e200), FORMULA), "float64"),
    (lambda f: lw.fit(f.assign(area=f.area * 1e-200), FORMULA), "float64"),
    (lambda f: lw.fit(f.assign(sales=np.nan), FORMULA), "no usable rows.*'sales'"),
    (lambda f: lw.fit(f[:0], FORMULA), "no usable rows"),
    (lambda f: lw.fit(f, FORMULA, where="zone == 'West'"), "300 rows. Check its values"),
    (lambda f: lw.fit(f, FORMULA, where="zone == west"), "in quotes: == 'west'"),
    (lambda f: lw.fit(f, FORMULA, cluster="firm, year"), "give --cluster twice"),
    (lambda f: lw.fit(f, "sales ~ floor area"), "formula is in single quotes"),
    (lambda f: lw.fit(f, FORMULA).score(f[:0]), "scored: there are none"),
    (
        lambda f: lw.fit(f, "sales ~ zone").score(f.assign(zone="south")),
        "scored: the score leaves out 300 rows with a level .* training.$",
    ),
    (lambda f: lw.fit(f.assign(w=f.w - 1), FORMULA, weights="w"), "row .* not negative"),
    (lambda f: lw.fit(f, FORMULA, frequency="w"), "whole number"),
    (lambda f: lw.fit(f[["area"]].to_numpy(), f.sales[:5]), "5 rows, where 300"),
    (lambda f: lw.fit({"x": [1, 2, 3], "y": [1, 2]}, "y"), "2 rows, where 3"),
    (lambda f: lw.fit(f[["area"]], f.sales[::-1]), "different indexes"),
    (lambda f: lw.fit(f, f.sales), "already has a column 'sales'"),
    (lambda f: lw.fit(f[["area", "area", "sales"]], "sales"), "Two columns"),
    (lambda f: lw.fit({"x": [1, b"a", 3], "y": [1, 2, 4]}, "y"), "'x' holds"),
    (lambda f: lw.fit(np.ones((3, 2), complex), [1, 2, 3]), "complex"),
    (lambda f: lw.fit(FORMULA, f), "data comes first"),
    (lambda f: lw.fit(None, "y"), "must be a path"),
    (lambda f: lw.fit("no such file.csv", "y"), "no such file.csv"),
    (lambda f: lw.fit(f, FORMULA, se="HC9"), "HC0"),
    (lambda f: lw.fit(f, FORMULA, test=20), "between 0 and 1"),
    (lambda f: lw.fit(f, FORMULA).coefficients(95), "like 0.95"),
]


@pytest.mark.parametrize(("call", "says"), BAD, ids=[says for _, says in BAD])
def test_bad_input_names_its_cause(shops, call, says):
    with pytest.raises(lw.LeastwiseError, match=f"(?s){says}"):
        call(shops)


def test_input_past_a_limit_is_refused_before_the_work():
    wide = {f"x{i}": np.arange(3.0) for i in range(30)} | {"y": np.arange(3.0)}
    many = {"id": np.arange(1_000_000), "y": np.zeros(1_000_000)}
    cases = [
        (wide, "y ~ .^20", "too many terms"),
        (wide, "y ~ " + "(" * 5000 + "x1" + " + x2)" * 5000, "nests"),
        (wide, "y ~ " + "x1 + " * 50_000, "characters"),
        (wide, "y ~ poly(x1, 30):poly(x2, 30):poly(x3, 30)", "polynomials"),
        (many, "y ~ C(id)", "absorb it"),
    ]
    for data, formula, says in cases:
        with pytest.raises(lw.LeastwiseError, match=says):
            lw.fit(data, formula)
