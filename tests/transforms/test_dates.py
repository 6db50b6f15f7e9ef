import numpy as np
import pandas as pd
import pytest
from support import assert_same_fit, digits

import leastwise as lw


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "Asia/Kolkata"])
def test_the_parts_of_a_time_are_those_of_its_own_clock(shops, zone):
    start = pd.Timestamp("1967-12-31 23:00", tz=zone)
    shops["at"] = start + pd.to_timedelta(shops.day * 1709, "h")
    at = shops["at"].dt
    shops = shops.assign(y=at.year, q=at.quarter, m=at.month, d=at.day_of_week, h=at.hour)
    for part, column in [("quarter", "q"), ("month", "m"), ("weekday", "d"), ("hour", "h")]:
        fit = lw.fit(shops, f"sales ~ year(at) + {part}(at)")
        assert digits(fit.coef, lw.fit(shops, f"sales ~ y + C({column})").coef) >= 10
    assert lw.fit(shops, "sales ~ area", where="month(at) == 'Mar' | hour(at) < 3").n == (
        ((shops.m == 3) | (shops.h < 3)).sum()
    )


def test_levels_are_named_in_calendar_order(shops):
    shops["on"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(shops.day, "D")
    terms = lw.fit(shops, "sales ~ weekday(on) + C(month(on), ref='Mar')").terms
    names = "Tue Wed Thu Fri Sat Sun Jan Feb Apr May Jun Jul Aug Sep Oct"
    assert [term[-4:-1] for term in terms[1:]] == names.split()


@pytest.fixture
def monthly(shops):
    start = pd.Series(pd.date_range("2019-11-01", periods=40, freq="MS")).sample(
        frac=1, random_state=0
    )
    return shops[:40].assign(start=start.to_numpy(), period=start.dt.strftime("%b %Y").to_numpy())


def test_periods_are_their_first_days(monthly):
    fit = lw.fit(monthly, "sales ~ date(period) + quarter(period)", where="date(period) > '2020Q1'")
    want = lw.fit(monthly, "sales ~ start + quarter(start)", where="start > '2020-01-01'")
    assert digits(fit.coef, want.coef) >= 12
    new = {"period": ["2021-05", "2021Q3", None], "start": ["2021-05-01", "2021-07-01", None]}
    assert digits(fit.predict(new), want.predict(new)) >= 12
    with pytest.raises(lw.DataError, match=r"row 0, 'period' is 'soon'.* not a period"):
        fit.predict({"period": "soon"})


@pytest.mark.parametrize("time", ["period", "date(period)"])
def test_periods_serve_as_time(monthly, time):
    options = {"se": "HAC", "lags": 2, "test": 0.25}
    fit = lw.fit(monthly, "sales ~ area", time=time, **options)
    assert_same_fit(fit, lw.fit(monthly, "sales ~ area", time="start", **options))
    with pytest.raises(lw.DataError, match=r"the time 'zone' is .* not a period"):
        lw.fit(monthly, "sales ~ area", time="zone", **options)


def test_periods_sort_by_time_as_levels(shops):
    shops["period"] = np.array(["Q1 2024", "Q4 2023", "Q2 2024", None])[shops.index % 4]
    terms = lw.fit(shops, "sales ~ period", missing="fill").terms
    assert terms[1:] == ("period[Q1 2024]", "period[Q2 2024]", "period[(missing)]")


def test_a_level_for_every_row_is_refused_with_the_way_out(monthly):
    with pytest.raises(lw.DataError, match=r"each of the 40 rows.*date\(period\)"):
        lw.fit(monthly, "sales ~ period")
    with pytest.raises(lw.DataError, match="leave it out"):
        lw.fit(monthly.assign(name="s" + monthly.period), "sales ~ name", penalty=lw.Ridge(1))
    assert "date(period)" in lw.fit(monthly[["sales", "area", "period"]], "sales").notes[0]


@pytest.mark.parametrize("term", ["month(area)", "date(year)", "year(open)"])
def test_numbers_are_not_dates(shops, term):
    with pytest.raises(lw.FormulaError, match="needs dates"):
        lw.fit(shops, f"sales ~ {term}")


def test_words_are_not_dates(shops):
    with pytest.raises(lw.DataError, match=r"row 0, 'zone' is .* not a period"):
        lw.fit(shops, "sales ~ month(zone)")
