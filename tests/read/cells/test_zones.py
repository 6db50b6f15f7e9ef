import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from every_source import SOURCES
from reading import MARCH_1, read
from support import digits

import leastwise as lw
from leastwise.options.reading import Reading
from leastwise.read.cells.zones import UNKNOWN_ZONE, date_name, local_days, parse_date
from leastwise.read.sources.open import open_source

DAYS = pd.date_range("2024-03-01", periods=300)


def days_and_zone(data):
    found = read(open_source(data, Reading()), ["day"])
    return np.array(found.columns["day"], float), found.kinds["day"].zone


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", "Asia/Kolkata", "UTC"])
@pytest.mark.parametrize("source", SOURCES)
def test_midnight_is_midnight_in_the_columns_own_zone(source, zone, tmp_path):
    frame = pl.from_pandas(pd.DataFrame({"day": DAYS.tz_localize(zone), "y": 1}))
    days, found = days_and_zone(SOURCES[source](frame, tmp_path))
    assert local_days(days, found).tolist() == [*range(MARCH_1, MARCH_1 + 300)]
    assert (parse_date("2024-03-01", found), parse_date("2024-07-01", found)) == (
        days[0],
        days[122],
    )
    assert date_name(days[122], found) == "2024-07-01"


def test_an_offset_as_a_zone(tmp_path):
    east = dt.timezone(dt.timedelta(hours=5, minutes=30))
    frame = pd.DataFrame({"day": DAYS.tz_localize(east), "y": 1})
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, pa.table(frame), tmp_path / "a.parquet", frame.astype(object)):
        days, zone = days_and_zone(data)
        assert (zone, days[0]) == ("+05:30", parse_date("2024-02-29 18:30Z", "Asia/Tokyo"))


def test_offsets_that_fit_no_zone_need_an_offset_to_compare_with(column):
    zone = column(["2024-03-01 10:00+09:00", "2024-03-01 10:00-05:00"]).kinds["x"].zone
    assert zone == UNKNOWN_ZONE
    assert parse_date("2024-03-01 06:00Z", zone) == MARCH_1 + 0.25
    with pytest.raises(lw.DataError, match="several offsets"):
        parse_date("2024-03-01", zone)


@pytest.mark.usefixtures("small_parts")
def test_a_late_change_of_the_clocks_is_seen(column):
    hours = pd.date_range("2024-01-01", periods=3000, freq="h", tz="America/New_York")
    zone = ZoneInfo(column(hours).kinds["x"].zone)
    assert hours.tz_convert(zone).tz_localize(None).equals(hours.tz_localize(None))


def test_a_new_time_with_no_zone_is_in_the_models():
    frame = pd.DataFrame({"day": DAYS.tz_localize("America/New_York"), "y": np.arange(300) ** 0.5})
    fit = lw.fit(frame, "y ~ day")
    for rows in ({"day": DAYS}, {"day": DAYS.strftime("%Y-%m-%d")}, {"day": DAYS.date}):
        assert digits(fit.predict(rows), fit.predict(frame)) >= 13


def test_names():
    names = [date_name(MARCH_1 + seconds / 86400) for seconds in (0, 36000, 36010, 0.25)]
    assert [name[10:] for name in names] == ["", " 10:00", " 10:00:10", " 00:00:00.25"]


@pytest.mark.parametrize("source", SOURCES)
def test_a_role_leaves_a_date_a_date_in_its_own_zone(source, tmp_path):
    weeks = pd.date_range("2024-01-07", periods=40, freq="W", tz="Europe/Oslo").repeat(3)
    frame = pd.DataFrame({"week": weeks, "y": np.arange(120) ** 0.5})
    data = SOURCES[source](pl.from_pandas(frame), tmp_path)
    fit = lw.fit(data, "y ~ week", cluster="week", where="week >= '2024-06-02'")
    assert digits(fit.coef, lw.fit(frame[frame.week >= "2024-06-02"], "y ~ week").coef) >= 9
    assert lw.fit(data, "y ~ C(week)").terms[1] == "C(week)[2024-01-14]"
