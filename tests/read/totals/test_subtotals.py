"""A subtotal is never fitted beside its own rows, and a row that only looks like one is data."""

import numpy as np
import pandas as pd
import pytest
from support import assert_same_fit

import leastwise as lw


def with_subtotals(rows, label="{} Total", statistic="sum", first=False):
    parts = []
    for zone, group in rows.groupby("zone"):
        summary = pd.DataFrame([group[["area", "sales"]].agg(statistic).round(2)])
        parts += [group, summary.assign(zone=label.format(zone))][:: -1 if first else 1]
    return pd.concat(parts)[["zone", "area", "sales"]]


@pytest.fixture
def rows(shops):
    zones = np.repeat(["east", "isles", "north", "south", "west"], 30)
    return shops[["area", "sales"]][:150].round(2).assign(zone=zones)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    ("label", "statistic"),
    [("{} Total", "sum"), ("{} Ergebnis", "sum"), ("", "sum"), ("{} Average", "mean")],
)
@pytest.mark.parametrize("saving", [{}, {"sep": ";", "decimal": ","}, None])
def test_subtotals_are_refused(tmp_path, rows, label, statistic, first, saving):
    table, path = with_subtotals(rows, label, statistic, first), tmp_path / "shops"
    if saving is None:
        table.to_excel(path := tmp_path / "shops.xlsx", index=False, engine="xlsxwriter")
    else:
        table.to_csv(path, index=False, **saving)
    with pytest.raises(lw.DataError, match=f"'zone' .* (line|row) {2 if first else 32}, so"):
        lw.fit(path, "sales ~ area")


@pytest.mark.parametrize("order", [["year", "sex", "age"], ["sex", "age"], ["age", "year"]])
def test_totals_of_two_classifications_in_any_order(tmp_path, order):
    levels = {"year": [2020, 2021, 2022], "sex": ["F", "M"], "age": ["old", "Upper", "Young"]}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    table[["x", "y"]] = np.random.default_rng(0).integers(10, 999, (len(table), 2))
    for column, others in (("sex", ["year", "age"]), ("age", ["year", "sex"])):
        totals = table.groupby(others, as_index=False)[["x", "y"]].sum()
        table = pd.concat([table, totals.assign(**{column: "Total"})])
    table.sort_values(order).to_csv(path := tmp_path / "people.csv", index=False)
    for where in (None, "sex != 'Total'", "age != 'Total' & year == 2022"):
        with pytest.raises(lw.DataError):
            lw.fit(path, "y ~ x", where=where)
    if order[0] == "year":
        assert lw.fit(path, "y ~ x", where="sex != 'Total' & age != 'Total'").n == 18


def test_long_groups_with_numbers_for_labels(tmp_path, shops):
    rows = pd.concat([shops.assign(zone=year) for year in (2021, 2022) for _ in range(5)])
    with_subtotals(rows).to_csv(tmp_path / "shops.csv", index=False)
    with pytest.raises(lw.DataError, match="line 1502, so"):
        lw.fit(tmp_path / "shops.csv", "sales ~ area")


def test_later_rows_are_checked_too(tmp_path, rows):
    with_subtotals(rows).to_csv(path := tmp_path / "shops.csv", index=False)
    with pytest.raises(lw.DataError, match="count twice"):
        lw.fit(rows, "sales ~ area").update(path)
    with pytest.raises(lw.DataError, match="count twice"):
        lw.fit(rows, "sales ~ area", test=path)


def test_either_the_subtotals_or_their_rows_can_be_fitted(tmp_path, rows):
    table = with_subtotals(rows, "Total")
    table.to_csv(path := tmp_path / "shops.csv", index=False)
    for where in ("zone != 'Total'", "zone == 'Total'"):
        assert_same_fit(*(lw.fit(each, "sales ~ area", where=where) for each in (path, table)))
    with pytest.raises(lw.DataError, match="count twice"):
        lw.fit(path, "sales ~ area", where="area > 1")

    table.assign(area=table.area.mask(table.zone == "Total")).to_csv(path, index=False)
    assert_same_fit(lw.fit(path, "sales ~ area"), lw.fit(rows, "sales ~ area"))


@pytest.mark.parametrize("levels", [["BP", "Eni", "Shell", "Total"], ["good", "average", "poor"]])
def test_levels_with_such_names_are_data(tmp_path, levels):
    rng = np.random.default_rng(0)
    for size in (16, 24, 60, 400) * 8:
        names = np.resize(levels, size) if rng.random() < 0.5 else rng.choice(levels, size)
        figures = {"year": 2024, "x": rng.integers(1, 50, size), "y": rng.integers(1, 6, size)}
        figures |= {f"score {j}": rng.integers(0, 5, size) for j in range(size % 7)}
        table = pd.DataFrame({"name": [*names[1:], "other"], **figures})
        table.to_csv(tmp_path / "firms.csv", index=False)
        assert lw.fit(tmp_path / "firms.csv", "y ~ x").n == size


@pytest.mark.parametrize(
    "columns",
    [
        {"term": ["Fall", "Spring", "Summer"], "x": [1, 2, 3]},
        {"kind": ["Home", "Office", "Consumer"], "x": [1, 2, 3], "y": [20, 40, 60]},
        {"test": ["Albumin", "Globulin", "Total protein"], "x": [4, 3, 7], "y": [41, 29, 70]},
        {"dose": ["Low", "Average", "High"], "x": [50, 100, 150]},
        {"dose": ["Low", "High", "Average"], "x": [50, 100, 150], "z": [17.5, 21.25, 38.75]},
        {"dose": ["Half", "Whole", "Total"], "x": [50, 100, 150]},
        {"remark": ["a", "b", "c", "d", "e", None], "x": [0, 0, 0, 0, 0, 0]},
    ],
    ids=lambda columns: str(next(iter(columns.values()))[-1]),
)
def test_rows_whose_label_or_figures_disagree_are_data(tmp_path, columns):
    table = pd.DataFrame({name: np.resize(cells, 60) for name, cells in columns.items()})
    z = table.get("z", np.random.default_rng(0).normal(20, 4, 60).round(2))
    table = table.assign(z=z, t=range(60))
    table.to_csv(tmp_path / "rows.csv", index=False)
    assert lw.fit(tmp_path / "rows.csv", "z ~ t").n == 60


def test_subtotals_may_show_a_rate_and_can_be_overruled(tmp_path, rows):
    table = with_subtotals(rows).assign(price=lambda table: (table.sales / table.area).round(2))
    table.to_csv(path := tmp_path / "shops.csv")
    with pytest.raises(lw.DataError, match="count twice"):
        lw.fit(path, "sales ~ area")
    assert lw.fit(path, "sales ~ area", all_rows=True).n == len(table)
