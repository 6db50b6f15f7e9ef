"""How one case is timed."""

import os
import statistics
import subprocess
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

CASES = []
BUDGET = 2.0
"""Seconds of repeats for each contender."""


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    prepare: Callable
    """Returns our call, and then each peer as (name, call, the ratio that we aim for)."""


def case(group, name, *args):
    def register(prepare):
        CASES.append(Case(group, name, partial(prepare, *args)))
        return prepare

    return register


class Process:
    """A whole process as a contender."""

    def __init__(self, *words):
        self.words, self.mb = [str(word) for word in words], None

    def __call__(self):
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        child = subprocess.Popen(self.words, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        if status:
            raise RuntimeError(f"{self.words[0]} failed")
        self.mb = usage.ru_maxrss / 1024


def timed(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def timed_with_memory(call):
    """Also the peak growth of the resident set, in MB, which only Linux lets us reset."""

    def megabytes(key):
        return int(Path("/proc/self/status").read_text().split(key)[1].split()[0]) / 1024

    if isinstance(call, Process) or not Path("/proc/self/clear_refs").exists():
        return timed(call), getattr(call, "mb", None)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS:")
    return timed(call), megabytes("VmHWM:") - before


def measure(case):
    """Each contender's first call, with its memory; then the median of its warm calls."""
    warnings.simplefilter("ignore")
    ours, *peers = case.prepare()
    results = []
    for name, call, target in [("leastwise", ours, None), *peers]:
        first, mb = timed_with_memory(call)
        if call is ours and not isinstance(call, Process):
            import leastwise

            leastwise.warm_up()
            call()
        time.sleep(0.2)  # the last contender's threads may still be spinning
        times = [timed(call)] if first < 15 else [first]
        while sum(times) < BUDGET or (len(times) < 3 and first < 4):
            times.append(timed(call))
        warm = statistics.median(times)
        first = None if isinstance(call, Process) else first
        results.append({"name": name, "target": target, "first": first, "warm": warm, "mb": mb})
    return results
