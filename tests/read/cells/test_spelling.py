"""How people spell numbers, dates and missing values."""

import pytest
from reading import MARCH_1, read

from leastwise.errors import DataError
from leastwise.read.cells.zones import parse_date
from leastwise.read.source import Kind


def test_missing_values(column):
    gaps = ["", "NA", "N/A", "NaN", "null", "?", ".", "-", "#N/A", "None"]
    assert column([1, *gaps]).columns["x"] == [1] + [None] * len(gaps)
    levels = column(["a", "None", "?", "NA", "", "unknown"], na=("unknown",)).columns["x"]
    assert levels == ["a", "None", "?", None, None, None]
    assert column([1, "-999.0", "lost"], na=("-999", "lost")).columns["x"] == [1, None, None]
    assert column(["", "NA"]).kinds["x"] == Kind("empty")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1 234,5", "2\u202f000", "1,5E-3"], [1234.5, 2000, 0.0015]),
        (["1'234.5"], [1234.5]),
        (["$1,200", "-$5", "($3)", "$ (4)"], [1200, -5, -3, -4]),
        (["12 €", "€7"], [12, 7]),
        (["45%", "-2.5 %"], [45, -2.5]),
        (["(300)", "−2", "+4", "5-"], [-300, -2, 4, -5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells).columns["x"] == values


def test_an_ambiguous_mark_is_settled_by_the_file_or_the_user(save, column):
    assert read(save("x;y\n1.234;0,5\n2.500;1,5\n")).columns["x"] == [1234, 2500]
    assert read(save('x,y\n"1,234",0.5\n"2,500",1.5\n')).columns["x"] == [1234, 2500]
    with pytest.raises(DataError, match=r"'x', line 3: '1,200'.*--decimal"):
        column([5, "1,200"])
    assert column([5, "1,200"], decimal=",").columns["x"] == [5, 1.2]
    assert column([5, "1,200"], decimal=".").columns["x"] == [5, 1200]


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ([1.5, 2.5, "3,5"], "line 4: '3,5' has another decimal mark"),
        (["$5", "6 €"], "mixes '\\$' and '€'"),
        ([1, 2, "12 kg", 3], "'x', line 4: '12 kg' is not a number.*C\\(\\)"),
        ([1, 2, "1,23,4"], "'1,23,4' is not a number"),
        ([f"{i} kg" for i in range(30)], "line 2: '0 kg' is not a number"),
        (["2024-03-01", "2024-02-30"], "'2024-02-30' is not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4: '01/15/2024' has the month first"),
        (["01/02/2024", "03/04/2024"], "--day-first or --month-first"),
        ([1, 2, "\x1b[2J"], r"'\\x1b\[2J'"),
    ],
)
def test_cells_that_cannot_be_trusted(column, cells, problem):
    with pytest.raises(DataError, match=problem):
        column(cells)


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        ("2024-03-01", 0),
        ("2024/3/1", 0),
        ("1 March 2024", 0),
        ("01-Mar-24", 0),
        ("Mar 1, 2024", 0),
        ("13.03.2024", 12),
        ("13-03-2024", 12),
        ("3/13/24", 12),
        ("2024-03-01 06:00", 0.25),
        ("2024-03-01T12:00:00.000Z", 0.5),
        ("2024-03-01T00:30:00-05:30", 0.25),
        ("2024-03-01T06:00:00+0600", 0),
        ("3/13/2024 6:00:00 PM", 12.75),
        ("3/13/2024 12:00 AM", 12),
    ],
)
def test_dates(column, cell, days):
    found = column([cell])
    assert (found.kinds["x"].type, found.columns["x"]) == ("date", [MARCH_1 + days])


def test_day_and_month(column):
    assert column(["01/03/2024", "13/03/2024"]).columns["x"][0] == MARCH_1
    assert column(["01/03/2024"], day_first=True).columns["x"] == [MARCH_1]
    assert column(["03/01/2024"], day_first=False).columns["x"] == [MARCH_1]
    assert [parse_date(t) for t in ("2024-03-01", "01/03/2024", "west")] == [MARCH_1, None, None]


def test_times_and_short_lists_of_terms_are_text(column):
    assert column([f"{hour:02}.00.00" for hour in range(24)]).kinds["x"] == Kind("text")
    assert column(["36 months", "60 months"] * 20).kinds["x"] == Kind("text")


def test_booleans(column):
    found = column(["TRUE", "false", "", "True"])
    assert (found.kinds["x"].type, found.columns["x"]) == ("boolean", [True, False, None, True])
