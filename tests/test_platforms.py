"""What Windows and macOS do differently, as far as any machine can act it out."""

import contextlib
import glob
import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pandas as pd
import pytest
from llvmlite import binding as llvm

import leastwise as lw
from leastwise import cli
from leastwise.moments import engine
from leastwise.moments.compiled import cache, machine
from leastwise.moments.compiled.language import written

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")


def in_cp1252(job):
    """What it prints where output goes to a file or a pipe, on a Western Windows."""
    out = io.TextIOWrapper(io.BytesIO(), "cp1252")
    with contextlib.redirect_stdout(out), contextlib.suppress(SystemExit):
        job()
    out.seek(0)
    return out.read()


def test_a_wildcard_reaches_us_as_it_was_typed(tmp_path, monkeypatch, shops):
    monkeypatch.chdir(tmp_path)
    shops[:100].to_csv("a.csv", index=False)
    shops[100:].to_csv("b.csv", index=False)
    words = ["fit", "*.csv", "sales ~ area", "--json"]
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["leastwise", *words])
    seen = []
    click.command()(click.argument("words", nargs=-1)(lambda words: seen.extend(words))).main(
        prog_name="other", standalone_mode=False, ignore_unknown_options=True
    )
    assert set(glob.glob("*.csv")) < set(seen)  # as Click treats a program that leaves it argv
    assert '"n": 300' in in_cp1252(lambda: cli.run(sys.argv[1:]))


def test_results_print_in_cp1252(shops):
    shops["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(shops.day, "D")
    fit = lw.fit(shops, "sales ~ area * zone", cv=3)
    each = lw.fit_each(shops, "sales ~ area", by="zone")
    tables = fit.coefficients, fit.anova, fit.vif, fit.diagnostics, fit.rows, fit.effects
    for result in (
        *(fit, fit.summary(), each, each.coefficients(), *(table() for table in tables)),
        *(fit.importance(), fit.means("zone"), fit.pairs("zone"), fit.intervals(shops)),
        *(fit.hypothesis("area = 0"), fit.contrast({"area": 30}, {"area": 40})),
        *(lw.describe(shops), lw.compare(fit, lw.fit(shops, "sales ~ area", cv=3))),
        lw.rolling(shops, "sales ~ area", window=50, time="date"),
        lw.select(shops, "sales ~ area + age").selection,
    ):
        assert in_cp1252(lambda: print(result)).strip()  # noqa: B023


@pytest.mark.parametrize(
    "words",
    [
        ["fit", "sales ~ area * zone", "--diagnostics", "--effects"],
        ["describe"],
        ["select", "sales ~ area + age"],
        ["each", "sales ~ area", "--by", "zone"],
        ["rolling", "sales ~ area", "--window", "290"],
        *(
            ["compare", "sales ~ area", "sales ~ age", "--format", kind]
            for kind in ("text", "markdown", "html", "latex")
        ),
    ],
    ids=" ".join,
)
def test_commands_print_in_cp1252(tmp_path, shops, words):
    shops.to_csv(tmp_path / "shops.csv", index=False)
    assert "area" in in_cp1252(lambda: cli.run([words[0], str(tmp_path / "shops.csv"), *words[1:]]))


@pytest.mark.parametrize(
    ("system", "folder"), [("win32", "AppData/Local"), ("darwin", "Library/Caches")]
)
def test_kernels_are_kept_in_the_usual_folder(tmp_path, monkeypatch, system, folder):
    (tmp_path / "profile").mkdir()
    (tmp_path / "home").symlink_to(tmp_path / "profile")
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    monkeypatch.setattr(cache, "sys", SimpleNamespace(platform=system))
    for variable in ("LEASTWISE_KERNELS", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    if system == "win32":
        monkeypatch.delattr(os, "geteuid", raising=False)
    cache.write("key", b"code")
    assert cache.read("key") == b"code"
    assert len([*(tmp_path / "profile" / folder / "leastwise").iterdir()]) == 1


@pytest.mark.parametrize(
    ("triple", "cpu", "magic"),
    [
        ("x86_64-pc-windows-msvc-elf", ("haswell", "+avx,+avx2,+fma"), b"\x7fELF"),
        ("arm64-apple-darwin", ("apple-m1", "+neon"), b"\xcf\xfa\xed\xfe"),
    ],
)
def test_kernels_compile_for_other_systems(monkeypatch, triple, cpu, magic):
    monkeypatch.setattr(engine, "LARGE", 0)
    monkeypatch.setattr(machine, "_loaded", {})
    X = np.random.default_rng(0).normal(size=(200, 3))
    lw.fit(X[:, 1:], X[:, 0], se="HC3")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple).create_target_machine(*cpu, jit=True)
    sources = [
        written(kernel, machine.Processor(*cpu), *rest) for kernel, _, *rest in machine._loaded
    ]
    assert {machine._compile(source, target)[:4] for source in sources} == {magic}
