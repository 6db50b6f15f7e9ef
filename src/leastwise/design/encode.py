"""A batch of columns becomes a block of numbers."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, reduce
from itertools import islice
from typing import Any

import numpy as np

from leastwise.arrays import Array, Integers, Mask, as_index, looked_up, marked, namespace
from leastwise.design.evaluate import Evaluator
from leastwise.design.faults import Fault, faults_of, gaps_in
from leastwise.design.layout import Design
from leastwise.design.shown import missing_level, other_level
from leastwise.design.spec import Monomial, Spec
from leastwise.errors import DataError
from leastwise.formula.syntax import text
from leastwise.moments.block import Block, Strip
from leastwise.moments.gaps import filled
from leastwise.moments.twofold import Twofold
from leastwise.read.batch import Batch
from leastwise.read.labels import Labels, Levels, level_name, places, union
from leastwise.transforms.base import Variable
from leastwise.transforms.dual import bare

_ZERO = np.zeros(1)


@lru_cache(32)
def _without_factors(spec: Spec) -> Design:
    return Design(spec, {})


class Encoder:
    def __init__(
        self, spec: Spec, batch: Batch, lift: Callable[[str, Array], Any] | None = None
    ) -> None:
        self.spec, self.batch = spec, batch
        self.evaluate = Evaluator(batch, spec.learned, lift, spec.fills or {})
        self._components: dict[int, list[Any]] = {}

    def labels(self, variable: Variable) -> Labels:
        labels = self._unfilled.labels(variable.node)
        if variable.pooling:
            rare, *common = self.spec.learned[text(variable.pooling)]
            known = {*common}
            is_rare = np.array([*(level_name(x) not in known for x in labels.levels), False])
            if rare:
                level = other_level(self.spec.kind_of(variable))
                labels = _with_level(labels, looked_up(is_rare, labels.codes), level)
        if not variable.missing_level or not (missing := labels.codes < 0).any():
            return labels
        if variable.column is None:
            missing &= gaps_in(self.batch, variable.node)
        return _with_level(labels, missing, missing_level(self.spec.kind_of(variable)))

    @property
    def _unfilled(self) -> Evaluator:
        """For a factor, whose missing values are a level."""
        return Evaluator(self.batch, self.spec.learned)

    def own_design(self) -> tuple[Design, dict[int, Integers]]:
        """The design that has just this batch's levels, and the rows' codes in it."""
        if not self.spec.factors:
            return _without_factors(self.spec), {}
        found = {i: self.labels(self.spec.variables[i]).compact() for i in self.spec.factors}
        for labels in found.values():
            numbers = labels.levels if labels.levels.dtype.kind == "f" else 0
            if labels.codes.min() < 0 or not np.isfinite(numbers).all():
                raise self.first_fault()
        design = Design(self.spec, {i: labels.levels for i, labels in found.items()})
        return design, {i: labels.codes for i, labels in found.items()}

    def codes(self, design: Design) -> dict[int, Integers]:
        """The rows' codes in a design; -1 for a level that it lacks."""
        variables = self.spec.variables
        return {i: self.labels(variables[i]).recoded(own) for i, own in design.levels.items()}

    def monomial(self, monomial: Monomial) -> Any:
        return reduce(operator.mul, (self.components(i)[k] for i, k in monomial))

    def components(self, index: int) -> list[Any]:
        if index not in self._components:
            variable = self.spec.variables[index]
            value = self.evaluate(variable.node)
            self._components[index] = value if variable.role == "basis" else [value]
        return self._components[index]

    def block(self, design: Design, codes: Mapping[int, Integers], target: bool = True) -> Block:
        """The target's column is less any offset. Without `target`, the target is taken as zero."""
        spec, batch = self.spec, self.batch
        values: list[Any] = []
        if spec.offset is not None:
            values.append(self.evaluate(spec.response) if target else -self.evaluate(spec.offset))
        elif not target:
            values.append(np.ndarray(batch.size, float, _ZERO, strides=(0,)))
        elif (column := spec.target.column) in spec.plain:
            values.append(batch[str(column)])
        else:
            values.append(self.monomial(((0, 0),)))
        for run in spec.runs:
            values += self._panels(run) if isinstance(run[0], str) else [self.monomial(run)]
        strips = []
        for piece in spec.pieces[spec.dense_width - 1 :]:
            value = self.monomial(piece.monomial) if piece.monomial else None
            cells, count = cell_codes(design, codes, piece.factors)
            strips.append(Strip(cells, count, bare(value), _low(value)))
        if self.evaluate.lift is None:
            return Block(values, batch.size, strips)
        return Block([*map(bare, values)], batch.size, strips, [*map(_low, values)])

    def _panels(self, names: tuple[str, ...]) -> list[Array]:
        panels = self.batch.panels(names)
        if not (fills := self.spec.fills):
            return panels
        means = (fills.get(name, math.nan) for name in names)
        return [filled(p, [*islice(means, p.shape[1] if p.ndim == 2 else 1)]) for p in panels]

    def faults(self, target: bool = True) -> Iterator[Fault]:
        """Among the rows that lack no value which they need."""
        for variable in (*self.spec.variables[0 if target else 1 :], *self.spec.absorbed):
            if variable.is_crossed:
                continue
            evaluate = self._unfilled if variable.role == "factor" else self.evaluate
            yield from faults_of(self.spec, variable, evaluate)

    def first_fault(self) -> DataError:
        for bad, why in self.faults():
            row = int(marked(bad)[0])
            return DataError(f"At {self.batch.place(row)}, {why(row)}")
        return DataError(
            "The values are too large to square in float64. Divide the largest columns by a "
            "power of ten."
        )


def _with_level(labels: Labels, rows: Mask, level: Levels) -> Labels:
    """With these rows moved to another level."""
    levels = union(labels.levels, level)
    return Labels(
        namespace(rows).where(
            rows, int(places(level, levels)[0]), as_index(labels.recoded(levels))
        ),
        levels,
    )


def cell_codes(
    design: Design, codes: Mapping[int, Integers], factors: tuple[int, ...]
) -> tuple[Integers, int]:
    """Each row's cell among the combinations of these factors' levels, and how many there are."""
    cells, count = codes[factors[0]], len(design.levels[factors[0]])
    for factor in factors[1:]:
        size = len(design.levels[factor])
        cells, count = as_index(cells) * size + codes[factor], count * size
    return cells, count


def _low(value: Any) -> Array | None:
    low: Array = value.low if isinstance(value, Twofold) else 0.0
    return None if isinstance(low, float) else low
