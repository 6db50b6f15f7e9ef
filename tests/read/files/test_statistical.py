"""The files of Stata, SPSS and SAS."""

import datetime as dt
import sys

import pandas as pd
import pytest
from reading import MARCH_1, read

from leastwise.errors import DataError

pyreadstat = pytest.importorskip("pyreadstat")

ROWS = pd.DataFrame(
    {
        "grade": [3, 1, 2, None],
        "age": [30.5, 99, 41, 99],
        "town": ["Bath", "", "York", "Bath"],
        "day": [dt.date(2024, 3, 1)] * 4,
    }
)
LABELS = {"grade": {1: "low", 2: "middle", 3: "high", 4: "unused"}, "age": {99: "refused"}}


@pytest.fixture(params=["write_dta", "write_sav"])
def survey(request, tmp_path):
    write = getattr(pyreadstat, request.param)
    write(ROWS, str(tmp_path / "survey"), variable_value_labels=LABELS)
    return tmp_path / "survey"


def test_labels_are_levels_in_the_order_of_their_codes(survey):
    found = read(survey, ["grade", "town", "day"])
    assert found.columns["grade"] == ["high", "low", "middle", None]
    assert found.kinds["grade"].order == ("low", "middle", "high")
    assert found.columns["town"] == ["Bath", None, "York", "Bath"]
    assert found.columns["day"] == [MARCH_1] * 4
    assert not found.notes


def test_a_column_with_some_labels_keeps_its_numbers(survey):
    found = read(survey, ["age"])
    assert found.columns["age"] == [30.5, 99, 41, 99]
    assert "99 is 'refused'" in found.notes
    found = read(survey, ["age"], na=("99",))
    assert (found.columns["age"], found.notes) == ([30.5, None, 41, None], "")


def test_values_that_spss_declares_missing(tmp_path):
    pyreadstat.write_sav(ROWS, str(tmp_path / "s.sav"), missing_ranges={"age": [99]})
    assert read(tmp_path / "s.sav", ["age"]).columns["age"] == [30.5, None, 41, None]


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_files_that_pandas_writes(tmp_path, version):
    rows = pd.DataFrame({"g": pd.Categorical(["b", "a", "b"], ["b", "a"]), "y": [1, 2, 4]})
    rows.to_stata(tmp_path / "s.dta", version=version, write_index=False)
    found = read(tmp_path)
    assert (found.columns, found.kinds["g"].order) == (rows.to_dict("list"), ("b", "a"))


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(ROWS[["age", "town"]], str(tmp_path / "s.xpt"))
    assert read(tmp_path / "s.xpt", ["age"]).columns == {"age": [30.5, 99, 41, 99]}


def test_a_cut_file_is_refused(survey):
    survey.write_bytes(survey.read_bytes()[:300])
    with pytest.raises(DataError, match="damaged"):
        read(survey)


def test_the_extra_is_named_if_it_is_absent(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"leastwise\[stata\]"):
        read(survey)
