"""The average change in a block's row when something happens to every row of the data.

The fitted value of such a row is a linear function of the coefficients. Only the terms that change
are evaluated, and the rows are read only if they matter.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Array, Floats, Integers, Mask, as_float, beside, on_host, to_host
from leastwise.design.cells import CellSums
from leastwise.design.encode import Encoder, cell_codes
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.design.shown import level_names, shown_level
from leastwise.design.spec import Spec
from leastwise.design.target import log_of_base
from leastwise.errors import DataError, OptionError, quote, suggestion
from leastwise.formula.syntax import columns_in
from leastwise.infer.linear import combinations, undetermined
from leastwise.model.record import Model
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted
from leastwise.predict.forecast import unseen
from leastwise.read.batch import Batch, Column, as_labels, is_missing, take_rows
from leastwise.read.labels import Labels
from leastwise.read.source import Kind
from leastwise.transforms.dual import Dual

_MOST_GROUPS = 1000


class Shift(NamedTuple):
    """A column's new value, from each row's own."""

    times: float = 1.0
    plus: float = 0.0

    def __call__(self, values: Array) -> Array:
        return as_float(values) * self.times + self.plus


@dataclass(frozen=True)
class Change:
    """Something that happens to every row."""

    design: Design
    pieces: Sequence[int]
    """Those of the spec's pieces that it alters. The target's stands for minus the offset."""
    values: Mapping[str, Column] = field(default_factory=dict)
    """Columns that it sets, each to one value."""
    shifts: Mapping[str, Shift] = field(default_factory=dict)
    slope: str | None = None
    """The column by which the row is differentiated."""
    factor: int | None = None
    """The factor that is set to its first level."""

    @cached_property
    def columns(self) -> Integers:
        """Those of a block that it alters."""
        spans = (np.arange(*self.design.starts[index : index + 2]) for index in self.pieces)
        return np.concatenate([np.zeros(0, int), *spans])

    @cached_property
    def _variables(self) -> set[int]:
        return {i for index in self.pieces for i in variables_of(self.design.spec, index)}

    @cached_property
    def reads(self) -> set[str]:
        """The columns of the data that it depends on."""
        variables = [self.design.spec.variables[i] for i in self._variables - {self.factor}]
        # A slope does not depend on its own column where that is only a multiplier.
        nodes = (v.node for v in variables if v.column is None or v.column != self.slope)
        return {name for node in nodes for name in columns_in(node)} - {*self.values}

    def sums(
        self, batch: Batch, weights: Floats | None, groups: Integers | None, count: int
    ) -> Floats:
        """For each group, the weight of its rows, and then the sum of each altered column."""
        if self.slope in self.reads and (gaps := is_missing(batch[str(self.slope)])).any():
            # A filled value has no slope.
            weights = np.where(gaps, 0.0, 1.0 if weights is None else weights)
        encoder = Encoder(
            self.design.spec, self._altered(batch), self._lift if self.slope else None
        )
        sums = [_binned(np.ones(batch.size) if weights is None else weights, groups, count)]
        for index in self.pieces:
            piece = self.design.spec.pieces[index]
            with np.errstate(all="ignore"):
                value = _value(encoder, index)
                value = getattr(value, "slope", 0.0) if self.slope else value
                value = to_host(encoder.evaluate.spread(value))
                value = value if weights is None else np.where(weights > 0, value * weights, 0)
            cells, size = groups, 1
            if piece.factors:
                codes = {i: self._codes(encoder, i) for i in piece.factors}
                cells, size = cell_codes(self.design, codes, piece.factors)
                cells = cells if groups is None else groups.astype(np.int64) * size + cells
            sums.append(_binned(value, cells, count * size).reshape(count, size))
        return np.column_stack(sums)

    def _altered(self, batch: Batch) -> Batch:
        columns = {name: batch[name] for name in self.reads}
        arrays = (column for column in columns.values() if not isinstance(column, Labels))
        device = next((array for array in arrays if not on_host(array)), np.zeros(0))
        columns |= {name: shift(columns[name]) for name, shift in self.shifts.items()}
        for name, value in ({self.slope: np.ones(1)} | {**self.values}).items():
            if name is not None and name not in columns:
                value = value if isinstance(value, Labels) else beside(value, device)
                columns[name] = take_rows(value, np.zeros(batch.size, np.intp))
        return Batch(columns, batch.size, batch.origin, kept=batch.kept)

    def _lift(self, name: str, values: Array) -> Any:
        return Dual(values, 1.0) if name == self.slope else values

    def _codes(self, encoder: Encoder, factor: int) -> Integers:
        if factor == self.factor:
            return np.zeros(encoder.batch.size, np.int64)
        variable, known = self.design.spec.variables[factor], self.design.levels[factor]
        labels = encoder.labels(variable)
        if (codes := labels.recoded(known)).min() < 0:
            code = labels.codes[codes.argmin()]
            kind = self.design.spec.kind_of(variable)
            level = shown_level(labels.levels[code], kind) if code >= 0 else "missing"
            offer = suggestion(level, level_names(known, kind), "levels")
            raise DataError(f"{unseen(variable, level)} {offer}")
        return codes


def variables_of(spec: Spec, piece: int) -> Sequence[int]:
    """Those that a piece of a new row is made of."""
    if piece:
        return spec.terms[spec.pieces[piece].term].variables
    return [i for i, variable in enumerate(spec.variables) if variable.role == "offset"]


def _value(encoder: Encoder, piece: int) -> Any:
    if not piece and encoder.spec.offset:
        return -encoder.evaluate(encoder.spec.offset)
    monomial = encoder.spec.pieces[piece].monomial
    return encoder.monomial(monomial) if monomial else 1.0


def _binned(values: Floats, codes: Integers | None, count: int) -> Array:
    return np.array([values.sum()]) if codes is None else np.bincount(codes, values, count)


def averages(
    model: Model, data: Callable[[], Dataset], changes: Sequence[Change], by: str | None
) -> tuple[list[str], list[Floats]]:
    """The groups' names; and for each change, the means of its columns in each group.

    A change that is the same in every group has one row.
    """
    reading = {i: change for i, change in enumerate(changes) if change.reads}
    names, found = [""], dict[int, Floats]()
    if reading or by is not None:
        names, found = _sums_over_rows(model, data(), reading, by)
    each = (
        found[i] if i in found else c.sums(Batch({}, 1), None, None, 1)
        for i, c in enumerate(changes)
    )
    with np.errstate(all="ignore"):
        return names, [sums[:, 1:] / sums[:, :1] for sums in each]


def _sums_over_rows(
    model: Model, data: Dataset, changes: Mapping[int, Change], by: str | None
) -> tuple[list[str], dict[int, Floats]]:
    if by is not None:
        by = by if by in model.spec.kinds else data.source.match(by)

    def sums(sample: Sample) -> CellSums | None:
        if by is not None:
            sample = sample.keep(~is_missing(sample.batch[by]))
        batch, weights = sample.batch, sample.frequency
        if not batch.size:
            return None

        def add_up(codes: Integers | None, count: int) -> Floats:
            _refuse_many(count)
            each = (change.sums(batch, weights, codes, count) for change in changes.values())
            return np.column_stack([np.zeros((count, 0)), *each])

        if by is None:
            return CellSums((np.zeros(1),), np.zeros(1, int), add_up(None, 1))
        return CellSums.of([as_labels(batch[by])], add_up)

    view, labels = Fitted(model, thorough=False), [] if by is None else [by]
    found = data.run(Pass(lambda rows: sums(rows.sample), view, labels=labels))
    if found is None:
        raise DataError(f"Column {quote(by)} is missing in every row used.")
    _refuse_many(len(found.sums))
    edges = np.cumsum([1 + len(change.columns) for change in changes.values()], dtype=int)
    kind = Kind("number") if by is None else model.spec.kinds.get(by) or data.kind_of(by)
    each = np.split(found.sums, edges, axis=1)
    return level_names(found.levels[0], kind), dict(zip(changes, each, strict=False))


def _refuse_many(groups: int) -> None:
    if groups > _MOST_GROUPS:
        raise OptionError(f"by must be a factor, with at most {_MOST_GROUPS:,} levels.")


def is_undetermined(model: Model, rows: Floats, columns: Integers | slice = slice(None)) -> Mask:
    """Whether aliasing leaves each change, in these columns of a block, without a fitted value."""
    solution = replace(model.solution, nulls=model.solution.nulls[:, columns])
    if not len(solution.nulls):
        return np.zeros(len(rows), bool)
    # Each row is scaled to about one spread of the data, the size that the slack is meant for.
    spreads = model.moments.spreads[columns].clip(1e-300) if model.moments else 1.0
    with np.errstate(all="ignore"):
        sizes = np.abs(rows / spreads).max(axis=1, keepdims=True, initial=0)
        typical = rows / sizes.clip(1e-300, 1e12)
        broken = undetermined(solution, typical @ solution.nulls.T, np.abs(typical))
    return broken.sum(axis=1) > 0  # type: ignore[no-any-return]


def table_of(
    model: Model, rows: Floats, level: float, columns: Integers | slice = slice(None)
) -> dict[str, Floats]:
    """The fitted values of changes in these columns of a block. NaN where there is none."""
    lost = ~np.isfinite(rows).all(axis=1) | is_undetermined(model, rows, columns)
    whitening = model.solution.whitening
    solution = replace(
        model.solution,
        residual=model.solution.residual[columns],
        whitening=whitening and replace(whitening, rows=whitening.rows[columns]),
    )
    table = combinations(solution, np.where(lost[:, None], math.nan, rows), model.covariance, level)
    return with_percents(model.spec, table)


def with_percents(spec: Spec, table: dict[str, Floats]) -> dict[str, Floats]:
    """If the target is logged, also the changes and their intervals in percent."""
    if not log_of_base(spec.target):
        return table
    names = {"percent": "estimate", "percent_low": "low", "percent_high": "high"}
    return table | {name: as_percent(spec, table[key]) for name, key in names.items()}


def as_percent(spec: Spec, changes: Floats) -> Floats:
    """Changes in a logged target."""
    with np.errstate(over="ignore"):
        return 100 * np.expm1(changes * (log_of_base(spec.target) or math.nan))
