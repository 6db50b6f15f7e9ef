"""Adjusted means and their pairs, as sections that say what was averaged over."""

from typing import Any

from leastwise.analyse.means import Adjusted
from leastwise.design.shown import value_of
from leastwise.design.target import units
from leastwise.errors import listing
from leastwise.read.labels import level_name
from leastwise.show.numbers import number
from leastwise.show.results import change_keys
from leastwise.show.summary import Columns, estimates_table
from leastwise.show.tables import Heading, Note, Section


def mean_sections(of: Adjusted, columns: Columns, level: float) -> list[Section]:
    target, keys = of.model.spec.target, {key: key for key in ("estimate", "se", "low", "high")}
    title, notes = f"Adjusted means of {target.label}", _averaged_over(of)
    if "prediction" in columns:
        title = f"Adjusted medians of {units(target)}"
        keys = {"median": "prediction", "low": "prediction_low", "high": "prediction_high"}
        notes.append(Note(f"Each is a mean of {target.label}, in the units of {units(target)}."))
    return _sections(title, columns, len(of.chosen), keys, level) + notes


def pair_sections(of: Adjusted, columns: Columns, level: float) -> list[Section]:
    title = f"Differences in {of.model.spec.target.label}: each level less the one beside it"
    family = f"all the pairs among {of.count:,} levels{' within a group' * (len(of.chosen) > 1)}"
    notes = [
        *_averaged_over(of),
        Note(f"By Tukey's method, p and the intervals allow for {family}."),
    ]
    return _sections(title, columns, len(of.chosen) + 1, change_keys(columns), level) + notes


def _sections(
    title: str, columns: Columns, labels: int, keys: dict[str, str], level: float
) -> list[Section]:
    shown: dict[str, Any] = {
        f"{key} ": [*map(level_name, columns[key])] for key in list(columns)[:labels]
    }
    shown |= {key: columns[own] for key, own in keys.items()}
    sections: list[Section] = [Heading(title), estimates_table(shown, labels, level)]
    if any(value != value for value in columns["estimate"]):
        sections.append(Note("A dash is not determined: it needs a mix of levels that no row has."))
    return sections


def _averaged_over(of: Adjusted) -> list[Section]:
    spec = of.model.spec
    if of.over == "rows":
        return [Note("They average over the training rows, each with its own other values.")]

    def shown(column: str, mean: float) -> str:
        kind = spec.kinds[column]
        return f"{column} {value_of(round(mean), kind) if kind.type == 'date' else number(mean)}"

    notes: list[Section] = []
    if of.held:
        held = listing(map(shown, of.held, of.held.values()))
        notes.append(Note(f"Numbers are held at their means: {held}."))
    if of.evened:
        factors = listing(spec.variables[factor].label for factor in of.evened)
        notes.append(Note(f"The levels of {factors} count equally, however many rows each has."))
    return notes
