"""Text and labels in a source whose columns have types."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from every_source import FRAMES
from reading import MARCH_1, read

import leastwise as lw
from leastwise.options.reading import Reading
from leastwise.read.source import Kind
from leastwise.read.sources import lazy
from leastwise.read.sources.open import open_source


@pytest.fixture(params=["polars", "pandas", "lazy", "dask", "parquet files"])
def stored(request, tmp_path):
    """Read these values as the column x of a typed source."""

    def stored(values, labels=frozenset(), expected=None, **options):
        data = FRAMES[request.param](pl.DataFrame({"x": values}), tmp_path)
        return read(open_source(data, Reading(**options)), ["x"], labels, expected)

    return stored


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["130", "?", "95"], [130, None, 95]),
        (["130", "NA", None], [130, None, None]),
        (["1.5", "-2", " 3"], [1.5, -2, 3]),
        (["$1,200", "($3)", ""], [1200, -3, None]),
        (["2024-03-01", "2024-03-02 06:00", "-"], [MARCH_1, MARCH_1 + 1.25, None]),
        (["13/03/2024", "01/03/2024", "1 March 2024"], [MARCH_1 + 12, MARCH_1, MARCH_1]),
    ],
)
def test_text_that_spells_figures_is_read_as_in_a_file(stored, cells, values):
    found = stored(cells)
    assert found.columns["x"] == values
    assert "inside C()" in found.notes


@pytest.mark.parametrize(
    "cells",
    [
        ["10", "9", "1"],
        ["02134", "?", "10001"],
        ["1", "2", "3+"],
        ["NA", "West", "west"],
        ["36 months", "60 months", "May"],
        ["?", "-", "?"],
    ],
)
def test_codes_and_words_stay_as_they_are(stored, cells):
    found = stored(cells)
    assert (found.columns["x"], found.notes) == (cells, "")


def test_a_label_keeps_its_text_unless_it_is_a_date(stored):
    for cells in ["1.50", "?", "$3"], ["01/02/2024", "03/04/2024", "01/02/2024"]:
        assert stored(cells, {"x"}).columns["x"] == cells
    assert stored(["2024-03-01"] * 3, {"x"}).columns["x"] == [MARCH_1] * 3


def test_the_options_for_cells_apply(stored):
    assert stored(["1", "lost", "3"], na=("lost",)).columns["x"] == [1, None, 3]
    assert stored(["none", "NA", "a"], na=("none",)).columns["x"] == ["none", "NA", "a"]
    assert stored(["1,200"] * 3, decimal=",").columns["x"] == [1.2] * 3
    assert stored(["01/03/2024"] * 3, day_first=True).columns["x"] == [MARCH_1] * 3
    trained = {"x": Kind("date", day_first=True)}
    assert stored(["01/03/2024"] * 3, expected=trained).columns["x"] == [MARCH_1] * 3
    assert stored(["1.5", "2", "3"], expected={"x": Kind("text")}).columns["x"][0] == "1.5"


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ([*map(str, range(60)), "about 40"], r"row \d+: 'about 40' is not a number.*C\(\)"),
        (["01/02/2024"] * 3, "day_first=True"),
        (["$5", "$6", "7 €"], r"mixes '\$' and '€'"),
        ([f"6/15/{year}" for year in range(50, 99)], "four digits"),
    ],
)
def test_what_a_file_would_refuse_is_refused(stored, cells, problem):
    with pytest.raises(lw.DataError, match=problem):
        stored(cells)


def test_a_late_cell_means_what_an_early_one_does(stored, monkeypatch):
    monkeypatch.setattr(lazy, "_ROWS", 700)
    assert stored(["7"] * 3000 + ["2.5"]).columns["x"] == [7] * 3000 + [2.5]
    assert stored([None] * 3000 + ["2024-03-01"]).columns["x"][-1] == MARCH_1


def test_a_missing_code_does_not_cost_long_labels_their_digits(stored):
    ids = [2**60, -1, 2**60 + 1]
    assert stored(ids, {"x"}, na=("-1",)).columns["x"] == [2**60, None, 2**60 + 1]


@pytest.mark.parametrize(
    "ids",
    [
        [2**60, float("nan"), 2**60 + 1],
        [Decimal(2**60), None, Decimal(2**60 + 1)],
        np.ma.masked_equal([2**60, 0, 2**60 + 1], 0),
        pd.array([2**60, None, 2**60 + 1], "Int64"),
    ],
)
def test_long_labels_beside_a_table(ids):
    source = open_source(np.ones((3, 1)), Reading(), {"id": ids})
    assert read(source, ["id"], {"id"}).columns["id"] == [2**60, None, 2**60 + 1]


@pytest.mark.parametrize(("dtype", "first"), [("f8", 2**60), ("f4", 2**25)])
def test_labels_that_a_float_has_already_merged_are_refused(shops, dtype, first):
    with pytest.raises(lw.DataError, match=r"'firm' holds labels.*Int64"):
        lw.fit(shops.assign(firm=(shops.firm + first).astype(dtype)), "sales ~ area | firm")


def test_a_declared_factor_is_never_read_as_figures():
    frame = pd.DataFrame(
        {"x": pd.Categorical(["1.5", "2.5"]), "y": pd.Categorical(["2024-03-01"] * 2)}
    )
    for data in (frame, pl.from_pandas(frame)):
        assert {kind.type for kind in read(open_source(data, Reading())).kinds.values()} == {"text"}


def test_objects_as_a_spreadsheet_reader_gives_them():
    day, hour = dt.datetime(2024, 3, 1), dt.timedelta(hours=6)
    cells = {"x": [130, "?", 1.5], "day": [day, "-", day], "span": [hour, None, hour]}
    found = read(open_source(pd.DataFrame(cells, dtype=object), Reading())).columns
    assert [*found.values()] == [[130, None, 1.5], [MARCH_1, None, MARCH_1], [0.25, None, 0.25]]


def test_a_missing_code_among_dates_is_a_date(stored):
    days = [dt.date(1900, 1, 1), dt.date(1970, 1, 1), dt.date(2024, 3, 1)]
    assert stored(days, na=("0", "1900-01-01")).columns["x"] == [None, 0, MARCH_1]


def test_categories_that_are_numbers_are_a_factor_in_arrow_too(shops):
    frame = shops.astype({"staff": "category"})
    assert lw.fit(pa.table(frame), "sales ~ staff").terms == lw.fit(frame, "sales ~ staff").terms


def test_a_float_among_decimal_labels_keeps_its_exponent():
    fit = lw.fit({"g": [Decimal("0.00"), 1.5e-10] * 3, "y": range(6)}, "y ~ C(g)")
    assert fit.terms == ("Intercept", "C(g)[1.5e-10]")
