"""Levels and conditions in the user's own terms."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import digits

import leastwise as lw


def test_booleans_keep_their_names_beside_a_missing_level(shops):
    shops["open"] = shops.open.astype("boolean").mask(shops.index % 7 == 0)
    fit = lw.fit(shops, 'sales ~ C(open, missing="level", ref=TRUE)')
    assert fit.terms[1:] == ("C(open)[False]", "C(open)[(missing)]")
    assert fit.predict({"open": [None]}) == pytest.approx(shops.sales[::7].mean())


def test_long_ids_stay_apart_beside_a_missing_level(shops, batch_rows):
    batch_rows(40)
    short = pl.from_pandas(shops).with_columns(id=pl.when(pl.col("day") > 20).then("staff"))
    long = short.with_columns(pl.col("id") + 2**60)
    got, want = (lw.fit(rows, 'sales ~ C(id, missing="level")') for rows in (long, short))
    assert digits(got.coef, want.coef) >= 12
    assert (got.terms[1], got.terms[-1]) == (f"C(id)[{2**60 + 2}]", "C(id)[(missing)]")


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/New_York"])
def test_dates_are_shown_and_compared_in_their_own_zone(shops, zone):
    shops["day"] = pd.date_range("2024-03-08", periods=5, tz=zone).take(np.arange(300) % 5)
    fit = lw.fit(shops, "sales ~ C(day)", where='day >= "2024-03-10" & day != "2024-03-11"')
    assert (fit.n, fit.terms) == (120, ("Intercept", "C(day)[2024-03-12]"))


def test_no_table_prints_a_control_character(shops):
    name = "a\x1b[31m\u202e"
    frame = shops[["sales"]].assign(**{name: shops.area, "g": shops.zone + "\x07"})
    fit = lw.fit(frame, "sales", solver=lw.GradientDescent())
    for table in (fit.coefficients(), fit.anova().head(1), fit.effects(by="g"), fit.history):
        for shown in (str(table), repr(table)):
            assert r"\x1b" in shown and not {"\x1b", "\x07", "\u202e"} & set(shown)
    assert fit.coefficients()["term"][1] == name
