"""Results go to standard output, and remarks to standard error."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leastwise.errors import FileError, printable, quote
from leastwise.write.output import Output

if TYPE_CHECKING:
    import polars as pl

    from leastwise.show.tables import Section


def check_outputs(
    outputs: Sequence[tuple[str | None, Sequence[str]]], inputs: Sequence[Path]
) -> None:
    """Refuse before the fit what would fail after it."""
    paths = [Path(path).expanduser().resolve() for path, _ in outputs if path]
    if len(set(paths)) < len(paths):
        raise FileError("Two outputs have the same path. Give each its own.")
    for path, suffixes in outputs:
        if path:
            Output(path, inputs).check(*suffixes)
    for each in paths:
        if not each.parent.is_dir():
            raise FileError(f"Cannot write {quote(each, 200)}: its folder does not exist.")


def show(sections: Iterable["Section"]) -> None:
    from leastwise.show.terminal import as_text

    colour = (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    print(as_text(sections, colour), flush=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr)


def columns_of(table: "pl.DataFrame") -> dict[str, list[Any]]:
    """With NaN for each null number."""
    gapped = (column for column in table if column.has_nulls())
    filled = [c.fill_null(float("nan")) for c in gapped if c.dtype.to_python() is not str]
    return table.with_columns(filled).to_dict(as_series=False)
