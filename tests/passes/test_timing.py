"""With a time, what is held out is the future."""

import numpy as np
import pytest
from support import assert_same_fit, digits

import leastwise as lw

FORMULA = "sales ~ area + zone"


def test_the_last_rows_in_time_are_held_out(shops, batch_rows):
    batch_rows(70)
    ordered = shops.sort_values("day")
    fit, want = (
        lw.fit(shops, FORMULA, test=0.2, time="day"),
        lw.fit(ordered[:240], FORMULA, test=ordered[240:]),
    )
    assert_same_fit(fit, want)
    assert fit.test == pytest.approx(want.test)


@pytest.mark.parametrize("rows", [7, 1000])
@pytest.mark.parametrize("share", [0.05, 0.2, 0.36, 0.6])
@pytest.mark.parametrize("options", [{}, {"cluster": "firm"}])
def test_periods_stay_whole_and_come_nearest_to_the_share(shops, batch_rows, rows, share, options):
    batch_rows(rows)
    shops = shops.sort_values("year")
    first = min(range(2016, 2022), key=lambda year: abs((shops.year >= year).sum() - 300 * share))
    fit = lw.fit(shops, FORMULA, test=share, time="year", **options)
    assert_same_fit(fit, lw.fit(shops[shops.year < first], FORMULA, **options))
    assert fit.test["n"] == (shops.year >= first).sum()


def test_the_share_is_of_the_rows_that_meet_the_condition(shops):
    fit = lw.fit(shops, FORMULA, test=0.25, time="day", where="day < 200")
    assert_same_fit(fit, lw.fit(shops[shops.day < 150], FORMULA))
    assert "leaves out 100 rows" in fit.notes[0]


def test_each_fold_is_whole_periods_after_those_that_train_it(shops):
    shops["year"] = 2015 + np.arange(300) % 6
    fit, errors = lw.fit(shops, FORMULA, cv=2, time="year"), []
    for start in (2017, 2019):
        held = shops[shops.year.isin([start, start + 1])]
        errors.append(lw.fit(shops[shops.year < start], FORMULA, test=held).test["mse"])
    assert digits(fit.cv["folds"], errors) >= 10


@pytest.mark.parametrize("options", [{"cv": 9}, {"test": 0.2, "where": "year == 2020"}])
def test_too_few_periods(shops, options):
    with pytest.raises(lw.DataError, match="'year' has too few distinct times"):
        lw.fit(shops, FORMULA, time="year", **options)


def test_a_loaded_model_finds_the_same_periods(shops, tmp_path):
    fit = lw.fit(shops, FORMULA, test=0.3, time="year")
    fit.save(tmp_path / "m.json")
    assert lw.load(tmp_path / "m.json").attach(shops).rows().equals(fit.rows())


def test_rows_of_one_time_have_no_durbin_watson(shops):
    checks = lw.fit(shops, FORMULA, time="year").diagnostics()
    assert checks.filter(check="Durbin-Watson")["statistic"].to_list() == [None]
