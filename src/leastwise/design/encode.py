"""A batch of columns becomes a block of numbers."""

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from leastwise.arrays import Array, Integers, Mask, namespace, to_host
from leastwise.design.evaluate import Evaluator
from leastwise.design.layout import Design
from leastwise.design.shown import missing_level
from leastwise.design.spec import Monomial, Spec
from leastwise.errors import DataError, listing, quote
from leastwise.formula.syntax import CONDITIONS, columns_in, text, walk
from leastwise.moments.block import Block, Strip
from leastwise.moments.twofold import Twofold
from leastwise.read.batch import Batch, as_labels
from leastwise.read.labels import Labels, level_name, places, union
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
        self.evaluate = Evaluator(batch, spec.learned, lift)
        self._components: dict[int, list[Any]] = {}

    def labels(self, variable: Variable) -> Labels:
        node = variable.node
        if variable.column is not None:
            labels = as_labels(self.batch[variable.column])
        elif node.op in CONDITIONS:
            codes = np.nan_to_num(self.evaluate.truth(node), nan=-1).astype(np.int8)
            labels = Labels(codes, np.array([False, True]))
        else:
            labels = Labels.of_numbers(self.evaluate.plain(node))
        if not variable.missing_level or not (missing := labels.codes < 0).any():
            return labels
        extra = missing_level(self.spec.kind_of(variable))
        levels = union(labels.levels, extra)
        return Labels(np.where(missing, places(extra, levels)[0], labels.recoded(levels)), levels)

    def own_design(self) -> tuple[Design, dict[int, Integers]]:
        """The design that has just this batch's levels, and the rows' codes in it."""
        if not self.spec.factors:
            return _without_factors(self.spec), {}
        found = {i: self.labels(self.spec.variables[i]).compact() for i in self.spec.factors}
        for labels in found.values():
            edges = labels.levels[[0, -1]] if labels.levels.dtype.kind == "f" else 0
            if labels.codes.min() < 0 or not np.isfinite(edges).all():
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
        """Without `target`, the target's column is zero."""
        spec, batch = self.spec, self.batch
        values: list[Any] = []
        if not target:
            values.append(np.ndarray(batch.size, float, _ZERO, strides=(0,)))
        elif (column := spec.target.column) in spec.plain:
            values.append(batch[str(column)])
        else:
            values.append(self.monomial(((0, 0),)))
        for run in spec.runs:
            values += batch.panels(run) if isinstance(run[0], str) else [self.monomial(run)]
        strips = []
        for piece in spec.pieces[spec.dense_width - 1 :]:
            value = self.monomial(piece.monomial) if piece.monomial else None
            cells, count = cell_codes(design, codes, piece.factors)
            strips.append(Strip(cells, count, bare(value), _low(value)))
        if self.evaluate.lift is None:
            return Block(values, batch.size, strips)
        return Block([*map(bare, values)], batch.size, strips, [*map(_low, values)])

    def faults(self, target: bool = True) -> Iterator[tuple[Mask, Callable[[int], str]]]:
        """Masks of the complete rows that have no finite value, each with a way to say why."""
        spec = self.spec
        for variable in spec.variables[0 if target else 1 :]:
            for node in walk(variable.node):
                is_words = node.op == "name" and isinstance(self.batch[str(node.value)], Labels)
                is_basis = node is variable.node and variable.role == "basis"
                if is_words or is_basis or node.op in ("text", "number", "word", "keyword"):
                    continue
                values = self.evaluate.plain(node)
                xp = namespace(values)
                bad = xp.isinf(values) if variable.missing_level else ~xp.isfinite(values)
                if bad.any():
                    yield to_host(bad), _explainer(self.batch, node)

    def first_fault(self) -> DataError:
        for bad, why in self.faults():
            row = int(bad.argmax())
            return DataError(f"At {self.batch.place(row)}, {why(row)}")
        return DataError(
            "The values are too large to square in float64. Divide the largest columns by a "
            "power of ten."
        )


def _explainer(batch: Batch, node: Any) -> Callable[[int], str]:
    def why(row: int) -> str:
        if node.op == "name":
            return f"column {quote(node.value)} is infinite. Fix the value, or make it missing."
        inputs = listing(
            f"{quote(name)} is {level_name(float(column[row]))}"
            for name in columns_in(node)
            if not isinstance(column := batch[name], Labels)
        )
        return (
            f"{quote(text(node))} has no finite value, since {inputs}. Change the term, or leave "
            "such rows out with --where (where= in Python)."
        )

    return why


def cell_codes(
    design: Design, codes: Mapping[int, Integers], factors: tuple[int, ...]
) -> tuple[Integers, int]:
    """Each row's cell among the combinations of these factors' levels, and how many there are."""
    cells, count = codes[factors[0]], len(design.levels[factors[0]])
    for factor in factors[1:]:
        size = len(design.levels[factor])
        cells, count = cells.astype(np.int64) * size + codes[factor], count * size
    return cells, count


def _low(value: Any) -> Array | None:
    low: Array = value.low if isinstance(value, Twofold) else 0.0
    return None if isinstance(low, float) else low
