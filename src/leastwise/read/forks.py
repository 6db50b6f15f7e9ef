"""Polars hangs in a child that was forked after anyone's first query, so that is refused."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from leastwise.errors import LeastwiseError

_IMPORTED_IN = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # a flag that Linux keeps for each process
_PATIENCE = 3.0
_polars_runs: dict[int, bool] = {}
"""By process. A child inherits its parent's entry."""


def refuse_if_forked() -> None:
    """Call before any Polars query."""
    if (process := os.getpid()) not in _polars_runs:
        _polars_runs[process] = not _is_forked() or (not _polars_runs and _polars_answers())
    if not _polars_runs[process]:
        raise LeastwiseError(
            "Files, tables and Polars frames cannot be used in this forked process, because "
            "Polars ran before the fork and would hang. Start the process with "
            "multiprocessing.get_context('spawn')."
        )


def _is_forked() -> bool:
    with suppress(OSError):  # we may have been imported after the fork
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        return bool(int(flags) & _FORKED_WITHOUT_EXEC)
    return os.getpid() != _IMPORTED_IN


def _polars_answers() -> bool:
    """Only a query can tell whether the parent ran one. These two use all of Polars's threads."""
    import polars as pl

    def query() -> None:
        pl.read_csv(b"x\n1\n2\n").group_by("x").len()
        pl.scan_csv(b"x\n1\n2\n").sum().collect(engine="streaming")

    probe = threading.Thread(target=query, daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()
