"""Put the rows in order of time, and cut them into periods."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.select import matching
from leastwise.design.spec import Spec
from leastwise.errors import DataError, quote
from leastwise.options.holdout import Holdout
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.split import PeriodSplit, fold_ends, times_in
from leastwise.read.batch import Batch, Origin, is_missing
from leastwise.read.sources.ordered import Sorted


@dataclass(frozen=True)
class _Times:
    first: float
    last: float
    start: tuple[Origin, int]
    rising: bool
    repeat: tuple[Origin, int] | None
    """The first row whose time is that of the row before."""

    def __add__(self, later: "_Times") -> "_Times":
        seam = later.start if later.first == self.last else None
        rising = self.rising and later.rising and self.last <= later.first
        return _Times(
            self.first, later.last, self.start, rising, self.repeat or seam or later.repeat
        )


def _timed(spec: Spec, batch: Batch) -> tuple[Batch, Floats]:
    """The rows that meet the condition and have a time. Gaps play no part, so that models of
    different columns get the same periods."""
    batch, column = matching(spec, batch), str(spec.time)
    batch = batch.keep(~is_missing(batch[column]))
    return batch, times_in(batch, column)


def in_time_order(data: Dataset) -> Dataset:
    spec = data.spec

    def look(batch: Batch) -> _Times | None:
        batch, times = _timed(spec, batch)
        if not batch.size:
            return None
        repeats = batch.rows[1:][times[1:] == times[:-1]]
        repeat = (batch.origin, int(repeats[0])) if len(repeats) else None
        rising = bool(np.all(times[1:] >= times[:-1]))
        return _Times(times[0], times[-1], (batch.origin, int(batch.rows[0])), rising, repeat)

    found = data.run(Pass(look))
    if found and not found.rising:
        source = data.source
        data = replace(data, source=Sorted(source.names, source.notes, source, str(spec.time)))
        found = data.run(Pass(look))
    if found and found.repeat:
        origin, row = found.repeat
        return replace(data, repeated_time=origin.place(row))
    return data


def period_split(data: Dataset, holdout: Holdout) -> PeriodSplit:
    """Cut the rows, which are in order, where the time changes nearest to each even share."""
    spec = data.spec
    rows = data.run(Pass(lambda batch: _timed(spec, batch)[0].size)) or 0
    shares = fold_ends(holdout, rows)[: None if holdout.test else -1]

    def cuts_among(runs: Iterator[Floats]) -> Floats:
        cuts, misses = np.full(len(shares), np.nan), np.full(len(shares), np.inf)
        seen, last = 0, None
        for times in filter(len, runs):
            starts = np.flatnonzero(
                times != np.append(times[0] if last is None else last, times[:-1])
            )
            after = np.searchsorted(starts, shares - seen)
            for side in (after - 1, after) if len(starts) else ():
                nearest = starts[side.clip(0, len(starts) - 1)]
                closer = np.abs(seen + nearest - shares) < misses
                cuts = np.where(closer, times[nearest], cuts)
                misses = np.minimum(misses, np.abs(seen + nearest - shares))
            seen, last = seen + len(times), times[-1]
        return cuts

    cuts = data.stream(Pass(lambda batch: _timed(spec, batch)[1]), cuts_among)
    if np.isnan(cuts).any() or not (np.diff(cuts) > 0).all():
        raise DataError(
            f"{quote(spec.time)} has too few distinct times to cut the rows into {len(cuts) + 1} "
            "even periods. Use fewer folds, or a finer time."
        )
    return PeriodSplit(holdout, str(spec.time), cuts)
