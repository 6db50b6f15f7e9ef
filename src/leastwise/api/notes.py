"""What a user should know about a fit, in sentences."""

from collections.abc import Iterator, Sequence
from unicodedata import normalize

import numpy as np

from leastwise.api.tallies import blame
from leastwise.design.census import Census
from leastwise.design.dot import row_counters
from leastwise.design.scales import is_transformed, log_of_base, units
from leastwise.errors import DataError, counted, listing, printable, quote
from leastwise.formula.syntax import backticked, text
from leastwise.infer.quality import Score, overall_test
from leastwise.model.record import Model
from leastwise.read.labels import Levels
from leastwise.read.source import Source
from leastwise.show.numbers import combination
from leastwise.solve.closed import SLACK_MARGIN, participants

_FEW_CLUSTERS = 30
_MANY_LEVELS = 20
_MOST_ALIASES = 20


def notes_on(model: Model) -> Iterator[str]:
    """The notes that follow from the model alone."""
    census, spec = model.census, model.spec
    if census.dropped:
        yield (
            f"{counted(census.dropped, 'row')} of {census.dropped + census.rows:,} "
            f"({census.dropped / (census.dropped + census.rows):.0%}) dropped for a missing value "
            f"in {blame(census)}."
        )
    if spec.where is not None:
        yield f"The condition leaves out {counted(census.excluded, 'row')}."
    for factor, levels in model.design.levels.items():
        yield from _on_levels(quote(spec.variables[factor].label), levels, census.rows)
    if len(model.solution.nulls):
        yield from _aliases(model)
    yield from _on_solver(model)
    yield from _on_errors(model)
    for score, what in ((model.test, "test"), (sum(model.folds, Score()), "cross-validated")):
        if score and score.left_out:
            yield (
                f"The {what} score leaves out {counted(score.left_out, 'row')} with a level, or a "
                "mix of values, that was not in training."
            )
        if score and score.dropped and what == "test":
            yield f"The test score leaves out {counted(score.dropped, 'row')} with a missing value."
    if is_transformed(spec.target) and model.scale == "target":
        note = f"Predictions and held-out errors are in the units of {quote(units(spec.target))}."
        if log_of_base(spec.target) and model.smearing is not None:
            note += (
                " A prediction is a median; for totals use the 'average' column, which is "
                f"{model.smearing - 1:.1%} higher."
            )
        yield note


def _on_levels(label: str, levels: Levels, rows: int) -> Iterator[str]:
    if len(levels) == 1:
        yield f"{label} has only one level in the rows used."
    if len(levels) > _MANY_LEVELS:
        figures = sum(
            isinstance(word, str) and word.replace(".", "", 1).isdecimal() for word in levels
        )
        if 2 * figures > len(levels):
            yield f"{label} is text, so it has {len(levels):,} levels. Should it be numbers?"
        elif 3 * len(levels) > rows:
            yield (
                f"{label} has {len(levels):,} levels in {rows:,} rows, so it mostly names rows "
                "and flatters the fit. Consider leaving it out."
            )
    alike: dict[str, list[str]] = {}
    for word in levels if levels.dtype == object else ():
        alike.setdefault(" ".join(normalize("NFKC", word).strip(".,;").split()), []).append(word)
    if twins := [" / ".join(map(quote, words)) for words in alike.values() if len(words) > 1]:
        yield f"{label} has levels that look alike but are fitted apart: {listing(twins, 4)}."


def _aliases(model: Model) -> Iterator[str]:
    solution, moments, names = model.solution, model.moments, model.design.names
    assert moments
    floors = solution.slack / SLACK_MARGIN
    parts = participants(solution.nulls, moments, floors)[:, solution.columns]
    aliased = np.flatnonzero(np.isnan(solution.coef))
    for own, null, part, floor in list(zip(aliased, solution.nulls, parts, floors, strict=True))[
        :_MOST_ALIASES
    ]:
        part[[own, *[0] * solution.intercept]] = False
        slopes = -null[solution.columns]
        terms = [(slopes[j], names[j]) for j in np.flatnonzero(part)]
        constant = null @ solution.centre - null[0]
        if abs(constant) > 1e-9 * (np.abs(null) @ np.abs(solution.centre) + abs(null[0])) + floor:
            terms.append((constant, ""))
        if model.absorbed:
            effects = f"the effects of {listing(quote(v.label) for v in model.spec.absorbed)}"
            what = (
                f"equals {printable(combination(terms, 8))} plus {effects}"
                if terms
                else f"is absorbed by {effects}"
            )
        elif not terms:
            what = "is 0 in every row used"
        else:
            what = f"equals {printable(combination(terms, 8))} in every row used"
        yield f"{quote(names[own])} is aliased, so it has no estimate: it {what}."
    if len(aliased) > _MOST_ALIASES:
        yield f"{counted(len(aliased) - _MOST_ALIASES, 'more term')} are aliased."


def _on_solver(model: Model) -> Iterator[str]:
    if descent := model.descent:
        epochs = counted(descent.epochs[-1], "epoch")
        if descent.converged:
            yield f"Gradient descent reached the closed form's optimum within {epochs}."
        else:
            cure = "give no rate" if descent.settings.rate else "use the closed form"
            yield (
                f"Gradient descent stopped short after {epochs}: a weight is still "
                f"{100 * descent.gap:.3g}% from the optimum, so there are no standard errors. "
                f"Allow more epochs, or {cure}."
            )
    if penalised := model.penalised:
        alpha, path = penalised.penalty.alpha, penalised.path
        yield (
            "A penalty shrinks the coefficients on purpose, so p-values and classical intervals "
            "would mislead, and none are given."
        )
        if path:
            yield f"alpha = {alpha:.4g} was chosen by {len(path.mse)}-fold cross-validation."
            if alpha == path.alphas[-1]:
                yield "That is the weakest penalty tried, so a fit with none may do as well."
        if path and model.folds:
            yield "For the cross-validated error, each fold chose its own alpha without its rows."


def _on_errors(model: Model) -> Iterator[str]:
    covariance = model.covariance
    if model.solution.whitening and model.df <= 0:
        yield "There are as many coefficients as rows, so the fit is exact and has no errors."
    if covariance is None:
        return
    if model.is_exact:
        yield "The fit is exact, to rounding, so its standard errors and tests mean nothing."
    if covariance.clusters and min(covariance.clusters) < _FEW_CLUSTERS:
        yield f"With only {min(covariance.clusters)} clusters, the errors may be too small."
    if covariance.meat is not None:
        test = overall_test(model.solution, covariance)
        if test.df and np.isnan(test.f):
            yield "There is no overall F: the robust covariance of the coefficients is singular."


def on_counters(source: Source, model: Model, from_dot: Sequence[str]) -> Iterator[str]:
    """A note for each column that `.` took in though it only numbers the rows."""
    census, ranges = model.census, model.ranges if from_dot else {}
    seen = census.rows + census.dropped + census.excluded
    suspects = [
        name
        for name in from_dot
        if name in ranges
        and ranges[name][0] >= 0
        and ranges[name][1] + 1 >= census.rows
        and ranges[name][0].is_integer()
        and ranges[name][1] <= seen / (1 - model.holdout.test) + 1
    ]
    for name in (
        row_counters(source, {n: model.spec.kinds[n] for n in suspects}) if suspects else ()
    ):
        formula = f"{text(model.spec.target.node)} ~ . - {backticked(name)}"
        yield (
            f"{quote(name)} only counts the rows, so its effect is that of their order. "
            f"To leave it out, write {printable(formula)}"
        )


def refuse_heavy_loss(census: Census, target: str, from_dot: Sequence[str]) -> None:
    """Stop if the columns that `.` took in would cost over half of the rows."""
    gaps = {name: census.missing[name] for name in from_dot if name in census.missing}
    unavoidable = max((n for name, n in census.missing.items() if name not in gaps), default=0)
    available = census.rows + census.dropped - unavoidable
    if not gaps or 2 * census.rows >= available or 2 * sum(gaps.values()) < available - census.rows:
        return
    worst = sorted(gaps, key=lambda name: -gaps[name])
    drop = [
        name
        for i, name in enumerate(worst)
        if not i or 2 * sum(map(gaps.__getitem__, worst[i:])) > available
    ]
    formula = f"{target} ~ . - {' - '.join(map(backticked, drop))}"
    raise DataError(
        f"The dot takes in columns with many missing values, which leaves {census.rows:,} of "
        f"{census.rows + census.dropped:,} rows. The worst are {blame(census)}. Leave them out:\n"
        f"  {printable(formula)}\n"
        'or keep the missing values of a factor as a level, with C(column, missing="level").'
    )
