"""Small files that are read together keep their own lines, totals and faults."""

import numpy as np
import polars as pl
import pytest
from reading import read
from support import assert_same_fit

import leastwise as lw

ODD = {
    "quoted": 'zone,x,y\n"a, b",5,6\n',
    "broken cell": 'zone,x,y\n"a\nb",5,6\n',
    "blank rows": "zone,x,y\nb,5,6\n\n,,\n",
    "no last line end": "zone,x,y\nb,5,6",
    "footnote": "zone,x,y\nb,5,6\n\nSource: us\n",
    "trailing separators": "zone,x,y\nb,5,6,\n",
    "another order": "y,zone,x\n6,b,5\n",
    "currency": "zone,x,y\nb,$5,6\n",
}


@pytest.mark.parametrize("form", ODD)
def test_one_odd_file_among_plain_ones(save, form):
    plain = save("zone,x,y\na,1,2\nb,3,4\n")
    paths = [plain, plain, save(ODD[form], "odd.csv"), save("zone,x,y\n", "empty.csv"), plain]
    found = read(paths, ["x", "y"])
    assert found.columns["x"] == [1, 3, 1, 3, 5, 1, 3]
    assert found.lines == [2, 3, 2, 3, 2, 2, 3]


@pytest.mark.parametrize("row", ["b,five,6", "b,5", "b,5,6,7", '"b,5,6', "b,inf,6"])
def test_a_fault_is_placed_in_its_own_file(save, row):
    plain = save('zone,x,y\na,1,2\n"b",3,5\nc,4,4\n')
    with pytest.raises(lw.DataError, match=r"odd.csv', line 3"):
        lw.fit([plain, plain, save(f"zone,x,y\na,1,2\n{row}\nc,2,2\n", "odd.csv"), plain], "y ~ x")


@pytest.mark.parametrize("options", [{}, {"test": 0.2}, {"cv": 3, "shuffle": False}])
def test_many_files_give_the_fit_of_their_rows(save, tmp_path, shops, options):
    for i, rows in shops.groupby(np.arange(len(shops)) // 10):
        save(rows.to_csv(index=False), f"part={i // 7}/{i:02}.csv")
    rows = shops.assign(part=np.arange(len(shops)) // 70)
    assert_same_fit(*(lw.fit(each, "sales ~ zone + part", **options) for each in (tmp_path, rows)))


def test_each_row_knows_its_file_and_line(save, tmp_path):
    save("x,y\n1,2\n,3\n2,5\n", "in/a.csv")
    save("x,y\n3,5\n4,9\n", "in/b.csv")
    lw.fit(tmp_path / "in", "y ~ x").write_rows(tmp_path / "rows.csv")
    places = pl.read_csv(tmp_path / "rows.csv").select("file", "row").rows()
    assert places == [("a.csv", 2), ("a.csv", 4), ("b.csv", 2), ("b.csv", 3)]
