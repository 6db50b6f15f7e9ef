"""Totals above and under a table are left out, and rows that only look like them are data."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reading import LATE, read
from support import assert_same_fit

import leastwise as lw
from leastwise.errors import DataError


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("label", ["Total", "Yhteensä", ""])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_totals_of_a_long_file(save, label, pack):
    rows = "".join(f"{1000 + i},{i},2\n" for i in range(LATE))
    found = read(save(pack(f"id,x,y\n{rows}{label},{sum(range(LATE))},{2 * LATE}\n".encode())))
    assert found.columns["x"] == list(range(LATE))
    assert f"totals under the table, from line {LATE + 2}" in found.notes


def test_a_firm_called_total_is_data(save):
    found = read(save("firm,year,y\nBP,2020,5\nShell,2020,7\nTotal,2020,4\n"))
    assert found.columns["y"] == [5, 7, 4]
    assert "Kept line 4 ('Total')" in found.notes


FIGURES = pl.DataFrame({"x": [(7 * i) % 31 + 0.5 for i in range(200)], "y": range(100, 300)})


STATISTICS = {
    "Total": FIGURES.sum(),
    "Mean": FIGURES.mean(),
    "Median": FIGURES.median(),
    "Min": FIGURES.min(),
    "Max": FIGURES.max(),
    "Count": FIGURES.count(),
    "Std. Dev.": FIGURES.std(),
    "Variance": FIGURES.var(ddof=0),
    "Spread": FIGURES.max() / 2,
    "Range": FIGURES.max() - FIGURES.min(),
}


def summarised(top=(), bottom=()):
    def summaries(labels):
        return [(label, *STATISTICS[label].row(0)) for label in labels]

    rows = [("id", "x", "y"), *summaries(top), *FIGURES.with_row_index().rows(), *summaries(bottom)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(
    "labels",
    [
        *([label] for label in STATISTICS if label != "Spread"),
        ["Total", "Count"],
        ["Count", "Min", "Range", "Max"],
        ["Count", "Total", "Max"],
        ["Total", "Mean", "Std. Dev."],
    ],
    ids="+".join,
)
def test_summaries_under_the_table(save, labels):
    found = read(save(summarised(bottom=labels)), ["x", "y"])
    assert found.columns == FIGURES.to_dict(as_series=False)
    assert f"line 202 ('{labels[0]}')" in found.notes


def test_statistics_that_the_rows_do_not_bear_out_are_data(save):
    found = read(save("id,x\na,1\nb,2\nc,4\nMean,9\nSD,7\n"))
    assert found.columns["x"] == [1, 2, 4, 9, 7]
    assert "Kept line 5 ('Mean')" in found.notes


def test_someone_called_max_is_data(save):
    found = read(save("id,x\nMin,3\nAl,1\nSD,9\nBo,2\nMax,4\nTotal,19\n"))
    assert found.columns["x"] == [3, 1, 9, 2, 4]


def test_a_total_above_an_unknown_row_is_refused(save):
    with pytest.raises(DataError, match=r"line 202 \('Total'\) sums up"):
        read(save(summarised(bottom=["Total", "Spread"])), ["x"])


@pytest.mark.parametrize("labels", [["Spread", "Total"], ["Spread", "Spread", "Total", "Mean"]])
def test_an_unknown_row_that_a_total_leaves_out_is_refused(save, labels):
    with pytest.raises(DataError, match=r"only the rows above line 202"):
        read(save(summarised(bottom=labels)), ["x"])


def test_a_stray_row_too_small_to_show_in_a_rounded_total_is_refused(save):
    rows = "".join(f"r{i},{1000 + i},{i}\n" for i in range(900))
    total = f"Total,{sum(range(1000, 1900))},{sum(range(900))}\n"
    with pytest.raises(DataError, match=r"above line 902"):
        read(save(f"id,x,y\n{rows}IQR,450,450\n{total}"))


def test_a_rounded_total_does_not_make_a_small_last_row_a_stray(save):
    found = read(save("id,y\nA,520\nB,310\nC,95\nD,48\nE,20\nF,7\nG,1\nTotal,1000\n"))
    assert found.columns["y"] == [520, 310, 95, 48, 20, 7, 1]


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("bottom", [[], ["Total"]])
@pytest.mark.parametrize("top", [["Total"], ["Mean", "Max"]])
def test_totals_at_the_top(save, tmp_path, top, bottom):
    path = save(summarised(top, bottom))
    pl.read_csv(path, infer_schema=False).write_excel(tmp_path / "book.xlsx")
    for found in read(path, ["x", "y"]), read(tmp_path / "book.xlsx", ["x", "y"]):
        assert found.columns == FIGURES.to_dict(as_series=False)
        assert found.lines[0] == 2 + len(top)
        assert f"2 ('{top[0]}')" in found.notes


def test_a_first_firm_called_total_is_data(save):
    assert read(save("firm,y\nTotal,4\nBP,5\nShell,7\nEni,1\n")).columns["y"] == [4, 5, 7, 1]


def firms(*last, size=30):
    rng = np.random.default_rng(size)
    rows = pd.DataFrame({"x": rng.normal(50, 9, size).round(2), "y": rng.integers(9, 999, size)})
    rows.insert(0, "name", [f"firm {i}" for i in range(size)])
    ends = [{"name": label, **figures(rows[["x", "y"]])} for label, figures in last]
    return pd.concat([rows, pd.DataFrame(ends)], ignore_index=True)


def sums(rows):
    return rows.sum().round(2)


def ordinary(rows):
    return rows.iloc[3] + 1


@pytest.fixture(
    params=["csv", "gz", "xlsx", "parquet", "feather", "pandas", "polars", "lazy", "arrow", "dict"]
)
def held(request, tmp_path):
    """A table in each kind of source."""

    def held(rows):
        path = tmp_path / f"t.{request.param}"
        if request.param in ("csv", "gz"):
            rows.to_csv(path, index=False)
        elif request.param == "xlsx":
            rows.to_excel(path, index=False, engine="xlsxwriter")
        elif request.param in ("parquet", "feather"):
            getattr(rows, f"to_{request.param}")(path)
        else:
            frame = pl.from_pandas(rows)
            frames = {
                "pandas": rows,
                "polars": frame,
                "lazy": frame.lazy(),
                "arrow": frame.to_arrow(),
            }
            return frames.get(request.param, frame.to_dict(as_series=False))
        return path

    return held


@pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")
@pytest.mark.parametrize("label", ["Total", "GRAND TOTAL:", "Total (2024)", "All regions", None])
def test_a_closing_total_is_left_out_of_any_source(held, label):
    source = held(firms((label, sums)))
    fit = lw.fit(source, "y ~ x", test=0.2)
    assert_same_fit(fit, lw.fit(firms(), "y ~ x", test=0.2))
    assert "--all-rows" in " ".join(fit.notes)
    assert len(fit.predict(source)) == lw.fit(source, "y ~ x", all_rows=True).n == 31


@pytest.mark.parametrize(
    "last",
    [
        [("Max", ordinary), ("Min", ordinary)],
        [("Mean Girls", pd.DataFrame.mean)],
        [("Total protein", sums)],
        [("firm 30", sums)],
        [("Total", ordinary)],
        [(None, ordinary)],
        [("Total", lambda rows: {**ordinary(rows), "x": rows.x.sum()})],
        [("Max", lambda rows: {**rows.max(), "y": 5})],
    ],
    ids=lambda last: str(last[0][0]),
)
def test_a_label_or_figures_alone_leave_out_no_row(held, last):
    assert lw.fit(held(firms(*last)), "y ~ x").n == 30 + len(last)


def test_a_total_at_the_top_is_left_out_and_rows_keep_their_numbers(held, tmp_path):
    rows = firms(("Total", sums)).iloc[[30, *range(30)]].reset_index(drop=True)
    if isinstance(source := held(rows), pl.LazyFrame):
        pytest.skip("only its end is looked at")
    fit = lw.fit(source, "y ~ x", test=0.2, shuffle=False)
    assert_same_fit(fit, lw.fit(firms(), "y ~ x", test=0.2, shuffle=False))
    fit.write_rows(tmp_path / "rows.csv")
    has_header = str(source).endswith(("csv", "gz", "xlsx"))
    assert pd.read_csv(tmp_path / "rows.csv").row[0] == 1 + 2 * has_header


def test_the_end_of_a_partition_is_not_the_end_of_a_table():
    dd = pytest.importorskip("dask.dataframe")
    rows = pd.concat([firms(("Total", sums))] * 2, ignore_index=True)
    assert lw.fit(dd.from_pandas(rows, 2), "y ~ x").n == 62


def test_a_sum_under_another_label_is_noted(save):
    found = read(save(firms(("World", sums)).to_csv(index=False)))
    assert "Kept line 32 ('World') as data, though it is the sum" in found.notes


def test_a_sum_with_no_place_for_a_label_is_noted(save):
    found = read(save(firms(("", sums))[["x", "y"]].to_csv(index=False)))
    assert "Kept line 32 as data, though it is the sum" in found.notes


def test_a_rule_above_a_total_goes_with_it(save):
    assert read(save("id,y\na,150\nb,275\n,----\nTotal,425\n")).columns["y"] == [150, 275]


def test_a_total_may_show_rates_keys_and_a_counter(held):
    rows = firms(("Total", sums))
    rows = rows.assign(price=(rows.y / rows.x).round(2), year=2024, number=range(1, 32), none=0)
    assert lw.fit(held(rows), "y ~ x").n == 30


def test_a_total_may_miss_by_the_rounding_of_its_cells(save):
    rows = "a,33,1204000\nb,33,877000\nc,33,2310000\nTotal,100,4392000\n"
    assert read(save(f"town,share,people\n{rows}")).lines == [2, 3, 4]


def test_one_sum_beside_an_ordinary_score_is_no_total(save):
    rows = "".join(f"p{i},{100 + i},{1 + i % 5}\n" for i in range(20))
    assert len(read(save(f"name,x,score\n{rows}Total,2190,3\n")).lines) == 21


def test_extremes_of_small_scores_prove_nothing(save):
    scores = "".join(f"p{i},{1 + i % 5},{1 + i * i % 5},0,0,0\n" for i in range(20))
    for last in "Max,5,5,0,0,0", "Min,1,1,0,0,0", "Average,3,3,0,0,0":
        assert len(read(save(f"name,a,b,c,d,e\n{scores}{last}\n")).lines) == 21


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_each_of_several_files_may_close_with_a_total(tmp_path, suffix):
    for size in range(10, 30):
        rows = firms(("Total", sums), size=size)
        getattr(rows, f"to_{suffix}")(tmp_path / f"{size}.{suffix}", index=False)
    rows = pd.concat(firms(size=size) for size in range(10, 30))
    fit = lw.fit(tmp_path, "y ~ x", cv=3)
    assert_same_fit(fit, lw.fit(rows, "y ~ x"))
    assert "14 more notes" in " ".join(fit.notes)


def test_a_total_that_pandas_labels_in_the_index():
    rows = firms().set_index("name")
    both = pd.concat([rows, rows.agg(["sum", "mean"])])
    assert_same_fit(lw.fit(both, "y ~ x"), lw.fit(rows, "y ~ x"))
    assert_same_fit(lw.fit(both[["x"]], both.y), lw.fit(rows, "y ~ x"))


def test_a_total_does_not_make_a_column_of_years_text():
    rows = firms(("Total", sums)).assign(name=[*range(1990, 2020), "Total"])
    assert_same_fit(lw.fit(rows, "y ~ name"), lw.fit(rows[:-1].astype(float), "y ~ name"))


@pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")
def test_output_keeps_a_total(save, tmp_path):
    path = save(firms(("Total", sums)).to_csv(index=False))
    lw.fit(path, "y ~ x").write_predictions(path, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").name.tolist()[-2:] == ["firm 29", "Total"]


@pytest.mark.parametrize("rows", [100, 101])
def test_a_total_in_a_lazy_frames_short_last_batch(monkeypatch, rows):
    monkeypatch.setattr("leastwise.read.sources.lazy._ROWS", 50)
    x, y = np.random.default_rng(0).uniform(1, 9, (2, rows)).round(2)
    frame = pl.DataFrame({"k": ["a"] * rows + ["Total"], "x": [*x, x.sum()], "y": [*y, y.sum()]})
    np.testing.assert_allclose(lw.fit(frame.lazy(), "y ~ x").coef, np.polyfit(x, y, 1)[::-1])
