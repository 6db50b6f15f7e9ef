"""CSV and its cousins, as people save them."""

import csv
import gzip
import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import CLEAN, LATE, SHOPS, parquet_bytes, read

from leastwise.errors import DataError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files
from leastwise.read.scan import scan
from leastwise.read.source import Request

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
    "fenced": f"```csv\n{CLEAN}```\n",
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


def test_names_are_never_patterns_and_cells_never_compressed(save):
    path = save("*,^a$\nx^2,1\nx^3,2\n")
    assert read(path).columns == {"*": ["x^2", "x^3"], "^a$": [1, 2]}


def test_one_column(save):
    assert read(save("x\n1\n\n2.5\n")).columns == {"x": [1, 2.5]}
    assert read(save("x\n1,5\n2,25\n")).columns == {"x": [1.5, 2.25]}


def test_a_quote_inside_a_cell_is_text(save):
    path = save('x,size\n1,5" disk\n2,small\n3,8" disk\n')
    assert read(path).columns["size"] == ['5" disk', "small", '8" disk']


@pytest.mark.usefixtures("small_parts")
def test_a_late_accent_in_windows_text(save):
    path = save(("x,zone\n" + "1,west\n" * 12000 + "2,Köln\n").encode("cp1252"))
    assert read(path).columns["zone"][-1] == "Köln"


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
        patch.setattr("leastwise.read.files.text.table.CHUNK_BYTES", block)
        patch.setattr("leastwise.read.files.text.head._LINES", 8)
        cells = ["w"] * 8 + cells
        with Path(folder, "t.csv").open("w", newline="") as stream:
            csv.writer(stream, quoting=quoting).writerows([("x", "note"), *enumerate(cells)])
        assert read(folder).columns == {"x": list(range(len(cells))), "note": cells}
