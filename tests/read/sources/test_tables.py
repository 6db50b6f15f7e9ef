"""Arrow's types and streams."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import assert_same_fit

import leastwise as lw

ODD = {
    "offset": pa.array(range(300), pa.timestamp("us", "+05:30")),
    "decimal256": pa.array([Decimal(10**45)] * 300, pa.decimal256(50, 2)),
    "list": pa.array([[1]] * 300),
    "bytes": pa.array([b"\xff"] * 300),
    "interval": pa.array([(1, 2, 3)] * 300, pa.month_day_nano_interval()),
}


def test_an_unused_column_never_fails_a_read(shops, tmp_path):
    table = pa.table({"area": shops.area, "sales": shops.sales, **ODD})
    pq.write_table(table.drop_columns("interval"), tmp_path / "a.parquet")
    on_arrow = table.to_pandas(types_mapper=pd.ArrowDtype)
    for data in (table, table.to_reader(), on_arrow, tmp_path / "a.parquet"):
        assert_same_fit(lw.fit(data, "sales ~ area"), lw.fit(shops, "sales ~ area"))


def test_duckdb_and_its_files_with_an_interval(shops, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    query = duckdb.from_df(shops[["area", "sales"]]).select("*, interval 3 day as wait")
    query.write_parquet(str(tmp_path / "a.parquet"))
    for data in (query, tmp_path / "a.parquet"):
        assert_same_fit(lw.fit(data, "sales ~ area"), lw.fit(shops, "sales ~ area"))
        with pytest.raises(lw.DataError, match="'wait'"):
            lw.fit(data, "sales ~ wait")


def test_an_ordinary_file_leaves_polars_as_strict_as_it_was(shops, tmp_path):
    shops.to_parquet(path := tmp_path / "a.parquet")
    script = (
        f"import leastwise, polars; leastwise.fit({str(path)!r}, 'sales ~ area'); "
        "polars.Series([0]).cast(polars.Datetime).dt.replace_time_zone('Mars')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "unable to parse time zone" in done.stderr


@pytest.mark.parametrize(
    "values",
    [
        pa.array([Decimal(i) for i in range(300)], pa.decimal256(50, 2)),
        pa.array([dt.date(1970, 1, 1) + dt.timedelta(i) for i in range(300)]),
        pa.array([86400 * i for i in range(300)], pa.timestamp("s", "+05:30")),
        pa.array([86400 * i for i in range(300)], pa.duration("s")),
    ],
    ids=lambda values: str(values.type),
)
def test_arrow_types_with_a_null(shops, values):
    table = pa.table(
        {"x": [None, *values[1:]], "y": shops.sales}, pa.schema({"x": values.type, "y": "f8"})
    )
    want = lw.fit({"x": [None, *range(1, 300)], "y": shops.sales}, "y")
    for data in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_same_fit(lw.fit(data, "y"), want)


def test_a_spent_reader_is_refused(shops):
    fit = lw.fit(reader := pa.table(shops).to_reader(), "sales ~ area")
    with pytest.raises(lw.DataError, match="only once"):
        fit.predict(reader)


def test_names_are_never_patterns(shops, tmp_path):
    frame = shops[["area", "zone", "sales"]].set_axis(["^a.*$", "*", "y"], axis=1)
    frame.to_csv(tmp_path / "a.csv", index=False), frame.to_parquet(tmp_path / "a.parquet")
    polars = pl.from_pandas(frame)
    for data in (polars, polars.lazy(), tmp_path / "a.csv", tmp_path / "a.parquet"):
        assert_same_fit(lw.fit(data, "y"), lw.fit(frame, "y"))
