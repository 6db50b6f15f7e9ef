"""Parquet has types, and is taken as it is."""

import datetime as dt
import os
import pickle

import polars as pl
import pytest
from reading import MARCH_1, parquet_bytes, read

from leastwise.errors import DataError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files
from leastwise.read.source import Request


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


@pytest.mark.parametrize(
    ("one", "other", "problem"),
    [
        (dt.timedelta(1), 1.0, "duration in .* but number"),
        (dt.datetime(2024, 3, 1), dt.datetime(2024, 3, 1, tzinfo=dt.UTC), "with a time zone"),
        (True, 1, "boolean in .* but number"),
    ],
)
def test_files_that_disagree_on_a_type_are_refused(save, one, other, problem):
    paths = [save(parquet_bytes(x=[x]), f"{i}.pq") for i, x in enumerate([one, other])]
    with pytest.raises(DataError, match=problem):
        read(paths)


def test_files_may_differ_in_the_width_of_a_type(save):
    columns = [pl.Series([7], dtype=pl.Int8), [None], [2**60, None, 2**60 + 1]]
    paths = [save(parquet_bytes(x=x), f"{i}.pq") for i, x in enumerate(columns)]
    assert read(paths, labels={"x"}).columns["x"] == [7, None, 2**60, None, 2**60 + 1]


def test_a_worker_may_hold_its_own_copy_of_a_file(save):
    path = save(parquet_bytes(x=[1, 2]))
    source = open_files(path, Reading())
    (sent,) = (
        pickle.dumps(p.load) for p in source.parts(Request(source.kinds(["x"]), remote=True))
    )
    os.utime(path, (0, 0))
    assert [batch["x"].tolist() for batch in pickle.loads(sent)()] == [[1, 2]]
    size = path.stat().st_size
    assert save(parquet_bytes(x=[1, 3])).stat().st_size == size
    with pytest.raises(DataError, match="has changed"):
        list(pickle.loads(sent)())
