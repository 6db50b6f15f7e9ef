import csv
import io
import subprocess
import sys

import polars as pl
import pytest

from leastwise.errors import DataError, FileError
from leastwise.write.output import Output
from leastwise.write.tables import write_csv, write_table

FRAME = pl.DataFrame({"x": [0.1 + 0.2, -1e-300, None], "zone": ["a,b", 'say "c"\nd', None]})
READERS = {
    "out.csv": pl.read_csv,
    "out.TSV": lambda path: pl.read_csv(path, separator="\t"),
    "out.parquet": pl.read_parquet,
}


@pytest.mark.parametrize("name", READERS)
def test_frames_come_back_exactly(tmp_path, name):
    write_table(iter([FRAME] * 3), Output(tmp_path / name, ()))
    assert READERS[name](tmp_path / name).equals(pl.concat([FRAME] * 3))


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("failure", [DataError("bad"), OSError("gone"), KeyboardInterrupt()])
@pytest.mark.parametrize("good", [0, 2])
def test_a_failure_comes_out_unchanged_and_keeps_the_old_file(tmp_path, name, failure, good):
    def frames():
        yield from [FRAME] * good
        raise failure

    (tmp_path / name).write_text("old")
    with pytest.raises(type(failure)) as caught:
        write_table(frames(), Output(tmp_path / name, ()))
    assert caught.value is failure
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_leaves_nothing(tmp_path, name):
    script = (
        "import resource, sys, polars as pl;"
        "from leastwise.write.tables import Output, write_table;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000));"
        "write_table([pl.DataFrame({'x': range(100_000)})], Output(sys.argv[1], ()))"
    )
    done = subprocess.run([sys.executable, "-Bc", script, tmp_path / name], capture_output=True)
    assert b"FileError: Cannot write" in done.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-cmd"]
    numbers = ["-5", "-1,5", "+1.5e-3", "-$1,200.50", "-45%", "a=b"]
    cells = pl.Series(formulas + numbers)
    frame = pl.DataFrame({"=x": cells, "": cells.cast(pl.Categorical), "*": -1.5})
    write_table([frame], Output(tmp_path / "out.csv", ()))
    header, *rows = csv.reader(io.StringIO((tmp_path / "out.csv").read_text()))
    assert header == ["'=x", "", "*"]
    assert rows == [[cell, cell, "-1.5"] for cell in ["'" + f for f in formulas] + numbers]


def test_a_stream_gets_no_control_characters():
    stream = io.BytesIO()
    write_csv([pl.DataFrame({"a\x07": ["\x1b[2Jé"], "list": [[1]]})] * 2, stream)
    assert stream.getvalue().decode() == "a\\x07,list\n" + "\\x1b[2Jé,[1]\n" * 2


def test_a_format_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(FileError, match=r"\.csv, \.tsv, \.parquet or \.xlsx"):
        write_table([FRAME], Output(tmp_path / "out.xls", ()))
