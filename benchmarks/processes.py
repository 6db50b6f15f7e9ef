"""The cases that time whole processes. Their files are made once, in the working folder."""

import os
import sys
from pathlib import Path

from measure import Process, SelfTimed, case
from peers import M, size

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "advertising.csv"
LEASTWISE = Path(sys.executable).with_name("leastwise")
PEERS = f"import sys; sys.path[:0] = [{str(Path(__file__).parent)!r}]; import peers"
COLUMNS = [f"x{j}" for j in range(1, 11)]


def python(code):
    return Process(sys.executable, "-c", code)


def with_statsmodels(path, formula):
    code = f"print(smf.ols({formula!r}, pd.read_csv({str(path)!r})).fit().summary())"
    return python(f"import pandas as pd, statsmodels.formula.api as smf; {code}")


def made(name, rows, columns):
    """A file of simulated rows. Another process makes it, so that ours stay small."""
    if not Path(name).exists():
        write = (
            f"write_csv({name!r}, float_precision=5)"
            if "csv" in name
            else f"write_parquet({name!r})"
        )
        python(f"{PEERS}; peers.polars_frame(*peers.arrays({rows}, {columns})).{write}")()
    return Path(name)


def large(suffix, copies=1):
    """10M × 10, or a folder of links to it."""
    path = made(f"large.{suffix}", 10 * M, 10)
    if copies == 1:
        return path
    (folder := Path(f"{suffix}-{copies}")).mkdir(exist_ok=True)
    for i in range(copies):
        if not (link := folder / f"{i}.{suffix}").exists():
            link.hardlink_to(path)
    return folder


def streaming(path):
    return python(
        f"import polars as pl\nfor _ in pl.scan_csv({str(path)!r}).collect_batches(): pass"
    )


def nth_fit(rows, columns, nth, theirs=False, cold=False, **environment):
    """The first takes in the library's imports. Making the data, or a peer's frame, is left out."""
    fit = "peers.polars_ds(X, y)[1]" if theirs else "peers.ours(X, y)"
    script = f"""{PEERS}
import os, tempfile, time
X, y = peers.arrays({rows}, {columns})
if {cold}:
    os.environ["LEASTWISE_KERNELS"] = tempfile.mkdtemp(dir=".")
began = time.perf_counter()
{"import polars_ds" if theirs else "from leastwise import fit"}
imports, fit = time.perf_counter() - began, {fit}
for _ in range({nth}):
    began = time.perf_counter()
    fit()
print(time.perf_counter() - began + imports * ({nth} == 1))
"""
    return SelfTimed(sys.executable, "-c", script, **environment)


def first_fit(rows, columns, cold=False):
    peers = [("polars-ds lin_reg", nth_fit(rows, columns, 1, theirs=True), None)]
    if baseline := os.environ.get("LEASTWISE_BASELINE"):
        earlier = nth_fit(rows, columns, 1, PYTHONPATH=baseline)
        peers.append(("the baseline release", earlier, None if cold else 1))
    return nth_fit(rows, columns, 1, cold=cold), *peers


def second_fit(rows, columns):
    return nth_fit(rows, columns, 2), ("polars-ds lin_reg", nth_fit(rows, columns, 2, True), 2)


for shape in [(2000, 10), (100_000, 10), (M, 10), (10 * M, 10)]:
    case("A new process", f"first fit, {size(*shape)}", *shape)(first_fit)
case("A new process", "first fit after installing, 1M × 10", M, 10, True)(first_fit)
for shape in [(M, 10), (10 * M, 10)]:
    case("A new process", f"second fit, {size(*shape)}", *shape)(second_fit)


@case("Whole process", "--help", ["--help"], 1 / 0.15)
@case(
    "Whole process",
    "fit and save, 200 rows",
    ["fit", EXAMPLE, "Sales ~ TV + Radio + Newspaper", "--save", "m.json"],
    1 / 0.33,
)
def small(words, target):
    peer = with_statsmodels(EXAMPLE, "Sales ~ TV + Radio + Newspaper")
    return Process(LEASTWISE, *words), ("pandas and statsmodels", peer, target)


@case("Whole process", "10M × 10 CSV")
def csv():
    path = large("csv")
    return (
        Process(LEASTWISE, "fit", path, "y"),
        ("Polars only streaming it", streaming(path), 1 / 1.3),
        ("pandas and statsmodels", with_statsmodels(path, f"y ~ {' + '.join(COLUMNS)}"), 6),
    )


@case("Whole process", "6M × 12 CSV, on a local Dask cluster", ["--scheduler", "local"], None)
@case("Whole process", "6M × 12 CSV", [], 1 / 1.3)
def wider_csv(options, target):
    path = made("wider.csv", 6 * M, 12)
    peer = ("Polars only streaming it", streaming(path), target)
    return Process(LEASTWISE, "fit", path, "y", *options), peer


@case("Whole process", "1,000 CSVs of 20 rows")
def many_files():
    (folder := Path("many")).mkdir(exist_ok=True)
    header, *lines = made("short.csv", 20_000, 5).read_text().splitlines(keepends=True)
    for i in range(1000):
        (folder / f"{i}.csv").write_text("".join([header, *lines[20 * i : 20 * i + 20]]))
    read = "import glob, pandas as pd; pd.concat(map(pd.read_csv, glob.glob('many/*.csv')))"
    return Process(LEASTWISE, "fit", folder, "y"), ("pandas only reading them", python(read), 1)


@case("Whole process", "10M × 10 Parquet")
def parquet():
    path, query = large("parquet"), f"pds.lin_reg_report(*{COLUMNS}, target='y', add_bias=True)"
    peer = python(
        f"import polars as pl, polars_ds as pds; pl.read_parquet({str(path)!r}).select({query})"
    )
    return Process(LEASTWISE, "fit", path, "y"), ("polars-ds lin_reg_report", peer, 2)


@case("Whole process", "10M × 10 CSV, on 16 threads")
def many_threads():
    """On fewer cores this shows the memory of 16 threads, not their speed."""
    path, setting = large("csv"), "import os; os.environ['POLARS_MAX_THREADS'] = '16'\n"
    allow = "import leastwise as lw, leastwise.read.threads as t; t._allowed_threads = lambda: 16"
    peer = python(setting + streaming(path).words[-1])
    return python(f"{setting}{allow}; lw.fit({str(path)!r}, 'y')"), (
        "Polars only streaming it",
        peer,
        None,
    )


@case("Whole process", "100M × 10 CSV, in ten files")
def ten_times():
    folder = large("csv", 10)
    return Process(LEASTWISE, "fit", folder, "y"), (
        "Polars only streaming it",
        streaming(folder / "*"),
        1 / 1.3,
    )
