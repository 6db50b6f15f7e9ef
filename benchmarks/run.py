"""Time leastwise beside its peers, and print a Markdown table. Losses stay in it.

    python benchmarks/run.py [WORD ...]

With words, only the cases whose group or name holds one of them. Each case runs in a new process.
If LEASTWISE_BASELINE names the `src` folder of another release, first fits are timed beside it too.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from measure import CASES, measure

LIBRARIES = """
numpy llvmlite polars scikit-learn scikit-learn-intelex statsmodels polars-ds
pyfixest pandas dask torch
"""
HEADER = "work | ours | peer | its time | ratio | target | first call: ours, peer | MB: ours, peer"


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next(
        (line.split(": ")[1] for line in lines if "model name" in line), platform.machine()
    )
    versions = []
    for library in LIBRARIES.split():
        try:
            versions.append(f"{library} {version(library)}")
        except PackageNotFoundError:
            continue
    software = ", ".join([f"Python {platform.python_version()}", *versions])
    return f"{model}, {os.cpu_count()} cores; {software}."


def shown(seconds):
    if seconds is None:
        return "-"
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * size:.3g}'):g} {unit}"


def lines(name, results):
    ours, *peers = results
    for peer in peers:
        ratio, target = peer["warm"] / ours["warm"], peer["target"]
        verdict = (
            "-" if target is None else f"{target:.3g}×{'' if ratio >= target else ' **missed**'}"
        )
        firsts = f"{shown(ours['first'])}, {shown(peer['first'])}"
        memory = ", ".join("-" if r["mb"] is None else f"{r['mb']:,.0f}" for r in (ours, peer))
        cells = (
            name,
            shown(ours["warm"]),
            peer["name"],
            shown(peer["warm"]),
            f"{float(f'{ratio:.3g}'):g}×",
        )
        yield f"| {' | '.join([*cells, verdict, firsts, memory])} |"


def main(words):
    print(machine())
    group = None
    with tempfile.TemporaryDirectory() as folder:
        for index, case in enumerate(CASES):
            if words and not any(word in f"{case.group} {case.name}" for word in words):
                continue
            if case.group != group:
                group = case.group
                print(f"\n### {group}\n\n| {HEADER} |\n|{'---|' * 8}")
            child = [sys.executable, __file__, "--case", str(index), folder]
            done = subprocess.run(child, capture_output=True, text=True)
            if done.returncode:
                print(
                    f"| {case.name} | not run: {done.stderr.strip().splitlines()[-1]} |", flush=True
                )
            else:
                print(
                    *lines(case.name, json.loads(done.stdout.splitlines()[-1])),
                    sep="\n",
                    flush=True,
                )


if __name__ == "__main__":
    for module in (
        "fits",
        "features",
        "panels",
        "clusters",
        "many_fits",
        "selection",
        "real_tables",
        "stand_in",
        "processes",
        "gpu",
    ):  # each registers its cases
        import_module(module)
    if sys.argv[1:2] == ["--case"]:
        os.chdir(sys.argv[3])
        print(json.dumps(measure(CASES[int(sys.argv[2])])))
    else:
        main(sys.argv[1:])
