"""The report: one HTML page that needs nothing else."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from leastwise.design.target import units
from leastwise.errors import counted, listing, printable
from leastwise.model.record import Model
from leastwise.plots import draw
from leastwise.plots.chart import Chart, Mark
from leastwise.plots.traces import colour
from leastwise.report import prose
from leastwise.show import results, summary
from leastwise.show.markup import as_html
from leastwise.show.notes import notes_on
from leastwise.show.numbers import number, p_value
from leastwise.show.summary import Columns
from leastwise.show.tables import Note, Section, Table

LEVEL = 0.95
_MOST_FINDINGS = 8


@dataclass(frozen=True, eq=False)
class Report:
    model: Model
    charts: Mapping[str, Chart]
    effects: Columns | None
    checks: Columns | None
    anova: Columns | None
    vif: Columns | None
    plotted_rows: int
    left_out: Mapping[str, Sequence[str]]
    """For each reason, the parts that it costs."""


def page(report: Report) -> str:
    model, effects, checks = report.model, report.effects, report.checks or {}
    findings = prose.findings(model, effects, LEVEL, _MOST_FINDINGS) if effects else []
    more = effects is not None and len(effects["estimate"]) > len(findings)
    opening = summary.summary(model, LEVEL)[0]
    warning = opening.text if isinstance(opening, Note) else None

    pages = Environment(autoescape=True, undefined=StrictUndefined, finalize=_readable)
    pages.policies["json.dumps_function"] = _dumps
    pages.filters |= {"number": number, "p_value": p_value, "listing": listing, "counted": counted}
    pages.globals |= {"alone": draw.alone, "colour": colour, "legend": _legend}
    template = pages.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        report=report,
        target=units(model.spec.target),
        warning=warning,
        equation=summary.equation(model),
        basis=summary.basis(model),
        quality=prose.quality(model),
        findings=findings,
        notes=[note for note in notes_on(model) if note != warning],
        coefficients=_tables([summary.coefficient_table(model, LEVEL)]),
        scores=_tables(summary.quality(model)),
        effects=_tables(results.effect_sections(effects, LEVEL, "") if effects and more else []),
        checks=[dict(zip(checks, row, strict=True)) for row in zip(*checks.values(), strict=True)],
        anova=_tables([Table.of(report.anova)] if report.anova else []),
        vif=_tables([Table.of(report.vif)] if report.vif else []),
        plotly=Markup(get_plotlyjs()),
    )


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
