"""The report: one HTML page that needs nothing else."""

import base64
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from leastwise.design.target import units
from leastwise.errors import counted, listing, printable
from leastwise.model.record import Model
from leastwise.plots import draw
from leastwise.plots.chart import Chart, Mark
from leastwise.plots.traces import colour
from leastwise.report import prose
from leastwise.report.calculator import Calculator
from leastwise.report.fields import Field
from leastwise.report.findings import Finding
from leastwise.show import results, summary
from leastwise.show.markup import as_html
from leastwise.show.numbers import number, p_value
from leastwise.show.summary import Columns
from leastwise.show.tables import Section, Table

_SIGNED = re.compile(r"([-+] ?[\d.]+(?:e[-+]\d+)?|[-+] \S)")


@dataclass(frozen=True, eq=False)
class Report:
    model: Model
    level: float
    training_miss: float | None
    calculator: Calculator | None
    charts: Mapping[str, Chart]
    importance: Columns
    findings: Sequence[Finding]
    effects: Columns | None
    checks: Columns | None
    anova: Columns | None
    vif: Columns | None
    plotted_rows: int
    left_out: Mapping[str, Sequence[str]]
    """For each reason, the parts that it costs."""


def page(report: Report) -> str:
    model, level, effects = report.model, report.level, report.effects
    target = units(model.spec.target)
    pages = Environment(
        loader=FunctionLoader(lambda name: str(_inlined(name))),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_readable,
    )
    pages.policies["json.dumps_function"] = _dumps
    pages.filters |= {"number": number, "p_value": p_value, "listing": listing, "counted": counted}
    pages.filters["entries"] = _entries
    pages.globals |= {"draw": draw, "colour": colour, "legend": _legend, "inlined": _inlined}
    return pages.get_template("page.html").render(
        report=report,
        target=target,
        calculator=report.calculator,
        percent=f"{100 * level:g}%",
        basis=prose.basis(model),
        warnings=[*prose.warnings(model)],
        equation=_SIGNED.split(summary.equation(model)),
        quality=prose.quality(model, report.training_miss),
        findings=report.findings,
        notes=prose.notes(model),
        coefficients=_tables([summary.coefficient_table(model, level)]),
        left_at_zero=summary.left_at_zero(model),
        scores=_tables(summary.quality(model)),
        importance=_tables(results.importance_sections(report.importance, target)),
        effects=_tables(results.effect_sections(effects, level, "") if effects else []),
        verdicts=[*prose.verdicts(report.checks or {})],
        anova=_tables([Table.of(report.anova)] if report.anova else []),
        vif=_tables([Table.of(report.vif)] if report.vif else []),
        plotly=Markup(get_plotlyjs()),
    )


def _inlined(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text("utf-8"))


def _entries(field: Field) -> dict[str, Any]:
    """Values go to the script as JSON, since the page's own text is made printable."""
    return field._asdict() | {"choices": [*field.choices]}


def _readable(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _tables(sections: Iterable[Section]) -> list[Markup]:
    return [Markup(as_html([part])) for part in sections if isinstance(part, Table) and part.rows]


def _legend(chart: Chart) -> list[Mark]:
    """A mark of each name."""
    marks = (mark for panel in chart.panels for mark in panel.marks)
    return list({mark.name: mark for mark in marks if mark.name}.values())


def _dumps(value: Any, **_: Any) -> str:
    def typed(array: Any) -> dict[str, str]:
        """Plotly's form for an array, which is shorter than its digits and can hold NaN."""
        data = base64.b64encode(array.astype("<f8").tobytes()).decode()
        return {"dtype": "f8", "bdata": data, "shape": ",".join(map(str, array.shape))}

    return json.dumps(value, default=typed, separators=(",", ":"))
