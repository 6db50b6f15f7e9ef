"""A formula means what it means in R."""

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import assert_same_fit, digits

import leastwise as lw


@pytest.mark.parametrize(
    "right",
    [
        "zone * area",
        "zone * C(staff) + age",
        "zone / area",
        "0 + zone + zone:age",
        "poly(area, 3) + scale(age)",
        "poly(area, 2) * zone",
        "poly(area, 2):poly(age, 2)",
        "(area + zone + age)^2",
        "log(area) + exp(I(age / 10)) + I(area * age - 3)",
        "log10(area):log2(staff)",
    ],
)
def test_the_columns_are_those_of_formulaic(shops, batch_rows, right):
    batch_rows(17)
    X = formulaic.model_matrix(right, shops).to_numpy(float)
    want = np.linalg.lstsq(X, shops.sales)[0]
    fit = lw.fit(shops, f"sales ~ {right}")
    assert digits(np.sort(fit.coef), np.sort(want)) >= 8
    assert digits(fit.predict(shops), X @ want) >= 9


def test_the_other_functions(shops):
    area, age = shops.area, shops.age
    X = np.column_stack(
        [np.log1p(area), np.sqrt(area), abs(age - 10), np.sin(age), np.cos(age * np.pi)]
    )
    fit = lw.fit(
        shops, "I(-sales/2) ~ log1p(area) + sqrt(area) + abs(age - 10) + sin(age) + cos(age * pi)"
    )
    assert digits(fit.coef, lw.fit(X, -shops.sales.to_numpy() / 2).coef) >= 10


def test_declared_levels_keep_their_order_and_unused_ones_go(shops):
    order = ["south", "west", "east", "north"]
    frames = [
        shops.assign(zone=pd.Categorical(shops.zone, order)),
        pl.from_pandas(shops).with_columns(pl.col("zone").cast(pl.Enum(order))),
    ]
    for frame in frames:
        assert lw.fit(frame, "sales ~ zone").terms == ("Intercept", "zone[east]", "zone[north]")
    assert (
        lw.fit(shops.assign(staff=shops.staff * 5), "sales ~ C(staff)").terms[1] == "C(staff)[10]"
    )


def test_scale_and_poly_learn_from_every_row_that_has_their_column(shops):
    shops.loc[:100, "age"] = np.nan
    scaled = shops.assign(z=(shops.area - shops.area.mean()) / shops.area.std())
    want = lw.fit(scaled, "sales ~ z + age").coef
    assert digits(lw.fit(shops, "sales ~ scale(area) + age").coef, want) >= 12
    assert digits(lw.fit(shops, "sales ~ poly(area, 1) + age").coef, want * [1, 299**0.5, 1]) >= 12


def test_the_dot_leaves_out_labels_empty_columns_and_weights(shops):
    frame = shops[["area", "w", "sales"]].assign(name=[f"s{i}" for i in range(300)], gap=np.nan)
    fit = lw.fit(frame, "log(sales)", weights="w")
    assert fit.terms == ("Intercept", "area")
    assert all(name in " ".join(fit.notes) for name in ("'w'", "'name'", "'gap'"))


def test_the_dot_notes_a_row_counter_and_refuses_to_lose_most_rows(shops):
    frame = shops[["area", "day", "sales"]].assign(id=range(1, 301))
    assert [note for note in lw.fit(frame, "sales").notes if "sales ~ . - id" in note]
    assert not lw.fit(frame, "sales ~ . - id").notes
    frame["pool size"] = frame.area.where(frame.id < 20) ** 2
    with pytest.raises(lw.DataError, match=r"19 of 300(.|\n)*sales ~ \. - `pool size`"):
        lw.fit(frame, "sales")
    assert lw.fit(frame, "sales ~ . - `pool size`").n == 300


def test_missing_as_a_level(shops, batch_rows):
    batch_rows(2)
    gaps = shops.assign(
        zone=shops.zone.mask(shops.index % 5 == 0), staff=shops.staff.mask(shops.open)
    )
    fit = lw.fit(gaps, 'sales ~ C(zone, missing="level") + C(staff, missing="level")')
    want = lw.fit(gaps.fillna({"zone": "z", "staff": 99}), "sales ~ zone + C(staff)")
    assert (fit.terms[3], fit.n) == ("C(zone)[(missing)]", 300)
    assert digits(fit.coef, want.coef) >= 10
    assert fit.predict({"zone": None, "staff": 2}) == pytest.approx(
        want.predict({"zone": "z", "staff": 2})
    )


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("area >= 40 & zone != 'north'", "area >= 40 and zone != 'north'"),
        ('!(staff < 3) | zone == "west" & open', "staff >= 3 or (zone == 'west' and open)"),
        ("open == FALSE", "not open"),
        ("age > 9 | area > 50", "age > 9 or area > 50"),
        ("!(age > 9)", "age <= 9"),
        ("date >= '2020-03-01' & area / staff < 20", "day >= 60 and area / staff < 20"),
    ],
)
def test_where_keeps_the_rows_for_which_it_is_true(shops, where, query):
    shops["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(shops.day, "D")
    shops.loc[::4, "age"] = np.nan
    assert_same_fit(
        lw.fit(shops, "sales ~ area", where=where), lw.fit(shops.query(query), "sales ~ area")
    )


@pytest.mark.parametrize("where", ["area", "area = 3", "zone > 3", "area == 'big'", "area ~ age"])
def test_a_condition_that_makes_no_sense_is_refused(shops, where):
    with pytest.raises(lw.FormulaError):
        lw.fit(shops, "sales ~ area", where=where)


def test_a_comparison_is_a_factor_and_missing_stays_missing(shops):
    shops.loc[:9, "age"] = np.nan
    fit = lw.fit(shops, "sales ~ I(age > 10) * area")
    want = lw.fit(shops[10:].assign(old=shops.age > 10), "sales ~ old * area")
    assert (fit.terms[1], fit.rows_dropped) == ("I(age > 10)[True]", 10)
    assert digits(fit.coef, want.coef) >= 12


def test_levels_that_look_alike_get_a_note(shops):
    shops.loc[0, "zone"] = "west."
    assert "'west' / 'west.'" in lw.fit(shops, "sales ~ zone").notes[0]


@pytest.mark.parametrize("weights", [None, "w"])
def test_many_factors_on_few_rows(shops, weights):
    rng = np.random.default_rng(0)
    shops = shops.assign(**{f"f{j}": rng.choice([*"abcd"], 300) for j in range(9)})
    right = "area * zone + " + " + ".join(f"f{j}" for j in range(9))
    roots = np.sqrt(shops[weights].to_numpy()) if weights else np.ones(300)
    X = formulaic.model_matrix(right, shops).to_numpy(float)
    want = X @ np.linalg.lstsq(X * roots[:, None], shops.sales * roots)[0]
    assert digits(lw.fit(shops, f"sales ~ {right}", weights=weights).predict(shops), want) >= 11
