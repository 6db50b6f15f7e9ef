import contextlib
import io
import json
import warnings
from types import SimpleNamespace

import hypothesis
import pytest
import support

from leastwise import cli
from leastwise.moments import engine
from leastwise.read.sources.memory import InMemory

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def shops():
    return support.shops()


@pytest.fixture
def batch_rows(monkeypatch):
    """Call it to have data in memory scanned so many rows at a time."""
    return lambda rows: monkeypatch.setattr(InMemory, "_batch_rows", lambda self, width: rows)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEASTWISE_KERNELS", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture(params=["numpy", "compiled"])
def kernels(request, monkeypatch):
    monkeypatch.setattr(engine, "LARGE", 0 if request.param == "compiled" else float("inf"))


@pytest.fixture
def command():
    """Run the command in this process. A few tests run it in its own."""

    def run(*words):
        out, err, code = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always")
            try:
                cli.run([str(word) for word in words])
            except SystemExit as ending:
                code = ending.code or 0
        out.seek(0)
        text = out.read()
        remarks = err.getvalue() + "".join(str(warning.message) for warning in caught)
        return SimpleNamespace(code=code, out=text, err=remarks, json=lambda: json.loads(text))

    return run
