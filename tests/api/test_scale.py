"""Any source gives the same answer, and every pair of features works or says why not."""

import os
import time
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import polars as pl
import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same_fit, digits

import leastwise as lw

pytestmark = [
    pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning"),
    pytest.mark.xdist_group("cluster"),
]
ROWS = support.shops(600).sort_values("zone", ignore_index=True).assign(day=range(600))
ROWS.loc[::50, "age"] = np.nan
THIRDS = [ROWS[start : start + 200] for start in (0, 200, 400)]
NUMBERS = ["area", "staff", "age"]


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def sources(tmp_path_factory, client):
    """Each as (data, options)."""
    folder = tmp_path_factory.mktemp("sources")
    (folder / "parts").mkdir()
    ROWS.to_csv(folder / "all.csv", index=False)
    ROWS.to_parquet(folder / "all.parquet", row_group_size=250)
    for i, part in enumerate(THIRDS):
        part[np.roll(part.columns, i)].to_csv(folder / "parts" / f"{i}.csv", index=False)
    return {
        "frame": (pl.from_pandas(ROWS), {}),
        "file": (folder / "all.csv", {}),
        "parquet": (folder / "all.parquet", {}),
        "many files": (folder / "parts" / "*.csv", {}),
        "lazy": (pl.scan_parquet(folder / "all.parquet"), {}),
        "dask frame": (dd.from_pandas(ROWS, 4), {}),
        "dask frame on a cluster": (dd.from_pandas(ROWS, 4), {"scheduler": client}),
        "files on a cluster": (folder / "parts", {"scheduler": client}),
    }


NAMES = ["frame", "file", "parquet", "many files", "lazy", "dask frame"]
NAMES += ["dask frame on a cluster", "files on a cluster"]


@pytest.mark.parametrize("name", [*NAMES, "update", "array", "dask array", "tensor"])
def test_every_source_agrees_to_ten_digits(sources, client, tmp_path, name):
    formula = "sales ~ area * zone + poly(year, 3, raw=TRUE) + age"
    want = lw.fit(ROWS, formula, weights="w")
    X = np.column_stack([ROWS[NUMBERS], ROWS.year**2, ROWS.year])
    arrays = X, ROWS.sales.to_numpy(), ROWS.w.to_numpy()
    if name == "update":
        lw.fit(THIRDS[0], formula, weights="w").save(tmp_path / "m.json")
        got = lw.load(tmp_path / "m.json").update(THIRDS[2]).update(pl.from_pandas(THIRDS[1]))
    elif name in sources:
        got = lw.fit(sources[name][0], formula, weights="w", **sources[name][1])
    else:
        columns = {f"x{j + 1}": column for j, column in enumerate(X.T)}
        want = lw.fit(pd.DataFrame(columns).assign(y=ROWS.sales, w=ROWS.w), "y", weights="w")
        if name == "dask array":
            arrays = [da.from_array(array, chunks=90 + i) for i, array in enumerate(arrays)]
        elif name == "tensor":
            arrays = [pytest.importorskip("torch").tensor(array) for array in arrays]
        got = lw.fit(*arrays[:2], weights=arrays[2], scheduler=client if "dask" in name else None)
    assert_same_fit(got, want)
    assert got.rows_dropped == 12


FEATURES = [
    *({"weights": "w"}, {"frequency": "times"}, {"where": "staff > 1"}, {"time": "day"}),
    *(
        {"se": "HC1"},
        {"se": "HC3"},
        {"se": "HAC"},
        {"cluster": "firm"},
        {"cluster": ["firm", "year"]},
    ),
    *({"test": 0.2}, {"test": support.shops(50, 9)}, {"cv": 3}),
    *({"solver": lw.GradientDescent()}, {"solver": lw.GradientDescent(1e-5, 10)}),
    *({"penalty": lw.Ridge(0.1)}, {"penalty": lw.Lasso()}),
]
FORMULAS = ["sales ~ area + age", "log(sales) ~ poly(area, 2) + age * zone + I(2 * age)"]
FORMULAS += ["sales ~ area + age | firm", "sales ~ area * open | firm + year"]


def outcome(action):
    try:
        return action()
    except lw.LeastwiseError as error:
        return type(error)


def results(fit, folder):
    """Everything that can be asked of a fit, as numbers or as the kind of refusal."""

    def table(method, *args):
        return lambda: method(*args).select(pl.selectors.float()).to_numpy()

    def reloaded():
        fit.save(folder / "m.json")
        assert str(lw.load(folder / "m.json")) == str(fit)
        return lw.load(folder / "m.json").predict(ROWS[ROWS.firm == ROWS.firm[1]])

    def drawn():
        fit.report(folder / "r.html")
        return [len(fit.plot(kind).data) > 0 for kind in ("coefficients", "features", "residuals")]

    found = fit.to_dict()
    scores = [found[key][k] for key in ("test", "cv") if key in found for k in ("n", "mse", "mae")]
    assert max(map(len, str(fit).splitlines())) <= 80
    actions = {
        "coef": lambda: fit.coef,
        "se": lambda: fit.se,
        "scores": lambda: [fit.n, fit.r2, *scores],
        "reloaded": reloaded,
        "drawn": drawn,
        "contrast": table(fit.contrast, {"area": 30}, {"area": 40}),
        "update": lambda: fit.update(ROWS).coef,
    }
    for method in (fit.rows, fit.anova, fit.vif, fit.diagnostics, fit.effects):
        actions[method.__name__] = table(method)
    return {key: outcome(action) for key, action in actions.items()}


def why_refused(formula, options):
    """Every other combination must fit."""
    penalty, absorbed = options.get("penalty"), "|" in formula
    splits = isinstance(options.get("test"), float) or "cv" in options
    splits |= bool(penalty and penalty.alpha is None)
    rules = {
        "cluster does not go with se": "cluster" in options and "se" in options,
        "penalty does not go with se": penalty and "se" in options,
        "penalty does not go with solver": penalty and "solver" in options,
        "cluster does not go with this penalty": penalty and "cluster" in options and not splits,
        "does not go with absorbed effects": absorbed and (penalty or "solver" in options),
        "need each row's leverage": "firm + year" in formula and options.get("se") == "HC3",
        # Whole firms are held out, and their effects are unknown.
        "row can be scored": absorbed and splits and "cluster" in options and "time" not in options,
    }
    return [reason for reason, applies in rules.items() if applies]


def may_be_refused(formula, options):
    stops_short = options.get("solver") and options["solver"].rate
    questions = {"anova", "vif", "diagnostics"} if stops_short or "penalty" in options else set()
    if "|" in formula:
        questions |= {"diagnostics", "update"}
    if options.keys() & {"se", "cluster", "penalty"}:
        questions.add("update")
    return questions


@settings(max_examples=int(os.environ.get("LEASTWISE_CROSSINGS", 45)))
@given(
    name=st.sampled_from(NAMES),
    formula=st.sampled_from(FORMULAS),
    features=st.lists(st.sampled_from(FEATURES), min_size=2, max_size=3),
)
def test_any_features_together_agree_across_sources_or_are_refused(
    sources, tmp_path, name, formula, features
):
    options = {key: value for feature in features for key, value in feature.items()}
    data, more = sources[name]
    if reasons := why_refused(formula, options):
        for rows, extra in ((ROWS, {}), (data, more)):
            with pytest.raises(lw.LeastwiseError, match="|".join(reasons)):
                lw.fit(rows, formula, **options, **extra)
        return
    got, want = lw.fit(data, formula, **options, **more), lw.fit(ROWS, formula, **options)
    ours, theirs = results(got, tmp_path), results(want, tmp_path)
    refused = {key for key, value in theirs.items() if isinstance(value, type)}
    assert refused <= may_be_refused(formula, options)
    for key, value in theirs.items():
        assert ours[key] is value if key in refused else digits(ours[key], value, 1e-4) >= 7


@pytest.mark.parametrize("formula", FORMULAS)
def test_no_option_is_silently_ignored(formula):
    def told(options):
        return outcome(lambda: lw.fit(ROWS, formula, **options).to_dict())

    for first in FEATURES:
        alone = told(first)
        for second in FEATURES:
            if (
                second.keys() != first.keys()
                and second is not FEATURES[3]
                and isinstance(alone, dict)
            ):
                stopped = alone["se_kind"] is None and "solver" in first
                moot = stopped and second.keys() & {"se", "cluster"}  # its note says: no errors
                assert moot or told(first | second) != alone, (first, second)


@pytest.mark.parametrize("options", [{"se": "HC1"}, {"penalty": lw.Lasso()}])
def test_an_update_that_needs_the_old_rows_is_refused(options):
    with pytest.raises(lw.OptionError, match="old rows"):
        lw.fit(ROWS, "sales ~ area", **options).update(ROWS)


def test_an_update_keeps_what_was_learned():
    old = lw.fit(THIRDS[0], "log(sales) ~ scale(area)")
    new = old.update(ROWS[200:])
    z = (ROWS.area - THIRDS[0].area.mean()) / THIRDS[0].area.std()
    assert digits(new.coef, lw.fit(ROWS.assign(z=z), "log(sales) ~ z").coef) >= 10


@pytest.mark.parametrize(
    "options", [{}, {"penalty": lw.Lasso(2)}, {"solver": lw.GradientDescent()}]
)
def test_updates_a_row_at_a_time_far_from_the_first_rows(options):
    rows = ROWS[1:41].assign(area=ROWS.area + 1e7 * (ROWS.index > 30), copy=ROWS.staff)
    rows.loc[35:, "copy"] += 1
    fit = lw.fit(rows[:20], "sales ~ area + staff + copy", **options)
    for start in range(20, 40):
        fit = fit.update(rows[start : start + 1])
    want = lw.fit(rows, "sales ~ area + staff + copy", **options)
    assert digits(fit.coef, want.coef) >= 10


def test_a_worker_that_dies_in_mid_fit_costs_no_row(client, tmp_path):
    def dying(part):
        if len(part) and part.index[0] == 300 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            time.sleep(0.3)  # so that it holds finished work too
            os._exit(1)
        return part

    data = dd.from_pandas(ROWS, 12).map_partitions(dying, meta=dd.from_pandas(ROWS, 1)._meta)
    assert_same_fit(
        lw.fit(data, "sales ~ area + zone", scheduler=client), lw.fit(ROWS, "sales ~ area + zone")
    )
    assert (tmp_path / "died").exists()
    client.wait_for_workers(2, timeout=60)


def test_partitions_are_computed_only_on_the_workers(client):
    here = os.getpid()

    def elsewhere(part):
        assert os.getpid() != here
        return part

    rows = ROWS[["area", "zone", "day", "sales"]]
    data = dd.from_pandas(rows, 3).map_partitions(elsewhere, meta=dd.from_pandas(rows, 1)._meta)
    fit, want = lw.fit(data, "sales", test=0.2, scheduler=client), lw.fit(rows, "sales", test=0.2)
    assert fit.notes == want.notes and "'day' only counts" in fit.notes[0]
    assert digits(fit.rows().to_numpy(), want.rows().to_numpy()) >= 8


def test_errors_on_a_cluster_are_the_usual_ones(client, tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,2\n3,5\n" * 700_000 + "oops,4\n1,1\n")
    with pytest.raises(lw.DataError, match=r"line 1,?400,?002.*oops"):
        lw.fit(tmp_path / "a.csv", "y ~ x", scheduler=client.scheduler.address)
    with pytest.raises(lw.OptionError, match="in memory"):
        lw.fit(ROWS, "sales ~ area", scheduler=client)
    monkeypatch.setattr("leastwise.read.cluster._CONNECT_SECONDS", 0.3)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as gone:
        address = gone.scheduler_address
    with pytest.raises(lw.OptionError, match="No Dask scheduler answers"):
        lw.fit(tmp_path / "a.csv", "y ~ x", scheduler=address)


def test_a_local_cluster_is_started_for_the_fit(sources):
    fit = lw.fit(sources["file"][0], "sales ~ area", scheduler="local")
    assert_same_fit(fit, lw.fit(ROWS, "sales ~ area"))
    assert len(fit.rows()) == 600


@pytest.mark.parametrize("options", [{}, {"se": "HC3"}, {"test": 0.2}])
def test_memory_beyond_an_array_does_not_grow_with_its_rows(options):
    X = np.random.default_rng(0).normal(size=(4_000_000, 5)).astype(np.float32)
    y = X[:, 0] + X[::-1, 1]
    lw.warm_up()
    with pytest.importorskip("threadpoolctl").threadpool_limits(2):
        tracemalloc.start()
        lw.fit(X, y, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("formula", ["sales ~ area + age + zone", "sales ~ poly(area, 2)"])
def test_a_fit_for_each_group_on_a_cluster(formula, client, monkeypatch):
    monkeypatch.setattr("leastwise.estimate.alone._HELD_CELLS", 900)  # which holds one group
    want = lw.fit_each(ROWS, formula, by="open", se="HC3")
    got = lw.fit_each(dd.from_pandas(ROWS, 3), formula, by="open", se="HC3", scheduler=client)
    assert min(support.digits(got.coef, want.coef), support.digits(got.se, want.se)) > 10
