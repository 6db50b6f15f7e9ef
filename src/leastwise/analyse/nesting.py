"""Whether one model can fit all that another can, and the test of what it adds."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from leastwise.analyse.same_rows import Compared
from leastwise.design.absorbed import parts_of
from leastwise.design.cells import CellSums
from leastwise.design.spec import Spec
from leastwise.formula.syntax import Node, text
from leastwise.infer.linear import Test, f_test, joint_test
from leastwise.infer.quality import ratio
from leastwise.model.record import Model
from leastwise.passes.base import Pass
from leastwise.passes.fitted import Fitted, FittedRows
from leastwise.read.batch import as_labels
from leastwise.read.labels import Labels
from leastwise.transforms import transform_of

NO_TEST = Test(math.nan, 0, math.nan)

_UNNESTED = (
    "it needs a model and the one before to be least-squares fits, one with all the other's terms."
)
_NOT_CLASSICAL = (
    "absorbed effects have no robust test. For the classical one, which takes the rows to be "
    "independent, fit the larger model with neither se nor cluster."
)


def nested_test(one: Compared, other: Compared) -> Test | str:
    """By the larger model's kind of standard error; or the reason why there is no test."""
    (small, _), (large, rows) = sorted((one, other), key=lambda fit: fit.model.rank)
    extra, covariance = large.rank - small.rank, large.covariance
    if not (extra and covariance and small.solution.whitening):
        return _UNNESTED
    if small.spec.offset != large.spec.offset:
        return "the offsets differ."
    crossed = _absorbed(large.spec)
    lacking = [t for t in _terms(small) - _terms(large) if not any(t <= own for own in crossed)]
    if not all(_is_coarser(term, Compared(large, rows)) for term in lacking):
        return _UNNESTED
    if covariance.meat is None:
        gain = small.solution.rss - large.solution.rss
        return f_test(ratio(gain, large.variance), extra, large.df)
    absorbed = [model.absorbed.rank if model.absorbed else 0 for model in (small, large)]
    if absorbed[0] != absorbed[1]:
        return _NOT_CLASSICAL
    added = ~np.isin(aligned_names(large), aligned_names(small)) & ~np.isnan(large.solution.coef)
    if added.sum() != extra:
        return "with robust errors, the larger model must keep the other's coefficients."
    test = joint_test(large.solution.root()[added], large.solution.coef[added], covariance)
    return "the robust covariance of what is added is singular." if math.isnan(test.f) else test


def aligned_names(model: Model) -> list[str]:
    """The coefficients' names, with no degree in poly(), whose columns do not depend on it."""
    names = list(model.design.names)
    for variable in model.spec.variables:
        if variable.role == "basis" and variable.node.value == "poly":
            inner, _, *raw = variable.node.args
            label = text(variable.node._replace(args=(inner, *raw)))
            names = [name.replace(f"{variable.label}[", f"{label}[") for name in names]
    return names


def _terms(model: Model) -> set[frozenset[Any]]:
    """Each column, as the set of things that it is the product of."""
    spec, found = model.spec, {frozenset[Any]()} if model.has_constant else set()
    for piece in spec.pieces[1:]:
        numeric = (_direction(spec.variables[i].node, k) for i, k in piece.monomial)
        factors = (spec.variables[i].pooling or spec.variables[i].node for i in piece.factors)
        found.add(frozenset([*numeric, *((factor, None) for factor in factors)]))
    return found | _absorbed(spec)


def _absorbed(spec: Spec) -> set[frozenset[Any]]:
    return {frozenset((part.node, None) for part in parts_of(each)) for each in spec.absorbed}


def _direction(node: Node, column: int) -> Hashable:
    return transform_of(node).direction(node, column) if node.op == "call" else (node, column)


def _is_coarser(term: frozenset[Any], fit: Compared) -> bool:
    """Whether the rows show it to be constant in each level of an absorbed factor."""
    model, nodes = fit.model, [node for node, _ in term]
    if not (model.absorbed and fit.rows.data and all(node.op == "name" for node in nodes)):
        return False
    columns, factors = [str(node.value) for node in nodes], model.absorbed.factors
    if not {*columns} <= {*fit.rows.data.source.names}:
        return False

    def pairs(rows: FittedRows) -> dict[int, tuple[int, CellSums | None]]:
        """For each factor: 1 if a level is seen to vary here, or else what each level meets."""
        own = [as_labels(rows.sample.batch[column]) for column in columns]
        found: dict[int, tuple[int, CellSums | None]] = {}
        is_complete = all(labels.codes.min() >= 0 for labels in own)
        for f, codes in enumerate(rows.groups):
            met = (
                CellSums.counted([Labels(codes, factors[f].levels), *own]) if is_complete else None
            )
            found[f] = (0, met) if met and _is_one_each(met) else (1, None)
        return found

    found = fit.rows.training().run(Pass(pairs, Fitted(model, thorough=False), labels=columns))
    return any(not varies and _is_one_each(met) for varies, met in found.values())


def _is_one_each(met: CellSums) -> bool:
    return len(met.cells) == len(met.levels[0])
