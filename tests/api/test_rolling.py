"""Each window's fit is that of its rows alone, and each prediction is made from earlier rows."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
import support
from every_source import SOURCES
from polars.testing import assert_frame_equal
from support import digits, exact_fit, with_ones

import leastwise as lw
from leastwise.estimate import window_fits
from leastwise.passes import windows

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")


@pytest.fixture
def short_rounds(monkeypatch):
    """So that a few rows cross every seam."""
    monkeypatch.setattr(windows, "_ROUND", 34)
    monkeypatch.setattr(windows, "_EXPANDING_ROUND", 34)
    monkeypatch.setattr(window_fits, "_MOST_SUMS", 300)


def assert_window(row, rows, terms, formula, **options):
    want = lw.fit(rows, formula, **options)
    assert row["n"] == want.n
    if want.n < len(want.terms):
        assert all(row[term] is None for term in terms) and "Too few" in row["reason"]
        return
    assert all(row[term] is None for term in terms if term not in want.terms)
    assert digits([row[term] for term in want.terms], want.coef, want.se) >= 10
    assert digits([row[f"se({term})"] for term in want.terms], want.se) >= 10
    assert digits([row["r2"], row["sigma"]], [want.r2, want.sigma], 1e-3) >= 10


def predicted(earlier, row, formula, **options):
    try:
        fit = lw.fit(earlier, formula, **options)
        return fit.predict(row)[0] if fit.n >= len(fit.terms) else np.nan
    except lw.DataError:
        return np.nan


@pytest.mark.parametrize(
    ("formula", "window", "options"),
    [
        ("sales ~ area + staff", 12, {}),
        ("log(sales) ~ area * open + zone", 9, {"weights": "w"}),
        ("sales ~ 0 + zone + offset(area)", 7, {"frequency": "times"}),
        ("sales ~ area + zone", "expanding", {"weights": "w", "frequency": "times"}),
    ],
)
def test_windows_within_groups(formula, window, options, kernels, short_rounds):
    rows = support.shops(110)
    rows["g"], rows.loc[::23, "area"] = rows.firm % 2, np.nan
    table = lw.rolling(rows, formula, window=window, time="day", by="g", **options)
    used, size = rows.dropna().sort_values("day"), len(rows) if window == "expanding" else window
    assert table.height == len(used) - (0 if window == "expanding" else 2 * (window - 1))
    assert table.select("g", "day").rows() == sorted(table.select("g", "day").rows())
    for row in table.iter_rows(named=True):
        own = used[(used.g == row["g"]) & (used.day <= row["day"])]
        assert_window(row, own[-size:], table.terms, formula, **options)
        is_first = window != "expanding" and len(own) == size
        want = np.nan if is_first else predicted(own[:-1][-size:], own[-1:], formula, **options)
        assert digits([row["prediction"], row["actual"]], [want, own.sales.iloc[-1]]) >= 10


@pytest.mark.parametrize(
    ("window", "length"),
    [("10d", pd.Timedelta("10D")), ("1mo", pd.DateOffset(months=1)), ("expanding", None)],
)
def test_a_duration_takes_all_the_rows_of_its_times(window, length, short_rounds):
    rows = support.shops(120)
    rows["day"] = pd.Timestamp("2024-02-10") + pd.to_timedelta(rows.firm * 2, "D")
    rows = rows.sort_values("day", kind="stable")
    table, length = (
        lw.rolling(rows, "sales ~ area", window=window, time="day"),
        length or pd.Timedelta("999D"),
    )
    assert table["actual"].to_list() == rows.sales.tolist()

    def until(end):
        return rows[(rows.day > end - length) & (rows.day <= end)]

    for place, row in enumerate(table.iter_rows(named=True)):
        assert_window(row, until(row["day"]), table.terms, "sales ~ area")
        earlier = until(rows.day[rows.day < row["day"]].max())
        want = predicted(earlier, rows[place : place + 1], "sales ~ area")
        assert digits([row["prediction"]], [want]) >= 10


def test_a_row_is_not_predicted_from_another_of_its_time():
    rows = {"t": [1, 2, 3, 3, 3], "y": [1.0, 3.0, 50.0, 60.0, 70.0]}
    table = lw.rolling(rows, "y ~ 1", window=2, time="t")
    assert table["Intercept"].to_list() == [2, 26.5, 55, 65]
    assert table["prediction"].to_list() == [None, 2, 2, 2]


def test_days_are_those_of_the_calendar_when_the_clocks_change():
    days = pl.datetime_range(
        dt.date(2024, 3, 25), dt.date(2024, 4, 5), "1d", time_zone="Europe/Oslo", eager=True
    )
    table = lw.rolling({"day": days, "y": np.arange(12.0)}, "y ~ 1", window="3d", time="day")
    assert table["n"].to_list() == [1, 2, *[3] * 10]
    assert table["day"].equals(days)


@pytest.mark.parametrize("column", ["x", "y"])
def test_a_spike_leaves_no_trace(column, kernels):
    x, noise = np.random.default_rng(0).normal(size=(2, 90))
    calm = {"x": x, "y": 1 + x + noise}
    spiked = calm | {column: np.where(np.arange(90) == 39, 1e12, calm[column])}
    want, got = (lw.rolling(rows, "y ~ x", window=20) for rows in (calm, spiked))
    assert got.filter(pl.col("row") > 59).equals(want.filter(pl.col("row") > 59))
    for row in got.filter(pl.col("row").is_between(39, 58)).iter_rows(named=True):
        own = slice(row["row"] - 19, row["row"] + 1)
        exact = exact_fit(with_ones(spiked["x"][own]), spiked["y"][own])
        assert digits([row["Intercept"], row["x"]], exact.coef, exact.se) >= 10
        assert digits([row["se(Intercept)"], row["se(x)"]], exact.se) >= 10


@pytest.mark.parametrize("window", [15, "expanding"])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ t + I(t^2) + I(t^3)",
        "y ~ x + alike",
        "y ~ x + single",
        "y ~ x + rounded",
        "close ~ x + t",
        "y ~ narrow",
    ],
)
def test_hard_windows(formula, window, short_rounds):
    x, noise, other = np.random.default_rng(1).normal(size=(3, 50))
    rows = pd.DataFrame({"x": x, "y": x + noise, "t": 2000 + np.arange(50) / 12})
    rows = rows.assign(alike=x + 1e-8 * other, single=np.float32(x / 3), rounded=(x / 3).round(9))
    rows = rows.assign(close=2 * x + 1e-9 * noise, narrow=1e7 + 1e-3 * x)
    table = lw.rolling(rows, formula, window=window, min_rows=15)
    for row in table[::4].iter_rows(named=True):
        own = rows[: row["row"] + 1]
        assert_window(row, own[-15:] if window == 15 else own, table.terms, formula)


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_and_a_file_for_output(source, shops, tmp_path, short_rounds):
    frame = pl.from_pandas(shops).with_columns(day=pl.date(2020, 1, 1) + pl.duration(days="day"))
    options = {"window": "60d", "time": "day", "by": "open"}
    want, output = lw.rolling(frame, "sales ~ area + zone", **options), tmp_path / "out.parquet"
    data = SOURCES[source](frame.sort("day"), tmp_path)
    assert lw.rolling(data, "sales ~ area + zone", output=output, **options) == len(shops)
    got = pl.read_parquet(output).sort("open", "day").cast({"day": pl.Date})
    assert_frame_equal(got, pl.DataFrame(want), rel_tol=1e-9)


def test_close_times_as_a_predictor_are_solved_in_the_batch(monkeypatch):
    times = np.datetime64("2024-01-01T00:00:01") + 27 * np.arange(60).astype("m8[s]")
    rows = pd.DataFrame({"t": times, "y": np.random.default_rng(0).normal(size=60)})
    monkeypatch.delattr(window_fits._Chunk, "_solve_alone")
    table = lw.rolling(rows, "y ~ t", window=10)
    assert_window(table.row(-1, named=True), rows[-10:], table.terms, "y ~ t")


def test_a_late_time_that_is_not_whole_keeps_its_digits(tmp_path, short_rounds):
    times = [*range(100), 100.5]
    pl.DataFrame({"t": [*map(str, times)], "y": 1.0}).write_csv(path := tmp_path / "rows.csv")
    assert lw.rolling(path, "y ~ 1", window=1, time="t")["t"].to_list() == times


def test_periods_in_words_are_times():
    rows = {"month": ["Jan 2024", "Mar 2024", "Feb 2024", "May 2024"], "y": [1, 3, 2, 5]}
    table = lw.rolling(rows, "y ~ 1", window="2mo", time="month")
    assert table["month"].to_list() == ["Jan 2024", "Feb 2024", "Mar 2024", "May 2024"]
    assert table["Intercept"].to_list() == [1, 1.5, 2.5, 5]
    assert table.plot().data[-1].x[-1].startswith("2024-05-01")


def test_a_term_keeps_its_name_beside_ours(shops):
    table = lw.rolling(shops.assign(n=shops.area), "sales ~ day + n", window=50, time="day")
    assert table.columns[:4] == ["(day)", "Intercept", "day", "n"]
    assert set(table["(n)"]) == {50}


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("sales ~ poly(area, 2)", {}, "would see the future"),
        ("sales ~ area | firm", {}, "cannot absorb"),
        ("sales + age ~ area", {}, "one target"),
        ("sales ~ area", {"se": "HC3"}, "takes no se"),
        ("sales ~ area", {"missing": "fill"}, "takes no missing"),
        ("sales ~ area", {"window": 0}, "from 1 to"),
        ("sales ~ area", {"window": 2.5}, "whole number"),
        ("sales ~ area", {"window": "3M"}, "The units are"),
        ("sales ~ area", {"window": "6m"}, r"mo \(months\)"),
        ("sales ~ area", {"window": "3d"}, "add --time"),
        ("sales ~ area", {"window": "3d", "time": "day"}, "does not hold dates"),
        ("sales ~ area", {"window": 301}, "No window has 301 rows"),
        ("sales ~ area", {"window": 5, "min_rows": 6}, "from 1 to 5"),
        ("sales ~ area", {"where": "area < 0"}, "no usable rows"),
        ("sales ~ log(area - 30)", {}, "At row .* no finite value"),
    ],
)
def test_refusals(formula, options, words, shops, tmp_path):
    with pytest.raises(lw.LeastwiseError, match=words):
        lw.rolling(shops, formula, output=tmp_path / "out.csv", **options)
    assert not list(tmp_path.iterdir())


def test_too_many_open_rows_are_refused(shops, short_rounds, monkeypatch):
    monkeypatch.setattr(windows, "MOST_HELD_CELLS", 200)
    assert lw.rolling(shops, "sales ~ area", window="expanding").height == len(shops)
    with pytest.raises(lw.DataError, match="over 200 cells"):
        lw.rolling(shops, "sales ~ area", window=100)


def test_the_plot(shops):
    table = lw.rolling(shops, "sales ~ area", window=20, time="day", by="zone")
    lines = {line.name: line for line in table.plot("area").data}
    assert list(lines["west"].y) == table.filter(zone="west")["area"].to_list()
    with pytest.raises(lw.OptionError, match="Did you mean 'area'"):
        table.plot("aera")
