"""A compressed file gives the table that it holds."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import pytest
from reading import CLEAN, LATE, SHOPS, parquet_bytes, read

from leastwise.errors import DataError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def zipped(content, *others):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in others:
            archive.writestr(name, "a,b\n1,2\n")
        archive.writestr("survey/data.csv", content)
    return stream.getvalue()


PACKINGS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped]
LONG = ("x,y\n" + "".join(f"{i},{i * i % 97}\n" for i in range(10 * LATE))).encode()


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("pack", PACKINGS)
def test_every_packing_gives_the_same_table(save, pack):
    assert read(save(pack(CLEAN.encode("utf-16")))).columns == SHOPS
    assert read(save(pack(LONG))).columns["x"] == list(range(10 * LATE))


@pytest.mark.parametrize("pack", PACKINGS)
def test_a_cut_or_garbled_file_is_refused(save, pack):
    whole = pack(LONG)
    for content in whole[:-99], whole[:40] + bytes(200) + whole[240:]:
        with pytest.raises(DataError, match=r"damaged|line \d+"):
            read(save(content))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_streams_that_follow_each_other_are_all_read(save, pack):
    assert read(save(pack(b"x,y\n1,2\n") + pack(b"3,4\n"))).columns["x"] == [1, 3]


def test_an_archive_may_hold_papers_but_only_one_table(save):
    papers = "README.txt", "codebook.pdf", "__MACOSX/survey/._data.csv", "survey/"
    assert read(save(zipped(CLEAN, *papers))).columns == SHOPS
    with pytest.raises(DataError, match=r"holds 'old.csv' and 'survey/data.csv'. Unzip"):
        read(save(zipped(CLEAN, "old.csv")))


def test_what_is_not_text_may_be_compressed_too(save):
    path = save(zipped(parquet_bytes(**SHOPS)))
    source = open_files(path, Reading())
    assert read(source).columns == SHOPS
    assert source.paths == (path,)


def test_text_that_begins_like_a_signature_is_text(save):
    assert read(save("BZh1,y\n1,2\n")).columns == {"BZh1": [1], "y": [2]}
