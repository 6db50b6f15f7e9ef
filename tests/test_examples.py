"""The walk-throughs, run as a user runs them."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

EXAMPLES = Path(__file__).parents[1] / "examples"
SHARED = Path(__file__).parents[2] / "shared" / "data"


def run(script, *arguments):
    command = [sys.executable, "-X", "utf8", EXAMPLES / script, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def public(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not at hand")
    return SHARED / name


def weights(output, label):
    return np.array(re.search(rf"{label}: +\[(.*)\]", output)[1].split(), float)


def least_squares(table, predictors, target):
    x = np.column_stack([np.ones(len(table)), table.select(predictors)])
    return np.linalg.lstsq(x, table[target])[0]


def test_the_plane_finds_the_simulated_weights(tmp_path):
    output = run("plane.py", "--out", tmp_path / "pages")
    assert (np.abs(weights(output, "closed form") - [2, 3, 6]) < [1, 0.1, 0.1]).all()
    assert_allclose(weights(output, "gradient descent"), weights(output, "closed form"), atol=0.05)
    pages = {page.name for page in (tmp_path / "pages").iterdir()}
    assert pages == {"plane-descent.html", "plane-start.html", "plane-end.html"}


def test_the_plane_on_the_reference_file(tmp_path):
    output = run("plane.py", path := public("plane.csv"), "--out", tmp_path)
    exact = least_squares(pl.read_csv(path)[:800], ["x1", "x2"], "y")
    assert_allclose(weights(output, "closed form"), exact, atol=5e-4)
    assert weights(output, "gradient descent")[0] == 2.014


@pytest.mark.parametrize("own", [True, False])
def test_advertising_predicts_a_new_budget(tmp_path, own):
    path = EXAMPLES / "advertising.csv" if own else public("advertising.csv")
    output = run("advertising.py", *[] if own else [path], "--out", tmp_path)
    coef = least_squares(pl.read_csv(path), ["TV", "Radio", "Newspaper"], "Sales")
    assert f"sales of {coef @ [1, 230, 37, 20]:.2f}" in output
    assert "Sales over TV and Radio" in (tmp_path / "advertising-report.html").read_text("utf-8")
    assert "against each predictor" in (tmp_path / "advertising-data.html").read_text("utf-8")


def test_the_advertising_file_is_what_its_script_writes(tmp_path):
    run("make_advertising.py", tmp_path / "fresh.csv")
    assert pl.read_csv(tmp_path / "fresh.csv").equals(pl.read_csv(EXAMPLES / "advertising.csv"))
