"""The steps of a rolling regression, in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from leastwise.arrays import to_host
from leastwise.design.bind import Bound
from leastwise.design.counts import Counts, counts_of
from leastwise.design.encode import Encoder
from leastwise.design.group_reduction import MOST_COLUMNS, GroupReduction, reduce_groups
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.design.spec import Spec
from leastwise.design.target import in_units
from leastwise.errors import DataError, FormulaError, OptionError, counted, quote, warn
from leastwise.estimate.training import TrainingSet
from leastwise.estimate.usable import require_usable
from leastwise.estimate.window_fits import WindowFits, fit_windows
from leastwise.options.window import Window
from leastwise.passes.arrange import refuse_subtotals
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.split import times_in
from leastwise.passes.windows import NUMBER, OutOfOrder, Round, rounds
from leastwise.read.batch import Batch
from leastwise.read.labels import Labels
from leastwise.read.merging import merge
from leastwise.read.source import Source
from leastwise.read.sources.ordered import Sorted
from leastwise.transforms import learning_calls

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Rolled:
    design: Design
    round: Round
    fits: WindowFits


def roll(
    source: Source,
    bound: Bound,
    by: Sequence[str],
    window: Window,
    scale: str,
    consume: Callable[[Iterator[Rolled]], T],
) -> T:
    """Give `consume` the windows' fits, a round at a time. It may be called afresh."""
    spec = replace(bound.spec, complete=(*bound.spec.complete, *by))
    _refuse_unfit(spec, window)
    data = Dataset(source, spec, is_provisional=True)
    refuse_subtotals(data)
    levels = {}
    if spec.factors:  # each level has a column of the output, so all must be known first
        source.expect_more_passes()
        training = TrainingSet.of(data, 1)
        levels = training.usable(training.levels()).design.levels
    design = Design(replace(spec, where=None), levels)
    design.refuse_beyond(MOST_COLUMNS)

    def fitted(parts: Iterator[tuple[list[Batch], Counts]]) -> Iterator[Rolled]:
        counts, before, given = Counts(), None, 0

        def batches() -> Iterator[Batch]:
            nonlocal counts
            for own, more in parts:
                counts += more
                yield from own

        for each in rounds(batches(), spec, by, window):
            fits = fit_windows(design, each, before, window.min_rows, source.rough_rows())
            if scale == "target":
                fits.table[-2:] = in_units(spec.target, fits.table[-2:])
            given += len(fits.ends)
            yield Rolled(design, each, fits)
            if window.expands and not each.is_kept.all():
                before = _remembered(before, design.spec, by, each)
        require_usable(counts, spec, bound.from_dot)
        if not given:
            raise DataError(
                f"No window has {counted(window.min_rows, 'row')}: there are only "
                f"{counted(counts.rows, 'usable row')}{', over all the groups' * bool(by)}. Use a "
                "shorter window, or --min-rows (min_rows= in Python)."
            )
        for note in (*_losses(counts), *source.notes, *bound.notes):
            warn(note)

    view = Used(spec, has_gaps=True, even_if_empty=True)
    reading: Pass[Any] = Pass(partial(_held, spec), view, ordered=True, numbered=spec.time is None)
    try:
        return data.stream(reading, lambda parts: consume(fitted(parts)))
    except OutOfOrder:
        data.source = Sorted(source.names, source.notes, source, str(spec.time))
        return data.stream(reading, lambda parts: consume(fitted(parts)))


def _refuse_unfit(spec: Spec, window: Window) -> None:
    learners = (v for v in spec.variables if any(learning_calls(v.pooling or v.node)))
    for variable in learners:
        raise FormulaError(
            f"{quote(variable.label)} learns from the rows, so in each window it would be another "
            "column, and from all the rows it would see the future. Write out what it should be, "
            "as in x + I(x^2) or I((x - 50) / 10)."
        )
    if spec.absorbed:
        raise FormulaError("rolling cannot absorb effects. Put the factor before the |, or in by.")
    if window.is_duration and spec.kinds[str(spec.time)].type not in ("date", "text"):
        raise OptionError(
            f"A duration needs dates, and {quote(spec.time)} does not hold dates. Give the window "
            "as a count of rows."
        )


def _held(spec: Spec, sample: Sample) -> tuple[list[Batch], Counts]:
    """The rows as plain columns on the host, once they are known to be finite."""
    batch, counts = sample.batch, counts_of(spec, sample, None)
    if not batch.size:
        return [], counts
    encoder, is_plain = Encoder(spec, batch), len(spec.plain) == len(spec.pieces)
    if not (is_plain and np.isfinite(counts.ranges).all()) and next(encoder.faults(), None):
        raise encoder.first_fault()
    columns = {n: c if isinstance(c := batch[n], Labels) else to_host(c) for n in spec.kinds}
    if spec.time is None:
        columns[NUMBER] = batch.origin.numbers(batch.rows)
    elif not np.isfinite(times := times_in(batch, spec.time)).all():
        place = batch.place(int(np.isinf(times).argmax()))
        raise DataError(f"At {place}, the time {quote(spec.time)} is infinite. Fix the value.")
    return [Batch(columns, batch.size, from_text=batch.from_text)], counts


def _remembered(before: GroupReduction | None, spec: Spec, by: Sequence[str], last: Round) -> Any:
    return merge(before, reduce_groups(spec, by, None, "twofold", last.rows.keep(~last.is_kept)))


def _losses(counts: Counts) -> list[str]:
    if not counts.dropped:
        return []
    return [
        f"The windows pass over {counted(counts.dropped, 'row')} with a missing value, in "
        f"{counts.worst_columns}."
    ]
