"""The `leastwise` command: arguments in, text out."""

import gc
import os
import signal
import sys
import warnings
from typing import Any, NoReturn

from leastwise.errors import LeastwiseError, LeastwiseWarning


def main() -> None:
    gc.set_threshold(500_000)  # start-up makes many objects and little garbage
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Ending by an exception lets a half-written file be removed.
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) == signal.SIG_DFL:  # under nohup it is ignored, and stays so
            signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    warnings.simplefilter("default", LeastwiseWarning)
    warnings.showwarning = _show_warning
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # or the interpreter would search them all once more as it exits


def run(words: list[str]) -> None:
    """Carry out a command line. Bad input exits with 2."""
    from leastwise.cli.commands import app

    try:
        # Given the words, Click does not expand their wildcards on Windows.
        app(words, prog_name="leastwise")
    except LeastwiseError as error:
        _stop(str(error))
    except MemoryError:
        _stop("There is not enough memory for this model. Use fewer terms.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _stop(f"{error.strerror or error}.")


def _stop(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)


def _show_warning(message: Any, *details: Any, **more: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)
