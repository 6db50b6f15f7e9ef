"""The rows that a plot shows: a seeded sample, drawn in one pass and brought to the host."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.api.forecast import forecast
from leastwise.api.rows import Sweep
from leastwise.api.training import Training
from leastwise.arrays import Floats, Integers, Mask, to_host
from leastwise.design.evaluate import Evaluator
from leastwise.design.select import select
from leastwise.design.spec import Spec
from leastwise.design.split import TEST, Holdout, Split
from leastwise.errors import OptionError, counted
from leastwise.formula.syntax import Node
from leastwise.model.record import Model
from leastwise.read.batch import Batch, Column, joined
from leastwise.read.labels import Labels
from leastwise.read.source import settled
from leastwise.show.chart import Mark, Role

MOST_ROWS, MOST_TEST_ROWS = 3000, 1000
_MOST_POINTS = 18_000
"""In one chart. A browser draws more only slowly."""

_Piece = tuple[dict[str, Column], Integers]


@dataclass(frozen=True, eq=False)
class Points:
    role: Role
    name: str
    batch: Batch
    numbers: Integers
    """Each row's number in the source."""
    total: int
    """How many rows they stand for."""

    def take(self, rows: Integers) -> "Points":
        return replace(self, batch=self.batch.take(rows), numbers=self.numbers[rows])

    def values(self, spec: Spec, node: Node) -> Floats:
        return to_host(Evaluator(self.batch, spec.learned).plain(node))

    def mark(self, x: Floats, y: Floats, z: Floats | None = None) -> Mark:
        known = np.isfinite(x + y)
        z = None if z is None else z[known]
        return Mark("points", self.role, self.name, x[known], y[known], z, rows=self.numbers[known])


Shown = list[Points]
"""The training rows, and then any test rows."""


def sample_of_fit(model: Model, training: Training) -> Shown:
    """The pass also checks that the training rows are still those that were fitted."""
    data, other, census = training.require(), training.other, model.census
    spec, split, seed = model.spec, data.split, model.holdout.seed
    held = round(model.test.n * census.rows / census.n) if model.test else 0
    sweep = Sweep(model, dense=bool(model.absorbed))
    fingerprint = sweep.on_batch(lambda rows: None)
    train_pick = partial(_picked, MOST_ROWS / census.rows, seed)
    test_pick = partial(_picked, MOST_TEST_ROWS / max(held, 1), seed)

    def work(batch: Batch) -> tuple[Any, list[_Piece], list[_Piece]]:
        out = split.groups(batch) == TEST if split else np.zeros(batch.size, bool)
        tested = _usable(spec, batch, test_pick(batch) & out) if out.any() else []
        return fingerprint(batch.keep(~out)), _usable(spec, batch, train_pick(batch) & ~out), tested

    checked, train, test = _scan(data, work) or (None, [], [])
    sweep.verify(checked and checked[1])
    if other:
        own = other.spec
        test = _scan(other, lambda batch: _usable(own, batch, test_pick(batch)))
    shown = [_gathered("train", "training rows" if model.test else "rows", train, census.rows)]
    if test:
        tested = _gathered("test", "test rows", test, held)
        scored = forecast(model, tested.batch).usable.rows
        shown += [tested.take(scored)] * bool(len(scored))
    return shown


def sample_of_data(data: Dataset) -> Shown:
    """Rows with missing values stay, since each panel needs only two of their columns."""
    spec, total = data.spec, data.source.count()
    pick = partial(_picked, MOST_ROWS / max(total, 1), 0)
    pieces = _scan(data, lambda batch: _on_host(spec.kinds, batch.keep(pick(batch))))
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
    if share >= 1:
        return np.ones(batch.size, bool)
    # As if the source never ended, which spares a pass to count its rows.
    picked: Mask = Split(Holdout(test=share, seed=seed + 1), 2**62).groups(batch) == TEST
    return picked


def _scan(data: Dataset, work: Callable[[Batch], Any]) -> Any:
    with data.connected() as ready:
        return settled(data.source, lambda: ready.scan(work, positions=True))


def _usable(spec: Spec, batch: Batch, picked: Mask) -> list[_Piece]:
    return _on_host(spec.kinds, select(spec, batch.keep(picked)).batch) if picked.any() else []


def _on_host(names: Iterable[str], batch: Batch) -> list[_Piece]:
    def own(column: Column) -> Column:
        if isinstance(column, Labels):
            return column.compact()
        return to_host(column).copy()

    columns = {name: own(batch[name]) for name in names if name in batch}
    return [(columns, batch.origin.numbers(batch.rows))] if batch.size else []


def _gathered(role: Role, name: str, pieces: list[_Piece] | None, total: int) -> Points:
    if not pieces:
        raise OptionError("There are no rows to plot.")
    parts, numbers = zip(*pieces, strict=True)
    columns = {column: joined([part[column] for part in parts]) for column in parts[0]}
    rows = np.concatenate(numbers)
    return Points(role, name, Batch(columns, len(rows)), rows, total)
