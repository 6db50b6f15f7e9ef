"""Models side by side. A statistic that cannot be compared is left out, with the reason."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from leastwise.analyse.nesting import NO_TEST, nested_test
from leastwise.analyse.same_rows import Compared, common_scores, have_same_rows
from leastwise.analyse.table import columns_of
from leastwise.design.target import outcome
from leastwise.errors import counted, listing
from leastwise.model.record import Model


def comparison(
    fits: Sequence[Compared], names: Sequence[str], asks_for_cv: bool
) -> tuple[dict[str, Any], list[str]]:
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
    tests = [NO_TEST] * len(models)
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
            found = [nested_test(*pair) for pair in pairwise(fits)]
            tests[1:] = [NO_TEST if isinstance(test, str) else test for test in found]
            if len({model.has_constant for model in models}) > 1:
                leave_out(
                    ("adj_r2",), "R² is left out: it means another thing without an intercept."
                )
            elif len({model.spec.offset for model in models}) > 1:
                leave_out(("adj_r2",), "R² is left out: it is of the target less each offset.")
            for reason in dict.fromkeys(test for test in found if isinstance(test, str)):
                untested = (n for n, test in zip(names[1:], found, strict=True) if test == reason)
                notes.append(f"There is no F test for {listing(untested)}: {reason}")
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
    return columns | _own_statistics(models), notes


def _own_statistics(models: Sequence[Model]) -> dict[str, list[Any]]:
    """What describes each model by itself, and so is never left out."""

    def own(model: Model) -> tuple[Any, ...]:
        spec, covariance, found = model.spec, model.covariance, model.statistics
        counts = zip(spec.cluster, covariance.clusters if covariance else (), strict=False)
        return (
            found["r2"],
            found.get("within_r2", math.nan),
            " + ".join(variable.label for variable in spec.absorbed) or None,
            covariance and covariance.name,
            ", ".join(f"{column} ({count:,})" for column, count in counts) or None,
        )

    return columns_of(("r2", "within_r2", "absorbed", "errors", "clusters"), [*map(own, models)])


def _scored_on(model: Model) -> Any:
    return outcome(model.spec.target)[0] if model.scale == "target" else model.spec.target.node


def _folded_by(model: Model) -> tuple[Any, ...]:
    counts = model.counts
    rows = counts.rows + counts.dropped + counts.excluded
    return model.holdout, model.spec.cluster[:1], model.spec.time, rows
