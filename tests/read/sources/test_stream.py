"""Streams and queries give the fit of the same rows in a frame."""

import sqlite3
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import support
from support import assert_same_fit, digits

import leastwise as lw
from leastwise.read.sources import stream

ROWS = support.shops(600).drop(columns="open").sort_values("zone", ignore_index=True)
ROWS.loc[:120, "age"] = np.nan
FORMULA = "sales ~ poly(area, 2) + age + zone"


def parts():
    return (ROWS[start : start + 100] for start in range(0, 600, 100))


def from_sqlite(folder):
    connection = sqlite3.connect(":memory:")  # which only this thread may use
    ROWS.to_sql("shops", connection, index=False)
    return pd.read_sql("select * from shops", connection, chunksize=100)


def from_adbc(folder):
    cursor = pytest.importorskip("adbc_driver_sqlite.dbapi").connect().cursor()
    cursor.adbc_ingest("shops", pa.Table.from_pandas(ROWS))
    cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": "150"})
    return cursor.execute("select * from shops") or cursor


def from_duckdb(folder):
    return pytest.importorskip("duckdb").from_arrow(pa.Table.from_pandas(ROWS))


SOURCES = {
    "pandas": lambda folder: parts(),
    "list": lambda folder: [*map(pl.from_pandas, parts())],
    "dicts": lambda folder: (part.to_dict("list") for part in parts()),
    "arrow": lambda folder: pa.Table.from_pandas(ROWS).to_reader(70),
    "sqlite": from_sqlite,
    "adbc": from_adbc,
    "duckdb": from_duckdb,
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1)
    monkeypatch.setattr(stream, "_MOST_HELD_BYTES", 20_000)


@pytest.mark.parametrize("options", [{}, {"se": "HAC", "test": 0.2}, {"cluster": "firm", "cv": 3}])
@pytest.mark.parametrize("name", SOURCES)
def test_the_same_fit(tmp_path, name, options):
    got, want = (
        lw.fit(SOURCES[name](tmp_path), FORMULA, **options),
        lw.fit(ROWS, FORMULA, **options),
    )
    assert_same_fit(got, want)
    assert got.rows()["row"].equals(want.rows()["row"])
    assert digits(*(fit.effects(by="year")["estimate"] for fit in (got, want))) >= 10
    predicted = want.predict(SOURCES[name](tmp_path), check_range=False)
    assert digits(predicted, want.predict(ROWS, check_range=False)) >= 12


def test_a_query_is_asked_only_for_the_columns_used():
    duckdb = pytest.importorskip("duckdb")
    query = duckdb.sql(
        """select i as "a ""b", i % 7 + i as y, error('read') as z from range(400000) t(i)"""
    )
    assert lw.fit(query, 'y ~ `a "b`').coef[1] == pytest.approx(1)
    with pytest.raises(lw.DataError, match=r"DuckDB could not run the query: .*read"):
        lw.fit(query.select("y, z::double as z"), "y ~ z")


def test_memory_does_not_grow_with_a_stream():
    def peak(chunks):
        rng = np.random.default_rng(0)
        frames = (dict(zip("xy", rng.normal(size=(2, 50_000)), strict=True)) for _ in range(chunks))
        tracemalloc.start()
        assert lw.fit(frames, "y ~ x", se="HC1").n == 50_000 * chunks
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(80) < 80 * 800_000 / 3


def test_a_stream_that_breaks_is_never_taken_as_ended():
    def broken():
        yield from parts()
        raise ConnectionError("lost")

    with pytest.raises(ConnectionError, match="lost"):
        lw.fit(broken(), FORMULA)


@pytest.mark.parametrize(
    ("chunks", "says"),
    [
        ([], "no rows left"),
        ([1, 2], "must give frames.*read_database"),
        ([ROWS, ROWS.drop(columns="area")], "no column 'area'"),
        ([ROWS, ROWS.assign(area="big")], "From row 600 on, column 'area' is text"),
    ],
)
def test_refusals(chunks, says):
    with pytest.raises(lw.DataError, match=says):
        lw.fit(iter(chunks), "sales ~ area")


@pytest.mark.parametrize("frame", [dict, pl.DataFrame])
def test_a_generator_may_refill_its_arrays(frame):
    rows = np.random.default_rng(0).normal(size=(2, 6000))

    def chunks():
        buffer = np.empty((2, 1000))
        for part in np.split(rows, 6, axis=1):
            buffer[:] = part
            yield frame({"x": buffer[0], "y": buffer[1]})

    assert lw.fit(chunks(), "y ~ x").coef == pytest.approx(np.polyfit(*rows, 1)[::-1], rel=1e-10)
