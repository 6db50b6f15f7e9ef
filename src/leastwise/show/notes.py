"""What a user should know about a fit, in sentences."""

from collections.abc import Iterator
from unicodedata import normalize

import numpy as np

from leastwise.design.counts import Counts
from leastwise.design.fill import FILL_OFFER, could_fill
from leastwise.design.target import is_transformed, log_of_base, units
from leastwise.errors import counted, listing, printable, quote
from leastwise.infer.quality import Score
from leastwise.model.record import Model
from leastwise.read.labels import Levels
from leastwise.show.numbers import combination
from leastwise.solve.closed import SLACK_MARGIN, participants

_MANY_LEVELS = 20
_MOST_ALIASES = 20
_SEARCHES = {
    "best": "best subset",
    "forward": "best forward steps",
    "backward": "best backward steps",
}


def notes_on(model: Model) -> tuple[str, ...]:
    if model.saved_notes is not None:
        return model.saved_notes
    return *_findings(model), *model.remarks


def _findings(model: Model) -> Iterator[str]:
    counts, spec = model.counts, model.spec
    if counts.dropped:
        total = counts.dropped + counts.rows
        lost = f"{counts.dropped / total:.0%}" if 200 * counts.dropped > total else "under 1%"
        yield (
            f"{counted(counts.dropped, 'row')} of {total:,} ({lost}) dropped for a missing value "
            f"in {counts.worst_columns}."
        ) + f" {FILL_OFFER}" * (counts.is_heavy_loss and could_fill(spec, counts.missing))
    if spec.flagged:
        filled = Counts(missing=spec.flagged).worst_columns
        yield f"Missing numbers were given the training mean and a flag, in {filled}."
    if spec.where is not None:
        held = model.test.excluded if model.test and model.holdout.test else 0
        yield f"The condition leaves out {counted(counts.excluded + held, 'row')}."
    for factor, levels in model.design.levels.items():
        yield from _on_levels(quote(spec.variables[factor].label), levels, counts.rows)
    if model.centred_total is not None:
        yield "The terms add up to a constant, so R² and F are about the mean."
    if model.absorbed and not model.absorbed.is_rank_exact:
        yield (
            "The absorbed factors overlap in more ways than could be counted, so the degrees of "
            "freedom are a conservative bound, and the standard errors may be slightly too large."
        )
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
    if (more := len(aliased) - _MOST_ALIASES) > 0:
        yield f"{counted(more, 'more term')} {'is' if more == 1 else 'are'} aliased."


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
    if model.is_shrunk and not model.penalised:
        zeros = np.array(model.design.names, object)[model.solution.coef == 0]
        yield (
            f"The bound holds {listing(map(quote, zeros), 6)} at zero. The usual standard errors "
            "do not allow for that choice, so none are given."
        )
    if model.wide_rank:
        yield (
            "The terms outnumber the rows, so many coefficients fit equally well. These are the "
            "shortest, and have no standard errors. A penalty will usually predict better."
        )
    if selection := model.selection:
        search = selection.search
        yield (
            f"A search for the {_SEARCHES[search.method]} kept {len(model.spec.terms)} of "
            f"{counted(len(selection.terms), 'term')}, by {search.criterion.upper()}. P-values and "
            "intervals would overstate the evidence for terms that these same rows chose, so none "
            f"are given. To see them knowingly, best on other rows, fit "
            f"{printable(model.spec.formula)}"
        )
    if penalised := model.penalised:
        alpha, path = penalised.penalty.alpha, penalised.path
        yield (
            "A penalty shrinks the coefficients on purpose, so p-values and classical intervals "
            "would mislead, and none are given."
        )
        if path:
            how = "" if alpha == path.choice("min") else ", with the one-standard-error rule"
            yield f"alpha = {alpha:.4g} was chosen by {len(path.mse)}-fold cross-validation{how}."
            if penalised.search and penalised.search.alphas and alpha == path.alphas[0]:
                yield "That is the strongest penalty tried, so a stronger one may do better."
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
    yield from covariance.remarks
    if covariance.meat is not None and covariance.decided is None:
        test = model.overall_test()
        if test.df and np.isnan(test.f):
            yield (
                "There is no overall F: for so many terms at once, the robust covariance is "
                "singular, or too uncertain."
            )
