"""Every call gives for tensors what it gives for arrays, and leaves the rows on their device."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse
from support import assert_same_fit, digits

import leastwise as lw
from leastwise import arrays
from leastwise.moments import engine, portable

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def simulated(torch):
    import second_device

    with second_device.switched_on() as device:
        yield device


@pytest.fixture(params=["simulated", "torch on a gpu", "cupy"])
def to_device(request):
    if request.param == "simulated":
        return request.getfixturevalue("simulated")
    library = pytest.importorskip(request.param.split()[0])
    if request.param == "cupy":
        return library.asarray
    if not library.cuda.is_available():
        pytest.skip("there is no GPU")
    return lambda array: library.tensor(array, device="cuda")


def data(dtype=np.float64, rows=9000):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(rows, 4)) + 1000).astype(dtype)
    X[17, 1] = np.nan
    return X, (X @ [1, 2, 3, 4] + rng.normal(size=rows)).astype(dtype)


def table(rows=400):
    rng = np.random.default_rng(1)
    a, b, row = rng.normal(size=rows), rng.uniform(1, 5, rows), np.arange(rows)
    g, firm = rng.integers(0, 3, rows), rng.integers(0, 20, rows)
    return {
        "y": np.exp(0.2 * a * b + 0.1 * g + 0.05 * firm + 0.3 * rng.normal(size=rows)),
        "a": a,
        "b": b,
        "gappy": np.where(row % 9 == 4, np.nan, rng.normal(size=rows)),
        "g": g.astype(np.int8),
        "half": np.where(row % 31 == 4, np.nan, rng.integers(0, 3, rows) / 2),
        "firm": firm,
        "year": rng.integers(2015, 2021, rows),
        "w": rng.uniform(0.5, 2, rows) * (row != 7),
        "times": rng.integers(1, 4, rows),
        "t": rng.permutation(rows),
        "zone": rng.choice(["east", "north", "west"], rows),
    }


def moved(columns, to_device, but=()):
    stay = ("zone", *but)
    return {name: each if name in stay else to_device(each) for name, each in columns.items()}


def assert_same(got, want):
    if isinstance(want, pl.DataFrame):
        assert_frame_equal(got, want, check_dtypes=False, rel_tol=1e-7, abs_tol=1e-9)
    else:
        assert got == (want and pytest.approx(want, rel=1e-8))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"se": "HC3", "weights": np.linspace(1, 2, 9000)},
        {"cluster": np.arange(9000) % 50},
        {"test": 0.2, "cv": 3, "where": "x1 > 999"},
        {"solver": lw.GradientDescent(), "test": 0.2},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_matrix_gives_the_fit_of_its_array(to_device, dtype, options):
    X, y = data(dtype)
    placed = {k: to_device(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}
    got, want = lw.fit(to_device(X), to_device(y), **placed), lw.fit(X, y, **options)
    assert_same_fit(got, want)
    assert_same(got.cv and got.cv["mse"], want.cv and want.cv["mse"])


FITS = [
    ("y ~ a * b + C(g) * zone + C(half)", {"se": "HC3", "weights": "w", "frequency": "times"}),
    ("y ~ a + I(2 * a) + C(g):b + I(a > 0) + gappy", {"se": "HC2", "cv": 3}),
    ("log(y) ~ scale(a) + poly(b, 3)", {"test": 0.2, "cv": 3, "where": "zone != 'east' & b > 2"}),
    ("y ~ ns(a, 3) + bs(b, 4) + offset(a)", {"cv": 2, "shuffle": False}),
    ("y ~ cut(b, 3) + ifelse(is.na(gappy), 0, gappy) + pmax(a, 0)", {"se": "HC1"}),
    ("y ~ a + gappy + C(half)", {"missing": "fill", "cv": 3, "frequency": "times"}),
    ("y ~ a + C(firm, min_rows=18) + I(firm == 3 & t < 15)", {"se": "HC3"}),
    ("y ~ a + C(t < 1)", {"se": "HC3"}),
    ("y ~ a + C(g)", {"cv": "loo", "weights": "w"}),
    ("y ~ a + C(g)", {"se": "HAC", "time": "t", "test": 0.2, "cv": 3}),
    ("y ~ a + C(g)", {"cluster": "firm", "test": 0.2, "cv": 3}),
    ("y ~ a + C(firm)", {"cluster": ["firm", "year"], "weights": "w"}),
    ("y ~ a + b", {"cluster": "zone", "se": "CR3"}),
    ("y ~ a + zone | firm", {"se": "HC3", "weights": "w", "cv": 3}),
    ("y ~ a + gappy | firm + year", {"cluster": "firm", "se": "CR1"}),
    ("y ~ a | firm^year + zone + half", {"cv": 3, "se": "HC1"}),
    ("y ~ a + C(year) + C(firm) | g^half", {"cluster": "firm", "frequency": "times"}),
    ("y ~ a | firm^year", {"cluster": ["firm", "zone"], "weights": "w"}),
    ("y ~ a + b | firm", {"cluster": "year"}),
    ("y ~ a * b + C(g)", {"penalty": lw.Lasso()}),
    ("y ~ a + C(t)", {"penalty": lw.Ridge(1.0), "weights": "w"}),
    ("y ~ poly(b, 9, raw=TRUE) + C(g):abs(a)", {"weights": "w"}),
]


@pytest.mark.parametrize("on_host", [(), ("y", "a", "gappy", "w", "firm")], ids=["all", "some"])
@pytest.mark.parametrize(("formula", "options"), FITS, ids=[formula for formula, _ in FITS])
def test_every_kind_of_fit(to_device, monkeypatch, formula, options, on_host):
    if on_host:
        monkeypatch.setattr(engine, "LARGE", 1000)
    host = table()
    there = moved(host, to_device, on_host)
    got, want = (lw.fit(each, formula, **options) for each in (there, host))
    assert (got.terms, got.n, got.notes) == (want.terms, want.n, want.notes)
    assert digits(got.coef, want.coef, 1e-3) >= 7
    assert digits(got.se, want.se) >= 7
    for part in ("test", "cv"):
        assert_same(*((getattr(fit, part) or {}).get("mse") for fit in (got, want)))
    predicted = arrays.to_host(got.predict(there, unseen="null"))
    assert digits(predicted, want.predict(host, unseen="null")) >= 7


QUESTIONS = {
    "rows": lambda fit, rows: fit.rows(),
    "intervals": lambda fit, rows: fit.intervals(rows),
    "diagnostics": lambda fit, rows: fit.diagnostics().select(pl.col(pl.Float64)),
    "effects": lambda fit, rows: fit.effects(),
    "effects by": lambda fit, rows: fit.effects("g"),
    "contrast": lambda fit, rows: fit.contrast({"a": 0}, {"a": 1}),
    "importance": lambda fit, rows: fit.importance(),
    "means": lambda fit, rows: fit.pairs("g"),
    "score": lambda fit, rows: fit.score(rows)["mse"],
    "residuals": lambda fit, rows: pl.DataFrame({"e": fit.residuals(), "f": fit.fitted()}),
    "test rows": lambda fit, rows: lw.fit(rows, "y ~ a * C(g)", test=rows).test["mse"],
    "anova": lambda fit, rows: fit.anova(),
    "describe": lambda fit, rows: lw.describe(rows, "y"),
    "typed": lambda fit, rows: fit.intervals({**rows, "a": 0.5, "zone": "east"}),
    "new level": lambda fit, rows: fit.intervals({**rows, "g": rows["times"]}, unseen="average"),
    "update": lambda fit, rows: lw.fit(rows, "y ~ a * C(g)").update(rows).coefficients(),
    "select": lambda fit, rows: lw.select(rows, "y ~ a * b + gappy + C(g)", cv=3).coefficients(),
    "compare": lambda fit, rows: lw.compare(fit, lw.fit(rows, "y ~ a + gappy", weights="w")),
    "each": lambda fit, rows: lw.fit_each(rows, "y ~ a * b + zone", by="g").coefficients(),
    "rolling": lambda fit, rows: lw.rolling(rows, "y ~ a", window=50, time="t"),
}


@pytest.mark.parametrize("formula", ["y ~ a * b + C(g) + zone + gappy", "y ~ a * b + C(g) | firm"])
@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question(to_device, formula, question):
    host = table()
    there = moved(host, to_device)
    ask = QUESTIONS[question]
    assert_same(*(ask(lw.fit(rows, formula, weights="w"), rows) for rows in (there, host)))


def test_a_report(to_device, tmp_path):
    lw.fit(moved(table(), to_device), "y ~ a * b + C(g)").report(tmp_path / "r.html")
    assert "<svg" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("formula", "options", "change"),
    [
        ("y ~ log(a)", {}, {}),
        ("y ~ C(b)", {}, {"b": np.inf}),
        ("y ~ a", {"weights": "w"}, {"w": -1}),
        ("y ~ a", {"frequency": "b"}, {}),
        ("y ~ a", {"cluster": "half"}, {}),
        ("y ~ a | firm", {"cv": 3}, {"a": np.inf}),
    ],
)
def test_bad_rows_are_named_alike(to_device, formula, options, change):
    host, messages = table(), []
    for name, value in change.items():
        host[name][300] = value
    for rows in (host, moved(host, to_device)):
        with pytest.raises(lw.DataError) as caught:
            lw.fit(rows, formula, **options)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("change", [{"g": 7}, {"b": -1}, {"firm": 99}, {"a": np.inf}])
def test_rows_that_cannot_be_predicted_are_named_alike(to_device, change):
    host, messages = table(), []
    fit = lw.fit(host, "y ~ a + log(b) + C(g) | firm^year")
    for name, value in change.items():
        host[name][300] = value
    for rows in (host, moved(host, to_device)):
        with pytest.raises(lw.DataError, match="At row 300") as caught:
            fit.predict(rows)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("y ~ a * b", {"a": np.ones(3), "b": 2}),
        ("y ~ a", {"a": np.ones(0)}),
        ("y ~ a", {"a": np.full(3, np.nan)}),
        ("y ~ C(g)", {"g": np.arange(3)}),
        ("y ~ a * b", {"a": np.ones(3), "b": np.array(2.0)}),
    ],
    ids=["typed number", "no rows", "all missing", "factor", "0-d"],
)
def test_predictions_are_on_the_device(to_device, formula, rows):
    fit = lw.fit(table(), formula)
    there = {k: to_device(v) if isinstance(v, np.ndarray) else v for k, v in rows.items()}
    predicted, first = fit.predict(there), next(iter(there.values()))
    assert (type(predicted), predicted.device) == (type(first), first.device)
    assert digits(arrays.to_host(predicted), fit.predict(rows)) >= 12


def test_a_sparse_matrix_beside_a_tensor(to_device):
    X = sparse.random_array((300, 5), density=0.3, rng=0).tocsr()
    y = np.sin(np.arange(300))
    assert_same_fit(lw.fit(X, to_device(y), se="HC3", cv=3), lw.fit(X, y, se="HC3"))


def test_tensors_on_the_cpu(torch):
    X, y = data()
    fit = lw.fit(torch.tensor(X).requires_grad_(), torch.tensor(y), se="HC3", cv=3)
    assert_same_fit(fit, lw.fit(X, y, se="HC3"))
    assert torch.is_tensor(fit.predict(torch.tensor(X)))


def test_a_device_without_float64_leaves_the_work_to_the_cpu(simulated):
    X, y = data(np.float32)
    simulated.has_float64 = False
    assert_same_fit(lw.fit(simulated(X), simulated(y)), lw.fit(X, y))


def test_deterministic_mode(simulated, torch):
    host = table()
    torch.use_deterministic_algorithms(True)
    try:
        got = lw.fit(moved(host, simulated), "y ~ a * C(g) | firm", cluster="year")
    finally:
        torch.use_deterministic_algorithms(False)
    assert_same_fit(got, lw.fit(host, "y ~ a * C(g) | firm", cluster="year"))


@pytest.mark.parametrize("kind", ["bool", "uint8", "uint16", "uint32", "uint64", "bfloat16"])
def test_every_real_type(simulated, torch, kind):
    host = table()
    host["g"] = host["g"] % 2
    there = moved(host, simulated) | {
        "g": simulated(torch.tensor(host["g"]).to(getattr(torch, kind)))
    }
    for formula in ("y ~ a * g", "y ~ a | g"):
        assert_same_fit(lw.fit(there, formula, na="7"), lw.fit(host, formula))
    assert_same_fit(lw.fit(there["g"], there["y"]), lw.fit(host["g"], host["y"]))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_odd_tensors_are_refused_with_the_reason(torch):
    x = torch.arange(5.0)
    for odd, reason in [
        (x.to_sparse(), "to_dense"),
        (x.to(torch.float8_e4m3fn), "float8"),
        (x.to(torch.complex64), "complex"),
        (x.to("meta"), "no values"),
        (torch.nested.nested_tensor([x, x[:2]]), "nested"),
        (torch.tensor([2**63] * 5, dtype=torch.uint64), "2\\^63"),
        (x[0], "shape"),
    ]:
        for pair in ((odd, x), (x, odd)):
            with pytest.raises(lw.DataError, match=reason):
                lw.fit(*pair)


def test_a_missing_code_spares_its_neighbours(to_device):
    x = np.arange(99_999_990, 100_000_010)
    assert lw.fit({"x": to_device(x), "y": np.sin(x)}, "y ~ x", na="99999999").n == 19


@pytest.mark.parametrize("kind", ["float16", "bfloat16", "float32"])
def test_a_condition_means_the_number_as_the_column_holds_it(simulated, torch, kind):
    x = torch.tensor([0.1, 0.2, 2048] * 5).to(getattr(torch, kind))
    rows = {"x": simulated(x), "y": np.arange(15.0)}
    assert lw.fit(rows, "y ~ 1", where="x == 0.1").n == 5
    assert lw.fit(rows, "y ~ 1", where="x < 2049").n == 15


def jobs(to_device, rows):
    rng = np.random.default_rng(0)
    X, noise, firm = rng.normal(size=(rows, 10)), rng.normal(size=rows), rng.integers(0, 20, rows)
    columns = {f"x{j}": to_device(column) for j, column in enumerate(X.T)}
    columns |= {"y": to_device(X.sum(1) + noise), "firm": to_device(firm)}
    alike = to_device(np.column_stack([X[:, 0] + X[:, 1] / 100, X[:, 0], X[:, 2:]]))
    target = to_device(2 * X[:, 0] + X[:, 1] / 100 + X[:, 2:].sum(1) + noise)
    X, y, shop = to_device(X), columns["y"], to_device(np.arange(rows) % 200)
    plain, weights = "y ~ . - firm", to_device(rng.uniform(1, 2, rows))
    fitted = lw.fit(X, y)
    return {
        "plain": lambda: lw.fit(X, y),
        "weights": lambda: lw.fit(X, y, weights=weights, where="x1 > -1"),
        "refined": lambda: lw.fit(alike, target),
        "HC3": lambda: lw.fit(columns, plain, se="HC3"),
        "cv": lambda: lw.fit(X, y, cv=5),
        "absorbed": lambda: lw.fit(columns, "y ~ . | firm"),
        "factor": lambda: lw.fit(columns, plain + " + C(firm)"),
        "clusters": lambda: lw.fit(X, y, cluster=shop, se="CR1"),
        "predict": lambda: fitted.predict(X),
    }


@pytest.mark.parametrize(
    "job", ["plain", "weights", "refined", "HC3", "cv", "absorbed", "factor", "clusters", "predict"]
)
def test_rows_stay_on_the_device(simulated, monkeypatch, job):
    """A hundred million rows, with every size a five-hundredth as large."""
    monkeypatch.setattr(arrays, "DEVICE_CELLS", arrays.DEVICE_CELLS // 500)
    refinements, overlaps = [], portable.overlaps
    monkeypatch.setattr(portable, "overlaps", lambda *a: refinements.append(1) or overlaps(*a))
    cost = simulated.cost_of(jobs(simulated, 200_000)[job])
    assert bool(refinements) == (job == "refined")
    assert cost.operations <= 1000
    assert cost.waits <= 50
    assert cost.bytes < (400_000 if job == "cv" else 100_000)  # the folds' patterns are 330 kB


@pytest.mark.parametrize(
    "formula", ["y ~ ns(a, 12)", "y ~ a * b * t + C(g)", "y ~ a + C(firm) | g"]
)
def test_computed_columns_are_held_a_piece_at_a_time(simulated, monkeypatch, formula):
    monkeypatch.setattr(arrays, "DEVICE_CELLS", 60_000)
    host = table(30_000)
    rows = moved(host, simulated)
    fit = lw.fit(host, formula)
    assert simulated.cost_of(lambda: lw.fit(rows, formula, se="HC3", cv=2)).largest <= 70_000
    assert simulated.cost_of(lambda: fit.predict(rows)).largest <= 70_000


def test_describe_leaves_the_rows_there(simulated):
    X = simulated(data(rows=100_000)[0])
    assert simulated.cost_of(lambda: lw.describe(X, "x1")).bytes < 20_000
