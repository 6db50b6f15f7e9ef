"""Tensors are reduced on their own device: the CPU, and a GPU where there is one."""

import numpy as np
import pytest
from support import assert_same_fit, digits

import leastwise as lw
from leastwise import arrays

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")


@pytest.fixture(params=["torch on the cpu", "torch on a gpu", "cupy"])
def to_device(request):
    library = pytest.importorskip(request.param.split()[0])
    if request.param == "cupy":
        return library.asarray
    if "gpu" in request.param and not library.cuda.is_available():
        pytest.skip("there is no GPU")
    return lambda array: library.tensor(array, device="cuda" if "gpu" in request.param else "cpu")


def data(dtype=np.float64, rows=9000):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(rows, 4)) + 1000).astype(dtype)
    X[17, 1] = np.nan
    return X, (X @ [1, 2, 3, 4] + rng.normal(size=rows)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"se": "HC1"},
        {"se": "HC3", "weights": np.linspace(1, 2, 9000)},
        {"se": "HAC"},
        {"cluster": np.arange(9000) % 50},
        {"test": 0.2, "cv": 3, "where": "x1 > 999"},
        {"penalty": lw.Lasso()},
        {"solver": lw.GradientDescent()},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_tensor_gives_the_fit_of_its_array(to_device, dtype, options):
    X, y = data(dtype)
    moved = {k: to_device(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}
    got, want = lw.fit(to_device(X), to_device(y), **moved), lw.fit(X, y, **options)
    assert_same_fit(got, want)
    assert got.cv is None or got.cv["mse"] == pytest.approx(want.cv["mse"], rel=1e-10)


def test_predictions_stay_on_the_device(to_device):
    X, y = data()
    tensor, want = to_device(X), lw.fit(X, y)
    fit = lw.fit(tensor, to_device(y))
    predicted = fit.predict(tensor)
    assert (type(predicted), predicted.device) == (type(tensor), tensor.device)
    assert digits(arrays.to_host(predicted), want.predict(X)) >= 12
    assert digits(fit.intervals(tensor).to_numpy(), want.intervals(X).to_numpy()) >= 10
    assert digits(fit.diagnostics()["statistic"], want.diagnostics()["statistic"]) >= 8


def test_the_accuracy_guard_runs_there_too(to_device):
    x = np.tile(np.linspace(-9, -3, 50), 200)
    columns = {"x": x, "g": np.arange(len(x)) % 3, "y": np.sin(7 * x) + np.cos(np.arange(len(x)))}
    formula = "y ~ poly(x, 9, raw=TRUE) + I(2 * x) + C(g):abs(x + 5) + I(x > -4)"
    got = lw.fit({name: to_device(column) for name, column in columns.items()}, formula)
    assert_same_fit(got, lw.fit(columns, formula))


def test_the_matrix_is_never_copied_to_the_host(monkeypatch):
    torch = pytest.importorskip("torch")
    X, y = (torch.tensor(array) for array in data(rows=50_000))
    sizes, cpu = [], torch.Tensor.cpu
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: sizes.append(self.numel()) or cpu(self))
    lw.fit(X[18:].requires_grad_(), y[18:])
    assert 0 < max(sizes) < 500
