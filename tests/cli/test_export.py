import polars as pl
import pytest

import leastwise as lw


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("x,zone,y\n1,a,3.5\n2,b,5\n3,a,6\n4,b,9\n5,a,12\n")
    lw.fit("rows.csv", "log(y) ~ x + zone").save("model.json")
    return lw.load("model.json")


def test_the_options_reach_the_query(command, fit, tmp_path):
    options = {"table": "t", "dialect": "sqlite", "column": "c"}
    options |= {"scale": "model", "unseen": "average"}
    words = [f"--{key}={value}" for key, value in options.items()]
    assert command("export", "model.json", "model.sql", *words).code == 0
    assert (tmp_path / "model.sql").read_text() == fit.to_sql(**options) + "\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model.txt"], ".sql, .xlsx or .py"),
        (["model.py", "--table", "t"], "for a .sql file"),
        (["model.sql", "--unseen", "error"], "'null' or 'average'"),
        (["nowhere/model.xlsx"], "Cannot write"),
    ],
)
def test_bad_input_writes_nothing(command, fit, tmp_path, words, message):
    done = command("export", "model.json", *words)
    assert done.code == 2 and message in done.err
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", "rows.csv"}


def test_predictions_go_to_a_workbook(command, fit):
    assert command("predict", "model.json", "rows.csv", "--output", "out.xlsx").code == 0
    table = pl.read_excel("out.xlsx", columns=["y", "prediction"])
    assert table["y"].to_list() == [3.5, 5, 6, 9, 12]
    assert table["prediction"].to_list() == pytest.approx(fit.predict("rows.csv"), rel=1e-14)
