"""Results go to standard output, and remarks to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from leastwise.errors import printable
from leastwise.show.tables import Section
from leastwise.show.terminal import as_text


def show(sections: Iterable[Section]) -> None:
    colour = (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    print(as_text(sections, colour), flush=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr)
