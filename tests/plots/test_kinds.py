"""What the figures hold, against statsmodels, NumPy and the rows themselves."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import leastwise as lw

KINDS = ("features", "plane", "descent", "coefficients", "residuals", "influence", "path")


def simulated(n=201, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = rng.uniform(1, 9, (3, n))
    zone = rng.choice(["east", "north", "west"], n, p=[0.2, 0.6, 0.2])
    y = 20 + 2 * a - b + 0.3 * a * b + 3 * (zone == "west") + rng.normal(size=n)
    columns = {"a": a, "b": b, "c": c, "zone": zone, "y": y, "w": rng.uniform(0.5, 2, n)}
    columns |= {"firm": rng.integers(0, 30, n), "year": rng.integers(0, 4, n), "flag": c > 4}
    columns |= {"day": np.datetime64("2020-01-01") + rng.permutation(n), "sum": a + b}
    return pd.DataFrame(columns | {"gappy": np.where(c > 8, None, zone), "k": 1 + (a > 5)})


DATA = simulated()


def traces(figure, panel=1, **wanted):
    axis = f"x{panel}" if panel > 1 else "x"
    own = (trace for trace in figure.data if getattr(trace, "xaxis", axis) == axis)
    return [trace for trace in own if all(trace[key] == value for key, value in wanted.items())]


def trace(figure, panel=1, **wanted):
    (found,) = traces(figure, panel, **wanted)
    return found


def caption(figure):
    return figure.layout.title.subtitle.text.replace("<br>", " ")


@pytest.mark.parametrize(("se", "cov_type"), [("classical", "nonrobust"), ("HC3", "HC3")])
def test_a_line_and_its_band_hold_the_others_at_typical_values(se, cov_type):
    formula = "y ~ a * b + zone"
    figure = lw.fit(DATA, formula, se=se).plot("features")
    line, band = trace(figure, name="fit"), trace(figure, fill="toself")
    rows = pd.DataFrame({"a": line.x, "b": DATA.b.median(), "zone": "north"})
    oracle = smf.ols(formula, DATA).fit(cov_type=cov_type, use_t=True).get_prediction(rows)
    low, high = oracle.conf_int().T
    assert_allclose(line.x[[0, -1]], [DATA.a.min(), DATA.a.max()])
    assert_allclose(line.y, oracle.predicted_mean)
    assert_allclose(band.y, [*low, *high[::-1]])
    assert_array_equal(trace(figure, name="rows").y, DATA.y)
    assert (figure.layout.xaxis2.title.text, figure.layout.yaxis2.title.text) == ("b", "y")


def test_a_factor_is_points_with_intervals_and_the_baseline_first():
    figure = lw.fit(DATA, "y ~ a + C(zone, ref='west')").plot("features", "zone")
    levels = ["west", "east", "north"]
    rows = pd.DataFrame({"a": DATA.a.median(), "zone": levels})
    oracle = smf.ols("y ~ a + zone", DATA).fit().get_prediction(rows)
    means = trace(figure, name="fit")
    assert list(figure.layout.xaxis.ticktext) == levels
    assert_allclose(means.y, oracle.predicted_mean)
    assert_allclose(means.y + means.error_y.array, oracle.conf_int()[:, 1])
    assert [levels[round(x)] for x in trace(figure, name="rows").x] == list(DATA.zone)


def test_a_logged_target_is_drawn_in_the_units_of_its_predictions():
    slope, intercept = np.polyfit(DATA.a, np.log(DATA.y), 1)
    for scale, back, title in (("target", np.exp, "y"), ("model", np.positive, "log(y)")):
        figure = lw.fit(DATA, "log(y) ~ a", scale=scale).plot()
        line = trace(figure, name="fit")
        assert_allclose(line.y, back(intercept + slope * line.x))
        assert_allclose(trace(figure, name="rows").y, back(np.log(DATA.y)))
        assert figure.layout.yaxis.title.text == title


def test_dates_are_on_a_date_axis():
    figure = lw.fit(DATA, "y ~ day").plot()
    assert figure.layout.xaxis.type == "date"
    assert_array_equal(np.array(trace(figure, name="rows").x, "datetime64[s]"), DATA.day)


def test_no_line_is_drawn_where_the_data_does_not_determine_it():
    figure = lw.fit(DATA, "y ~ a + b + sum + c").plot()
    assert np.isnan(trace(figure, 1, name="fit").y).all()
    assert np.isfinite(trace(figure, 4, name="fit").y).all()
    assert "undetermined for a, b and sum" in caption(figure)


def test_the_surface_bends_with_the_formula_and_test_rows_stand_apart():
    formula = "y ~ a * b + c"
    figure = lw.fit(DATA, formula, test=0.2, shuffle=False).plot("plane", "b", "a")
    train, test, surface = figure.data
    b, a = (grid.ravel() for grid in np.meshgrid(surface.x, surface.y))
    rows = pd.DataFrame({"a": a, "b": b, "c": DATA.c[:161].median()})
    assert_allclose(surface.z.ravel(), smf.ols(formula, DATA[:161]).fit().predict(rows))
    assert_array_equal(train.z, DATA.y[:161])
    assert_array_equal(test.x, DATA.b[161:])
    assert train.marker.symbol != test.marker.symbol


def test_the_descent_and_its_planes_follow_the_textbook_update():
    solver = lw.GradientDescent(rate=1e-3, epochs=20, start=(1, 2, 3))
    fit = lw.fit(DATA[:150], "y ~ a + b", solver=solver, test=DATA[150:])
    x, y = sm.add_constant(DATA[["a", "b"]].to_numpy()), DATA.y.to_numpy()
    weights = [np.array([1.0, 2, 3])]
    for _ in range(20):
        weights.append(weights[-1] - 2e-3 / 150 * x[:150].T @ (x[:150] @ weights[-1] - y[:150]))
    squares = (np.array(weights) @ x.T - y) ** 2
    figure = fit.plot("descent")
    assert_allclose(trace(figure, name="training error").y, squares[:, :150].mean(axis=1))
    assert_allclose(trace(figure, name="test error").y, squares[:, 150:].mean(axis=1))
    assert_allclose(trace(figure, 3).y, np.array(weights)[:, 1])
    for epoch in (0, 7):
        _, test, surface = fit.plot("plane", epoch=epoch).data
        w = weights[epoch]
        assert_allclose(surface.z, w[0] + w[1] * surface.x + w[2] * surface.y[:, None])
        assert_array_equal(test.z, y[150:])


def test_coefficients_have_their_intervals():
    figure = lw.fit(DATA, "y ~ a + b + sum").plot("coefficients")
    oracle, dots = smf.ols("y ~ a + b", DATA).fit(), trace(figure, mode="markers")
    assert figure.layout.yaxis.ticktext == ("a", "b")
    assert_allclose(dots.x, oracle.params[1:])
    assert_allclose(dots.x - dots.error_x.arrayminus, oracle.conf_int()[0][1:])
    assert "1 aliased term" in caption(figure)


def test_residuals():
    figure = lw.fit(DATA, "y ~ a + b", weights="w").plot("residuals")
    oracle = smf.wls("y ~ a + b", DATA, weights=DATA.w).fit()
    agreement, scatter, normal = (trace(figure, panel, name="rows") for panel in (1, 2, 3))
    assert_allclose([agreement.x, agreement.y], [DATA.y, oracle.fittedvalues])
    assert_allclose([scatter.x, scatter.y], [oracle.fittedvalues, oracle.resid])
    assert_allclose(normal.x, stats.norm.ppf(np.arange(0.5, 201) / 201))
    assert_allclose(normal.y, np.sort(oracle.wresid))
    assert_array_equal(normal.customdata, np.argsort(oracle.wresid))


def test_influence_and_added_variables():
    data = DATA.assign(a=[60, *DATA.a[1:]])
    figure = lw.fit(data, "y ~ a + b + zone").plot("influence")
    oracle = smf.ols("y ~ a + b + zone", data).fit().get_influence()
    spread, pull, added = (trace(figure, panel, name="rows") for panel in (1, 2, 3))
    assert_allclose(spread.y**2, np.abs(oracle.resid_studentized_internal))
    assert_allclose([pull.x, pull.y], [oracle.hat_matrix_diag, oracle.resid_studentized_internal])
    for values, name in ((added.x, "a"), (added.y, "y")):
        assert_allclose(values, smf.ols(f"{name} ~ b + zone", data).fit().resid)
    contour = traces(figure, 2, mode="lines")[0]
    assert_allclose(contour.y**2 * contour.x / (1 - contour.x) / 5, 0.5)


def test_the_path_is_the_lassos_on_scaled_predictors():
    from sklearn.linear_model import lasso_path

    fit = lw.fit(DATA, "y ~ a + b + c", penalty=lw.Lasso())
    figure, x = fit.plot("path"), stats.zscore(DATA[["a", "b", "c"]].to_numpy())
    line, error = trace(figure, name="b"), traces(figure, 2, mode="lines")[0]
    oracle = lasso_path(x, DATA.y - DATA.y.mean(), alphas=line.x, tol=1e-12)[1]
    assert_allclose(line.y, oracle[1], atol=1e-3)
    assert error.x[error.y.argmin()] == fit.alpha == trace(figure, name="chosen alpha").x[0]


def test_data_alone_keeps_a_row_in_the_panels_that_it_can_be_in():
    data = {"y": [1, 2, 3, None], "a": [4, None, 6, 7], "g": ["u", "v", "u", "v"]}
    figure = lw.plot(data, "y")
    assert [list(trace.y) for trace in figure.data] == [[1, 3], [1, 2, 3]]
    assert list(lw.plot({"y": [1, 2, -99], "a": [4, 5, 6]}, "y", na=-99).data[0].x) == [4, 5]


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(1)
    return pl.DataFrame({"at": np.arange(300_000.0), "y": rng.normal(size=300_000)})


def test_the_sample_depends_on_the_seed_and_not_on_the_source(large, tmp_path):
    import dask.dataframe as dd

    large.write_csv(tmp_path / "large.csv")
    sources = (large, tmp_path / "large.csv", dd.from_pandas(large.to_pandas(), npartitions=7))
    figures = [lw.fit(source, "y", test=0.1).plot() for source in sources]
    train, test = (figures[0].data[i].x for i in (0, 1))
    for figure in figures[1:]:
        assert_array_equal(figure.data[0].x, train)
        assert_array_equal(figure.data[1].x, test)
    assert 2800 < len(train) < 3200 and 900 < len(test) < 1100 and not {*train} & {*test}
    assert stats.kstest(train / 300_000, "uniform").pvalue > 0.01
    assert f"seeded sample: {len(train):,} of 270,000 training rows" in caption(figures[0])
    assert len({*lw.fit(large, "y", test=0.1, seed=5).plot().data[0].x} & {*train}) < 300


def test_a_narrow_condition_still_leaves_its_points(large):
    assert_array_equal(lw.fit(large, "y", where="at < 50").plot().data[0].x, range(50))
    assert 2700 < len(lw.fit(large, "y", where="at < 9000").plot().data[0].x) < 3300


def test_changed_data_is_an_error():
    x, y = DATA[["a", "b"]].to_numpy(copy=True), DATA.y.to_numpy()
    fit = lw.fit(x, y)
    x[3, 0] += 1
    with pytest.raises(lw.DataError, match="has changed"):
        fit.plot()


def test_tensors_give_the_figures_that_arrays_do():
    torch = pytest.importorskip("torch")
    x, y = DATA[["a", "b"]].to_numpy(copy=True), DATA.y.to_numpy(copy=True)
    fits = lw.fit(x, y, test=0.2), lw.fit(torch.tensor(x), torch.tensor(y), test=0.2)
    for kind in ("features", "plane", "residuals", "influence"):
        for ours, theirs in zip(*(fit.plot(kind).data for fit in fits), strict=True):
            assert_allclose(ours.y, theirs.y, atol=1e-9)
    coarse = torch.tensor(x).bfloat16()
    assert_array_equal(lw.fit(coarse, torch.tensor(y)).plot().data[0].x, coarse[:, 0].double())


SHORT = lw.GradientDescent(rate=1e-4, epochs=5)
FITS = {
    "factors": ("y ~ a + b + flag + C(year) + C(gappy, missing='level')", {}, ""),
    "curves": ("log(y) ~ poly(a, 3) + scale(b) * zone + I(c > 4) + day", {"test": 0.3}, ""),
    "through zero": ("sqrt(y) ~ a + b - 1", {"frequency": "k", "cv": 3}, ""),
    "clustered": ("y ~ a + b", {"cluster": "firm", "test": 0.2, "where": "c > 2"}, ""),
    "in time": ("y ~ a + b", {"se": "HAC", "time": "day"}, ""),
    "other test": ("y ~ a + b", {"weights": DATA.w, "test": simulated(30, 1)}, ""),
    "absorbed": ("y ~ a + b | firm", {"weights": "w", "test": 0.4}, ""),
    "absorbed twice": ("y ~ a + b | firm + year", {"cluster": "firm"}, "influence"),
    "absorbed only": ("y ~ 1 | firm", {}, "plane coefficients"),
    "aliased": ("y ~ a + b + sum", {}, "plane"),
    "exact": ("sum ~ a + b", {}, "influence"),
    "mean": ("y ~ 1", {}, "features plane"),
    "ridge": ("y ~ a + b + zone", {"penalty": lw.Ridge()}, "influence"),
    "fixed alpha": ("y ~ a + b", {"penalty": lw.Lasso(100)}, "influence"),
    "converged": ("y ~ a + b + sum + c", {"solver": lw.GradientDescent()}, "plane"),
    "stopped short": ("y ~ a + b", {"solver": SHORT, "test": 0.2}, "influence"),
}


@pytest.mark.parametrize("name", FITS)
def test_every_fit_draws_each_kind_or_refuses_it(name, tmp_path):
    formula, options, lacking = FITS[name]
    fit = lw.fit(DATA, formula, **options)
    refused = {*lacking.split(), *["descent"] * ("solver" not in options)}
    refused |= {"path"} if name != "ridge" else set()
    for kind in KINDS:
        if kind in refused:
            with pytest.raises(lw.OptionError):
                fit.plot(kind)
            continue
        figure = fit.plot(kind)
        assert all(len(trace.x) == len(trace.y) > 0 for trace in figure.data)
        assert "undetermined" not in caption(figure) or "sum" in formula
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert {kind for kind in KINDS if f'<figure id="{kind}">' not in page} == refused


@pytest.mark.parametrize(
    ("arguments", "epoch", "message"),
    [
        (["residual"], None, "Did you mean 'residuals'"),
        ([["plane"]], None, "There is no plot"),
        (["features", "zones"], None, "Did you mean 'zone'"),
        (["plane", "a", "zone"], None, "two numeric predictors. This model has 'a' and 'b'"),
        (["plane", "a", "a"], None, "two numeric predictors"),
        (["residuals", "a"], None, "take predictors"),
        (["features"], 1, "takes an epoch"),
        (["plane"], 6, "The nearest is 5"),
        (["plane"], 0.5, "whole number"),
    ],
)
def test_a_bad_request_says_what_is_wrong(arguments, epoch, message):
    with pytest.raises(lw.OptionError, match=message):
        lw.fit(DATA, "y ~ a + b + zone", solver=SHORT).plot(*arguments, epoch=epoch)


@pytest.mark.parametrize(
    ("data", "target"),
    [(DATA, "why"), (DATA, "zone"), (DATA, DATA.y), (DATA[:0], "y"), (DATA[["y"]], "y")],
)
def test_data_that_cannot_be_plotted_is_refused(data, target):
    with pytest.raises(lw.LeastwiseError):
        lw.plot(data, target)


def test_a_loaded_model_needs_its_rows_for_points(tmp_path):
    lw.fit(DATA, "y ~ a + b", test=0.2, shuffle=False).save(tmp_path / "model.json")
    fit = lw.load(tmp_path / "model.json")
    assert fit.plot("coefficients").layout.yaxis.ticktext == ("a", "b")
    with pytest.raises(lw.DataError, match=r"fit\.attach"):
        fit.plot("residuals")
    assert_array_equal(trace(fit.attach(DATA).plot(), name="test rows").y, DATA.y[161:])


def test_the_plane_of_a_descent_moves_from_its_start_beside_the_error():
    solver = lw.GradientDescent(rate=1e-3, epochs=5000, start=(1, 2, 3))
    fit = lw.fit(DATA, "y ~ a + b", solver=solver)
    figure, history = fit.plot("plane"), fit.history
    epochs = [int(frame.name) for frame in figure.frames]
    assert epochs[:3] == [0, 1, 2] and epochs[-1] == 5000 and len(epochs) <= 40
    assert [step.args[0][0] for step in figure.layout.sliders[0].steps] == [*map(str, epochs)]
    assert figure.layout.updatemenus[0].buttons[0].label == "Play"
    low, high = figure.layout.scene.zaxis.range
    for epoch, frame in zip(epochs, figure.frames, strict=True):
        (surface, dot), (_, error, _, *w) = frame.data, history.row(epoch)
        assert [figure.data[i].type for i in frame.traces] == ["surface", "scatter"]
        assert_allclose(surface.z, w[0] + w[1] * surface.x + w[2] * surface.y[:, None])
        assert_allclose([dot.customdata[0], dot.y[0]], [epoch, error])
        assert low < surface.z.min() and surface.z.max() < high


def test_a_long_descent_keeps_epoch_0_on_its_axis():
    fit = lw.fit(DATA, "y ~ a + b", solver=lw.GradientDescent(rate=1e-3, epochs=5000))
    figure = fit.plot("descent")
    line, axis = trace(figure, name="training error"), figure.layout.xaxis
    assert_allclose(line.y[0], (DATA.y**2).mean())
    assert axis.type == "linear" and axis.ticktext == ("0", "1", "10", "100", "1k")
    assert_allclose(np.interp(axis.tickvals[:3], line.x, line.customdata), [0, 1, 10])


def test_a_point_gives_its_line_in_a_file_and_its_row_in_a_frame(tmp_path):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    for source, noun, first in ((tmp_path / "data.csv", "line", 2), (DATA, "row", 0)):
        points = trace(lw.fit(source, "y ~ a").plot(), name="rows")
        assert f"{noun} %{{customdata}}" in points.hovertemplate and points.customdata[0] == first
