"""The rows that a plot shows: a seeded sample, drawn in one pass and brought to the host."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Integers, Mask, to_host
from leastwise.design.evaluate import Evaluator
from leastwise.design.select import select
from leastwise.design.spec import Spec
from leastwise.errors import OptionError, counted
from leastwise.formula.syntax import Node
from leastwise.model.record import Model
from leastwise.options.holdout import Holdout
from leastwise.passes.attached import Attached
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted
from leastwise.passes.split import TEST, RowSplit
from leastwise.plots.chart import Mark, Role
from leastwise.predict.forecast import forecast
from leastwise.read.batch import Batch, Column, joined
from leastwise.read.labels import Labels

MOST_ROWS, MOST_TEST_ROWS = 3000, 1000
_MOST_POINTS = 18_000
"""In one chart. A browser draws more only slowly."""

_Piece = tuple[dict[str, Column], Integers, str]


@dataclass(frozen=True, eq=False)
class Points:
    role: Role
    name: str
    batch: Batch
    numbers: Integers
    """Each row's number in the source."""
    total: int
    """How many rows they stand for."""
    noun: str
    """What the numbers count: lines or rows."""

    def take(self, rows: Integers) -> "Points":
        return replace(self, batch=self.batch.take(rows), numbers=self.numbers[rows])

    def values(self, spec: Spec, node: Node) -> Floats:
        return to_host(Evaluator(self.batch, spec.learned).plain(node))

    def mark(self, x: Floats, y: Floats, z: Floats | None = None) -> Mark:
        known = np.isfinite(x + y)
        z = None if z is None else z[known]
        rows = self.noun, self.numbers[known]
        return Mark("points", self.role, self.name, x[known], y[known], z, rows=rows)


Shown = list[Points]
"""The training rows, and then any test rows."""


def sample_of_fit(model: Model, rows: Attached) -> Shown:
    """The reading also checks that the training rows are still those that were fitted."""
    data, counts, seed = rows.everything(), model.counts, model.holdout.seed
    held = round(model.test.n * counts.rows / counts.n) if model.test else 0

    def picking(spec: Spec, share: float, folds: Collection[int] | None) -> Pass[list[_Piece]]:
        return Pass(partial(_usable, spec, share, seed), folds=folds, numbered=True)

    folds, test_share = range(model.holdout.folds), MOST_TEST_ROWS / max(held, 1)
    passes: list[Pass[Any]] = [
        Pass(lambda rows: None, Fitted(model), folds=folds),
        picking(model.spec, MOST_ROWS / counts.rows, folds),
        *[picking(model.spec, test_share, [TEST])] * bool(model.holdout.test),
    ]
    _, train, *held_out = data.run_together(passes)
    test = held_out[0] if held_out else None
    if rows.test:
        test = rows.test.run(picking(rows.test.spec, test_share, None))
    shown = [_gathered("train", "training rows" if model.test else "rows", train, counts.rows)]
    if test:
        tested = _gathered("test", "test rows", test, held)
        scored = forecast(model, tested.batch).usable.rows
        shown += [tested.take(scored)] * bool(len(scored))
    return shown


def sample_of_data(data: Dataset) -> Shown:
    """Rows with missing values stay, since each panel needs only two of their columns."""
    spec, total = data.spec, data.count()
    pick = partial(_picked, MOST_ROWS / max(total, 1), 0)
    pieces = data.run(
        Pass(lambda batch: _on_host(spec.kinds, batch.keep(pick(batch))), numbered=True)
    )
    return [_gathered("train", "rows", pieces, total)]


def thinned(shown: Shown, panels: int) -> Shown:
    """Fewer rows, if there are many panels to show them in."""
    share = min(1, _MOST_POINTS / panels / sum(points.batch.size for points in shown))
    return [
        points.take(np.arange(0, points.batch.size - 0.5, 1 / share).round().astype(int))
        for points in shown
    ]


def caption(shown: Shown) -> str:
    """What to add to a caption, if the points are not all the rows."""
    if all(points.batch.size >= points.total for points in shown):
        return ""
    counts = (f"{p.batch.size:,} of {counted(p.total, p.name[:-1])}" for p in shown)
    return f" The points are a seeded sample: {' and '.join(counts)}."


def _picked(share: float, seed: int, batch: Batch) -> Mask:
    """By position alone. The seed is not the split's, or the two would pick the same rows."""
    if share >= 1 or not batch.size:
        return np.ones(batch.size, bool)
    run = Batch({}, int(batch.rows[-1]) + 1, batch.origin)
    # As if the source never ended, which spares a pass to count its rows.
    picked: Mask = RowSplit(Holdout(test=share, seed=seed + 1), 2**62).folds(run) == TEST
    return picked[batch.rows]


def _usable(spec: Spec, share: float, seed: int, batch: Batch) -> list[_Piece]:
    picked = _picked(share, seed, batch)
    return _on_host(spec.kinds, select(spec, batch.keep(picked)).batch) if picked.any() else []


def _on_host(names: Iterable[str], batch: Batch) -> list[_Piece]:
    def own(column: Column) -> Column:
        if isinstance(column, Labels):
            return column.compact()
        return to_host(column).copy()

    columns = {name: own(batch[name]) for name in names if name in batch}
    return [(columns, batch.origin.numbers(batch.rows), batch.origin.noun)] if batch.size else []


def _gathered(role: Role, name: str, pieces: list[_Piece] | None, total: int) -> Points:
    if not pieces:
        raise OptionError("There are no rows to plot.")
    parts, numbers, nouns = zip(*pieces, strict=True)
    columns = {column: joined([part[column] for part in parts]) for column in parts[0]}
    rows = np.concatenate(numbers)
    return Points(role, name, Batch(columns, len(rows)), rows, total, nouns[0])
