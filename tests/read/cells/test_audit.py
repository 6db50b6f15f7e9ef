"""Faults that show only in a whole column."""

import pytest
from reading import LATE

from leastwise.errors import DataError


def test_percentages_among_plain_numbers_are_noted(column):
    assert "mixes percentages" in column(["45%", "0.5"]).notes


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(("code", "top"), [(-999, 50), (-200, 1500), (-9, 3), (-99.9, 30)])
def test_missing_codes(column, code, top):
    cells = [code, *(i % top for i in range(LATE)), code]
    with pytest.raises(DataError, match=f"'x' holds {code} in 2 rows.*--na={code}.*--na none"):
        column(cells)
    assert column(cells, na=(str(code),)).columns["x"].count(None) == 2
    assert column(cells, na=("none",)).columns["x"] == cells


@pytest.mark.parametrize(
    "cells",
    [[-1, 1] * 5, [-100, 0, 100] * 5, [-1, -1, *range(50)], [-200, -200, *range(-190, 0, 10)]],
)
def test_ordinary_negative_values_are_not_codes(column, cells):
    assert not column(cells).notes


def test_far_nines_are_noted(column):
    assert "9999 in 2 rows" in column([9999, 9999, *range(40)]).notes
    assert "-999 in 1 row" in column([-999, *range(40)]).notes


def test_letter_case(column):
    cells = ["West", "east", "west"]
    with pytest.raises(DataError, match=r"'West' / 'west'.*--fold-case.*--keep-case"):
        column(cells)
    assert column(cells, fold_case=True).columns["x"] == ["west", "east", "west"]
    assert column(cells, fold_case=False).columns["x"] == cells
    assert set(column(["é a", "e\u0301\xa0a "]).columns["x"]) == {"é a"}


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(
    "cells",
    [
        [-9999, -999, -999, -999, *range(50)],
        [-999, -999, *(i % 50 for i in range(LATE)), -9999, -999],
        [-999, -999, -999, -998, *range(50)],
        [-999] * 3,
        [-9999, -999, -999, -999],
    ],
    ids=["two codes", "far apart", "neighbours", "nothing else", "only codes"],
)
def test_a_repeated_code_is_never_hidden(column, cells):
    with pytest.raises(DataError, match=r"holds -999 in 3 rows.*--na=-999"):
        column(cells)


@pytest.mark.parametrize("value", [-99.13, -200, 999])
def test_an_ordinary_constant_is_no_code(column, value):
    assert not column([value] * 3).notes
