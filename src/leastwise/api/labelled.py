"""Rows with their target that come to a fitted model: a test set, or its training rows again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leastwise.api.dataset import Dataset
from leastwise.api.options import column_for, column_roles
from leastwise.api.timing import in_time_order
from leastwise.api.validate import with_test
from leastwise.design.spec import Spec
from leastwise.formula.syntax import columns_in
from leastwise.model.record import Model
from leastwise.read.source import Source, settled
from leastwise.read.sources.open import open_like


def needed_columns(spec: Spec) -> list[str]:
    """The columns that new labelled rows must have."""
    named = (*spec.predictors, *columns_in(spec.where), *spec.cluster, *filter(None, [spec.time]))
    return list(dict.fromkeys((*spec.required, *named)))


def open_labelled(model: Model, rows: Any, y: Any, more: Mapping[str, Any] | None = None) -> Source:
    """New rows with their target, which is among their columns or else is `y`."""
    target = {} if y is None else {columns_in(model.spec.target.node)[0]: y}
    return open_like(rows, model.reading, {**target, **(more or {})}, model.spec.predictors)


def attached(model: Model, rows: Any, y: Any, columns: Mapping[str, Any]) -> Dataset:
    """The training data of a model that was loaded or updated."""
    source = open_labelled(model, rows, y, column_roles(**columns)[1])

    def job() -> Dataset:
        data = Dataset.new_rows(source, model.spec, model.reading)
        return in_time_order(data).split_by(model.holdout)

    return settled(source, job)


def with_other_test(model: Model, data: Dataset, given: Any) -> tuple[Model, Dataset]:
    spec = replace(model.spec, cluster=(), time=None, complete=())
    is_pair = isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], str)
    source = open_labelled(model, *(given if is_pair else (given, None)))
    # Weights that were given as values were for the training rows alone.
    spec = replace(
        spec,
        weights=None if spec.weights == column_for("weights") else spec.weights,
        frequency=None if spec.frequency == column_for("frequency") else spec.frequency,
    )

    def job() -> tuple[Model, Dataset]:
        other = Dataset.new_rows(source, spec, model.reading, needed_columns(spec))
        other.refuse_subtotals()
        return with_test(model, data, other), other

    return settled(source, job)
