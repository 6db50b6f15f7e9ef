"""A column of text is judged as a whole, wherever its odd cell lies."""

import pytest
from reading import LATE, MARCH_1, listed, read

from leastwise.errors import DataError, LeastwiseError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files, open_typed
from leastwise.read.scan import scan
from leastwise.read.source import Kind, Request


def test_labels_may_be_anything(column):
    assert column([1, 2, "3+"], labels={"x"}).columns["x"] == ["1", "2", "3+"]
    assert column([1, 2, "None"], labels={"x"}).columns["x"] == ["1", "2", "None"]
    assert column([-999, -999, 1, 2], labels={"x"}).columns["x"] == [-999, -999, 1, 2]
    long = [2**60, 2**60 + 1]
    assert column(long, labels={"x"}).columns["x"] == long


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("7", "2.5"),
        ("7", "2,5"),
        ("7", "?"),
        ("7", "$1,200"),
        ("7", "1,200"),
        ("7", "seven"),
        ("7", str(2**60)),
        ("1.234", "2,5"),
        ("1,234", "2.5"),
        ("1.5", "2,5"),
        ("", "2.5"),
        ("", "west"),
        ("west", "Köln"),
        ("west", "West"),
        ("true", "maybe"),
        ("01/02/2024", "13/02/2024"),
        ("02/02/2024", "01/02/2024"),
        ("2024-03-01", "soon"),
    ],
)
@pytest.mark.parametrize("labels", [set(), {"x"}])
def test_a_late_cell_means_what_an_early_one_does(column, usual, odd, labels):
    def outcome(row):
        cells = [usual] * LATE
        cells.insert(row, odd)
        try:
            found = column(cells, labels=labels)
        except DataError as error:
            return str(error).replace(f"line {row + 2}:", "its line:")
        return found.kinds["x"].type, found.columns["x"].pop(row), found.columns["x"]

    assert outcome(LATE - 100) == outcome(5)


@pytest.mark.usefixtures("small_parts")
def test_words_at_the_top_do_not_make_a_number_column_text(column):
    with pytest.raises(DataError, match="line 2: 'unknown' is not a number"):
        column(["unknown"] * 1500 + list(range(1500)))


def test_only_the_columns_in_use_are_judged(save):
    path = save("x,a,a,b\n1,2,3,4\n2,3,4,four\n")
    assert read(path, ["x"]).columns == {"x": [1, 2]}
    with pytest.raises(DataError, match=r"duplicate.*'a'"):
        read(path, ["a"])


@pytest.mark.parametrize(
    ("cell", "expected", "value"),
    [
        ("1.200", Kind("number", decimal=","), 1200),
        ("1,200", Kind("number", decimal=","), 1.2),
        ("1,200", Kind("number", decimal="."), 1200),
        ("1.5", Kind("number", decimal=","), 1.5),
        ("01/03/2024", Kind("date", day_first=True), MARCH_1),
        ("03/01/2024", Kind("date", day_first=False), MARCH_1),
        ("2024-03-01", Kind("date", day_first=True), MARCH_1),
        ("007", Kind("text"), "007"),
        ("?", Kind("text"), "?"),
        ("?", Kind("number"), None),
    ],
)
def test_new_rows_are_read_as_the_training_rows_were(column, cell, expected, value):
    assert column([cell], expected={"x": expected}).columns["x"] == [value]
    typed = open_typed({"x": [cell]}, Reading())
    assert read(typed, expected={"x": expected}).columns["x"] == [value]


def test_typed_values():
    assert read(open_typed({"a": ["1", "2"], "b": ["w"]}, Reading())).columns["b"] == ["w", "w"]
    with pytest.raises(LeastwiseError, match="'x', the values given: 'big' is not a number"):
        read(open_typed({"x": ["big"]}, Reading()), expected={"x": Kind("number")})
    with pytest.raises(LeastwiseError, match=r"row 2 of .*'2013' is not a date like 2024[^']*$"):
        read(open_typed({"x": ["2013-01-01", "2013"]}, Reading()), expected={"x": Kind("date")})
    with pytest.raises(LeastwiseError, match="one value or 3"):
        open_typed({"a": ["1", "2"], "b": ["1", "2", "3"]}, Reading())


def test_cells_are_kept_and_faults_listed(save):
    source = open_files(save('id,x\n007," $1,200"\n008,big\n009,NA\n'), Reading())
    kinds = source.kinds(["x"], expected={"x": Kind("number", decimal=".")})
    (batch,) = scan(source, Request(kinds, cells=True), lambda batch: [batch])
    assert batch.cells.rows() == [("007", " $1,200"), ("008", "big"), ("009", "NA")]
    assert listed(batch["x"]) == [1200, None, None]
    assert batch.faults == {1: "'big' in 'x' is not a number"}
    assert batch.from_text


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(("usual", "odd"), [("1.1", "1.10"), ("1", "01"), ("100", "1E2")])
def test_labels_that_are_the_same_number_stay_apart(column, usual, odd):
    for cells in [usual, odd, "2"], ["2", *[usual] * LATE, odd]:
        found = column(cells, labels={"x"})
        assert found.columns["x"] == cells
        assert f"'{odd}'" in found.notes


def test_labels_with_one_spelling_each_stay_numbers(column):
    assert column(["4", "4.0", "4.00", "5"], labels={"x"}).columns["x"] == [4, 4, 4, 5]
    assert column(["01", "2.50", "4", "4.0"], labels={"x"}).columns["x"] == [1, 2.5, 4, 4]


@pytest.mark.usefixtures("small_parts")
def test_late_long_labels_keep_their_digits(column):
    for expected in (None, {"x": Kind("number")}):
        cells = [*range(LATE), 2**60, 2**60 + 1]
        assert column(cells, labels={"x"}, expected=expected).columns["x"] == cells


def test_a_date_that_is_a_label_is_a_date(column):
    assert column(["2024-03-01", "NA"], labels={"x"}).columns["x"] == [MARCH_1, None]
    assert column(["2024-03-01", "never"], labels={"x"}).kinds["x"].type == "text"


def test_with_no_missing_codes_na_and_none_are_words(column):
    assert column(["NA", "none", ""], na=("none",)).columns["x"] == ["NA", "none", None]
    assert column([1, "NA", "None"], na=("none",)).columns["x"] == [1, None, None]
    with pytest.raises(DataError, match="'none' is not a number"):
        column([1, 2, "none"], na=("none",))


@pytest.mark.parametrize("years", [range(1975, 2025), range(1950, 1969), [1999, 2000]])
def test_years_of_two_digits_that_fall_together(column, years):
    days = column([f"6/15/{year % 100:02}" for year in years]).columns["x"]
    assert days[-1] - days[0] == pytest.approx(365.25 * (years[-1] - years[0]), abs=1)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("form", ["6/15/{:02}", "15-Jun-{:02}", "6/15/{:02} 10:00+0100"])
@pytest.mark.parametrize("years", [range(1940, 2006), [1960, 1975], [1970] * LATE + [1968]])
def test_years_of_two_digits_that_would_be_split_are_refused(column, years, form):
    with pytest.raises(DataError, match=r"'x' has years of two digits.*four digits"):
        column([form.format(year % 100) for year in years])


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("cell", ["1.15292E+18", "1,15292E+18", "1.152921504606847e+18"])
def test_labels_that_were_saved_without_their_digits_are_refused(column, cell):
    for cells in [cell, 5], [*range(LATE), cell]:
        with pytest.raises(DataError, match="lost its last digits"):
            column(cells, labels={"x"})
    assert column([cell, "2"]).columns["x"] == [float(cell.replace(",", ".")), 2]


def test_labels_that_excel_has_shortened_are_refused(column):
    with pytest.raises(DataError, match=r"'4.01234E\+12' is a label"):
        column(["4.01234E+12", "4.01234E+12"], labels={"x"})
    assert column(["1.5e+11", "2e+11"], labels={"x"}).columns["x"] == [1.5e11, 2e11]
