"""From what the user typed to the files that it means."""

import gc
import io
import sys
import tempfile

import pytest
from reading import CLEAN, SHOPS, parquet_bytes, read

from leastwise.errors import DataError, OptionError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files
from leastwise.read.source import Request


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
