import datetime as dt
import math
import zipfile
from decimal import Decimal

import polars as pl
import pytest

from leastwise.errors import DataError, FileError
from leastwise.write.output import Output
from leastwise.write.tables import write_table


def written(tmp_path, *frames):
    write_table(frames, Output(tmp_path / "out.xlsx", ()))
    return pl.read_excel(tmp_path / "out.xlsx", drop_empty_rows=False)


def test_values_keep_their_types(tmp_path):
    day, time = dt.date(2024, 3, 1), dt.datetime(2024, 3, 1, 7, 30)
    frame = pl.DataFrame(
        {"x": [0.25, None], "n": [1, 2], "ok": [True, False], "day": day, "at": time}
    )
    assert written(tmp_path, frame, frame).rows() == frame.rows() * 2


def test_text_stays_text(tmp_path):
    words = ["=1+1", "{=A1}", "http://a.b", "<r><t>a</t></r>", "<r>&</r>", "007", "a&<b", "TRUE"]
    frame = pl.DataFrame({"=A1": words, "<r>x</r>": words})
    assert written(tmp_path, frame).equals(frame)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    "value",
    [
        2**62 + 1,
        Decimal("1234567890.1234567"),
        math.inf,
        dt.date(1850, 1, 1),
        dt.datetime(2024, 3, 1, tzinfo=dt.UTC),
    ],
)
def test_what_excel_would_change_is_text(tmp_path, value):
    assert written(tmp_path, pl.DataFrame({"x": [value]})).item() == str(value)


@pytest.mark.parametrize(
    ("words", "cells"),
    [
        (["1.50", "-2"], [1.5, -2]),
        (["1.234", "0.5"], [1.234, 0.5]),
        *((words, words) for words in (["1.234", "12"], ["1.1", "1.10"], ["7", "007"], ["1", "a"])),
    ],
)
def test_text_becomes_numbers_only_if_it_plainly_is(tmp_path, words, cells):
    assert written(tmp_path, pl.DataFrame({"x": words}))["x"].to_list() == cells


@pytest.mark.parametrize(
    ("columns", "limit"),
    [
        ({"x": range(1_048_576)}, "1,048,576 rows"),
        ({str(k): [] for k in range(16_385)}, "16,384 columns"),
        ({"x": ["a" * 32_768]}, "32,767 characters"),
    ],
)
def test_nothing_is_cut_short(tmp_path, columns, limit):
    with pytest.raises(FileError, match=limit):
        written(tmp_path, pl.DataFrame(columns))
    assert not [*tmp_path.iterdir()]


def test_a_failure_keeps_the_old_file(tmp_path):
    def frames():
        yield pl.DataFrame({"x": [1]})
        raise DataError("bad")

    (path := tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(DataError, match="bad"):
        write_table(frames(), Output(path, ()))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
