"""Held-out rows and cross-validation."""

import numpy as np
import pandas as pd
import pytest
import support
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics, model_selection
from support import assert_same_fit, digits

import leastwise as lw
from leastwise.options.holdout import Holdout
from leastwise.passes.split import TEST, RowSplit
from leastwise.read.batch import Batch, Origin

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
FORMULA = "sales ~ poly(area, 2) + zone"


def groups_of(holdout, rows, start=0, size=None):
    return RowSplit.of(holdout, rows).folds(Batch({}, size or rows, Origin(start)))


@given(
    rows=st.integers(50, 70_000),
    share=st.floats(0.05, 0.8),
    folds=st.integers(1, 7),
    seed=st.integers(0, 2**63 - 1),
    shuffle=st.booleans(),
)
def test_a_split_is_exact_even_and_blind_to_batches(rows, share, folds, seed, shuffle):
    holdout = Holdout(share, folds, seed, shuffle)
    groups = groups_of(holdout, rows)
    sizes = np.bincount(groups[groups != TEST])
    assert (groups == TEST).sum() == round(share * rows)
    assert len(sizes) == folds and np.ptp(sizes) <= 1
    assert (
        groups_of(holdout, rows, rows // 3, rows // 2) == groups[rows // 3 :][: rows // 2]
    ).all()


def test_every_row_is_equally_likely_to_be_held_out():
    held = sum(groups_of(Holdout(0.25, seed=seed), 40) == TEST for seed in range(2000))
    assert held.min() > 420 and held.max() < 580  # 500, within four standard errors


def test_test_rows_never_reach_the_training(shops, batch_rows):
    batch_rows(13)
    options = {"test": 0.2, "seed": 5, "se": "HC1"}
    fit = lw.fit(shops, FORMULA, **options)
    training = fit.rows()["row"].to_list()
    assert_same_fit(fit, lw.fit(shops.loc[training], FORMULA, se="HC1"))
    spoiled = shops.assign(sales=shops.sales.where(shops.index.isin(training), 1e9))
    other = lw.fit(spoiled, FORMULA, **options)
    assert other.coef.tolist() == fit.coef.tolist() and other.test["mse"] > 1e17
    assert lw.fit(shops, FORMULA, test=0.2, seed=6).rows()["row"].to_list() != training


@pytest.mark.parametrize("scale", ["target", "model"])
def test_scores_match_scikit_learn(shops, scale):
    formula, options = "log(sales) ~ area", {"weights": "w", "scale": scale}
    fit = lw.fit(shops, formula, test=0.2, shuffle=False, **options)
    for score, rows in ((fit.train, shops[:240]), (fit.test, shops[240:])):
        pair = rows.sales if scale == "target" else np.log(rows.sales), fit.predict(rows)
        kinds = metrics.mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
        want = [len(rows), *(kind(*pair, sample_weight=rows.w) for kind in kinds)]
        assert digits([score[key] for key in ("n", "mse", "mae", "r2")], want) >= 10
    assert lw.fit(shops[:240], formula, test=shops[240:], **options).test == pytest.approx(fit.test)


def test_a_pair_of_arrays_as_the_test(shops):
    X, y = shops[["area", "staff"]].to_numpy(), shops.sales.to_numpy()
    fit = lw.fit(X[:240], y[:240], test=(X[240:], y[240:]))
    assert fit.test == pytest.approx(lw.fit(X, y, test=0.2, shuffle=False).test)


def test_a_level_only_in_test_rows_is_left_out_and_counted(shops):
    shops.loc[297:, "zone"] = "abroad"
    fit = lw.fit(shops, FORMULA, test=0.2, shuffle=False)
    assert fit.test["n"] == 57 and "leaves out 3 rows" in fit.notes[0]
    assert "zone[east]" not in fit.terms


def test_clusters_stay_whole(shops):
    training = lw.fit(shops, FORMULA, test=0.25, cluster="firm").rows()["row"].to_list()
    held = shops.drop(training)
    assert not set(held.firm) & set(shops.firm[training])
    assert abs(len(held) - 75) <= 7


def refits(frame, formula, folds, **options):
    errors = []
    for training, held in folds:
        fit = lw.fit(frame.iloc[training], formula, **options)
        errors.append(frame.sales.to_numpy()[held] - fit.predict(frame.iloc[held]))
    return errors


@pytest.mark.parametrize("options", [{}, {"penalty": lw.Ridge(0.3)}, {"penalty": lw.Lasso()}])
@pytest.mark.parametrize(
    "formula", ["sales ~ area + zone", "sales ~ scale(area):staff + poly(age, 2)"]
)
@pytest.mark.parametrize("outlier", [50, 1e12])
def test_cross_validation_equals_separate_refits(batch_rows, formula, options, outlier):
    frame = support.shops(302)
    frame.loc[3, "area"] = outlier
    batch_rows(70)
    fit = lw.fit(frame, formula, cv=6, shuffle=False, **options)
    inner = {"shuffle": False} if fit._model.penalised and fit._model.penalised.path else {}
    if inner:  # five inner folds are the outer ones only if all are the same size
        frame = frame[:300]
        fit = lw.fit(frame, formula, cv=6, shuffle=False, **options)
    errors = refits(frame, formula, model_selection.KFold(6).split(frame), **options, **inner)
    assert digits(fit.cv["folds"], [np.mean(e**2) for e in errors]) >= 10
    assert digits(fit.cv["mae"], np.abs(np.concatenate(errors)).mean()) >= 10
    assert digits(fit.cv["mse_sd"], np.std([np.mean(e**2) for e in errors], ddof=1)) >= 9


def test_folds_in_time_train_only_on_earlier_rows(shops):
    fit, ordered = lw.fit(shops[:298], FORMULA, cv=4, time="day"), shops[:298].sort_values("day")
    errors = refits(ordered, FORMULA, model_selection.TimeSeriesSplit(4).split(ordered))
    assert digits(fit.cv["folds"], [np.mean(e**2) for e in errors]) >= 10


def test_folds_keep_clusters_whole(shops):
    fit = lw.fit(shops, "sales ~ area", cv=7, cluster="year")
    errors = refits(
        shops, "sales ~ area", model_selection.LeaveOneGroupOut().split(shops, groups=shops.year)
    )
    assert digits(sorted(fit.cv["folds"]), sorted(np.mean(e**2) for e in errors)) >= 10


def test_as_many_folds_as_rows_is_leave_one_out(shops):
    fit = lw.fit(shops[:60], "sales ~ area + zone", cv=60)
    assert fit.cv["mse"] == pytest.approx(fit.diagnostics()["statistic"][5], rel=1e-10)


def test_too_few_rows_to_split():
    rows = pd.DataFrame({"x": [1, 2, 3], "y": [1, 2, 4]})
    for options in ({"test": 0.01}, {"test": 0.99}, {"cv": 4}):
        with pytest.raises(lw.DataError, match=r"Change the share|fewer folds"):
            lw.fit(rows, "y", **options)
