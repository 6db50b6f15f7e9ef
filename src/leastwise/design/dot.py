"""Which columns the `.` of a formula stands for."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set

import numpy as np

from leastwise.arrays import to_host
from leastwise.design.counts import Counts
from leastwise.design.spec import Spec
from leastwise.errors import listing, printable, quote
from leastwise.formula.syntax import backticked, text
from leastwise.read.batch import Batch, Column, as_labels
from leastwise.read.cells.periods import are_periods
from leastwise.read.scan import scan_head
from leastwise.read.source import Kind, Source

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
    reasons |= {name: "row labels" for name in others if name.startswith("__index_level_")}
    kinds = source.kinds([name for name in others if name not in reasons], labels)
    reasons |= {name: "empty" for name, kind in kinds.items() if kind.type == "empty"}
    if words := {name: kind for name, kind in kinds.items() if kind.type == "text"}:
        seen = scan_head(source, words, lambda b: {n: _words(b[n]) for n in words}, _LOOK) or {}
        for name, (rows, present, levels) in seen.items():
            if len(set(levels)) == present > max(rows / 2, 1):
                as_date = f"row labels; for a trend, add date({backticked(name)})"
                is_time = are_periods(np.array(levels, object))
                reasons[name] = printable(as_date) if is_time else "row labels"
    left_out = listing(
        (f"{quote(name) if name else 'the first column'} ({why})" for name, why in reasons.items()),
        most=20,
    )
    columns = [name for name in others if name not in reasons]
    return columns, [f"The dot leaves out {left_out}."] if reasons else []


def _words(column: Column) -> tuple[int, int, list[str]]:
    """How many rows there are, how many have a word, and the distinct words."""
    labels = as_labels(column).compact()
    return len(labels), int((labels.codes >= 0).sum()), labels.levels.tolist()


def notes_on_counters(
    source: Source, spec: Spec, counts: Counts, from_dot: Sequence[str], held_out: float
) -> Iterator[str]:
    """A note for each column that `.` took in though it only numbers the rows."""
    rows = (counts.rows + counts.dropped + counts.excluded) / (1 - held_out)
    suspects = {
        name: spec.kinds[name]
        for name, least, most in zip(spec.numeric, *counts.ranges.tolist(), strict=True)
        if least >= 0 and least.is_integer() and counts.rows - 1 <= most <= rows + 1
        if name in from_dot
    }
    for name in _row_counters(source, suspects) if suspects else ():
        formula = f"{text(spec.target.node)} ~ . - {backticked(name)}"
        yield (
            f"{quote(name)} only counts the rows, so its effect is that of their order. "
            f"To leave it out, write {printable(formula)}"
        )


def _row_counters(source: Source, kinds: Mapping[str, Kind]) -> list[str]:
    """The columns whose first values are 1, 2, 3, ... or the same from 0."""

    def runs(batch: Batch) -> dict[str, list[tuple[float, int]]]:
        columns = {name: to_host(batch[name]) for name in kinds}
        return {n: [(float(v[0]), len(v) * (np.diff(v) == 1).all())] for n, v in columns.items()}

    def counts(found: list[tuple[float, int]]) -> bool:
        firsts, sizes = np.array(found).T
        follows = np.array_equal(np.diff(firsts), sizes[:-1])
        return bool(firsts[0] in (0, 1) and follows and sizes.all() and sizes.sum() >= 5)

    return [name for name, found in scan_head(source, kinds, runs, _LOOK).items() if counts(found)]
