"""Absorbed effects give the regression with dummies."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
import support
from every_source import SOURCES
from support import digits
from threadpoolctl import threadpool_limits

import leastwise as lw
from leastwise.design import crossings
from leastwise.moments import links
from leastwise.solve import multiway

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
    options = {"se": se, "weights": "w"} | ({"time": "day", "lags": 5} if se == "HAC" else {})
    fit, want = (lw.fit(shops, f"sales ~ area {r}", **options) for r in ("| firm", "+ C(firm)"))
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
        lw.fit(shops, "sales ~ area | firm + year", cluster=cluster, se="CR1"),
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


def workers(n=900):
    """Factors that overlap in every way: nested, crossed, and age = year − born."""
    frame, rng = support.shops(n), np.random.default_rng(1)
    frame["born"] = rng.integers(1980, 1990, n)
    frame["years"] = frame.year - frame.born
    frame["chain"] = frame.firm // 7
    frame["state"] = np.array(list("abcd"))[frame.firm % 4]
    frame["island"] = frame.born + 100 * (frame.firm % 3)
    return frame


@threadpool_limits.wrap(1)  # on a busy machine, BLAS's threads wait long for each other
def dummies_fit(frame, groups, weights):
    """The coefficient, its error and the degrees of freedom, from an SVD of all the dummies."""
    keys = [frame.groupby(group.split("^")).ngroup() for group in groups.split(" + ")]
    dummies = np.hstack([np.eye(key.max() + 1)[key] for key in keys])
    roots = np.sqrt(frame[[weights]].to_numpy()) if weights else 1.0
    both = frame[["area", "sales"]].to_numpy() * roots
    effects, _, rank, _ = np.linalg.lstsq(dummies * roots, both, rcond=1e-9)
    x, y = (both - dummies * roots @ effects).T
    slope, df = x @ y / (x @ x), len(frame) - rank - 1
    residuals = y - slope * x
    return slope, (residuals @ residuals / df / (x @ x)) ** 0.5, df, residuals / np.ravel(roots)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "groups",
    [
        "firm + chain",
        "zone + firm + year",
        "state^year",
        "state^year^open + firm",
        "firm + state^year + chain^year",
        "born + year + years",
        "firm + island + year + years + chain",
        "state^born + state^year + state^years",
    ],
)
def test_any_factors_have_the_fit_and_the_rank_of_dummies(kernels, batch_rows, groups, weights):
    frame = workers()
    batch_rows(200)
    fit = lw.fit(frame, f"sales ~ area | {groups}", weights=weights)
    slope, se, df, residuals = dummies_fit(frame, groups, weights)
    assert fit.df_resid == df
    assert digits([*fit.coef, *fit.se], [slope, se]) >= 10
    assert digits(fit.predict(frame), frame.sales - residuals) >= 9
    assert not any("conservative" in note for note in fit.notes)


def test_a_rank_that_was_not_counted_is_called_a_bound(monkeypatch):
    monkeypatch.setattr(multiway, "_PROBING_BUDGET", 0)
    frame, groups = workers(1500), "firm^born + firm^year + firm^years"
    frame["firm"] %= 20
    fit = lw.fit(frame, f"sales ~ area | {groups}")
    slope, _, df, _ = dummies_fit(frame, groups, None)
    assert df - 20 < fit.df_resid < df and fit.coef[0] == pytest.approx(slope, rel=1e-10)
    assert any("conservative bound" in note for note in fit.notes)


def test_three_factors_predict_only_what_training_determines(tmp_path):
    lw.fit(workers(), "sales ~ area | born + year + years").save(tmp_path / "m.json")
    fit, row = lw.load(tmp_path / "m.json"), {"area": 50, "born": 1985, "year": 2020}
    assert np.isfinite(fit.predict(row | {"years": 35}))
    with pytest.raises(lw.DataError, match="link these levels"):
        fit.predict(row | {"years": 34})


def test_a_crossed_factor_is_saved_and_names_an_unseen_combination(tmp_path):
    frame = workers().query("state != 'b' or year != 2016")
    (fit := lw.fit(frame, "sales ~ area | state^year")).save(tmp_path / "m.json")
    assert (lw.load(tmp_path / "m.json").predict(frame) == fit.predict(frame)).all()
    for state in "bz":
        with pytest.raises(lw.DataError, match=rf"'state\^year' is '{state}\^2016', a level not"):
            fit.predict({"area": 50, "state": state, "year": 2016})


@pytest.mark.parametrize("groups", ["firm*year", "firm^2", "log(firm)", "firm - year"])
def test_what_is_no_factor_is_not_absorbed(shops, groups):
    with pytest.raises(lw.FormulaError, match="cannot be absorbed"):
        lw.fit(shops, f"sales ~ area | {groups}")


@pytest.mark.parametrize(
    ("groups", "dummies"),
    [
        ("firm + year + zone", "C(firm) + C(year) + zone"),
        ("zone^year + firm", "zone*C(year) + C(firm)"),
    ],
)
def test_folds_score_as_dummies_do(kernels, groups, dummies):
    fit, want = (
        lw.fit(workers(), f"sales ~ area {right}", cv=4, weights="w")
        for right in (f"| {groups}", f"+ {dummies}")
    )
    assert digits(fit.cv["folds"], want.cv["folds"]) >= 7


def test_repeated_meetings_are_merged_to_bound_memory(monkeypatch, batch_rows):
    frame, formula = workers(), "sales ~ area | firm + state^year + born"
    want = lw.fit(frame, formula, frequency="times")
    monkeypatch.setattr(crossings, "_WORTH_SORTING", 0)
    batch_rows(50)
    support.assert_same_fit(lw.fit(frame, formula, frequency="times"), want)


@pytest.mark.parametrize("rows", [30, 1000])
def test_a_fold_may_lack_levels(batch_rows, rows):
    frame = support.shops(500).assign(firm=lambda f: f.day % 130)
    batch_rows(rows)
    fit, want = (
        lw.fit(frame, f"sales ~ area {right}", cv=3)
        for right in ("| firm + year", "+ C(firm) + C(year)")
    )
    assert fit.cv["n"] == want.cv["n"] < 500 and digits(fit.cv["folds"], want.cv["folds"]) >= 7


@pytest.mark.parametrize("groups", ["contract + date", "contract + date + zone"])
def test_levels_in_a_chain_take_few_steps(monkeypatch, groups):
    frame, steps = support.shops(1500), []
    frame["contract"], frame["date"] = frame.index // 5, (frame.index + 2) // 5 - (frame.index > 9)
    frame["date"] += 2 * (frame.index >= 700)  # which breaks the chain in two
    monkeypatch.setattr(links, "sweep", lambda *a, f=links.sweep: steps.append(1) or f(*a))
    fit = lw.fit(frame, f"sales ~ area | {groups}", weights="w")
    slope, se, df, residuals = dummies_fit(frame, groups, "w")
    assert fit.df_resid == df and digits([*fit.coef, *fit.se], [slope, se]) >= 10
    assert digits(fit.predict(frame), frame.sales - residuals) >= 9
    assert 50 < len(steps) < 80


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_one_fit(source, tmp_path):
    frame = pl.from_pandas(workers(300)).select("sales", "area", "state", "year", "firm", "open")
    frame = frame.with_columns(pl.when(pl.col.area > 23).then(pl.col("year", "state")))
    formula = "sales ~ area | state^year + firm + open"
    fit, want = lw.fit(SOURCES[source](frame, tmp_path), formula), lw.fit(frame, formula)
    support.assert_same_fit(fit, want)
    assert fit.absorbed_effects()[:, :3].equals(want.absorbed_effects()[:, :3])
    assert digits(fit.residuals(), want.residuals(), floor=1) >= 7


@pytest.mark.parametrize("patience", [1, 50])
def test_sparse_and_nested_factors_at_random(monkeypatch, patience):
    monkeypatch.setattr(multiway, "_PATIENCE", patience)
    rng, groups = np.random.default_rng(0), "firm + a + b + c"
    for seed in range(15):
        frame = support.shops(300, seed)
        frame["firm"], frame["a"] = rng.integers(0, rng.choice([2, 40, 100], 2), (300, 2)).T
        frame["b"], frame["c"] = frame.a + rng.integers(0, 2, 300), frame.firm // 2
        frame["flat"] = np.cos(frame.firm) + frame.a / 3
        fit = lw.fit(frame, f"sales ~ area + flat | {groups}")
        slope, _, df, residuals = dummies_fit(frame, groups, None)
        assert fit.df_resid == df and digits(fit.coef, [slope, np.nan]) >= 9
        assert digits(fit.predict(frame), frame.sales - residuals) >= 8
