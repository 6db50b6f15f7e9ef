"""From what the user typed to the files that it means."""

import gc
import gzip
import io
import sys
import tempfile
import zipfile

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


def test_a_glob_skips_what_a_folder_skips(save, tmp_path):
    for name in "job/a.csv", "job/_temporary/0/a.csv", "job/.old/a.csv", "job/_day=2/b.csv":
        save("x,y\n1,2\n", name)
    save("# About\n", "job/README.md")
    for pattern in "job", "job/**/*.csv", "job/**", "job/**/*", "j*":
        assert read(str(tmp_path / pattern), ["x"]).columns["x"] == [1, 1], pattern
    for pattern in "job/_temporary/*/*.csv", "job/_temp*/**/*.csv":
        assert read(str(tmp_path / pattern)).columns["x"] == [1]


def test_an_archive_is_not_read_beside_its_content(save, tmp_path):
    save(gzip.compress(save("x,y\n1,2\n").read_bytes()), "data.csv.gz")
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.write(tmp_path / "data.csv")
    found = read(tmp_path)
    assert found.columns["x"] == [1]
    assert "'data.csv.gz' and 'download.zip'" in found.notes


@pytest.mark.parametrize(
    ("mark", "kind"),
    [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_that_keeps_old_files_is_refused(save, tmp_path, mark, kind):
    save("{}", f"lake/t/{mark}")
    paths = [save(parquet_bytes(x=[i]), f"lake/t/data/{i}.parquet") for i in (1, 2)]
    for given_as in "lake", "lake/t", "lake/t/data", "lake/**/*.parquet":
        with pytest.raises(DataError, match=f"t' is an? {kind} table"):
            read(tmp_path / given_as)
    with pytest.raises(DataError, match=kind):
        read(paths)
    assert read(paths[0]).columns == {"x": [1]}


def test_a_link_to_a_file_that_is_read_anyway_is_skipped(save, tmp_path):
    first, _ = save("x,y\n1,2\n", "in/march/a.csv"), save("x,y\n3,4\n", "b.csv")
    (tmp_path / "in/latest").symlink_to(first.parent)
    (tmp_path / "in/newest.csv").symlink_to(first)
    (tmp_path / "in/other.csv").symlink_to(tmp_path / "b.csv")
    for given_as in "in", "in/**/*.csv":
        assert read(tmp_path / given_as).columns["x"] == [1, 3]
    assert "'a.csv' is named, and so read, twice" in read([first, first.parent]).notes
