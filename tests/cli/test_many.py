"""The commands `each` and `rolling`, and the others when they are given a saved set of fits."""

import io

import polars as pl
import pytest
from support import digits

import leastwise as lw


@pytest.fixture(autouse=True)
def _files(shops, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated = pl.from_pandas(shops).with_columns(day=pl.date(2020, 1, 1) + pl.duration(days="day"))
    dated.write_csv("shops.csv")


def test_each(command, tmp_path):
    fits = lw.fit_each("shops.csv", "sales ~ area", by=["zone", "open"], se="HC1")
    words = "each", "shops.csv", "sales ~ area", "--by", "zone", "--by", "open", "--se", "HC1"
    assert command(*words, "--json").json() == fits.to_dict()
    outputs = "--output", "c.parquet", "--statistics", "s.csv", "--plot", "p.html"
    assert command(*words, *outputs).out == f"{fits}\n"
    assert pl.read_parquet("c.parquet").equals(fits.coefficients())
    assert pl.read_csv("s.csv")["n"].equals(fits.statistics()["n"])
    assert "Coefficients by group" in (tmp_path / "p.html").read_text("utf-8")
    assert "is an input" in command(*words, "--output", "shops.csv").err


def test_a_saved_set_predicts(command, tmp_path):
    assert not command("each", "shops.csv", "sales ~ area", "--by", "zone", "--save", "m.json").code
    want = lw.fit("shops.csv", "sales ~ area", where="zone == 'west'").intervals({"area": 50})
    (got,) = command("predict", "m.json", "zone=west", "area=50", "--json").json()
    assert digits([*got.values()], want.row(0)) > 11
    assert "Predicted sales" in command("predict", "m.json", "zone=west", "area=50").out
    (tmp_path / "new.csv").write_text("zone,area\nwest,50\nmoon,50\n,50\neast,\n")
    assert "3 rows" in command("predict", "m.json", "new.csv", "--output", "out.csv").err
    assert pl.read_csv("out.csv")["reason"].to_list() == [
        None,
        "the group 'moon' was not seen in training.",
        "the row's group is missing.",
        "'area' is missing.",
    ]
    done = command("update", "m.json", "shops.csv")
    assert (done.code, "a model for each group" in done.err) == (2, True)


def test_rolling(command, tmp_path, monkeypatch):
    want = lw.rolling("shops.csv", "sales ~ area", window="8w", time="day", by="zone")
    words = (
        "rolling",
        "shops.csv",
        "sales ~ area",
        "--window",
        "8w",
        "--time",
        "day",
        "--by",
        "zone",
    )
    last = want.row(-1, named=True)
    assert command(*words, "--json").json()[-1] == last | {"day": last["day"].isoformat()}
    assert pl.read_csv(io.StringIO(command(*words).out), try_parse_dates=True).equals(want)
    assert not command(*words, "--output", "w.parquet").code
    assert pl.read_parquet("w.parquet").equals(want)
    assert not command(*words, "--plot", "p.html").code
    assert "Rolling coefficients" in (tmp_path / "p.html").read_text("utf-8")
    counted = command("rolling", "shops.csv", "sales ~ area", "--window", 299, "--json").json()
    assert [(row["row"], row["n"]) for row in counted] == [(300, 299), (301, 299)]
