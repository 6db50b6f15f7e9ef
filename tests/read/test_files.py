"""Files as people save them, read through the same calls that a fit makes."""

import csv
import datetime as dt
import gc
import gzip
import io
import pickle
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from leastwise.errors import DataError, FormulaError, LeastwiseError, OptionError
from leastwise.read.files import open_files, open_typed, parquet, parse_date, text
from leastwise.read.labels import Labels
from leastwise.read.scan import scan
from leastwise.read.source import Kind, Reading, Request, Source, settled

MARCH_1 = (dt.date(2024, 3, 1) - dt.date(1970, 1, 1)).days
SHOPS = {"área": [1.5, -20.0, 3.25], "zone": ["São Paulo", "Köln", "west"], "y": [7, 8, 9]}
CLEAN = "área,zone,y\n1.5,São Paulo,7\n-20,Köln,8\n3.25,west,9\n"


@dataclass
class Result:
    columns: dict
    kinds: dict
    notes: str
    lines: list


def listed(column):
    if isinstance(column, Labels):
        return [None if code < 0 else column.levels[code] for code in column.codes]
    return [None if value != value else value for value in column.tolist()]


def read(source, names=None, labels=frozenset(), expected=None, **reading):
    if not isinstance(source, Source):
        source = open_files(source, Reading(**reading))

    def work(batch):
        columns = {name: listed(column) for name, column in batch.columns.items()}
        positions = (batch.origin.start + batch.rows).tolist()
        return columns, batch.origin.numbers(batch.rows).tolist(), positions

    def job():
        kinds = source.kinds(names or source.names, labels, expected)
        return kinds, scan(source, Request(kinds, positions=True), work)

    kinds, (columns, lines, positions) = settled(source, job)
    assert positions == list(range(source.count()))
    assert len(set(source.notes)) == len(source.notes)
    return Result(columns, kinds, " ".join(source.notes), lines)


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def column(save):
    """Read these cells as the column x of a file."""

    def column(cells, **options):
        path = save("x\ty\n" + "".join(f"{cell}\t{i % 2}\n" for i, cell in enumerate(cells)))
        return read(path, ["x"], **options)

    return column


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 2048)
    monkeypatch.setattr(parquet, "CELLS_A_SLICE", 1)


SAME_TABLE = {
    "commas": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": "área  zone       y\n 1.5  São Paulo  7\n -20  Köln       8\n3.25  west       9\n",
    "aligned, decimal commas": "área  zone  y\n1,5  São Paulo  7\n-20,0  Köln  8\n3,25  west  9\n",
    "spaces and quotes": '# área zone y\n1.5 "São Paulo" 7\n-20 Köln 8\n3.25 west 9\n',
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no BOM": CLEAN.encode("utf-16-le"),
    "UTF-16 in gzip": gzip.compress(CLEAN.encode("utf-16")),
    "Windows-1252": CLEAN.encode("cp1252"),
    "titles": "Shops, by zone\nPrinted,2024-03-01\n\n" + CLEAN,
    "padded titles": "Shops,,\n,,\n" + CLEAN,
    "many comments": "# a remark\n" * 150 + CLEAN,
    "blank rows": CLEAN.replace("7\n", "7\n\n,,\n  \n") + "\n\n",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separators on rows": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "spaces": CLEAN.replace(",", " , "),
    "ruled": CLEAN.replace("y\n", "y\n----,----,----\n"),
    "footnotes": CLEAN + "\nSource: our own survey, 2024\n* provisional\n",
    "padded footnote": CLEAN + "All figures are provisional,,\n",
    "ruled footnotes": CLEAN + '________\n"Since 2011 the figures\nare rounded"\n© An office\n',
    "totals": CLEAN + "-15.25,Total,24\n",
    "totals, means and notes": CLEAN + "-15.25,Sum,24\n-5.08,Average,8\n\nNote: rounded\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_table(save, form):
    assert read(save(SAME_TABLE[form])).columns == SHOPS


def test_what_is_left_out_is_noted_and_lines_keep_their_numbers(save):
    found = read(save("Shops\n\n" + CLEAN.replace("7\n", "7\n\n") + "-15.25,Total,24\n* note\n"))
    assert found.lines == [4, 6, 7]
    assert "starts at line 3" in found.notes
    assert "line 8 ('Total')" in found.notes
    assert "line 9: '* note'" in found.notes


def test_years_can_be_headings(save):
    path = save('"Source","Bank",\n\n"Land","1990","2000",\n"A","1.5","2",\n"B","3","",\n')
    assert read(path).columns == {"Land": ["A", "B"], "1990": [1.5, 3], "2000": [2, None]}


@pytest.mark.parametrize("content", [",x\na,1\nb,2\n", '"x"\n"a" 1\n"b" 2\n', "x\na\t1\nb\t2\n"])
def test_row_labels_have_an_empty_name(save, content):
    assert read(save(content)).columns == {"": ["a", "b"], "x": [1, 2]}


def test_names_are_never_patterns_and_cells_never_compressed(save):
    path = save("*,^a$\nx^2,1\nx^3,2\n")
    assert read(path).columns == {"*": ["x^2", "x^3"], "^a$": [1, 2]}


def test_one_column(save):
    assert read(save("x\n1\n\n2.5\n")).columns == {"x": [1, 2.5]}
    assert read(save("x\n1,5\n2,25\n")).columns == {"x": [1.5, 2.25]}


def test_a_quote_inside_a_cell_is_text(save):
    path = save('x,size\n1,5" disk\n2,small\n3,8" disk\n')
    assert read(path).columns["size"] == ['5" disk', "small", '8" disk']


def test_standard_input_is_spooled_and_removed(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    source = open_files("-", Reading())
    assert read(source).columns == SHOPS
    assert source.paths == ()
    with pytest.raises(OptionError, match="standard input"):
        next(source.parts(Request({}, remote=True)))
    assert list(tmp_path.iterdir())
    del source
    gc.collect()
    assert not list(tmp_path.iterdir())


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


def test_percentages_among_plain_numbers_are_noted(column):
    assert "mixes percentages" in column(["45%", "0.5"]).notes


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


def test_labels_may_be_anything(column):
    assert column([1, 2, "3+"], labels={"x"}).columns["x"] == ["1", "2", "3+"]
    assert column([1, 2, "None"], labels={"x"}).columns["x"] == ["1", "2", "None"]
    assert column([-999, -999, 1, 2], labels={"x"}).columns["x"] == [-999, -999, 1, 2]
    long = [str(2**60), str(2**60 + 1)]
    assert column(long, labels={"x"}).columns["x"] == long


LATE = 3000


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


@pytest.mark.usefixtures("small_parts")
def test_a_late_accent_in_windows_text(save):
    path = save(("x,zone\n" + "1,west\n" * 12000 + "2,Köln\n").encode("cp1252"))
    assert read(path).columns["zone"][-1] == "Köln"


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


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("label", ["Total", "Yhteensä", ""])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_totals_of_a_long_file(save, label, pack):
    rows = "".join(f"{1000 + i},{i},2\n" for i in range(LATE))
    found = read(save(pack(f"id,x,y\n{rows}{label},{sum(range(LATE))},{2 * LATE}\n".encode())))
    assert found.columns["x"] == list(range(LATE))
    assert f"totals under the table, from line {LATE + 2}" in found.notes


def test_a_firm_called_total_is_data(save):
    found = read(save("firm,year,y\nBP,2020,5\nShell,2020,7\nTotal,2020,4\n"))
    assert found.columns["y"] == [5, 7, 4]
    assert "Kept line 4 ('Total')" in found.notes


def test_letter_case(column):
    cells = ["West", "east", "west"]
    with pytest.raises(DataError, match=r"'West' / 'west'.*--fold-case.*--keep-case"):
        column(cells)
    assert column(cells, fold_case=True).columns["x"] == ["west", "east", "west"]
    assert column(cells, fold_case=False).columns["x"] == cells
    assert set(column(["é a", "e\u0301\xa0a "]).columns["x"]) == {"é a"}


def test_names_match_in_another_case_or_form(save):
    source = open_files(save("Área,ab,AB\n1,2,3\n"), Reading())
    assert (source.match("a\u0301REA"), source.match("AB")) == ("Área", "AB")
    with pytest.raises(FormulaError, match="fits the columns 'ab' and 'AB'"):
        source.match("Ab")
    with pytest.raises(FormulaError, match="no column 'z'"):
        source.match("z")


def test_only_the_columns_in_use_are_judged(save):
    path = save("x,a,a,b\n1,2,3,4\n2,3,4,four\n")
    assert read(path, ["x"]).columns == {"x": [1, 2]}
    with pytest.raises(DataError, match=r"duplicate.*'a'"):
        read(path, ["a"])


def test_no_header(save):
    path = save("1.5,a,2\n2.5,b,3\n".encode("utf-8-sig"))
    with pytest.raises(DataError, match=r"no header.*--no-header"):
        read(path)
    assert read(path, header=False).columns == {"x1": [1.5, 2.5], "x2": ["a", "b"], "x3": [2, 3]}
    with pytest.raises(DataError, match="no header"):
        read(save("1.5,2\n2.5,3\n4,5\n"))


def parquet_bytes(**columns):
    stream = io.BytesIO()
    pl.DataFrame(columns).write_parquet(stream, row_group_size=700)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"x,y\n", "no rows"),
        (bytes(range(256)) * 9, "is binary"),
        (b"PK\x03\x04 and no more", "is damaged"),
        (parquet_bytes(x=range(500))[:-30], "is damaged"),
        (gzip.compress(b"x,y\n" + b"".join(b"%d,1\n" % i for i in range(40000)))[:-99], "damaged"),
        (b"x,y,z\n1,2,3\n4,5\n6,7,8\n", "line 3: '4,5' has 2 fields"),
        (b"x,y,z\n1,2,3\n4,5,5,6\n6,7,8\n", "line 3: '4,5,5,6' has 4 fields"),
        (b"x,y,z\n1,2,3\n4,5,5,\n6,7,8\n", "line 3"),
        (b"x,y,z\n1,2,3\n4,5,5,6\n7,8\n1,2,3\n", "line 3"),
        (b"x,y\n1,2,5\n3,4,5\n", "line 2"),
        (b"x,y,z\n1,2,3\n4,5,6\n7", "line 4"),
        (b"zone,x\nwest,2\neast,5\nwe", "line 4"),
        (b"x y\n1 2\n# 3 4\n5 6\n", "line 3"),
        (b'x,y\n1,"a\n2,b\n3,c\n', "line 2: a quote .* is never closed"),
        (b'x,y\n1,"a\n2,"b\n3,c\n', "line 2: a quote"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files(save, content, problem):
    with pytest.raises(DataError, match=problem):
        read(save(content), ["x"])


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_places_are_right_without_positions(save, pack):
    rows = [f"{i},a\n" for i in range(LATE)]
    rows[1000] += "\n\n"
    source = open_files(save(pack(("Title\nx,z\n" + "".join(rows)).encode())), Reading())

    def work(batch):
        return [batch.place(row) for row in batch.rows[batch["x"] == 2500]]

    assert scan(source, Request(source.kinds(["x"])), work) == ["line 2505"]
    rows[2000] = "1,a,b\n"
    with pytest.raises(DataError, match="line 2004: '1,a,b'"):
        read(save(pack(("x,z\n" + "".join(rows)).encode())))


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("plain_rows", [0, 1000])
def test_line_ends_in_cells_survive_the_cuts(save, plain_rows):
    cells = ["a"] * plain_rows + ['b\n1,c\n2,"d"\n3,e'] * 1000
    stream = io.StringIO()
    csv.writer(stream).writerows([("x", "note"), *enumerate(cells)])
    found = read(save(stream.getvalue()))
    assert found.columns == {"x": list(range(len(cells))), "note": cells}
    assert found.lines[-1] == 2 + plain_rows + 4 * 999


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.text('ab ,;"\n', max_size=6).map("w{}w".format), min_size=1, max_size=40),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([40, 200, 1 << 20]),
)
def test_whatever_the_csv_module_writes_is_read_back(cells, quoting, block):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK", block)
        patch.setattr(text, "_HEAD_LINES", 8)
        cells = ["w"] * 8 + cells
        with Path(folder, "t.csv").open("w", newline="") as stream:
            csv.writer(stream, quoting=quoting).writerows([("x", "note"), *enumerate(cells)])
        assert read(folder).columns == {"x": list(range(len(cells))), "note": cells}


def test_many_files(save, tmp_path):
    paths = [save("x,y\n1,2\n", "a.csv"), save("Y;x\n4;3\n\n6;5\n", "b[1].csv")]
    save("x,y\n", "c.csv")
    save("", "_SUCCESS")
    save("junk", ".hidden.csv")
    for given_as in (paths, tmp_path, str(tmp_path / "*.csv")):
        found = read(given_as)
        assert (found.columns, found.lines) == ({"x": [1, 3, 5], "y": [2, 4, 6]}, [2, 2, 4])
    assert open_files(paths[1], Reading()).paths == (paths[1],)
    with pytest.raises(DataError, match=r"d.csv', line 2: 'two'"):
        read([*paths, save("x,y\n1,two\n", "d.csv")])
    with pytest.raises(DataError, match=r"d.csv' has no column 'y'"):
        read([*paths, save("x,z\n1,2\n", "d.csv")], ["y"])
    with pytest.raises(DataError, match="is Parquet, but"):
        read([*paths, save(parquet_bytes(x=[1]), "e.parquet")])


@pytest.mark.parametrize("name", ["absent.csv", "*.tsv", ""])
def test_a_path_that_leads_nowhere(tmp_path, name):
    with pytest.raises(DataError, match=r"(?i)no (file|CSV)"):
        open_files(tmp_path / name, Reading())


@pytest.mark.parametrize("content", [b"x\n1\n", parquet_bytes(x=[1])], ids=["text", "Parquet"])
def test_hive_partitions(save, tmp_path, content):
    save(content, "year=2023/zone=New%20York/part-0")
    save(content, "year=2024/zone=__HIVE_DEFAULT_PARTITION__/part-0")
    expected = {"x": [1, 1], "year": [2023, 2024], "zone": ["New York", None]}
    assert read(tmp_path).columns == expected
    assert read(tmp_path, ["year"]).columns == {"year": [2023, 2024]}


@pytest.mark.usefixtures("small_parts")
def test_parquet_is_taken_as_it_is(save):
    columns = {"x": [-999, 1, 2] * 1000, "z": ["NA", "West", "west"] * 1000}
    void = pl.Series([None] * 3000, dtype=pl.Float64)
    path = save(parquet_bytes(**columns, void=void, day=[dt.date(2024, 3, 1)] * 3000), "b[1].pq")
    found = read(path)
    assert found.columns == columns | {"void": [None] * 3000, "day": [MARCH_1] * 3000}
    assert [kind.type for kind in found.kinds.values()] == ["number", "text", "empty", "date"]
    assert found.lines == list(range(3000))
    found = read(path, na=("-999", "NA"))
    assert (found.columns["x"][:2], found.columns["z"][:2]) == ([None, 1], [None, "West"])
    with pytest.raises(DataError, match=r"'x' has the type number in .* but text in"):
        read([path, save(parquet_bytes(x=["a"]), "c.pq")], ["x"])


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "xlsx"])
def test_remote_parts_pickle_and_hold_no_rows(tmp_path, suffix):
    frame, path = pl.DataFrame({"x": range(LATE), "y": range(LATE)}), tmp_path / f"t.{suffix}"
    writers = {"parquet": frame.write_parquet, "xlsx": frame.write_excel}
    if suffix == "csv.gz":
        frame.write_csv(path, compression="gzip")
    else:
        writers.get(suffix, frame.write_csv)(path)
    source = open_files([path, path], Reading())
    request = Request(source.kinds(["x"]), positions=True, remote=True)
    pickles = [pickle.dumps(part.load) for part in source.parts(request)]
    assert max(map(len, pickles)) < LATE
    batches = [batch for load in pickles for batch in pickle.loads(load)()]
    assert [x for batch in batches for x in batch["x"]] == [*range(LATE)] * 2
    assert all(batch.origin.start % LATE == batch["x"][0] for batch in batches)


@pytest.mark.parametrize("content", [b"x\n1\n", parquet_bytes(x=[1])], ids=["text", "Parquet"])
def test_a_changed_file_is_refused(save, content):
    source = open_files(save(content), Reading())
    read(source)
    save(content * 2)
    with pytest.raises(DataError, match="has changed"):
        read(source)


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


FIGURES = pl.DataFrame({"x": [(7 * i) % 31 + 0.5 for i in range(200)], "y": range(100, 300)})
STATISTICS = {
    "Total": FIGURES.sum(),
    "Mean": FIGURES.mean(),
    "Median": FIGURES.median(),
    "Min": FIGURES.min(),
    "Max": FIGURES.max(),
    "Count": FIGURES.count(),
    "Std. Dev.": FIGURES.std(),
    "Variance": FIGURES.var(ddof=0),
    "Range": FIGURES.max() - FIGURES.min(),
}


def summarised(top=(), bottom=()):
    def summaries(labels):
        return [(label, *STATISTICS[label].row(0)) for label in labels]

    rows = [("id", "x", "y"), *summaries(top), *FIGURES.with_row_index().rows(), *summaries(bottom)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(
    "labels",
    [
        *([label] for label in STATISTICS if label != "Range"),
        ["Total", "Count"],
        ["Count", "Min", "Range", "Max"],
        ["Count", "Total", "Max"],
        ["Total", "Mean", "Std. Dev."],
    ],
    ids="+".join,
)
def test_summaries_under_the_table(save, labels):
    found = read(save(summarised(bottom=labels)), ["x", "y"])
    assert found.columns == FIGURES.to_dict(as_series=False)
    assert f"line 202 ('{labels[0]}')" in found.notes


def test_summaries_of_other_rows_are_no_data_either(save):
    assert read(save("id,x\na,1\nb,2\nc,4\nMean,9\nSD,7\n")).columns["x"] == [1, 2, 4]


def test_someone_called_max_is_data(save):
    found = read(save("id,x\nMin,3\nAl,1\nSD,9\nBo,2\nMax,4\nTotal,19\n"))
    assert found.columns["x"] == [3, 1, 9, 2, 4]


def test_a_total_above_an_unknown_row_is_refused(save):
    with pytest.raises(DataError, match=r"line 202 \('Total'\) sums up"):
        read(save(summarised(bottom=["Total", "Range"])), ["x"])


@pytest.mark.parametrize("labels", [["Range", "Total"], ["Range", "Range", "Total", "Mean"]])
def test_an_unknown_row_that_a_total_leaves_out_is_refused(save, labels):
    with pytest.raises(DataError, match=r"only the rows above line 202"):
        read(save(summarised(bottom=labels)), ["x"])


def test_a_stray_row_too_small_to_show_in_a_rounded_total_is_refused(save):
    rows = "".join(f"r{i},{1000 + i},{i}\n" for i in range(900))
    total = f"Total,{sum(range(1000, 1900))},{sum(range(900))}\n"
    with pytest.raises(DataError, match=r"above line 902 \('IQR'\)"):
        read(save(f"id,x,y\n{rows}IQR,450,450\n{total}"))


def test_a_rounded_total_does_not_make_a_small_last_row_a_stray(save):
    found = read(save("id,y\nA,520\nB,310\nC,95\nD,48\nE,20\nF,7\nG,1\nTotal,1000\n"))
    assert found.columns["y"] == [520, 310, 95, 48, 20, 7, 1]


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("bottom", [[], ["Total"]])
@pytest.mark.parametrize("top", [["Total"], ["Mean", "Max"]])
def test_totals_at_the_top(save, tmp_path, top, bottom):
    path = save(summarised(top, bottom))
    pl.read_csv(path, infer_schema=False).write_excel(tmp_path / "book.xlsx")
    for found in read(path, ["x", "y"]), read(tmp_path / "book.xlsx", ["x", "y"]):
        assert found.columns == FIGURES.to_dict(as_series=False)
        assert found.lines[0] == 2 + len(top)
        assert f"2 ('{top[0]}')" in found.notes


def test_a_first_firm_called_total_is_data(save):
    assert read(save("firm,y\nTotal,4\nBP,5\nShell,7\nEni,1\n")).columns["y"] == [4, 5, 7, 1]


def new_rows(path, cells=False):
    source = open_files(path, Reading())
    kinds = source.kinds(["x"], expected={"x": Kind("number")})
    return scan(source, Request(kinds, cells=cells), lambda batch: listed(batch["x"]))


@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        "x,y\n,\n1,2\n,\n\n3,4\n,\n\n",
        "x,y\r\n,\r\n1,2\r\n,\r\n3,4\r\n,\r\nSource: us,\r\n",
        "x\n\n1\n\n3\n\n",
        "x\r\n\r\n1\r\n\r\n3\r\n",
    ],
)
def test_empty_new_rows_keep_their_places(save, content, cells):
    path = save(content)
    assert new_rows(path, cells) == [None, 1, None, 3]
    assert read(path, ["x"]).columns["x"] == [1, 3]
    assert read(path, ["x"], expected={"x": Kind("number")}).columns["x"] == [1, 3]


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_empty_new_rows_may_fill_whole_blocks(save, pack):
    path = save(pack(b"x,y\n" + (b"1,2\n" * 50 + b",\n" * LATE) * 2))
    assert new_rows(path) == [1] * 50 + [None] * LATE + [1] * 50


def test_empty_new_rows_of_a_sheet(tmp_path):
    pl.DataFrame({"x": [1, None, 3], "y": [2, None, 4]}).write_excel(tmp_path / "book.xlsx")
    assert new_rows(tmp_path / "book.xlsx") == [1, None, 3]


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


@pytest.mark.parametrize("above", ["Survey,,\n,Inputs,Outputs\n", "Survey,of shops,spring\n"])
def test_the_header_is_the_last_row_of_names(save, above):
    found = read(save(above + "n,x,y\n1,2,3\n4,5,7\n"))
    assert found.columns == {"n": [1, 4], "x": [2, 5], "y": [3, 7]}


@pytest.mark.parametrize("row", ["s,kg,m/s", "(a),(b),(c)", "lost,lost,lost"])
def test_units_are_no_header(save, row):
    assert open_files(save(f"n,x,y\n{row}\n1,2,3\n4,5,7\n"), Reading()).names == ("n", "x", "y")


def test_a_first_row_with_a_word_for_missing_is_no_header(save):
    found = read(save("name,zone,y\nAl,west,absent\nBo,east,3\nCy,west,4\n"), na=("absent",))
    assert found.columns["y"] == [None, 3, 4]
