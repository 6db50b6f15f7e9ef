"""Fit some groups one by one, each as `fit` would fit its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from leastwise.arrays import Integers, Mask
from leastwise.design.bind import Bound
from leastwise.design.groups import Groups
from leastwise.design.select import matching
from leastwise.design.spec import Spec
from leastwise.errors import DataError, FormulaError
from leastwise.estimate.fit import fit_source
from leastwise.model.groups import GroupModels
from leastwise.model.record import Model
from leastwise.options.fitting import Options
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.read.batch import Batch, joined
from leastwise.read.source import Source
from leastwise.read.sources.subset import Held, Subset

MOST_ALONE = 100_000
_HELD_CELLS = 1 << 24


def fit_alone(
    data: Dataset, models: GroupModels, chosen: Integers, options: Options
) -> tuple[dict[int, Model], dict[int, str]]:
    """The models, and the reason for each group that has none."""
    if len(chosen) > MOST_ALONE:
        raise DataError(
            f"{len(chosen):,} groups must be fitted one by one, and the limit is {MOST_ALONE:,}. "
            "Fit a part of them at a time, with --where (where= in Python)."
        )
    found, failures, bound = {}, {}, Bound(data.spec)
    for group, source in _sources(data, models, chosen):
        client = None if isinstance(source, Held) else data.scheduler
        try:
            found[group] = fit_source(client, source, lambda: bound, options)[0]
        except (DataError, FormulaError) as error:
            failures[group] = str(error)
    return found, failures


def group_source(source: Source, models: GroupModels, group: int) -> Source:
    wanted = partial(_is_among, models.groups.take(np.array([group])), models.by)
    size = int(_sizes(models)[group])
    return Subset(known=models.spec.kinds, size=size, whole=source, wanted=wanted)


def _is_among(groups: Groups, by: Sequence[str], batch: Batch) -> Mask:
    return groups.of_rows(batch, by) >= 0


def _picked(spec: Spec, groups: Groups, by: Sequence[str], batch: Batch) -> list[Batch]:
    batch = matching(spec, batch)
    return [batch.take(np.flatnonzero(_is_among(groups, by, batch)))]


def _sizes(models: GroupModels) -> Integers:
    return (models.reduction.tally("rows") + models.reduction.tally("dropped")).astype(int)


def _sources(data: Dataset, models: GroupModels, chosen: Integers) -> Iterator[tuple[int, Source]]:
    """Small groups are read many at a time, and held. A large one is read at each of its passes."""
    kinds, by = data.spec.kinds, models.by
    cells = _sizes(models)[chosen] * len(kinds)
    for group in chosen[cells > _HELD_CELLS].tolist():
        yield group, group_source(data.source, models, group)
    small, cells = chosen[cells <= _HELD_CELLS], cells[cells <= _HELD_CELLS]
    rounds = np.cumsum(cells) // _HELD_CELLS
    for own in np.split(small, np.flatnonzero(np.diff(rounds)) + 1) if len(small) else ():
        groups = models.groups.take(own)
        batches = data.run(Pass(partial(_picked, data.spec, groups, by), ordered=True))
        columns = {name: joined([batch[name] for batch in batches]) for name in kinds}
        rows = replace(batches[0], columns=columns, matrix=None, kept=None)
        rows.size = sum(batch.size for batch in batches)
        codes = groups.of_rows(rows, by)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for group, places in zip(own.tolist(), members, strict=True):
            yield group, Held(tuple(kinds), known=kinds, size=len(places), rows=rows.take(places))
