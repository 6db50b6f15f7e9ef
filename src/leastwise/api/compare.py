"""Models side by side. A statistic that cannot be compared is left out, with the reason."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from leastwise.api.frames import frame
from leastwise.api.result import Fit
from leastwise.design.scales import outcome
from leastwise.errors import OptionError, listing, quote
from leastwise.infer.linear import Test, f_test, wald
from leastwise.infer.quality import ratio
from leastwise.model.record import Model
from leastwise.show.comparison import comparison
from leastwise.show.frame import Frame
from leastwise.show.markup import FORMATS


class Comparison(Frame):
    """One row a model. It prints with the models side by side, above their coefficients' errors."""

    notes: tuple[str, ...] = ()

    def format(self, kind: str = "text") -> str:
        """As "text", "markdown", "html" or "latex"."""
        if kind not in FORMATS:
            raise OptionError(f"The format must be one of {listing(FORMATS)}, not {quote(kind)}.")
        return FORMATS[kind](self.sections)


def compare(*fits: Fit) -> Comparison:
    """Compare fits, and test each against the one before it where one contains the other."""
    return compared(fits, ())


def compared(fits: Sequence[Fit], first_notes: Sequence[str]) -> Comparison:
    if len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits):
        raise OptionError("compare takes two or more fits: compare(fit_a, fit_b).")
    models, notes = [fit._model for fit in fits], list(first_notes)
    columns: dict[str, list[Any]] = {"model": list(range(1, len(fits) + 1))}
    for key in ("formula", "n", "adj_r2", "aic", "bic"):
        columns[key] = [model.statistics[key] for model in models]
    columns["cv_mse"] = [fit.cv["mse"] if fit.cv else math.nan for fit in fits]

    columns["test_mse"] = [fit.test["mse"] if fit.test else math.nan for fit in fits]

    def leave_out(keys: Sequence[str], note: str) -> None:
        columns.update({key: [math.nan] * len(fits) for key in keys})
        notes.extend(filter(None, [note]))

    neighbours = list(pairwise(models))
    tests = [Test(math.nan, 0, math.nan)] * len(models)
    if not all(_same_rows(*pair) for pair in neighbours):
        leave_out(
            ("adj_r2", "aic", "bic", "cv_mse", "test_mse"),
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
            if len({model.spec.intercept for model in models}) > 1:
                leave_out(
                    ("adj_r2",), "R² is left out: it means another thing without an intercept."
                )
            if unnested := [f"({i})" for i, test in enumerate(tests[1:], 2) if math.isnan(test.f)]:
                notes.append(
                    f"There is no F test for {listing(unnested)}: it needs a model and the one "
                    "before to be least-squares fits, one with all the other's terms."
                )
        tested = {m.test and (m.test.n, f"{m.test.mean:.9e}", _scored_on(m)) for m in models}
        if len(tested) > 1:
            leave_out(("test_mse",), "The test errors are left out: their rows or units differ.")
        if not all(fit.cv for fit in fits):
            hint = "To compare cross-validated errors, fit every model with cv."
            leave_out(("cv_mse",), "" if first_notes else hint)
        elif len({(m.holdout, m.spec.cluster[:1], _scored_on(m)) for m in models}) > 1:
            leave_out(
                ("cv_mse",), "The cross-validated errors are left out: their folds or units differ."
            )
    columns |= {
        "f": [t.f for t in tests],
        "f_df": [t.df or None for t in tests],
        "f_p": [t.p for t in tests],
    }
    table = Comparison(frame(columns))
    table.notes, table.sections = tuple(notes), comparison(models, columns, notes)
    return table


def _scored_on(model: Model) -> Any:
    return outcome(model.spec.target)[0] if model.scale == "target" else model.spec.target.node


def _same_rows(a: Model, b: Model) -> bool:
    """As far as counts, gaps, ranges and sums can tell."""

    def counts(model: Model) -> tuple[Any, ...]:
        census, holdout = model.census, model.holdout
        split = holdout.test and (holdout.test, holdout.seed, holdout.shuffle)
        return census.rows, census.n, census.dropped, census.missing, model.spec.where, split

    if counts(a) != counts(b) or not math.isclose(a.weight, b.weight):
        return False
    ranges = a.ranges, b.ranges
    if any(ranges[0][name] != ranges[1][name] for name in ranges[0].keys() & ranges[1].keys()):
        return False
    if a.spec.target.node != b.spec.target.node or a.spec.intercept != b.spec.intercept:
        return True
    return math.isclose(a.total, b.total, rel_tol=1e-7)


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
        """Each term as a set of (value, degree), with a polynomial holding every lower degree."""
        spec, found = model.spec, {frozenset[Any]()} if model.spec.intercept else set()
        for piece in spec.pieces[1:]:
            numeric = ((spec.variables[i].node, k) for i, k in piece.monomial)
            found.add(
                frozenset([*numeric, *((spec.variables[i].node, None) for i in piece.factors)])
            )
        return found | {frozenset([(variable.node, None)]) for variable in spec.absorbed}

    return terms(small) <= terms(large)
