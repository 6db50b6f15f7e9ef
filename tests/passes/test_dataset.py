"""The runner: groups, shared readings, gaps and restarts."""

import numpy as np
import pytest
import support

import leastwise as lw
from leastwise.design.bind import bind
from leastwise.errors import NotFinite
from leastwise.options.holdout import Holdout
from leastwise.options.reading import Reading
from leastwise.options.roles import Roles
from leastwise.passes import dataset
from leastwise.passes.arrange import arranged
from leastwise.passes.base import Pass, Used, View
from leastwise.passes.dataset import Dataset
from leastwise.passes.split import TEST
from leastwise.read.batch import as_labels
from leastwise.read.sources.open import open_source


def opened(frame, formula="sales ~ area + zone"):
    source = open_source(frame, Reading())
    return Dataset(source, bind(source, formula, Roles()).spec)


def total_area(sample):
    if np.isnan(total := sample.batch["area"].sum()):
        raise NotFinite
    return total


@pytest.fixture
def readings(monkeypatch):
    """A list that gains an item each time the rows are read."""
    seen, scan = [], dataset.scan
    monkeypatch.setattr(dataset, "scan", lambda *args: seen.append(1) or scan(*args))
    return seen


def test_rows_are_grouped_by_any_key(shops, batch_rows):
    batch_rows(70)
    data = opened(shops)
    by_firm = Pass(total_area, Used(data.spec), lambda b: as_labels(b["firm"]), labels=["firm"])
    assert data.run(by_firm) == pytest.approx(shops.groupby("firm").area.sum().to_dict())


def test_passes_share_a_reading_and_keep_their_own_rows(shops, readings):
    data = arranged(opened(shops), Holdout(0.2, 3, shuffle=False))
    view = Used(data.spec)
    passes = Pass(total_area, view, "fold"), Pass(total_area, view, folds=[TEST, 0])
    by_fold, ends = data.run_together(passes)
    sums = [shops.area[start : start + 80].sum() for start in (0, 80, 160, 240)]
    assert by_fold == pytest.approx(dict(zip((0, 1, 2, TEST), sums, strict=True)))
    assert (ends, len(readings)) == (pytest.approx(sums[0] + sums[3]), 1)


def test_gaps_are_found_once_one_shows(shops):
    shops.loc[[3, 200], "area"] = np.nan
    data = opened(shops)
    assert data.run(Pass(total_area, Used(data.spec))) == pytest.approx(shops.area.sum())


def test_dense_work_gets_a_few_rows_at_a_time_in_order():
    frame = support.shops(5000)
    pieces = opened(frame).run(Pass(lambda batch: [batch["area"]], View(width=1000)))
    assert max(map(len, pieces)) == 2048
    assert np.array_equal(np.concatenate(pieces), frame.area)


@pytest.mark.parametrize(
    ("formula", "most"),
    [
        ("y ~ x + z", 2),
        ("y ~ scale(x) + z", 3),
        ("y ~ poly(x, 3) * C(h) + z", 4),
        ("y ~ x + z | g", 4),
        ("y ~ x + z | g + h", 4),
    ],
)
def test_ten_folds_take_few_passes(readings, formula, most):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 20_000))
    g, h = rng.integers(0, 200, 20_000), rng.integers(0, 3, 20_000)
    lw.fit({"x": x, "z": z, "g": g, "h": h, "y": x + z + np.sin(g) + 3 * noise}, formula, cv=10)
    assert len(readings) <= most


def test_folds_that_learn_apart_still_share_their_readings(shops, readings):
    def passes(folds):
        readings.clear()
        lw.fit(shops, "sales ~ poly(area, 2) + age", penalty=lw.Ridge(0.1), cv=folds)
        return len(readings)

    assert passes(10) == passes(3)
