import csv
import io
import math
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import support
from exported import CASES, LARGE, assert_same, case, large, new_rows

import leastwise as lw
from leastwise.export.equation import Equation
from leastwise.export.python import python


def predictor(name):
    fit, asked, _ = case(name)
    exec(python(Equation(fit._model, **asked)), module := {})
    return module["predict"]


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_the_fit_does(name):
    assert_same([*map(predictor(name), new_rows().to_dicts())], case(name)[2])


@pytest.mark.parametrize("name", LARGE)
def test_a_large_model(name, tmp_path):
    fit, rows = large(name)
    fit.export(tmp_path / "model.py")
    predict = runpy.run_path(tmp_path / "model.py")["predict"]
    assert_same([*map(predict, rows.to_dicts())], fit.predict(rows))


@pytest.mark.parametrize("name", ["filled", "zoned", "identifiers", "awkward"])
def test_rows_may_be_text_or_from_pandas(name):
    as_text = csv.DictReader(io.StringIO(new_rows().write_csv()))
    assert_same([*map(predictor(name), as_text)], case(name)[2])
    frame = new_rows().to_pandas(use_pyarrow_extension_array=True)
    assert_same(frame.apply(predictor(name), axis=1), case(name)[2])


def test_bad_rows_are_not_filled():
    predict = predictor("filled and strict")
    with pytest.raises(KeyError, match="zone"):
        predict({"x": 1, "Zone": "east"})
    with pytest.raises(ValueError, match="12 kg"):
        predict({"x": "12 kg", "zone": "east"})
    assert math.isnan(predict({"x": math.inf, "zone": "east"}))


def test_it_runs_with_no_packages(tmp_path):
    case("plain")[0].export(tmp_path / "model.py")
    row = {"x": 1, "z": 2, "zone": "east", "flag": True}
    script = f"import model; print(model.predict({row}))"
    out = subprocess.check_output([sys.executable, "-SE", "-c", script], cwd=tmp_path)
    assert_same([out], case("plain")[0].predict({k: [v] for k, v in row.items()}))


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("name", ["absorbed", "descent", "lasso", "plain"])
def test_a_saved_model_of_any_format(version, name, tmp_path):
    fit = lw.load(Path(__file__).parents[1] / f"model/fixtures/format-{version}-{name}.json")
    fit.export(tmp_path / "model.xlsx")
    fit.export(tmp_path / "model.py")
    predict, rows = runpy.run_path(tmp_path / "model.py")["predict"], support.shops()[:8]
    assert_same([*map(predict, rows.to_dict("records"))], fit.predict(rows))


def test_terms_that_cancel_lose_only_their_own_rounding(tmp_path):
    rows = support.shops()
    fit = lw.fit(rows, "sales ~ poly(year, 4, raw=TRUE)")
    fit.export(tmp_path / "model.py")
    predict = runpy.run_path(tmp_path / "model.py")["predict"]
    years = rows["year"].unique().astype(float)
    sizes = np.ptp(years[:, None] ** np.arange(1, 5), axis=0) @ np.abs(fit.coef[1:])
    found = [predict({"year": year}) for year in years]
    assert np.abs(found - fit.predict({"year": years})).max() < 4 * np.spacing(sizes)
