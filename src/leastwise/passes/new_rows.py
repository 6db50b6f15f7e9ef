"""Rows that come to a fitted model: to predict, to test on, to add, or its training rows again."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.formula.syntax import columns_in
from leastwise.options.reading import Reading, Typed
from leastwise.passes.dataset import Dataset
from leastwise.read.cells.adapter import ColumnAdapter
from leastwise.read.source import Source
from leastwise.read.sources.open import open_like


def reading_for(
    saved: Reading, spec: Spec, given: Mapping[str, Any], every_row: bool = False
) -> Reading:
    """A model's way to read, with a user's word on these rows. A sheet and an encoding were one
    file's, and the spelling of numbers and dates is saved with each column."""
    own = Reading.checked(given)
    own["na"] = (*saved.na, *own.get("na", ()))
    own = {"header": saved.header, "all_rows": saved.all_rows} | own
    if own.get("fold_case") is None:
        own["fold_case"] = saved.fold_case
    return Reading(**own, columns=spec.predictors, every_row=every_row)


def open_new(
    spec: Spec, reading: Reading, rows: Any, y: Any = None, beside: Mapping[str, Any] | None = None
) -> Source:
    """`y` is the target's values, if they are not among the rows' columns."""
    if isinstance(rows, Typed):
        from leastwise.read.files import open_typed

        return open_typed(rows, reading)
    if y is not None:
        beside = {columns_in(spec.target.node)[0]: y, **(beside or {})}
    return open_like(rows, reading, beside, spec.offered or spec.predictors)


def new_dataset(
    source: Source, design: Design, reading: Reading, names: Sequence[str] | None = None
) -> Dataset:
    """With these columns read as the model's were. By default, all that labelled rows need."""
    spec = design.spec
    adapt = partial(
        ColumnAdapter.of,
        names=labelled_columns(spec) if names is None else names,
        expected=design.expected_kinds,
        labels=spec.labels,
        fold_case=bool(reading.fold_case),
    )
    return Dataset(source, spec, adapt)


def labelled_columns(spec: Spec) -> list[str]:
    named = (*spec.predictors, *columns_in(spec.where), *spec.cluster, *filter(None, [spec.time]))
    return list(dict.fromkeys((*spec.required, *named)))
