"""missing="fill": a missing number takes the training mean and a flag, and a label becomes a level.

A spec that fills has `fills` from the start. Once it has seen the training rows, it also has a last
term for each column in which they had gaps.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import Floats, as_float, beside, namespace, to_host
from leastwise.design.select import Sample
from leastwise.design.spec import Spec, Term
from leastwise.errors import option
from leastwise.formula.syntax import Node, columns_in, name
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
        found = [_present(panel, sample.frequency) for panel in sample.batch.panels(columns)]
        weights, means = np.hstack([np.zeros((2, 0)), *found])
        return cls(weights, means, sample.n - weights)

    def __add__(self, other: "Present") -> "Present":
        weights = self.weights + other.weights
        means = self.means + (other.means - self.means) * (other.weights / weights.clip(1))
        return Present(weights, means, self.gaps + other.gaps)


def _present(panel: Floats, frequency: Floats | None) -> Floats:
    """Each column's count and mean. A column that is all one value keeps that very value."""
    xp = namespace(panel)
    values = xp.reshape(as_float(panel), (len(panel), -1))
    weights = beside(np.ones(len(panel)) if frequency is None else frequency, values)
    gaps = xp.isnan(values)
    counts = to_host(weights.sum() - weights @ xp.astype(gaps, xp.float64))
    means = to_host(weights @ xp.where(gaps, 0.0, values)) / counts.clip(1)
    head = to_host(values[:4096])
    some = head[np.isnan(head).argmin(axis=0), np.arange(head.shape[1])]
    means = np.where(np.abs(means - some) <= 1e-12 * np.abs(some), some, means)
    return np.array([counts, np.where(np.isfinite(means), means, 0.0)])  # the fit names an infinity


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
