"""The table is found among titles and footnotes."""

import pytest
from reading import CLEAN, read

from leastwise.errors import DataError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files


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


def test_no_header(save):
    path = save("1.5,a,2\n2.5,b,3\n".encode("utf-8-sig"))
    with pytest.raises(DataError, match=r"no header.*--no-header"):
        read(path)
    assert read(path, header=False).columns == {"x1": [1.5, 2.5], "x2": ["a", "b"], "x3": [2, 3]}
    with pytest.raises(DataError, match="no header"):
        read(save("1.5,2\n2.5,3\n4,5\n"))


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


@pytest.mark.parametrize(
    "names", [("2024-01", "2024-02"), ("2019/20", "2020/21"), ("400.5", "402.1"), ("10%", "5%")]
)
@pytest.mark.parametrize("above", ["", "Readings\n\n", "Lab,Before,After\n"])
def test_the_row_that_holds_the_formulas_names_is_the_header(save, names, above):
    path = save(f"{above}id,{names[0]},{names[1]}\na,1.5,2.7\nb,2.5,2.1\nc,4.5,7.2\n")
    assert read(path, names, columns=names).columns[names[1]] == [2.7, 2.1, 7.2]


def test_a_first_row_like_years_is_data_below_the_formulas_names(save):
    path = save("sqft,rent\n\n2000,2100\n850,1200\n640,990\n")
    assert read(path).columns["sqft"] == [2000, 850, 640]
    assert read(path, columns=("rent",)).columns["sqft"] == [2000, 850, 640]


def test_a_title_or_a_cell_that_equals_a_name_is_no_header(save):
    path = save("y\n\nyear,x,y\n2020,1,2\n2021,3,4\n")
    for columns in ("y",), ("2020",), ("2021", "y"):
        assert read(path, columns=columns).columns["y"] == [2, 4]


def test_a_last_row_that_looks_like_a_footnote_can_be_kept(save):
    path = save("name,x,y\nAl,1,2\nBo,3,4\nWard: east,,\n")
    assert "pass --all-rows" in read(path).notes
    for reading in {"all_rows": True}, {"every_row": True}:
        assert read(path, **reading).columns["name"] == ["Al", "Bo", "Ward: east"]
