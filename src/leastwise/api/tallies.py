"""The first pass, kept a group at a time so that any set of folds can be added up."""

from collections.abc import Sequence
from itertools import groupby

from leastwise.api.dataset import Dataset
from leastwise.design.census import Census
from leastwise.design.tally import Tally, tally
from leastwise.errors import DataError, counted, listing, quote
from leastwise.moments.precision import PLAIN, Precision
from leastwise.read.merging import fold

_LARGEST, _SMALLEST = 1e140, 1e-140


class Tallies:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._by_group: dict[Precision | None, dict[int, Tally]] = {}
        self._spans: dict[tuple[Precision | None, int, int], Tally | None] = {}

    def of(self, groups: Sequence[int], precision: Precision | None = PLAIN) -> Tally:
        """Groups are added, never subtracted, so that an outlier in one cannot blur the rest."""
        done = (p for p in self._by_group if p and precision and p.covers(precision))
        precision = next(done, precision)
        if precision not in self._by_group:
            self._by_group[precision] = self._scan(precision)
        if len(groups) == 1:
            return self._by_group[precision].get(groups[0]) or Tally(Census())
        runs = [[g for _, g in run] for _, run in groupby(enumerate(groups), lambda p: p[1] - p[0])]
        size = 1 << max(groups).bit_length()
        found = fold(self._span(precision, 0, size, run[0], run[-1] + 1) for run in runs)
        return found or Tally(Census())

    def usable(self, groups: Sequence[int], precision: Precision | None = PLAIN) -> Tally:
        found = self.of(groups, precision)
        _require_rows(found.census)
        assert found.census.ranges is not None
        for name, *ends in zip(self.data.spec.numeric, *found.census.ranges.tolist(), strict=True):
            if (size := max(map(abs, ends))) and not _SMALLEST <= size <= _LARGEST:
                raise DataError(
                    f"Column {quote(name)} has values of about {size:.0e}, whose squares float64 "
                    "cannot hold. Change its units."
                )
        return found

    def _scan(self, precision: Precision | None) -> dict[int, Tally]:
        spec = self.data.spec
        return self.data.scan_groups(lambda g, batch: tally(spec, batch, precision))

    def _span(
        self, precision: Precision | None, low: int, high: int, start: int, stop: int
    ) -> Tally | None:
        """The sum of the groups from `start` to `stop`, from remembered sums over halves."""
        if stop <= low or high <= start:
            return None
        if high - low == 1:
            return self._by_group[precision].get(low)
        whole = start <= low and high <= stop
        if whole and (precision, low, high) in self._spans:
            return self._spans[precision, low, high]
        middle = (low + high) // 2
        found: Tally | None = fold(
            self._span(precision, *half, start, stop) for half in ((low, middle), (middle, high))
        )
        if whole:
            self._spans[precision, low, high] = found
        return found


def _require_rows(census: Census) -> None:
    if census.rows:
        return
    causes = []
    if census.excluded:
        causes.append(f"the condition leaves out {counted(census.excluded, 'row')}")
    if census.dropped:
        causes.append(f"{counted(census.dropped, 'row')} lack a value in {blame(census)}")
    cause = "; ".join(causes) or "the data has none, or every weight is 0"
    raise DataError(f"There are no usable rows: {cause}.")


def blame(census: Census) -> str:
    """The columns with the most missing values."""
    worst = sorted(census.missing.items(), key=lambda item: -item[1])
    return listing((f"{quote(name)} ({count:,})" for name, count in worst), most=6)
