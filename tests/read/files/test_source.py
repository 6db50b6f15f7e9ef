"""Files as one source of rows, whatever their format."""

import gzip
import pickle

import polars as pl
import pytest
from reading import LATE, listed, parquet_bytes, read

from leastwise.errors import DataError, FormulaError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files
from leastwise.read.scan import scan
from leastwise.read.source import Kind, Request


def test_names_match_in_another_case_or_form(save):
    source = open_files(save("Área,ab,AB\n1,2,3\n"), Reading())
    assert (source.match("a\u0301REA"), source.match("AB")) == ("Área", "AB")
    with pytest.raises(FormulaError, match="fits the columns 'ab' and 'AB'"):
        source.match("Ab")
    with pytest.raises(FormulaError, match="no column 'z'"):
        source.match("z")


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


def new_rows(path, cells=False):
    source = open_files(path, Reading(every_row=True))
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
