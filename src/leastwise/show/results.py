"""Effects, tests, checks, descriptions and predictions, as sections."""

import math
import re

from leastwise.design.shown import value_of
from leastwise.errors import counted
from leastwise.read.source import Kind
from leastwise.show.numbers import number, p_value
from leastwise.show.summary import Columns, estimates_table
from leastwise.show.tables import Heading, Note, Section, Table


def effect_sections(columns: Columns, level: float, title: str) -> list[Section]:
    """With a logged target, in percent."""
    names = {key: columns[key] for key in ("predictor", "change", "at", "by") if key in columns}
    shown = names | {key: columns[own] for key, own in change_keys(columns).items()}
    return [Heading(title), estimates_table(shown, len(names), level)]


def change_keys(columns: Columns) -> dict[str, str]:
    """For each heading in a table of changes, the column that goes under it."""
    if "percent" in columns:
        return {"percent": "percent", "p": "p", "low": "percent_low", "high": "percent_high"}
    return {key: key for key in ("estimate", "se", "p", "low", "high")}


def importance_sections(columns: Columns, target: str) -> list[Section]:
    """With a logged target, the change is in percent."""

    def ends(key: str) -> list[str]:
        pairs = zip(columns[key], columns[f"{key}_rows"], strict=True)
        return [f"{end} ({rows:,.0f})" if rows and rows == rows else end for end, rows in pairs]

    change = "percent" if "percent" in columns else "change"
    unit = " (rows)" * (ends("from") != list(columns["from"]))
    table = {"term": columns["term"], f"from{unit}": ends("from"), f"to{unit}": ends("to")}
    table[change] = [number(value, 4) for value in columns[change]]
    table["R² lost"] = [f"{lost:z.4f}" if lost == lost else "-" for lost in columns["r2_lost"]]
    table["share of R²"] = [f"{part:z.1%}" if part == part else "-" for part in columns["share"]]
    return [Heading(f"What matters for {target}"), Table.of(table, 3)]


def path_sections(columns: Columns) -> list[Section]:
    shown = {key: columns[key] for key in ("alpha", "mse", "mse_se", "kept", "chosen")}
    return [Heading("The alphas that were tried"), Table.of(shown, 0)]


def hypothesis_sections(columns: Columns, level: float) -> list[Section]:
    shown = {key: values for key, values in columns.items() if key not in ("f", "df", "f_p")}
    f, df, p = (columns[key][0] for key in ("f", "df", "f_p"))
    joint = f"F = {number(f)} on {counted(df, 'restriction')}, p {p_value(p)}."
    return [
        Heading("Hypothesis: left side less right side"),
        estimates_table(shown, 1, level),
        joint,
    ]


def diagnostic_sections(
    anova: Columns | None, vif: Columns | None, checks: Columns | None, *, anova_type: int = 2
) -> list[Section]:
    sections: list[Section] = []
    if anova:
        sections += [Heading(f"ANOVA, type {'I' * anova_type}"), Table.of(anova)]
    if vif:
        sections += [Heading("Variance inflation"), Table.of(vif)]
    return [*sections, *(check_sections(checks) if checks else ())]


def check_sections(checks: Columns) -> list[Section]:
    table = {key: checks[key] for key in ("check", "statistic", "p", "concern")}
    words = zip(checks["check"], checks["meaning"], checks["advice"], strict=True)
    notes = (
        Note(f"{name}: {meaning} {advice if isinstance(advice, str) else ''}")
        for name, meaning, advice in words
    )
    return [Heading("Checks"), Table.of(table), *notes]


def description_sections(columns: Columns) -> list[Section]:
    def shown(value: float | None, kind: str) -> str:
        if value is None:
            return ""
        return value_of(math.floor(value), Kind("date")) if kind == "date" else number(value, 4)

    names, kinds = [name or "(unnamed)" for name in columns["column"]], columns["kind"]
    table = {"column": names, "kind": kinds, "missing": columns["missing"]}
    table |= {key: list(map(shown, columns[key], kinds)) for key in ("min", "mean", "max")}
    table["sd"] = ["" if sd is None else number(sd, 4) for sd in columns["sd"]]
    if "correlation" in columns:
        table["corr."] = ["" if r is None else f"{r:z.2f}" for r in columns["correlation"]]
    details = zip(names, columns["detail"], strict=True)
    return [Table.of(table), *(Note(f"{name}: {detail}") for name, detail in details if detail)]


def prediction_sections(columns: Columns, target: str, level: float) -> list[Section]:
    shown = {key: values for key, values in columns.items() if key == "prediction" or any(values)}
    sections: list[Section] = [Heading(f"Predicted {target}"), Table.of(shown, 0)]
    if "low" in shown:
        sections.append(
            f"With {100 * level:g}% confidence, the mean of such rows lies between mean low and "
            "mean high, and one new row between low and high."
        )
    if "average" in shown:
        sections.append("The prediction is a median. For totals, add up the average.")
    return sections


def selection_sections(columns: Columns) -> list[Section]:
    """Each model is shown by how it differs from the one before."""
    before, changes = list[str](), []
    for written in columns["terms"]:
        terms = _terms_in(written) if written != "(none)" else []
        steps = [f"+ {t}" for t in terms if t not in before] + [
            f"- {t}" for t in before if t not in terms
        ]
        before = terms
        changes.append(" ".join(steps) or written)
    titles = {"size": "size", "adj_r2": "adj. R²", "cp": "Cp", "aic": "AIC", "bic": "BIC"}
    titles |= {"cv_mse": "cv MSE", "chosen": "chosen"}
    table = {title: columns[key] for key, title in titles.items() if key in columns}
    return [Heading("The best model of each size"), Table.of({"terms": changes} | table)]


def _terms_in(written: str) -> list[str]:
    """A + within brackets belongs to its term, as in I(a + b)."""
    terms, start, depth = [], 0, 0
    for token in re.finditer(r"[()]| \+ ", written):
        depth = max(depth + (token[0] == "(") - (token[0] == ")"), 0)
        if token[0] == " + " and not depth:
            terms.append(written[start : token.start()])
            start = token.end()
    return [*terms, written[start:]]
