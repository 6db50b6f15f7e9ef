"""Which columns the `.` of a formula stands for."""

from collections.abc import Collection, Set

import numpy as np

from leastwise.arrays import to_host
from leastwise.errors import listing, quote
from leastwise.read.batch import Column
from leastwise.read.gather import head
from leastwise.read.labels import Labels
from leastwise.read.source import Source

_LOOK = 10_000
"""Text that differs in this many rows has too many levels to be a factor, whatever follows."""


def dot_columns(
    source: Source,
    taken: Set[str],
    with_roles: Collection[str],
    removed: Set[str],
    labels: Set[str],
) -> tuple[list[str], list[str]]:
    """The columns, and a note on those that are left out."""
    others = [name for name in source.names if name not in taken and name not in removed]
    reasons = {name: "named by an option" for name in others if name in with_roles}
    if others and others[0] == source.names[0] and others[0] in ("", "Unnamed: 0"):
        reasons[others[0]] = "row labels"
    kinds = source.kinds([name for name in others if name not in reasons], labels)
    reasons |= {name: "empty" for name, kind in kinds.items() if kind.type == "empty"}
    if words := {name: kind for name, kind in kinds.items() if kind.type == "text"}:
        first = head(source, words, _LOOK)
        reasons |= {name: "row labels" for name in first if _all_differ(first[name])}
    left_out = listing(
        (f"{quote(name) if name else 'the first column'} ({why})" for name, why in reasons.items()),
        most=20,
    )
    columns = [name for name in others if name not in reasons]
    return columns, [f"The dot leaves out {left_out}."] if reasons else []


def _all_differ(column: Column) -> bool:
    if not isinstance(column, Labels):
        return False
    present = column.codes[column.codes >= 0]
    return len(present) > max(len(column) / 2, 1) and len(np.unique(present)) == len(present)


def counts_rows(column: Column) -> bool:
    """Whether a column's first values are 1, 2, 3, ... or the same from 0."""
    if isinstance(column, Labels) or len(column) < 5 or float(column[0]) not in (0, 1):
        return False
    return bool((np.diff(to_host(column)) == 1).all())
