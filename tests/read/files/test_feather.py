"""Feather files."""

import pandas as pd
import pytest
from support import assert_same_fit

import leastwise as lw


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_feather_gives_the_fit_of_its_frame(tmp_path, shops, compression):
    rows, formula = pd.concat([shops] * 9, ignore_index=True), "sales ~ area + zone + open"
    rows.to_feather(path := tmp_path / "shops[1].feather", compression=compression, chunksize=700)
    assert_same_fit(lw.fit(path, formula, test=0.2), lw.fit(rows, formula, test=0.2))
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(lw.DataError, match="damaged, or is not Feather"):
        lw.fit(path, formula)
