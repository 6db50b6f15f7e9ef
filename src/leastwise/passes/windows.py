"""Cut a stream of rows into windows, holding only the rows that later windows need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leastwise.arrays import Floats, Integers, Mask, to_host
from leastwise.design.groups import Groups
from leastwise.design.spec import Spec
from leastwise.errors import DataError
from leastwise.options.window import Window
from leastwise.passes.split import times_in
from leastwise.read.batch import Batch, joined
from leastwise.read.cells.words import MICROSECONDS_A_DAY
from leastwise.read.cells.zones import UNKNOWN_ZONE, local_days

MOST_HELD_CELLS = 50_000_000
_ROUND, _EXPANDING_ROUND = 1 << 18, 1 << 15

NUMBER, _DONE = "\0number", "\0done"
"""Columns beside the spec's: each row's number in the source, and whether its window is given."""


class OutOfOrder(Exception):
    """Within some group, a row's time is before that of the row above."""


@dataclass(frozen=True, eq=False)
class Round:
    """Some rows, group by group and in order of time. Each array has an entry a row."""

    rows: Batch
    groups: Groups
    codes: Integers
    starts: Integers
    stops: Integers
    """Of the window that ends at the row."""
    earlier: Integers
    """The last row of its group with an earlier time, or -1."""
    is_new: Mask
    """Whether its window is complete, and was not given in an earlier round."""
    is_kept: Mask
    """Whether the next round has it too. An expanding window must remember the others' sums."""


def rounds(
    batches: Iterator[Batch], spec: Spec, by: Sequence[str], window: Window
) -> Iterator[Round]:
    """A round has at least as many new rows as old, so the work stays linear in the rows."""
    least = _EXPANDING_ROUND if window.expands else _ROUND
    held, pending, size = list[Batch](), list[Batch](), 0
    for piece in (piece for batch in batches for piece in batch.pieces(least)):
        if size >= max(least // 2, sum(batch.size for batch in held)):
            yield (found := _round([*held, *pending], spec, by, window, False))
            held, pending, size = [_kept(found)], [], 0
        piece.columns = {**piece.columns, _DONE: np.zeros(piece.size, bool)}
        pending.append(piece)
        size += piece.size
    if pending:
        yield _round([*held, *pending], spec, by, window, True)


def _kept(last: Round) -> Batch:
    rows = last.rows.take(places := np.flatnonzero(last.is_kept))
    if rows.size * len(rows.columns) > MOST_HELD_CELLS:
        raise DataError(
            f"The open windows hold over {MOST_HELD_CELLS:,} cells, which is the limit. "
            "Use a shorter window, or take a part of the groups at a time with --where (where= in "
            "Python)."
        )
    rows.columns = {**rows.columns, _DONE: to_host(rows[_DONE]) | last.is_new[places]}
    return rows


def _round(
    batches: Sequence[Batch], spec: Spec, by: Sequence[str], window: Window, is_last: bool
) -> Round:
    columns = {name: joined([batch[name] for batch in batches]) for name in batches[0].columns}
    size = sum(batch.size for batch in batches)
    rows, places = Batch(columns, size, from_text=batches[0].from_text), np.arange(size)
    groups, codes = Groups.of(rows, by)
    if len(groups) > 1:
        order = np.argsort(codes.astype(np.min_scalar_type(len(groups))), kind="stable")
        rows, codes = rows.take(order), codes.take(order)
        rows.kept = None
    edges = np.searchsorted(codes, np.arange(len(groups) + 1, dtype=codes.dtype))
    sizes = np.diff(edges)
    firsts, ties, stops = np.repeat(edges[:-1], sizes), places, places + 1
    if spec.time is not None:
        times = times_in(rows, spec.time)
        opens = firsts == places
        if ((times[1:] < times[:-1]) & ~opens[1:]).any():
            raise OutOfOrder
        opens[1:] |= times[1:] != times[:-1]
        if not opens.all():
            ties = np.maximum.accumulate(places * opens)
            stops = stops if window.rows else np.searchsorted(ties, ties, "right")
    starts = np.maximum(stops - window.rows, firsts) if window.rows else firsts
    if window.is_duration:
        ends, bounds = _bounds(times, spec.kinds[str(spec.time)].zone, window)
        starts = np.concatenate(
            [a + _first_after(ends[a:b], bounds[a:b]) for a, b in pairwise(edges.tolist())]
        )
    # More rows may yet come with a group's last time, so those wait.
    waiting = edges[1:] if is_last else ties[edges[1:] - 1]
    last = np.maximum(waiting - 1, edges[:-1])
    is_kept = places >= np.repeat(last if window.expands else starts[last], sizes)
    is_new = (places < np.repeat(waiting, sizes)) & ~to_host(rows[_DONE])
    earlier = np.where(ties > firsts, ties - 1, -1)
    return Round(rows, groups, codes, starts, stops, earlier, is_new, is_kept)


def _bounds(times: Floats, zone: str | None, window: Window) -> tuple[Integers, Integers]:
    """Each time, and that just before its window, in microseconds. Days are the calendar's."""
    if not window.microseconds and zone != UNKNOWN_ZONE:
        times = local_days(times, zone)
    ends = np.rint(times * MICROSECONDS_A_DAY).astype(np.int64)
    if not window.months:
        return ends, ends - (window.microseconds + window.days * int(MICROSECONDS_A_DAY))
    import polars as pl

    bounds = pl.Series(ends).cast(pl.Datetime("us")).dt.offset_by(f"-{window.months}mo")
    return ends, bounds.to_physical().to_numpy()


def _first_after(ends: Integers, bounds: Integers) -> Integers:
    """Clocks go back and months differ in length, but a window's start must never go back."""
    ends, bounds = np.maximum.accumulate(ends), np.maximum.accumulate(bounds)
    return np.searchsorted(ends, bounds, "right")
