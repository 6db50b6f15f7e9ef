"""Parquet has types, and is taken as it is."""

import datetime as dt

import polars as pl
import pytest
from reading import MARCH_1, parquet_bytes, read

from leastwise.errors import DataError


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
