"""How one case is timed."""

import os
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

CASES = []
BUDGET = 0.6
"""Seconds of repeats for each contender."""


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    prepare: Callable
    """Returns our call, and then each peer as (name, call, the ratio that we aim for).

    A list of peers stands for the fastest of them.
    """


def case(group, name, *args):
    def register(prepare):
        CASES.append(Case(group, name, partial(prepare, *args)))
        return prepare

    return register


class Process:
    """A whole process as a contender."""

    def __init__(self, *words, **environment):
        self.words, self.mb = [str(word) for word in words], None
        self.environment = {
            k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"
        } | environment

    def __call__(self, output=subprocess.DEVNULL):
        child = subprocess.Popen(self.words, stdout=output, env=self.environment)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        if status:
            raise RuntimeError(f"{self.words[0]} failed")
        self.mb = usage.ru_maxrss / 1024


class SelfTimed(Process):
    """A process that prints the seconds that a part of it took."""

    def seconds(self):
        with tempfile.TemporaryFile() as output:
            self(output)
            output.seek(0)
            return float(output.read())


def timed(call):
    if isinstance(call, SelfTimed):
        return call.seconds()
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
    warnings.simplefilter("ignore")
    ours, *peers = case.prepare()
    results = [contend("leastwise", ours, None)]
    for peer in peers:
        rivals = [contend(*rival) for rival in (peer if isinstance(peer, list) else [peer])]
        results.append(min(rivals, key=lambda result: result["warm"]))
    return results


def contend(name, call, target):
    """The first call, with its memory; then the median of the later calls."""
    time.sleep(0.2)  # the last contender's threads may still be spinning
    first, mb = timed_with_memory(call)
    times, began = [] if first < 10 else [first], time.perf_counter()
    least = 3 if first < 1.5 else 1
    while len(times) < least or (first < 10 and time.perf_counter() - began < BUDGET):
        times.append(timed(call))
    first = None if isinstance(call, Process) else first
    warm = statistics.median(times)
    return {"name": name, "target": target, "first": first, "warm": warm, "mb": mb}
