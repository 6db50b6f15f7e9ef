"""The cases that time whole processes. Their files are made once, in the working folder."""

import sys
from pathlib import Path

from measure import Process, case

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "advertising.csv"
LEASTWISE = Path(sys.executable).with_name("leastwise")
COLUMNS = [f"x{j}" for j in range(1, 11)]


def python(code):
    return Process(sys.executable, "-c", code)


def with_statsmodels(path, formula):
    code = f"print(smf.ols({formula!r}, pd.read_csv({str(path)!r})).fit().summary())"
    return python(f"import pandas as pd, statsmodels.formula.api as smf; {code}")


def large(suffix, copies=1):
    """10M × 10, or a folder of links to it. Another process makes it, so that ours stay small."""
    path = Path(f"large.{suffix}")
    if not path.exists():
        frame = "peers.polars_frame(*peers.arrays(10**7, 10))"
        write = (
            "write_csv('large.csv', float_precision=5)"
            if suffix == "csv"
            else "write_parquet('large.parquet')"
        )
        here = str(Path(__file__).parent)
        python(f"import sys; sys.path[:0] = [{here!r}]; import peers; {frame}.{write}")()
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


@case("Whole process", "--help", ["--help"], 1 / 0.15)
@case(
    "Whole process",
    "fit and save, 200 rows",
    ["fit", EXAMPLE, "Sales ~ TV + Radio + Newspaper", "--save", "m.json"],
    1 / 0.6,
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
