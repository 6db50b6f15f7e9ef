"""A level that a model knows is that level in new rows, whatever holds them."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from every_source import SOURCES
from support import digits

import leastwise as lw

Y = np.array([1.0, 5, 20, 3, 7, 22])
MEANS = [2, 6, 21] * 2


@pytest.mark.parametrize("source", SOURCES)
def test_levels_that_a_file_would_tidy_or_take_for_missing(source, tmp_path):
    frame = pl.DataFrame({"g": ["NA", " west", "e\u0301"] * 2, "y": Y})
    assert digits(lw.fit(frame, "y ~ g").predict(SOURCES[source](frame, tmp_path)), MEANS) >= 12


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["007", "010", "x"], [7, 10]),
        (["1.50", "2.0", "x"], [1.5, 2.0]),
        (["TRUE", "FALSE", "maybe"], [True, False]),
        (["1 Mar 2024", "2024-03-02", "x"], [dt.date(2024, 3, 1), dt.date(2024, 3, 2)]),
        (["west", "é", "x"], ["west ", "e\u0301"]),
        ([0.1, 0.2, 0.3], np.float32([0.1, 0.2])),
        ([*np.float32([0.1, 0.2, 0.3])], [0.1, 0.2]),
        ([str(2**60), str(2**60 + 1), "x"], [2**60, 2**60 + 1, None]),
        ([2**60, 2**60 + 1, 5], [str(2**60), str(2**60 + 1)]),
        ([2**60, 2**60 + 1, 5], pd.Categorical([2**60, 2**60 + 1])),
        ([dt.date(2024, 3, day) for day in (1, 2, 3)], ["2024-03-01", "2 March 2024"]),
    ],
)
def test_a_level_that_is_held_as_another_type(trained, new):
    fit = lw.fit({"g": trained * 2, "y": Y}, "y ~ C(g)")
    assert digits(fit.predict({"g": new})[:2], MEANS[:2]) >= 12


@pytest.mark.parametrize(("trained", "new"), [(["07", "007", "x"], 7), ([2**60, 1, 2], 2**60 + 1)])
def test_a_level_is_never_guessed(trained, new):
    with pytest.raises(lw.DataError, match="not seen in training"):
        lw.fit({"g": trained * 2, "y": Y}, "y ~ C(g)").predict({"g": [new, None]})


def test_an_update_may_bring_the_first_long_labels():
    old, new = {"g": [1.0, 2.0e6] * 3, "y": Y}, {"g": [2**60, 2**60 + 1] * 3, "y": Y}
    assert len(lw.fit(old, "y ~ C(g)").update(new).terms) == 4


def test_an_old_model_whose_dates_were_text_answers_as_it_did(save):
    """Release 0.2.0 fitted y ~ C(week) to these rows, with na="none"."""
    fit = lw.load(Path(__file__).parent / "fixtures" / "format-2-weeks.json")
    weeks = ["7 Jan 2024", "14 Jan 2024", "21 Jan 2024"] * 2 + ["NA"]
    rows = "".join(f"{week},{y}\n" for week, y in zip(weeks, [*Y, 9], strict=True))
    assert digits(fit.predict(save(f"week,y\n{rows}")), [*MEANS, np.nan]) >= 12
    assert digits(fit.predict({"week": weeks[:6]}), MEANS) >= 12
