"""Put the rows in order of time, for the statistics that look from one row to the next."""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.arrays import to_host
from leastwise.design.select import select
from leastwise.errors import DataError, quote
from leastwise.read.batch import Batch, Origin, as_labels
from leastwise.read.labels import Labels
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


def in_time_order(data: Dataset) -> Dataset:
    spec, column = data.spec, data.spec.time
    if column is None:
        return data

    def look(batch: Batch) -> _Times | None:
        batch = select(spec, batch).batch
        if not batch.size:
            return None
        values = batch[column]
        times = as_labels(values).codes if isinstance(values, Labels) else to_host(values)
        repeats = batch.rows[1:][times[1:] == times[:-1]]
        repeat = (batch.origin, int(repeats[0])) if len(repeats) else None
        rising = bool(np.all(times[1:] >= times[:-1]))
        return _Times(times[0], times[-1], (batch.origin, int(batch.rows[0])), rising, repeat)

    found = data.scan(look)
    if found and not found.rising:
        source = data.source
        data = replace(data, source=Sorted(source.names, source.notes, source, column))
        found = data.scan(look)
    if found and found.repeat:
        origin, row = found.repeat
        raise DataError(
            f"At {origin.place(row)}, the time {quote(column)} repeats that of another row. For "
            "several rows at each time, as in a panel, use --cluster (cluster= in Python) instead."
        )
    return data
