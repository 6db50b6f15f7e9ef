"""Several models in one table, as a paper has them."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leastwise.analyse.nesting import aligned_names
from leastwise.errors import OptionError, quote, suggestion
from leastwise.formula.syntax import columns_in
from leastwise.model.record import Model
from leastwise.show.markup import Figure, Ruled
from leastwise.show.numbers import number, p_value, share
from leastwise.show.tables import Note, Section

STATISTICS = {
    "n": "n",
    "r2": "R²",
    "adj_r2": "adj. R²",
    "within_r2": "within R²",
    "aic": "AIC",
    "bic": "BIC",
    "cv_mse": "cross-validated MSE",
    "test_mse": "test MSE",
    "f": "F against the one before",
    "f_p": "p of F",
}
_USUAL_STARS = (0.05, 0.01, 0.001)


@dataclass(frozen=True)
class Style:
    """`Comparison.format` says what each is."""

    stars: bool | Sequence[float] = False
    digits: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] | None = None
    statistics: Sequence[str] | None = None
    notes: bool = True

    def __post_init__(self) -> None:
        if self.digits is not None and self.digits not in range(16):
            raise OptionError(f"digits must be a whole number from 0 to 15, not {self.digits!r}.")
        is_list = isinstance(self.stars, list | tuple)
        if not (isinstance(self.stars, bool) or (is_list and all(map(_is_chance, self.levels)))):
            raise OptionError("stars must be True, or a list of p-values like [0.1, 0.05, 0.01].")
        if not isinstance(self.labels, Mapping):
            raise OptionError("labels must be a dict, like {'TV': 'Television'}.")
        for key in _listed(self.statistics or ()):
            if key not in STATISTICS:
                offer = suggestion(key, list(STATISTICS), "statistics")
                raise OptionError(f"There is no statistic {quote(key)}. {offer}")

    @property
    def levels(self) -> Sequence[float]:
        """The p-values that each earn a star."""
        return _USUAL_STARS * self.stars if isinstance(self.stars, bool) else self.stars

    def figure(self, value: float, usually: Callable[[float], str] = number) -> str:
        """A value that the digits would round to zero keeps two of its own."""
        if self.digits is None or not math.isfinite(value):
            return usually(value)
        if 0 < abs(value) < 0.5 * 10**-self.digits or abs(value) >= 1e15:
            return number(value, 2)
        return f"{value:z,.{self.digits}f}"

    def label(self, name: str) -> str:
        """Its own label, or else with those of the variables in it, as in TV:zone[west]."""
        if name in self.labels or not self.labels:
            return str(self.labels.get(name, name))
        known = "|".join(map(re.escape, sorted(map(str, self.labels), key=len, reverse=True)))
        whole = rf"(?<![^:^(])(?:{known})(?![^:^\[),])"
        return re.sub(whole, lambda match: str(self.labels[match[0]]), name)


def _is_chance(value: Any) -> bool:
    return isinstance(value, float) and 0 < value < 1


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def comparison_sections(
    models: Sequence[Model],
    names: Sequence[str],
    columns: Mapping[str, Sequence[Any]],
    notes: Sequence[str],
    style: Style,
) -> list[Section]:
    body = list(_coefficients(models, style))
    rows = [*body, *_settings(models, columns, style), *_statistics(columns, style)]
    sections: list[Section] = [Ruled(["term (std. error)", *names], rows, rule=len(body))]
    if style.levels:
        levels = enumerate(sorted(style.levels, reverse=True), 1)
        sections.append(", ".join(f"{'*' * count} p < {level:g}" for count, level in levels))
    if not style.notes:
        return sections
    joints = (" " if name.startswith("(") else ": " for name in names)
    key = map("".join, zip(names, joints, columns["formula"], strict=True))
    return [*map(Note, key), *sections, *map(Note, notes)]


def _coefficients(models: Sequence[Model], style: Style) -> Iterator[list[str]]:
    names = _shared_names(models)
    found = []
    for model, own in zip(models, names, strict=True):
        table = model.coefficients()
        values = zip(table["estimate"], table["se"], table["p"], strict=True)
        found.append(dict(zip(own, values, strict=True)))
    for term in _kept(models, names, style.keep):
        estimates, errors = [], []
        for estimate, se, p in (own.get(term, (None, math.nan, 1)) for own in found):
            stars = "*" * sum(p < level for level in style.levels)
            estimates.append("" if estimate is None else Figure(style.figure(estimate) + stars))
            error = style.figure(se, lambda value: number(value, 4))
            errors.append("" if math.isnan(se) else Figure(f"({error})"))
        yield [style.label(term), *estimates]
        if any(errors):
            yield ["", *errors]


def _shared_names(models: Sequence[Model]) -> list[list[str]]:
    """Each model's coefficients. Where polynomials differ in degree, their names have none."""
    aligned = [dict(zip(aligned_names(m), m.design.names, strict=True)) for m in models]
    spellings: dict[str, set[str]] = {}
    for own in aligned:
        for shared, name in own.items():
            spellings.setdefault(_stem(shared), set()).add(_stem(name))
    return [
        [shared if len(spellings[_stem(shared)]) > 1 else name for shared, name in own.items()]
        for own in aligned
    ]


def _stem(name: str) -> str:
    """Without its levels."""
    return re.sub(r"\[[^\]]*\]", "", name)


def _kept(
    models: Sequence[Model], names: Sequence[Sequence[str]], keep: Sequence[str] | None
) -> list[str]:
    """The rows to show, with those of one term together."""
    stems: dict[str, dict[str, None]] = {}
    aliases: dict[str, set[str]] = {}
    for model, own in zip(models, names, strict=True):
        spec = model.spec
        for shown, name, index in zip(own, model.design.names, model.design.term_of, strict=True):
            stems.setdefault(_stem(shown), {})[shown] = None
            variables = spec.terms[index].variables if index >= 0 else ()
            columns = [n for i in variables for n in columns_in(spec.variables[i].node)]
            for alias in (shown, name, _stem(shown), _stem(name), *columns * (len(variables) == 1)):
                aliases.setdefault(alias, set()).add(shown)
    rows = [row for together in stems.values() for row in together]
    for wanted in _listed(keep or ()):
        if wanted not in aliases:
            offer = suggestion(str(wanted), list(stems), "terms")
            raise OptionError(f"No model has the term {quote(wanted)} to keep. {offer}")
    if keep is None:
        return rows
    return list(dict.fromkeys(r for wanted in _listed(keep) for r in rows if r in aliases[wanted]))


def _settings(
    models: Sequence[Model], columns: Mapping[str, Sequence[Any]], style: Style
) -> Iterator[list[str]]:
    """How each model was fitted, which a reader needs in order to judge its figures."""
    specs = [model.spec for model in models]
    yield [style.label("target"), *(style.label(spec.target.label) for spec in specs)]
    absorbed = [[variable.label for variable in spec.absorbed] for spec in specs]
    for factor in dict.fromkeys(label for own in absorbed for label in own):
        yield [
            f"{style.label(factor)} effects",
            *("yes" if factor in a else "no" for a in absorbed),
        ]
    rows: dict[str, list[str]] = {
        "penalty": [m.penalised.penalty.name if m.penalised else "" for m in models],
        "weights": [style.label(spec.weights or "") for spec in specs],
        "std. errors": [errors or "none" for errors in columns["errors"]],
        "clustered by": [", ".join(map(style.label, spec.cluster)) for spec in specs],
        "clusters": [
            "; ".join(f"{n:,}" for n in (m.covariance.clusters if m.covariance else ()))
            for m in models
        ],
    }
    yield from ([style.label(title), *cells] for title, cells in rows.items() if any(cells))


def _statistics(columns: Mapping[str, Sequence[Any]], style: Style) -> Iterator[list[str]]:
    def shown(key: str, value: float) -> str:
        if key in ("n", "f_p"):
            return f"{value:,}" if key == "n" else p_value(value)
        return style.figure(value, share if key.endswith("r2") else number)

    for key in STATISTICS if style.statistics is None else _listed(style.statistics):
        if any(value == value for value in columns[key]):
            title = style.labels.get(key, style.label(STATISTICS[key]))
            yield [str(title), *(Figure(shown(key, value)) for value in columns[key])]
