"""`Design`: a spec with the levels that its factors turned out to have."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, product

import numpy as np

from leastwise.arrays import Integers, Mask
from leastwise.design.shown import level_names
from leastwise.design.spec import Spec, Term
from leastwise.errors import DataError, FormulaError, quote, suggestion
from leastwise.read.cells.periods import are_periods, first_days
from leastwise.read.labels import Levels, places, same_levels, union
from leastwise.read.source import Kind

MOST_COLUMNS = 5000
"""The moments of more columns would take too much memory: 200 MB a copy, at this many."""


@dataclass(frozen=True, eq=False)
class Design:
    """A block has a column for every level. The coefficients are those that R's coding keeps."""

    spec: Spec
    levels: dict[int, Levels]
    """For each variable that is a factor."""

    def shape(self, factors: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(len(self.levels[factor]) for factor in factors)

    @cached_property
    def starts(self) -> list[int]:
        """Where each of the spec's pieces starts in a block, and where the last ends."""
        if not self.levels:
            return list(range(1, self.spec.dense_width + 1))
        sizes = (math.prod(self.shape(piece.factors)) for piece in self.spec.pieces)
        return list(accumulate(sizes, initial=1))

    @property
    def width(self) -> int:
        return self.starts[-1]

    def refuse_beyond(self, most: int) -> None:
        if self.width - 2 <= most:
            return
        advice = "Use fewer terms, or a penalty if the terms outnumber the rows."
        if self.levels:
            largest = max(self.levels, key=lambda factor: len(self.levels[factor]))
            label = self.spec.variables[largest].label
            advice = (
                f"{quote(label)} has at least {len(self.levels[largest]):,} levels. Leave it out, "
                "pool the rare ones with C(column, min_rows=10), or absorb it: put it after a | in "
                "the formula."
            )
        raise DataError(f"The model needs over {most:,} columns, which is the limit. {advice}")

    def level_names(self, factor: int) -> list[str]:
        return level_names(self.levels[factor], self.spec.kind_of(self.spec.variables[factor]))

    def order(self, factor: int) -> list[int]:
        """A factor's levels as they are shown, the baseline first."""
        variable, levels = self.spec.variables[factor], self.levels[factor]
        names = self.level_names(factor)
        order = list(range(len(levels)))
        if declared := self.spec.kind_of(variable).order:
            rank = {word: i for i, word in enumerate(declared)}
            order.sort(key=lambda i: rank.get(names[i], len(rank)))
        elif variable.sorts_periods and are_periods(
            own := levels[levels == np.array(names, object)]
        ):
            order[: len(own)] = np.argsort(first_days(own), kind="stable").tolist()
        if (baseline := variable.baseline) is not None:
            baseline = (
                baseline.capitalize() if self.spec.kind_of(variable).type == "boolean" else baseline
            )
            if baseline not in names:
                raise FormulaError(
                    f"{quote(variable.label)} has no level {quote(baseline)} in the rows used. "
                    + suggestion(baseline, names, "levels")
                )
            order.sort(key=lambda i: names[i] != baseline)
        return order

    @cached_property
    def _coefficients(self) -> list[tuple[int, int, str]]:
        """Each coefficient's column in a block, its term and its name."""
        spec = self.spec
        starts = {
            (piece.term, piece.monomial): start
            for piece, start in zip(spec.pieces, self.starts, strict=False)
        }
        found = [(0, -1, "Intercept")] if spec.intercept and not spec.absorbed else []
        for index, term in enumerate(spec.terms):
            for choice in self._choices(term):
                cell, monomial = 0, []
                for variable, which, _ in choice:
                    if variable in self.levels:
                        cell = cell * len(self.levels[variable]) + which
                    else:
                        monomial.append((variable, which))
                name = ":".join(label for *_, label in choice)
                found.append((starts[index, tuple(monomial)] + cell, index, name))
        return found

    def _choices(self, term: Term) -> Iterator[tuple[tuple[int, int, str], ...]]:
        """A level or component of each variable, for each column. The first varies fastest."""
        options = []
        for i in reversed(term.variables):
            label, role = self.spec.variables[i].label, self.spec.variables[i].role
            if role == "factor":
                kept, names = self.order(i)[0 if i in term.full else 1 :], self.level_names(i)
                options.append([(i, k, f"{label}[{names[k]}]") for k in kept])
            elif role == "number":
                options.append([(i, 0, label)])
            else:
                columns = range(self.spec.variables[i].width)
                options.append([(i, k, f"{label}[{k + 1}]") for k in columns])
        return (choice[::-1] for choice in product(*options))

    @cached_property
    def columns(self) -> Integers:
        return np.array([column for column, _, _ in self._coefficients], np.intp)

    @cached_property
    def term_of(self) -> Integers:
        """Each coefficient's term, or -1 for the intercept."""
        return np.array([term for _, term, _ in self._coefficients], np.intp)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for _, _, name in self._coefficients)

    @cached_property
    def piece_of(self) -> Integers:
        """For each column of a block but the constant, the piece that it belongs to."""
        return np.repeat(np.arange(len(self.spec.pieces)), np.diff(self.starts))

    @cached_property
    def indicators(self) -> Mask:
        """Which columns of a block hold only 0 and 1."""
        bare = np.array([not piece.monomial for piece in self.spec.pieces])
        return np.append(True, bare[self.piece_of])

    @cached_property
    def expected_kinds(self) -> dict[str, Kind]:
        """For reading new rows: each column's kind, with the words that are known as its levels."""
        kinds = dict(self.spec.kinds)
        for factor, levels in self.levels.items():
            if (column := self.spec.variables[factor].column) and kinds[column].type == "text":
                kinds[column] = kinds[column]._replace(levels=frozenset(levels))
        return kinds

    def joined(self, other: "Design") -> "Design":
        """With the levels of both."""
        levels = {i: union(own, other.levels[i]) for i, own in self.levels.items()}
        if all(levels[i] is own for i, own in self.levels.items()):
            return self
        return Design(self.spec, levels)

    def places_in(self, wider: "Design") -> Integers | None:
        """Where each column of a block lies in a wider design's; None if they are the same."""
        if all(same_levels(own, wider.levels[i]) for i, own in self.levels.items()):
            return None
        moved = {i: places(own, wider.levels[i]) for i, own in self.levels.items()}
        found = [np.arange(self.spec.dense_width)]
        for piece, start in zip(self.spec.pieces, wider.starts, strict=False):
            if piece.factors:
                grid = np.ix_(*(moved[factor] for factor in piece.factors))
                found.append(start + np.ravel_multi_index(grid, wider.shape(piece.factors)).ravel())
        return np.concatenate(found)
