"""Models side by side. A statistic that cannot be compared is left out, with the reason."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from leastwise.analyse.same_rows import Compared, common_scores, have_same_rows
from leastwise.design.target import outcome
from leastwise.errors import counted, listing
from leastwise.formula.syntax import Node
from leastwise.infer.linear import Test, f_test, wald
from leastwise.infer.quality import ratio
from leastwise.model.record import Model
from leastwise.transforms import transform_of


def comparison(fits: Sequence[Compared], asks_for_cv: bool) -> tuple[dict[str, Any], list[str]]:
    """The table, a row a model, and the notes on it."""
    models, notes = [fit.model for fit in fits], list[str]()
    columns: dict[str, list[Any]] = {"model": list(range(1, len(fits) + 1))}
    for key in ("formula", "n", "adj_r2", "aic", "bic"):
        columns[key] = [model.statistics[key] for model in models]
    columns["cv_mse"] = columns["test_mse"] = [math.nan] * len(fits)

    def score(key: str, what: str) -> None:
        if (scores := common_scores(fits, key)) is None:
            notes.append(
                f"The {what} errors are left out: their rows differ, and are not at hand to be "
                "scored again."
            )
            return
        columns[f"{key}_mse"] = [each.mse for each in scores]
        if any(each.n < m.statistics[key]["n"] for each, m in zip(scores, models, strict=True)):
            rows = counted(scores[0].n, "row")
            notes.append(f"The {what} errors are on the {rows} that every model can predict.")

    def leave_out(keys: Sequence[str], note: str) -> None:
        columns.update({key: [math.nan] * len(fits) for key in keys})
        notes.append(note)

    neighbours = list(pairwise(models))
    tests = [Test(math.nan, 0, math.nan)] * len(models)
    if not all(have_same_rows(*pair) for pair in pairwise(fits)):
        leave_out(
            ("adj_r2", "aic", "bic"),
            "The models were fitted on different rows or weights, so their statistics are not "
            "compared. To give them the same rows, fit each with complete=[the others' columns].",
        )
    else:
        if any(a.spec.target.node != b.spec.target.node for a, b in neighbours):
            leave_out(
                ("adj_r2", "aic", "bic"), "The targets differ, so R², AIC, BIC and F are left out."
            )
        else:
            tests[1:] = [_nested_test(*pair) for pair in neighbours]
            if len({model.has_constant for model in models}) > 1:
                leave_out(
                    ("adj_r2",), "R² is left out: it means another thing without an intercept."
                )
            if unnested := [f"({i})" for i, test in enumerate(tests[1:], 2) if math.isnan(test.f)]:
                notes.append(
                    f"There is no F test for {listing(unnested)}: it needs a model and the one "
                    "before to be least-squares fits, one with all the other's terms."
                )
        if any(model.test for model in models):
            if len({(bool(m.test), m.holdout.test, _scored_on(m)) for m in models}) > 1:
                notes.append("The test errors are left out: their rows or units differ.")
            else:
                score("test", "test")
        if not all(model.folds for model in models):
            notes += ["To compare cross-validated errors, fit every model with cv."] * asks_for_cv
        elif len({(_folded_by(model), _scored_on(model)) for model in models}) > 1:
            notes.append("The cross-validated errors are left out: their folds or units differ.")
        else:
            score("cv", "cross-validated")
    columns |= {
        "f": [t.f for t in tests],
        "f_df": [t.df or None for t in tests],
        "f_p": [t.p for t in tests],
    }
    return columns, notes


def _scored_on(model: Model) -> Any:
    return outcome(model.spec.target)[0] if model.scale == "target" else model.spec.target.node


def _folded_by(model: Model) -> tuple[Any, ...]:
    counts = model.counts
    rows = counts.rows + counts.dropped + counts.excluded
    return model.holdout, model.spec.cluster[:1], model.spec.time, rows


def _nested_test(a: Model, b: Model) -> Test:
    """By the larger model's kind of standard error."""
    small, large = sorted((a, b), key=lambda model: model.rank)
    extra, covariance = large.rank - small.rank, large.covariance
    if not (extra and covariance and small.solution.whitening and _contains(large, small)):
        return Test(math.nan, 0, math.nan)
    if covariance.meat is None:
        return f_test(
            ratio(small.solution.rss - large.solution.rss, large.variance), extra, large.df
        )
    added = ~np.isin(large.design.names, small.design.names) & ~np.isnan(large.solution.coef)
    if added.sum() != extra:
        return Test(math.nan, 0, math.nan)
    chi_square = wald(large.solution.root()[added], large.solution.coef[added], covariance)
    return f_test(chi_square, extra, covariance.df)


def _contains(large: Model, small: Model) -> bool:
    def terms(model: Model) -> set[frozenset[Any]]:
        """Each column, as the set of things that it is the product of."""
        spec, found = model.spec, {frozenset[Any]()} if model.has_constant else set()
        for piece in spec.pieces[1:]:
            numeric = (_direction(spec.variables[i].node, k) for i, k in piece.monomial)
            found.add(
                frozenset([*numeric, *((spec.variables[i].node, None) for i in piece.factors)])
            )
        return found | {frozenset([(variable.node, None)]) for variable in spec.absorbed}

    return terms(small) <= terms(large)


def _direction(node: Node, column: int) -> Any:
    return transform_of(node).direction(node, column) if node.op == "call" else (node, column)
