import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import assert_same_fit, digits

import leastwise as lw
from leastwise.options.reading import Reading
from leastwise.read.sources.open import open_source


@pytest.fixture
def merged(shops):
    firms = pd.DataFrame({"firm": range(40), "size": np.arange(40) % 7})
    return dd.from_pandas(shops, 6).merge(dd.from_pandas(firms, 6), on="firm")


def restless(frame):
    """Each partition's rows come in another order each time."""
    rng = np.random.default_rng(0)
    whole = dd.from_pandas(frame, 3)
    return whole.map_partitions(
        lambda part: part.sample(frac=1, random_state=rng), meta=whole._meta
    )


def test_columns_stay_with_their_rows(shops, merged):
    want = lw.fit(shops[["area"]], shops.sales * 2, weights=shops.w)
    for data in (merged, restless(shops)):
        assert_same_fit(lw.fit(data[["area"]], data.sales * 2, weights=data.w), want)


def test_arrays_from_two_runs_of_a_merge_are_refused(shops, merged):
    X, y = (each.to_dask_array(lengths=True) for each in (merged[["area"]], merged.sales))
    with pytest.raises(lw.DataError, match="separate runs"):
        lw.fit(X, y)
    both = merged[["area", "sales"]].to_dask_array(lengths=True)
    assert digits(lw.fit(both[:, :1], both[:, 1]).coef, lw.fit(shops, "sales ~ area").coef) >= 10


def test_separate_collections_are_paired_by_partition(shops):
    X, y = dd.from_pandas(shops[["area"]], 4), dd.from_pandas(shops.sales, 4)
    assert_same_fit(lw.fit(X, y), lw.fit(shops, "sales ~ area"))
    with pytest.raises(lw.DataError, match="same partitions"):
        lw.fit(X, y.repartition(npartitions=2))


@pytest.mark.parametrize("options", [{"test": 0.3}, {"cv": 3}, {"se": "HAC"}])
def test_an_unstable_order_is_refused_only_where_it_matters(shops, merged, options):
    assert_same_fit(*(lw.fit(rows, "sales ~ area", se="HC1") for rows in (restless(shops), shops)))
    with pytest.raises(lw.DataError, match=r"another order.*persist"):
        lw.fit(restless(shops), "sales ~ area", **options)
    held = merged.persist()
    assert_same_fit(*(lw.fit(rows, "sales ~ area", **options) for rows in (held, held.compute())))


def test_partitions_that_fuse_keep_their_row_numbers(shops, tmp_path):
    wide = shops.assign(**{f"unused{i}": shops.age + i for i in range(20)})
    dd.from_pandas(wide, 16).to_parquet(tmp_path, write_index=False)
    data = dd.read_parquet(tmp_path).dropna(subset=["area"])
    assert data[["area", "sales"]].optimize().npartitions < 16
    got, want = (lw.fit(rows, "sales ~ area", cv=4, test=0.2) for rows in (data, shops))
    assert digits([got.cv["mse"], got.test["mse"]], [want.cv["mse"], want.test["mse"]]) >= 10
    assert digits(got.rows().to_numpy(), want.rows().to_numpy()) >= 8


def test_columns_that_were_filtered_apart_are_refused(shops):
    data = dd.from_pandas(shops, 3)
    with pytest.raises(lw.DataError, match="different rows"):
        lw.fit(data[data.area > 50][["area"]].reset_index(drop=True), data[["sales"]])


def test_a_query_knows_the_files_that_it_reads(shops, tmp_path):
    shops.to_csv(text := tmp_path / "a.csv", index=False)
    dd.from_pandas(shops, 2).to_parquet(tmp_path / "parts")
    part = next((tmp_path / "parts").iterdir())
    queries = [(dd.read_csv(text).dropna(), text), (dd.read_parquet(tmp_path / "parts"), part)]
    for query, path in (*queries, (pl.scan_csv(text), text)):
        assert path in open_source(query, Reading()).paths
