"""Absorbed effects give the regression with dummies."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
import support
from support import digits

import leastwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")


def panel(disconnected):
    frame = support.shops(400)
    frame["area"] += 1e4 * frame.firm  # nearly all of its variance lies between firms
    return frame.assign(year=frame.year + 100 * (frame.firm % 3) * disconnected)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("groups", "disconnected"), [("firm", False), ("firm + year", False), ("year + firm", True)]
)
def test_it_equals_the_regression_with_dummies(kernels, batch_rows, groups, disconnected, weights):
    frame, dummies = panel(disconnected), " + ".join(f"C({name})" for name in groups.split(" + "))
    batch_rows(37)
    fit = lw.fit(frame, f"sales ~ area + zone + staff | {groups}", weights=weights)
    want = lw.fit(frame, f"sales ~ area + zone + staff + {dummies}", weights=weights)
    bare = lw.fit(frame, f"sales ~ {dummies}", weights=weights)
    assert (fit.terms, fit.df_resid) == (want.terms[1:5], want.df_resid)
    assert min(digits(fit.coef, want.coef[1:5]), digits(fit.se, want.se[1:5])) >= 9
    keys = ("r2", "adj_r2", "sigma", "aic")
    assert digits([getattr(fit, k) for k in keys], [getattr(want, k) for k in keys]) >= 9
    assert fit.within_r2 == pytest.approx(1 - want.mse / bare.mse, rel=1e-9)
    assert digits(fit.predict(frame), want.predict(frame)) >= 8


@pytest.mark.parametrize("se", ["HC1", "HC3", "HAC"])
def test_one_factor_has_the_errors_and_rows_of_dummies(shops, se):
    fit, want = (
        lw.fit(shops, f"sales ~ area {r}", se=se, weights="w") for r in ("| firm", "+ C(firm)")
    )
    assert digits(fit.se, want.se[1:2]) >= 10
    assert digits(fit.rows().to_numpy(), want.rows().to_numpy()) >= 8


def test_one_factor_has_the_intervals_of_dummies(shops):
    fit, want = (lw.fit(shops, f"sales ~ area {right}") for right in ("| firm", "+ C(firm)"))
    assert digits(fit.intervals(shops).to_numpy(), want.intervals(shops).to_numpy()) >= 10


@pytest.mark.parametrize(("cluster", "parameters"), [("firm", 8), ("chain", 8), ("zone", 47)])
def test_levels_nested_in_clusters_are_not_counted(shops, cluster, parameters):
    shops["chain"] = shops.firm // 2
    groups, fit = (
        shops[cluster].factorize()[0],
        lw.fit(shops, "sales ~ area | firm + year", cluster=cluster),
    )
    want = smf.ols("sales ~ C(firm) + C(year) + area", shops).fit(
        cov_type="cluster", cov_kwds={"groups": groups}
    )
    assert fit.se[0] == pytest.approx(
        want.bse["area"] * ((300 - 47) / (300 - parameters)) ** 0.5, rel=1e-8
    )


def test_a_predictor_that_the_effects_absorb_is_aliased(shops):
    shops["size"] = np.sin(shops.firm) + shops.year / 7
    fit = lw.fit(shops, "sales ~ size + area | firm + year")
    assert digits(fit.coef, [np.nan, *lw.fit(shops, "sales ~ area | firm + year").coef]) >= 9
    assert "'size' is aliased" in fit.notes[0] and "absorbed by" in fit.notes[0]


def test_predictions_need_known_and_linked_levels():
    fit = lw.fit(panel(True), "sales ~ staff | firm + year")
    with pytest.raises(lw.DataError, match="not seen in training"):
        fit.predict({"staff": 1, "firm": 99, "year": 2016})
    with pytest.raises(lw.DataError, match="link these levels"):
        fit.predict({"staff": 1, "firm": 0, "year": 2116})


def test_many_levels_with_few_moves():
    rng = np.random.default_rng(0)
    worker = rng.integers(0, 20_000, 100_000)
    firm = np.where(rng.random(100_000) < 0.1, rng.integers(0, 2000, 100_000), worker % 2000)
    x = rng.normal(size=100_000) + np.sin(firm)
    y = 2.5 * x + 100 * np.cos(worker) + 50 * np.sin(firm)
    fit = lw.fit({"x": x, "y": y, "worker": worker, "firm": firm}, "y ~ x | worker + firm")
    assert fit.coef[0] == pytest.approx(2.5, rel=1e-10)
