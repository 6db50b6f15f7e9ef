"""The coefficients and the statistics of a model for each group, as arrays."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.errors import listing, quote
from leastwise.model.groups import GroupModels
from leastwise.model.record import Model
from leastwise.model.stacked import is_too_small, shortfalls, too_few_rows

STATISTICS = ("n", "rows_dropped", "df_resid", "r2", "adj_r2", "sigma", "mse", "aic", "bic")


def terms_of(targets: Sequence[GroupModels]) -> tuple[str, ...]:
    """Those that any group has."""
    designs = [each.stacked.design for each in targets if each.stacked]
    designs += [
        model.design for each in targets if not each.stacked for model in each.alone.values()
    ]
    term_of = {
        n: term for d in designs for n, term in zip(d.names, d.term_of.tolist(), strict=True)
    }
    return tuple(sorted(term_of, key=term_of.__getitem__))


def estimates(models: GroupModels, terms: Sequence[str]) -> Floats:
    """The coefficients, their errors and their degrees of freedom, each with a row a group."""
    found, place = (
        np.full((3, len(terms), len(models.groups)), np.nan),
        {n: i for i, n in enumerate(terms)},
    )
    if stacked := models.stacked:
        se = stacked.se
        if models.meat is not None:
            roots = stacked.solutions.roots()[:, -len(se) :]
            se = np.sqrt(np.vecdot(roots @ models.meat, roots).T.clip(0)) + 0 * se
        own = [place[name] for name in stacked.design.names]
        found[0, own], found[1, own], found[2, own] = stacked.coef, se, stacked.df + 0 * se
        found[..., [*models.alone, *models.failures]] = np.nan
    for group, model in models.alone.items():
        if not is_too_small(model):
            own, covariance = [place[name] for name in model.design.names], model.covariance
            found[0, own, group], found[1, own, group] = (
                model.solution.coef,
                model.standard_errors(),
            )
            found[2, own, group] = (
                covariance.degrees(model.solution.root()) if covariance else np.nan
            )
    return found.mT


@np.errstate(all="ignore")
def statistics(models: GroupModels) -> dict[str, Floats]:
    tally = models.reduction.tally
    found = {key: np.full(len(models.groups), np.nan) for key in STATISTICS}
    if stacked := models.stacked:
        solutions, n, df = stacked.solutions, stacked.n, stacked.df
        rss, size = solutions.rss + 0 * df, solutions.rank + 1
        deviance = n * (np.log(2 * np.pi * np.where(rss > 0, rss, np.nan) / n) + 1)
        deviance -= tally("log_weights")
        total = (solutions.explained + rss) / (n - solutions.about_mean)
        found = found | {"df_resid": df, "r2": stacked.r2, "adj_r2": 1 - stacked.variance / total}
        found |= {"sigma": np.sqrt(stacked.variance), "mse": rss / n}
        found |= {"aic": deviance + 2 * size, "bic": deviance + np.log(n) * size}
        for values in found.values():
            values[[*models.alone, *models.failures]] = np.nan
    found |= {"n": tally("n").copy(), "rows_dropped": tally("dropped").copy()}
    for group, model in models.alone.items():
        for key in () if is_too_small(model) else STATISTICS:
            found[key][group] = np.nan if (value := model.statistics[key]) is None else value
    return found


def reasons(models: GroupModels, terms: Sequence[str]) -> tuple[Integers, list[str]]:
    """Why a group has nulls: its place among some sentences, or -1."""
    codes, sentences = np.full(len(models.groups), -1), list[str]()
    if models.stacked:
        codes, sentences = models.stacked.reasons()
    own = {group: _reason(model, terms) for group, model in models.alone.items()}
    for group, sentence in (own | dict(models.failures)).items():
        codes[group] = len(sentences) if sentence else -1
        sentences.append(sentence)
    return codes, sentences


def _reason(model: Model, terms: Sequence[str]) -> str:
    design, coef = model.design, model.solution.coef
    if is_too_small(model):
        return too_few_rows(model.counts.n, len(coef))
    found = []
    if absent := [name for name in terms if name not in design.names]:
        found.append(f"These rows give no column for {listing(map(quote, absent))}.")
        for factor in design.levels:
            label, first = design.spec.variables[factor].label, design.order(factor)[0]
            found.append(
                f"The baseline of {quote(label)} is {quote(design.level_names(factor)[first])}."
            )
    names = np.array(design.names, object)
    found += shortfalls(names[np.isnan(coef)].tolist(), 1 if model.penalised else model.df)
    if model.covariance and len(lost := names[np.isnan(model.standard_errors()) & ~np.isnan(coef)]):
        found.append(
            f"One row or cluster decides {listing(map(quote, lost))}, so there is no error."
        )
    return " ".join(found)
