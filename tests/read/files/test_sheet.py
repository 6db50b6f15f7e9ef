"""Excel workbooks."""

import datetime as dt
import io
import zipfile

import pytest
import xlsxwriter
import xlwt
from reading import MARCH_1, SHOPS, read

from leastwise.errors import DataError


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "A title")
        sheet.write_row(2, 1, ["dose", "day", "ok", 2020, "text"])
        sheet.write_row(3, 1, [1.23456789012345e-12, dt.date(2024, 3, 1), True, 1.234, "1,5"])
        sheet.write_row(5, 1, [2, dt.datetime(2024, 3, 1, 6), False, 2.345, "2,5"])
        sheet.write_row(6, 1, ["Total", None, None, 3.579])
        book.add_worksheet("Old").write_column(0, 0, ["a", 5])
    found = read(path)
    assert found.columns == {
        "dose": [1.23456789012345e-12, 2],
        "day": [MARCH_1, MARCH_1 + 0.25],
        "ok": [True, False],
        "2020": [1.234, 2.345],
        "text": [1.5, 2.5],
    }
    assert found.lines == [4, 6]
    assert "sheet 'Data'" in found.notes
    assert "row 7 ('Total')" in found.notes
    assert read(path, sheet="old").columns == {"a": [5]}
    with pytest.raises(DataError, match=r"no sheet 'Date'. Did you mean 'Data'"):
        read(path, sheet="Date")


def test_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Shops")
    for j, (name, cells) in enumerate(SHOPS.items()):
        for i, cell in enumerate([name, *cells]):
            sheet.write(i, j, cell)
    book.save(tmp_path / "book.xls")
    assert read(tmp_path / "book.xls").columns == SHOPS


def test_durations_and_times_in_a_workbook_are_days(tmp_path):
    columns = {
        "[h]:mm:ss": [1.125, 100.25, 5000],
        "hh:mm": [0, 0.75, 1.25],
        "yyyy-mm-dd": [367, 368, 45352],
    }
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["span", "time", "day"])
        for j, (form, cells) in enumerate(columns.items(), 1):
            sheet.write_column(2, j, cells, book.add_format({"num_format": form}))
    found = read(tmp_path / "book.xlsx")
    assert [kind.type for kind in found.kinds.values()] == ["number", "number", "date"]
    assert (found.columns["span"], found.columns["time"]) == (
        [1.125, 100.25, 5000],
        [0, 0.75, 1.25],
    )
    assert found.columns["day"][-1] == MARCH_1


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#CALC!", "#GETTING_DATA"])
def test_error_cells_are_missing(tmp_path, error):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write_column(0, 1, ["y", 3])
        sheet.write_formula(2, 1, "=A1:A3", None, "#REF!")
    with zipfile.ZipFile(stream) as old, zipfile.ZipFile(tmp_path / "book.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#REF!", error.encode()))
    assert read(tmp_path / "book.xlsx").columns == {"x": [1, 2], "y": [3, None]}


@pytest.mark.parametrize("hide", ["hide", "very_hidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, hide):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for value, name in enumerate(["Old", "New"]):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["x", "y"])
            sheet.write_row(1, 0, [value, 5])
        sheet.activate()
        getattr(book.get_worksheet_by_name("Old"), hide)()
    assert read(path).columns["x"] == [1]
    assert read(path, sheet="Old").columns["x"] == [0]
