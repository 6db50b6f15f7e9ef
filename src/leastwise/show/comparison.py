"""Several models in one table."""

from collections.abc import Mapping, Sequence
from typing import Any

from leastwise.model.record import Model
from leastwise.show.numbers import number, p_value, share
from leastwise.show.tables import Note, Section, Table

_STATISTICS = {
    "n": ("n", lambda value: f"{value:,}"),
    "adj_r2": ("adj. R²", share),
    "aic": ("AIC", number),
    "bic": ("BIC", number),
    "cv_mse": ("cross-validated MSE", number),
    "test_mse": ("test MSE", number),
    "f": ("F against the one before", number),
    "f_p": ("p of F", p_value),
}


def comparison_sections(
    models: Sequence[Model], columns: Mapping[str, Sequence[Any]], notes: Sequence[str]
) -> list[Section]:
    found = [
        dict(
            zip(m.design.names, zip(m.solution.coef, m.standard_errors(), strict=True), strict=True)
        )
        for m in models
    ]
    rows = []
    for term in dict.fromkeys(name for own in found for name in own):
        rows.append([term, *(number(own[term][0]) if term in own else "" for own in found)])
        errors = [number(own[term][1], 4) if term in own else "-" for own in found]
        if set(errors) != {"-"}:
            rows.append(["", *("" if error == "-" else f"({error})" for error in errors)])
    for key, (title, shown) in _STATISTICS.items():
        if any(value == value for value in columns[key]):
            rows.append([title, *map(shown, columns[key])])
    names = [f"({i})" for i in columns["model"]]
    key_lines = [
        Note(f"{n} {formula}") for n, formula in zip(names, columns["formula"], strict=True)
    ]
    return [*key_lines, Table(["term (std. error)", *names], rows), *map(Note, notes)]
