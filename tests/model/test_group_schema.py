"""A saved set of fits opens in every later release."""

import json
from pathlib import Path

import numpy as np
import support

import leastwise as lw

FIXTURE = Path(__file__).parent / "fixtures" / "format-3-groups.json"


def fitted():
    """It has a group of each kind: plain, summed again, fitted alone, and too small."""
    rows = support.shops(60).assign(g=np.arange(60) // 19)
    rows["age"] = rows.age.where(rows.g != 1, rows.area + 1e-3 * rows.age)
    rows.loc[40, "zone"] = "south"
    return rows, lw.fit_each(rows, "log(sales) ~ area + age + zone", by="g", se="HC1")


def test_the_fixture_answers_as_a_fresh_fit():
    (rows, fresh), saved = fitted(), lw.load(FIXTURE)
    assert support.digits(saved.coef, fresh.coef, fresh.se) > 9
    assert support.digits(saved.se, fresh.se) > 9
    assert support.digits(saved.intervals(rows[:57]), fresh.intervals(rows[:57])) > 9
    assert saved.statistics()["reason"].equals(fresh.statistics()["reason"])
    (models,) = json.loads(FIXTURE.read_text())["model"]["targets"]
    assert models["twofold"] and models["alone"] and models["meat"]
