"""Each kind of model, with each call and from each source, is right or is refused as stated."""

import pickle
import runpy
from functools import cache
from typing import NamedTuple

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import support
from scipy import sparse

import leastwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")


def _table(n=180):
    rows, rng = support.shops(n), np.random.default_rng(1)
    sold = pd.Timestamp("2022-01-01") + pd.to_timedelta(4 * rows.day, "D")
    return rows.assign(
        firm=[f"f{firm % 9}" for firm in rows.firm],
        year=2020 + rows.year % 3,
        sold=sold,
        period=[f"{day.year}Q{day.quarter}" for day in sold],
        week=rows.day // 4,
        town=rng.choice(list("abxyz"), n, p=[0.5, 0.41, 0.03, 0.03, 0.03]),
        gappy=rows.age.mask(rng.random(n) < 0.08),
        brand=pd.Series(rng.choice(["p", "q"], n)).mask(rng.random(n) < 0.08),
        rent=rows.age**2,
    )


ROWS = _table()
NEW = ROWS[:20]

OLD_ROWS = {"update": "cannot be updated: .* would need the old rows"}
NO_ERRORS = dict.fromkeys(["anova", "hypothesis", "pairs", "diagnostics"], "needs? standard errors")
NO_MEANS = {"means": "differences but no means"}
NO_LEVERAGE = {"diagnostics": "not computed with several absorbed factors"}
NOT_BY_GROUP = {"fit_each": "fit_each holds no rows out"}
NOT_BY_WINDOW = {"rolling": "rolling takes no"}
LEARNS = {"rolling": r"'\w+\(age, 3\)' learns from the rows"}
ROBUST = OLD_ROWS | NOT_BY_WINDOW
ABSORBED = OLD_ROWS | NO_MEANS | NOT_BY_WINDOW
HELD_OUT = NOT_BY_GROUP | NOT_BY_WINDOW


class Kind(NamedTuple):
    more: str
    """What the formula has after `area + zone`."""
    options: dict
    refused: dict
    """The words with which each call is refused. Every other call must answer."""
    target: str = "sales"

    @property
    def formula(self):
        return f"{self.target} ~ area + zone {self.more}"

    def fit(self, data, **changes):
        options = self.options | changes
        return (lw.select if "criterion" in options else lw.fit)(data, self.formula, **options)


KINDS = {
    "spline": Kind("+ ns(age, 3)", {"weights": "w"}, LEARNS, "log(sales)"),
    "steps": Kind("+ cut(age, 3) + C(town, min_rows=12)", {"where": "staff > 1"}, LEARNS),
    "calendar": Kind("+ quarter(sold) + year(sold)", {"frequency": "times"}, {}),
    "periods": Kind(
        "+ date(period)",
        {"time": "period"},
        {"means": "'period' is text, so it has no mean"},
    ),
    "offset": Kind("+ offset(rent) + ifelse(is.na(gappy), 0, gappy)", {}, {}),
    "filled": Kind(
        "+ bs(gappy, 4) + brand",
        {"missing": "fill", "se": "HC3", "where": "staff > 1"},
        ROBUST,
        "log(sales)",
    ),
    "CR2": Kind("+ ns(age, 3)", {"cluster": "firm", "frequency": "times"}, ROBUST),
    "CR3": Kind("+ gappy", {"cluster": "firm", "se": "CR3", "test": 0.25}, ROBUST | HELD_OUT),
    "two-way": Kind("+ offset(rent)", {"cluster": ["firm", "week"], "weights": "w"}, ROBUST),
    "HAC": Kind("+ weekday(sold)", {"se": "HAC", "time": "sold", "cv": 3}, ROBUST | HELD_OUT),
    "Driscoll-Kraay": Kind("+ offset(rent) | firm", {"se": "HAC", "time": "week"}, ABSORBED),
    "absorbed": Kind("+ gappy | firm", {"missing": "fill", "se": "HC1"}, ABSORBED, "log(sales)"),
    "three absorbed": Kind(
        "+ ns(age, 3) | firm + year + town", {"frequency": "times"}, ABSORBED | NO_LEVERAGE | LEARNS
    ),
    "loo": Kind("+ offset(rent)", {"cv": "loo", "weights": "w"}, HELD_OUT),
    "ridge": Kind(
        "+ gappy + brand", {"penalty": lw.Ridge(0.1), "missing": "fill"}, NO_ERRORS | ROBUST
    ),
    "lasso": Kind(
        "+ cut(age, 3)", {"penalty": lw.Lasso(), "time": "period"}, NO_ERRORS | OLD_ROWS | HELD_OUT
    ),
    "positive": Kind("+ I(-staff)", {"positive": True}, NO_ERRORS | NOT_BY_WINDOW, "log(sales)"),
    "descent": Kind("+ offset(rent)", {"solver": lw.GradientDescent()}, NOT_BY_WINDOW),
    "selected": Kind(
        "+ ns(age, 3) + staff + offset(rent)",
        {"criterion": "bic", "keep": "zone", "where": "staff > 1"},
        NO_ERRORS | OLD_ROWS,
    ),
}


def kinds(condition=lambda kind: True):
    return pytest.mark.parametrize("name", [name for name in KINDS if condition(KINDS[name])])


def numbers(table):
    return table.select(pl.selectors.float()).to_numpy()


def held_out_errors(fit):
    return [errors[key] for errors in (fit.test, fit.cv) if errors for key in ("n", "mse")]


CALLS = {
    "coefficients": lambda fit: numbers(fit.coefficients()),
    "statistics": lambda fit: [fit.n, fit.r2, fit.mse, *held_out_errors(fit)],
    "predict": lambda fit: fit.predict(NEW),
    "unseen": lambda fit: fit.predict(NEW.assign(zone="south"), unseen="average"),
    "intervals": lambda fit: numbers(fit.intervals(NEW)),
    "score": lambda fit: fit.score(NEW[NEW.staff > 1])["mse"],
    "update": lambda fit: fit.update(NEW[NEW.staff > 1].assign(times=1)).coef,
    "effects": lambda fit: numbers(fit.effects()),
    "contrast": lambda fit: numbers(fit.contrast({"area": 30}, {"area": 40})),
    "means": lambda fit: numbers(fit.means("zone")),
    "pairs": lambda fit: numbers(fit.pairs("zone")),
    "importance": lambda fit: numbers(fit.importance()),
    "anova": lambda fit: numbers(fit.anova()),
    "hypothesis": lambda fit: numbers(fit.hypothesis("zone")),
    "diagnostics": lambda fit: numbers(fit.diagnostics()),
    "rows": lambda fit: numbers(fit.rows()),
    "fitted": lambda fit: fit.fitted(),
}
BY_ROW = {"rows", "fitted"}
BASICS = ["coefficients", "statistics", "intervals", "contrast", "fitted"]


@cache
def fitted(name):
    return KINDS[name].fit(ROWS)


@cache
def answer(name, call):
    return CALLS[call](fitted(name))


def assert_close(got, want, what=""):
    np.testing.assert_allclose(np.asarray(got, float), want, rtol=1e-6, atol=1e-8, err_msg=what)


def assert_answers_as(name, fit, calls):
    for call in calls:
        if call not in KINDS[name].refused:
            assert_close(CALLS[call](fit), answer(name, call), call)


@kinds()
def test_each_call_answers_or_gives_its_reason(name):
    for call in CALLS:
        if reason := KINDS[name].refused.get(call):
            with pytest.raises(lw.LeastwiseError, match=reason):
                answer(name, call)
        else:
            assert np.isfinite(answer(name, call)).any(), call


@kinds()
def test_a_saved_model_answers_as_the_fresh_one(name, tmp_path):
    fitted(name).save(tmp_path / "m.json")
    loaded = pickle.loads(pickle.dumps(lw.load(tmp_path / "m.json")))
    assert str(loaded) == str(fitted(name))
    assert_answers_as(name, loaded.attach(ROWS), CALLS)


@kinds()
@pytest.mark.parametrize("source", ["csv", "query", "stream", "frames", "dask", "lazy", "parquet"])
def test_the_source_does_not_matter(name, source, tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    ROWS.to_parquet(tmp_path / "rows.parquet")
    data = {
        "parquet": lambda: tmp_path / "rows.parquet",
        "lazy": lambda: pl.scan_parquet(tmp_path / "rows.parquet"),
        "dask": lambda: dd.from_pandas(ROWS, npartitions=3),
        "csv": lambda: tmp_path / "rows.csv",
        "query": lambda: duckdb.from_arrow(pa.Table.from_pandas(ROWS)),
        "stream": lambda: pa.Table.from_pandas(ROWS).to_reader(70),
        "frames": lambda: (ROWS[start : start + 50] for start in range(0, len(ROWS), 50)),
    }[source]()
    assert_answers_as(name, KINDS[name].fit(data), BASICS)


@kinds()
def test_the_batches_do_not_matter(name, batch_rows):
    calls = [call for call in (*BASICS, "diagnostics") if call not in KINDS[name].refused]
    for call in calls:
        answer(name, call)
    batch_rows(47)
    assert_answers_as(name, KINDS[name].fit(ROWS), calls)


@kinds(lambda kind: "where" in kind.options)
def test_a_condition_is_a_filtered_table(name):
    filtered = KINDS[name].fit(ROWS[ROWS.staff > 1], where=None)
    assert_answers_as(name, filtered, CALLS.keys() - BY_ROW)


@kinds(lambda kind: "frequency" in kind.options)
def test_frequencies_are_repeated_rows(name):
    repeated = KINDS[name].fit(ROWS.loc[ROWS.index.repeat(ROWS.times)], frequency=None)
    # Copies are neighbours for Durbin-Watson, and `score` counts the new rows' frequencies.
    assert_answers_as(name, repeated, CALLS.keys() - BY_ROW - {"diagnostics", "score"})


@kinds(lambda kind: "|" in kind.more)
def test_absorbed_effects_are_dummies(name):
    kind = KINDS[name]
    terms, absorbed = kind.more.split("|")
    dummies = "".join(f"+ C({factor})" for factor in absorbed.split("+"))
    # Driscoll-Kraay chooses its lags from every column's scores, so the errors may differ.
    tests = [] if kind.options.get("se") == "HAC" else ["hypothesis", "contrast", "pairs"]
    fit = kind._replace(more=terms + dummies).fit(ROWS)
    assert_answers_as(name, fit, ["predict", "fitted", "score", *tests])


@kinds(lambda kind: "offset" in kind.more and "keep" not in kind.options)
def test_an_offset_is_taken_from_the_target(name):
    kind = KINDS[name]
    net = kind._replace(more=kind.more.replace("+ offset(rent)", ""), target="I(sales - rent)")
    assert_answers_as(name, net.fit(ROWS), ["coefficients", "statistics", "anova", "diagnostics"])


@kinds(lambda kind: "missing" in kind.options)
def test_a_fill_is_a_table_filled_by_hand(name):
    kind = KINDS[name]
    used = ROWS.query(kind.options.get("where", "staff > 0"))
    filled = ROWS.fillna({"gappy": used.gappy.mean(), "brand": "unknown"})
    more = "+ flag " + kind.more.replace("gappy, 4", f"gappy, knots={used.gappy.median()}")
    fit = kind._replace(more=more).fit(filled.assign(flag=ROWS.gappy.isna() * 1.0), missing="drop")
    assert_answers_as(name, fit, ["statistics", "fitted", "contrast"])


@kinds()
def test_exports_predict_as_the_model_does(name, tmp_path):
    fit = fitted(name)
    query = duckdb.from_arrow(pa.Table.from_pandas(NEW)).query("new", fit.to_sql("new"))
    assert_close(query.pl()["prediction"], answer(name, "predict"))
    fit.export(tmp_path / "model.py")
    predict = runpy.run_path(tmp_path / "model.py")["predict"]
    assert_close([*map(predict, pl.from_pandas(NEW).to_dicts())], answer(name, "predict"))


@kinds()
def test_it_can_be_shown(name, tmp_path):
    fit = fitted(name)
    fit.report(tmp_path / "report.html")
    assert "zone" in (tmp_path / "report.html").read_text("utf-8")
    assert fit.plot("features", "area").data
    assert "area" in lw.compare(fit, fit).format("markdown")


@kinds(lambda kind: "keep" not in kind.options)
def test_a_group_has_the_fit_of_its_rows(name):
    kind, rows = KINDS[name], ROWS[ROWS.open]
    if reason := kind.refused.get("fit_each"):
        with pytest.raises(lw.LeastwiseError, match=reason):
            lw.fit_each(ROWS, kind.formula, by="open", **kind.options)
        return
    fits, alone = lw.fit_each(ROWS, kind.formula, by="open", **kind.options), kind.fit(rows)
    for call in ("coefficients", "statistics", "intervals", "contrast"):
        assert_close(CALLS[call](fits[True]), CALLS[call](alone), call)
    assert_close(pickle.loads(pickle.dumps(fits)).predict(rows), alone.predict(rows))


@kinds(lambda kind: "keep" not in kind.options)
def test_the_widest_window_has_the_fit_of_all_rows(name):
    kind = KINDS[name]
    if reason := kind.refused.get("rolling"):
        with pytest.raises(lw.LeastwiseError, match=reason):
            lw.rolling(ROWS, kind.formula, **kind.options)
        return
    windows = lw.rolling(ROWS, kind.formula, **kind.options)
    assert_close(windows[list(windows.terms)].row(-1), fitted(name).coef)


def test_a_group_may_lack_every_value_that_is_na_asks_about(kernels):
    rows = ROWS.assign(gappy=ROWS.gappy.mask(ROWS.open))
    formula = "sales ~ area + ifelse(is.na(gappy), 0, gappy)"
    fits = pickle.loads(pickle.dumps(lw.fit_each(rows, formula, by="open")))
    for group, own in rows.groupby("open"):
        assert_close(fits.predict(own), lw.fit(own, formula).predict(own))
        assert fits[group].n == len(own)


def test_periods_order_the_rows_but_not_their_fitted_values():
    plain = lw.fit(ROWS, KINDS["periods"].formula)
    assert_close(answer("periods", "fitted"), plain.fitted())


@pytest.mark.parametrize("name", ["steps", "filled", "absorbed", "ridge", "positive", "selected"])
def test_nothing_is_learned_from_the_rows_that_are_scored(name):
    kind = KINDS[name]
    thirds = [ROWS[start : start + 60] for start in (0, 60, 120)]
    scores = [kind.fit(ROWS.drop(third.index)).score(third) for third in thirds]
    assert_close(kind.fit(ROWS, test=1 / 3, shuffle=False).test["mse"], scores[-1]["mse"])
    mse = np.average([score["mse"] for score in scores], weights=[score["n"] for score in scores])
    assert_close(kind.fit(ROWS, cv=3, shuffle=False).cv["mse"], mse)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": ROWS.w.to_numpy(), "se": "HC3"},
        {"frequency": ROWS.times.to_numpy(), "cv": "loo"},
        {"cluster": ROWS.firm.to_numpy(), "where": "x1 > 0"},
        {"time": ROWS.week.to_numpy(), "se": "HAC", "test": 0.2},
        {"penalty": lw.Lasso(), "cv": 3},
        {"positive": True},
        {"solver": lw.GradientDescent()},
    ],
    ids="+".join,
)
def test_a_sparse_matrix_is_its_dense_form(options):
    X = ROWS[["area", "staff", "gappy"]].to_numpy()
    X = X * (np.random.default_rng(2).random(X.shape) < 0.6)
    got, want = (lw.fit(own, ROWS.sales.to_numpy(), **options) for own in (sparse.csr_array(X), X))
    for call in ("coefficients", "statistics", "effects", "importance", "fitted"):
        assert_close(CALLS[call](got), CALLS[call](want), call)
    assert_close(got.predict(sparse.csr_array(X)), want.predict(X))


@pytest.mark.parametrize(
    ("more", "options", "reason"),
    [
        ("| firm", {"penalty": lw.Ridge(1)}, "penalty does not go with absorbed effects"),
        ("| firm", {"positive": True}, "positive does not go with absorbed effects"),
        ("| firm", {"criterion": "bic"}, "select does not go with absorbed effects"),
        ("| firm + year", {"cv": "loo"}, "cv='loo' does not go with"),
        ("+ poly(age, 2)", {"positive": True}, "positive bounds slopes"),
        ("+ area:zone", {"positive": True}, "positive bounds slopes"),
        ("", {"positive": True, "criterion": "bic"}, "positive does not go with select"),
        (
            "",
            {"positive": True, "solver": lw.GradientDescent()},
            "positive does not go with solver",
        ),
        ("", {"criterion": "bic", "se": "HC1"}, "select does not go with se"),
        ("", {"cv": "loo", "cluster": "firm"}, "cv='loo' does not go with cluster"),
        ("", {"cv": "loo", "penalty": lw.Ridge(1)}, "cv='loo' does not go with a penalty"),
        ("", {"cv": "loo", "time": "sold"}, "cv='loo' does not go with"),
        ("", {"cv": "loo", "criterion": "bic"}, "cv='loo' does not go with"),
    ],
)
def test_options_that_do_not_go_together(more, options, reason):
    with pytest.raises(lw.LeastwiseError, match=reason):
        Kind(more, options, {}).fit(ROWS)
