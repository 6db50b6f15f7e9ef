import json
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from exported import CASES, assert_same, case, new_rows

from leastwise.export.equation import Equation
from leastwise.export.javascript import javascript
from leastwise.infer.linear import margins

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.fixture(scope="module")
def answers():
    rows = new_rows().with_columns(pl.col("id").cast(str)).to_dicts()
    script = [f"'use strict'; const rows = {json.dumps(rows, default=str)}, found = []; let m;"]
    for name in CASES:
        fit, asked, _ = case(name)
        model = javascript(Equation(fit._model, **asked), columns=True)
        assert "</" not in model
        script.append(
            f"m = {model}; found.push(rows.map(m.evaluate).map((row) =>"
            "({ ...row, constant: m.constant, inUnits: m.inUnits(row.value) })));"
        )
    script.append("console.log(JSON.stringify(found))")
    done = subprocess.run(["node"], input="\n".join(script), text=True, capture_output=True)
    assert not done.stderr
    return dict(zip(CASES, json.loads(done.stdout), strict=True))


def part(rows, name):
    return np.array([row[name] for row in rows], float)


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_the_fit_does(answers, name):
    _, asked, expected = case(name)
    assert_same(part(answers[name], "value" if "scale" in asked else "inUnits"), expected)


@pytest.mark.parametrize("name", ["crossed", "logged", "two absorbed", "filled"])
def test_the_contributions_add_up(answers, name):
    rows = [row for row in answers[name] if row["value"] is not None]
    assert_same(part(rows, "constant") + part(rows, "contributions").sum(1), part(rows, "value"))


@pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
@pytest.mark.parametrize("name", ["crossed", "far", "bases", "absorbed", "averaged", "aliased"])
def test_the_columns_give_the_intervals(answers, name):
    fit, asked, expected = case(name)
    model, known = fit._model, np.isfinite(expected)
    columns, effect = (part(answers[name], key)[known] for key in ("columns", "absorbedVariance"))
    is_averaged = np.isnan(columns[:, 0])
    z = np.nan_to_num(columns) @ model.whitening.rows
    margin = margins(z, model.covariance, model.variance, effect, 1.0, 0.95)[0]
    ends = fit.intervals(new_rows().select(fit.predictors).filter(known), scale="model", **asked)
    assert_same(np.where(is_averaged, np.nan, margin), ends["mean_high"] - ends["prediction"])
