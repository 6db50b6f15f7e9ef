import csv
import getpass
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from exported import CASES, LARGE, assert_same, case, large, new_rows

import leastwise as lw

TYPES = {pl.String: "TEXT", pl.Float64: "FLOAT8", pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN"}
TYPES |= {pl.Date: "DATE", pl.Datetime: "TIMESTAMP", pl.Int16: "SMALLINT"}


def definition(rows):
    def column(name, dtype):
        zone = "TZ" * bool(getattr(dtype, "time_zone", None))
        return '"{}" {}{}'.format(name.replace('"', '""'), TYPES[dtype.base_type()], zone)

    columns = ", ".join(column(*each) for each in rows.schema.items())
    return f'DROP TABLE IF EXISTS "new rows"; CREATE TABLE "new rows" ({columns});'


def run_duckdb(query, rows):
    with pytest.importorskip("duckdb").connect() as database:
        database.register("new rows", rows.to_arrow())
        result = database.sql(query).pl()
    return result.columns, result[:, -1].to_list()


def run_sqlite(query, rows):
    database = sqlite3.connect(":memory:")
    database.executescript(definition(rows))
    cells = rows.with_columns(pl.selectors.temporal().cast(str)).rows()
    database.executemany(f'INSERT INTO "new rows" VALUES ({",".join("?" * rows.width)})', cells)
    result = database.execute(query)
    names, values = [each[0] for each in result.description], [row[-1] for row in result]
    database.close()
    return names, values


@pytest.fixture(scope="module")
def run_postgresql():
    """A server of its own, which listens only on a socket in a temporary folder."""
    installed = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not (initdb := next(filter(None, installed), None)):
        pytest.skip("needs PostgreSQL")
    programs = Path(initdb).resolve().parent
    user = "nobody" if getpass.getuser() == "root" else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        own = {name: value for name, value in os.environ.items() if not name.startswith("PG")}

        def call(program, *words, script=None):
            options = {"user": user, "cwd": folder, "env": own, "encoding": "utf-8"}
            done = subprocess.run(
                [programs / program, *words], input=script, capture_output=True, **options
            )
            assert not done.returncode, done.stderr
            return done.stdout

        def run(query, rows):
            load = f'COPY "new rows" FROM STDIN (FORMAT csv, HEADER);\n{rows.write_csv()}\\.\n'
            script = f"SET client_encoding = UTF8; {definition(rows)}\n{load}{query};"
            words = "-h", folder, "-U", "test", "-Xq", "--csv", "-vON_ERROR_STOP=1", "postgres"
            names, *found = csv.reader(io.StringIO(call("psql", *words, script=script)))
            return names, [float(row[-1] or "nan") for row in found]

        call("initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-k {folder} -c listen_addresses= -F"
        call("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", settings)
        try:
            yield run
        finally:
            call("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@pytest.fixture(params=["duckdb", "sqlite", "postgresql"])
def predicted(request):
    """What a database makes of a fit's query."""
    dialect = request.param
    run = {"duckdb": run_duckdb, "sqlite": run_sqlite}.get(dialect)
    run = run or request.getfixturevalue("run_postgresql")

    def predict(fit, rows, **options):
        names, values = run(fit.to_sql("new rows", dialect, **options), rows)
        assert names == [*rows.columns, "prediction"]
        return values

    return predict


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_the_fit_does(predicted, name):
    fit, asked, expected = case(name)
    assert_same(predicted(fit, new_rows(), **asked), expected)


@pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
@pytest.mark.parametrize("name", LARGE)
def test_a_large_model_is_laid_out_to_fit(predicted, name):
    fit, rows = large(name)
    assert_same(predicted(fit, rows), fit.predict(rows))


def test_nan_is_missing(predicted):
    fit, rows = case("filled and strict")[0], pl.DataFrame({"x": [np.nan], "zone": ["east"]})
    assert_same(predicted(fit, rows), fit.predict(rows))


def test_a_time_with_no_zone_is_in_the_models(predicted):
    fit = case("zoned")[0]
    rows = new_rows().select(pl.col("zoned").dt.replace_time_zone(None))
    assert_same(predicted(fit, rows), fit.predict(rows))


def test_words_are_ordered_by_code_point(predicted):
    rows = pl.DataFrame({"w": ["a", "B", "é", "c", "Z", "b"], "y": [1.0, 2, 3, 5, 8, 13]})
    fit = lw.fit(rows, "y ~ I(w < 'b')")
    assert_same(predicted(fit, rows), fit.predict(rows))


def test_sqlite_reads_numbers_that_were_imported_as_text():
    fit, rows = case("log1p")[0], pl.DataFrame({"x": ["4.5", "", "NA", "4 kg"]})
    found = run_sqlite(fit.to_sql("new rows", "sqlite"), rows)[1]
    assert_same(found, fit.predict({"x": [4.5, None, None, None]}))


def test_sqlite_refuses_a_column_that_it_lacks():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run_sqlite(case("filled and strict")[0].to_sql("new rows", "sqlite"), new_rows()[["x"]])


def test_a_plain_model_is_a_plain_query():
    query = case("plain")[0].to_sql("sales.houses", column="guess")
    assert query.startswith("SELECT *, (") and query.endswith(' "guess"\nFROM "sales"."houses"')
    assert case("plain")[0].to_sql(["a.b"]).endswith('FROM "a.b"')


def test_names_that_a_database_would_confuse_are_refused():
    fit = lw.fit({"a": [1, 2, 3, 5], "A": [2, 1, 7, 1], "y": [1, 2, 4, 4]}, "y ~ a + A")
    with pytest.raises(lw.OptionError, match="'a' and 'A' for one column"):
        fit.to_sql("t", "sqlite")
    with pytest.raises(lw.OptionError, match="column="):
        fit.to_sql("t", "postgresql", column="a")
    with pytest.raises(lw.OptionError, match="not 'oracle'"):
        fit.to_sql("t", "oracle")


def test_too_many_steps_are_refused(monkeypatch):
    monkeypatch.setattr("leastwise.export.sql._MOST_STEPS", 3)
    with pytest.raises(lw.OptionError, match="the limit is 3"):
        case("bases")[0].to_sql("t", "sqlite")


@pytest.mark.parametrize("missing", ["drop", "fill"])
@pytest.mark.parametrize(("yes", "no"), [("Yes", "No"), ("t", "f")])
def test_yes_and_no_that_duckdb_loaded_as_booleans(yes, no, missing, shops, tmp_path):
    rows = shops.assign(open=np.where(shops.open, yes, no))
    rows.to_csv(path := tmp_path / "shops.csv", index=False)
    fit = lw.fit(path, f"sales ~ area * open + I(staff * (open == '{no}'))", missing=missing)
    with pytest.importorskip("duckdb").connect() as database:
        database.read_csv(str(path), dtype={"open": "BOOLEAN"}).create("shops")
        got = database.sql(fit.to_sql("shops", "duckdb")).pl()["prediction"].to_numpy()
    np.testing.assert_allclose(got, fit.predict(path), rtol=1e-12)
