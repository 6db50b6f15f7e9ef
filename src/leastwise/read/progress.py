"""A progress bar for a pass that takes over a second, on a terminal only."""

import sys
import time
from typing import Any


class Progress:
    def __init__(self) -> None:
        self._due = time.monotonic() + 1
        self._done = 0.0
        self._bar: Any = None

    def advance(self, share: float) -> None:
        self._done += share
        if not self._bar and time.monotonic() > self._due and sys.stderr and sys.stderr.isatty():
            from rich import console, progress

            self._bar = progress.Progress(
                console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task("Reading rows", total=1 if share else None)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._done)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
