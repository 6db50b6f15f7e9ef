"""Whatever state the cache of kernels is in, it costs time and never a wrong answer."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from leastwise.moments import compiled
from leastwise.moments.block import Block
from leastwise.moments.compiled import cache, machine

posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's modes")
FIT = """
import sys, numpy as np, leastwise as lw
X = np.random.default_rng(0).normal(size=({rows}, 5))
y = X.sum(axis=1) + X[::-1, 0]
first = lw.fit(X, y{options}).coef.tobytes().hex()
loaded = "llvmlite" in sys.modules
lw.warm_up()
print(first, lw.fit(X, y{options}).coef.tobytes().hex(), loaded)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LEASTWISE_KERNELS", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(folder, monkeypatch):
    """Call it to run a kernel as a new process would. It says whether that took a compilation."""
    sources, real = [], machine._compile
    monkeypatch.setattr(machine, "_compile", lambda *args: sources.append(args) or real(*args))

    def run():
        sources.clear()
        monkeypatch.setattr(machine, "_loaded", {})
        x = np.arange(1000.0)
        assert (
            compiled.dot(Block([x], 1000), np.zeros(2), np.array([1, 2]), None) == 1 + 2 * x
        ).all()
        return bool(sources)

    return run


def test_a_kernel_is_compiled_once(compiles):
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize(
    "damage",
    [
        lambda code: b"",
        lambda code: code[: len(code) // 2],
        lambda code: code[:500] + bytes([code[500] ^ 1]) + code[501:],
        lambda code: bytes(len(code)),
    ],
    ids=["empty", "cut short", "one bit", "zeros"],
)
def test_a_damaged_file_is_replaced(compiles, folder, damage):
    compiles()
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_code_stored_under_another_key_is_not_taken(folder):
    cache.write("one", b"code")
    cache._path("one").rename(cache._path("two"))
    assert cache.read("two") is None


def test_other_source_or_another_processor_compiles_afresh(compiles, monkeypatch):
    compiles()
    monkeypatch.setattr(machine, "_digest", lambda module: "edited")
    assert compiles()
    monkeypatch.setattr(machine, "processor", lambda: machine.Processor("generic", ""))
    assert compiles()


def test_a_folder_that_cannot_be_made(compiles, folder):
    folder.write_text("A file is in the way.")
    assert [compiles(), compiles()] == [True, True]


def test_a_file_that_cannot_be_written(compiles, folder):
    compiles()
    (path,) = folder.iterdir()
    path.unlink()
    path.mkdir()
    assert [compiles(), compiles()] == [True, True]


@posix
@pytest.mark.parametrize("mode", [0o777, 0o1777, 0o770])
def test_a_folder_that_others_can_write_to_is_left_alone(compiles, folder, mode):
    compiles()
    folder.chmod(mode)
    assert compiles()
    next(folder.iterdir()).unlink()
    assert compiles() and not list(folder.iterdir())


@posix
def test_a_file_that_others_can_write_to_is_replaced(compiles, folder):
    compiles()
    next(folder.iterdir()).chmod(0o666)
    assert [compiles(), compiles()] == [True, False]


@posix
def test_another_users_folder_is_not_read(compiles, monkeypatch):
    compiles()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert compiles()


@posix
def test_a_generous_umask_leaves_the_cache_private(compiles):
    before = os.umask(0)
    try:
        assert [compiles(), compiles()] == [True, False]
    finally:
        os.umask(before)


def test_a_reader_never_sees_half_of_what_is_being_written(folder):
    versions = [bytes([i]) * 50_000 for i in range(4)]

    def churn(code):
        return {cache.write("key", code) or cache.read("key") for _ in range(20)}

    with ThreadPoolExecutor(4) as pool:
        assert set().union(*pool.map(churn, versions)) <= {None, *versions}
    assert cache.read("key") in versions and len(list(folder.iterdir())) == 1


def new_process(rows, options=""):
    words = [sys.executable, "-c", FIT.format(rows=rows, options=options)]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()


def test_racing_processes_give_the_same_bits_from_their_first_call(folder):
    with ThreadPoolExecutor(3) as pool:
        results = [*pool.map(new_process, [200_000] * 3), new_process(200_000)]
    assert results == [[results[0][0], results[0][0], "True"]] * 4


@pytest.mark.parametrize(("rows", "options"), [(20_000, ""), (200, ", penalty=lw.Lasso()")])
def test_a_small_fit_never_loads_the_compiler_nor_changes_once_it_is_loaded(rows, options):
    first, later, loaded = new_process(rows, options)
    assert (first, loaded) == (later, "False")
