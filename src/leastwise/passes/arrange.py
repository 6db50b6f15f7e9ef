"""Get a dataset ready to fit: check its rows, put them in order of time, and split them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leastwise.design.cells import CellSums
from leastwise.errors import DataError, option, quote
from leastwise.model.record import Model
from leastwise.options.holdout import Holdout
from leastwise.options.reading import Reading
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.new_rows import new_dataset
from leastwise.passes.split import ClusterSplit, RowSplit, Split
from leastwise.read.batch import Batch, as_labels
from leastwise.read.labels import Labels
from leastwise.read.source import Source


def arranged(data: Dataset, holdout: Holdout) -> Dataset:
    if data.spec.time is not None:
        from leastwise.passes.timing import in_time_order

        data = in_time_order(data)
    return replace(data, split=_split(data, holdout)) if holdout.splits else data


def reattached(model: Model, source: Source, reading: Reading) -> Dataset:
    """The training data of a model that was loaded or updated."""
    data = new_dataset(source, model.design, reading, list(model.spec.kinds))
    return arranged(data, model.holdout)


def _split(data: Dataset, holdout: Holdout) -> Split:
    if holdout.by_period:
        from leastwise.passes.timing import period_split

        return period_split(data, holdout)
    if not data.spec.cluster:
        return RowSplit.of(holdout, data.count())
    column = data.spec.cluster[0]

    def sizes(batch: Batch) -> CellSums:
        labels = as_labels(batch[column])
        known = np.flatnonzero(labels.codes >= 0)
        weights = np.ones(len(known)), known + float(batch.origin.start)
        return CellSums.of(
            [Labels(labels.codes[known], labels.levels)],
            lambda codes, n: np.column_stack([np.bincount(codes, w, n) for w in weights]),
        )

    found = data.run(Pass(sizes, numbered=True))
    if found is None or not len(found.cells):
        raise DataError(f"The cluster label {quote(column)} is missing in every row.")
    return ClusterSplit.of(holdout, data.count(), column, found)


def refuse_subtotals(data: Dataset) -> None:
    """If the model would use both subtotals and other rows."""
    if data.adapt:
        data.adapt(data.source)  # the source looks for them when it first sees its columns
    if not data.source.subtotals:
        return

    def first(batches: Iterator[Batch]) -> Batch:
        return next(batches)

    view = Used(data.spec, has_gaps=True, even_if_empty=True)
    used = data.stream(Pass(lambda sample: sample.batch, view), first)
    for column, numbers in data.source.subtotals:
        summing = np.isin(used.origin.numbers(used.rows), numbers)
        if summing.any() and not summing.all():
            raise DataError(
                f"Column {quote(column)} marks subtotals, the first at "
                f"{used.place(int(summing.argmax()))}, so their rows would count twice. Delete "
                "them, or leave them out with --where (where= in Python). If they are data, pass "
                f"{option('all_rows')}."
            )
