"""missing="fill": a missing number takes the training mean and a flag, and a label becomes a level.

A spec that fills has `fills` from the start. Once it has seen the training rows, it also has a last
term for each column in which they had gaps.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.select import Sample
from leastwise.design.spec import Spec, Term
from leastwise.errors import option
from leastwise.formula.syntax import Node, columns_in, name
from leastwise.moments.block import Block
from leastwise.moments.gaps import present_means
from leastwise.transforms.base import Variable

FILL_OFFER = f"To keep such rows, pass {option('missing', 'fill')}."


def could_fill(spec: Spec, lacking: Iterable[str]) -> bool:
    """Whether filling would keep the rows that lack one of these columns."""
    return not set(lacking) <= set(filling(spec).required)


def filling(spec: Spec) -> Spec:
    """The spec that fills, but has not learned with what. Its target and offset are not filled."""

    def kept(variable: Variable) -> Variable:
        return variable._replace(missing_level=True) if variable.role == "factor" else variable

    variables = spec.variables[: spec.flags.start]
    never = columns_in(spec.response)
    return replace(
        spec,
        variables=tuple(map(kept, variables)),
        terms=spec.terms[: len(spec.terms) - len(spec.flagged)],
        absorbed=tuple(map(kept, spec.absorbed)),
        fills={column: math.nan for column in spec.quantities if column not in never},
        flagged={},
    )


@dataclass(frozen=True, eq=False)
class Present:
    """Of each column that is filled: the mean of the values that it has, and how many it lacks."""

    weights: Floats
    means: Floats
    gaps: Floats

    @classmethod
    def of(cls, columns: tuple[str, ...], sample: Sample) -> "Present":
        block = Block(sample.batch.panels(columns), sample.batch.size)
        weights, means = present_means(block, sample.frequency)
        means[~np.isfinite(means)] = 0  # the fit itself names an infinite value
        return cls(weights, means, sample.n - weights)

    def __add__(self, other: "Present") -> "Present":
        weights = self.weights + other.weights
        means = self.means + (other.means - self.means) * (other.weights / weights.clip(1))
        return Present(weights, means, self.gaps + other.gaps)


def with_fills(spec: Spec, present: Present | None) -> Spec:
    """For a spec as `filling` gave it."""
    columns = list(spec.fills or ())
    if present is None:
        return replace(spec, fills=dict.fromkeys(columns, 0.0))
    tested = {
        spec.variables[term.variables[0]].node for term in spec.terms if not term.variables[1:]
    }
    flagged = {
        column: int(gaps)
        for column, gaps in zip(columns, present.gaps.tolist(), strict=True)
        if gaps and _flag(column).node not in tested
    }
    first = len(spec.variables)
    return replace(
        spec,
        variables=(*spec.variables, *map(_flag, flagged)),
        terms=(*spec.terms, *(Term((first + k,)) for k in range(len(flagged)))),
        fills=dict(zip(columns, present.means.tolist(), strict=True)),
        flagged=flagged,
    )


def _flag(column: str) -> Variable:
    return Variable(f"{column}[(missing)]", Node("call", (name(column),), "is.na"))
