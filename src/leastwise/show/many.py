"""A model for each group or window, as sections."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from leastwise.analyse import group_tables
from leastwise.errors import counted, listing, quote
from leastwise.model.groups import GroupModels
from leastwise.show.numbers import number, share
from leastwise.show.tables import Heading, Note, Section, Table, as_cell

if TYPE_CHECKING:
    import polars as pl

_MOST_FITS, _MOST_TERMS, _MOST_REASONS = 20, 6, 5


def group_sections(
    targets: Sequence[GroupModels], terms: Sequence[str], label: Callable[[int], str]
) -> list[Section]:
    """The first fits side by side and, if there are more, how the coefficients spread."""
    first = targets[0]
    coef, se, _ = np.concatenate([group_tables.estimates(m, terms) for m in targets], axis=1)
    statistics = [*map(group_tables.statistics, targets)]
    n, r2 = (np.concatenate([each[key] for each in statistics]) for key in ("n", "r2"))
    left = " + ".join(each.spec.target.label for each in targets)
    title = f"{left} ~ {first.spec.formula.partition(' ~ ')[2]}"
    title += f", for each {listing(first.by)}" if first.by else ""
    basis = f"{counted(len(n), 'fit')}, on {counted(statistics[0]['n'].sum(), 'row')}."
    if not np.isnan(se).all():
        kinds = (model.covariance.name for model in first.alone.values() if model.covariance)
        basis += f" Standard errors, in brackets: {next(kinds, first.se_kind)}."

    def cell(value: float, error: float) -> str:
        return number(value) if np.isnan(error) else f"{number(value)} ({number(error, 3)})"

    rows = [
        [label(i), f"{n[i]:,.0f}", *map(cell, coef[i, :_MOST_TERMS], se[i]), share(r2[i])]
        for i in range(min(len(n), _MOST_FITS))
    ]
    names = ", ".join([*first.by, *["target"] * (len(targets) > 1)])
    sections: list[Section] = [
        Heading(title),
        basis,
        Table([names, "n", *terms[:_MOST_TERMS], "R²"], rows),
    ]
    limits = (_MOST_FITS, len(n), "fit"), (_MOST_TERMS, len(terms), "term")
    if cut := [f"{most} of {counted(count, noun)}" for most, count, noun in limits if count > most]:
        sections.append(
            f"These are the first {listing(cut)}. All are in coefficients(), or with --output "
            "FILE. Over all the fits, the estimates are:"
        )
        spreads = [[term, *_spread(values)] for term, values in zip(terms, coef.T, strict=True)]
        sections.append(Table(["term", "fits", "least", "25%", "median", "75%", "most"], spreads))
    notes = {note: None for each in targets for note in each.remarks}
    return [*sections, *map(Note, [*_troubles(targets, terms, label), *notes])]


def window_table(windows: "pl.DataFrame", labels: int) -> Table:
    """Its columns are named by the user's terms, so one called p or t is a number like the rest."""
    shown = [own for i, own in enumerate(windows) if i < labels or own.count()]
    cells = [
        [str(value) if i < labels else as_cell(value) for value in own]
        for i, own in enumerate(shown)
    ]
    return Table([own.name for own in shown], [*zip(*cells, strict=True)], labels)


def _spread(values: np.ndarray) -> list[str]:
    known = values[~np.isnan(values)]
    quartiles = np.quantile(known, [0, 0.25, 0.5, 0.75, 1]) if len(known) else [None] * 5
    return [f"{len(known):,}", *map(number, quartiles)]


def _troubles(
    targets: Sequence[GroupModels], terms: Sequence[str], label: Callable[[int], str]
) -> list[str]:
    """The commonest reasons for nulls, each with the first fit that has it."""
    each = [group_tables.reasons(models, terms) for models in targets]
    reasons = [sentences[k] if k >= 0 else "" for codes, sentences in each for k in codes.tolist()]
    counts = Counter(filter(None, reasons))
    notes = []
    for reason, count in counts.most_common(_MOST_REASONS):
        more = f" and {count - 1:,} more" if count > 1 else ""
        notes.append(f"In {quote(label(reasons.index(reason)))}{more}: {reason}")
    if len(counts) > _MOST_REASONS:
        notes.append(f"In all, {counts.total():,} fits have nulls. The column reason says why.")
    return notes
