"""Charts as Plotly figures: all the panels in one, or each panel in its own."""

import html
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import printable
from leastwise.plots.chart import Axis, Chart, Mark, Panel

Json = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_INK, _GREY, _GRID = "#1c2733", "#66727f", "#e8ecf0"
_COLOURS = {
    "train": PALETTE[0],
    "test": PALETTE[4],
    "fit": _INK,
    "guide": _GREY,
    "crowd": "#c5ccd3",
}
_STYLE = {
    "template": {"layout": {"paper_bgcolor": "white", "plot_bgcolor": "white"}},
    "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": _INK},
    "hovermode": "closest",
}
_COLUMNS = 3


def figure(chart: Chart) -> Any:
    """The panels in a grid, under the title and the caption."""
    from plotly.graph_objects import Figure

    count = len(chart.panels)
    columns = 2 if count == 4 else min(count, _COLUMNS)
    rows = math.ceil(count / columns)
    traces, layout, named = [], dict(_STYLE), {""}
    for index, panel in enumerate(chart.panels):
        suffix = str(index + 1) if index else ""
        layout |= _frame(panel, suffix)
        for trace in _traces(panel, suffix):
            traces.append(trace | {"showlegend": trace["name"] not in named})
            named.add(trace["name"])
    caption = textwrap.wrap(chart.caption, 105)
    top = 90 + 16 * len(caption)
    gap = 130 if any(panel.x.levels for panel in chart.panels) else 75
    pitch = max(map(_height, chart.panels)) - 55 + gap
    layout |= {
        "title": {
            "text": f"<b>{_escaped(chart.title, 60)}</b>",
            "subtitle": {"text": "<br>".join(map(_escaped, caption)), "font": {"color": _GREY}},
            "x": 0,
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 24, "l": 24},
        },
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "itemsizing": "constant",
        },
        "margin": {"t": top, "b": gap, "l": 70, "r": 30},
        "height": top + rows * pitch,
    }
    if chart.panels[0].z:
        layout["margin"] = {"t": top, "b": 30, "l": 16, "r": 16}
    if count > 1:
        grid = {"rows": rows, "columns": columns, "xgap": 0.22, "ygap": gap / pitch}
        layout["grid"] = grid | {"pattern": "independent"}
    return Figure(traces, layout)


def alone(panel: Panel) -> Json:
    """One panel as a figure's JSON, for a page that supplies the title and the legend."""
    margin = dict.fromkeys("tblr", 0) if panel.z else {"t": 8, "b": 44, "l": 56, "r": 14}
    height = _height(panel) + 40 * (len(panel.x.levels) > 5)
    layout = _STYLE | _frame(panel, "") | {"margin": margin, "height": height, "showlegend": False}
    return {"data": list(_traces(panel, "")), "layout": layout}


def colour(mark: Mark) -> str:
    return PALETTE[mark.role] if isinstance(mark.role, int) else _COLOURS[mark.role]


def _height(panel: Panel) -> int:
    if panel.z:
        return 560
    return 90 + 22 * max(len(panel.y.levels), 3) if panel.y.levels else 290


def _escaped(text: str, longest: int = 200) -> str:
    """Plotly reads tags, $mathematics$ and %{fields} in its strings, but also entities."""
    text = html.escape(_shortened(text, longest), quote=False)
    return text.replace("$", "&#36;").replace("%{", "&#37;{")


def _shortened(text: str, longest: int) -> str:
    """Without its middle, since the names of terms tend to differ at their ends."""
    text, half = printable(text), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def _frame(panel: Panel, suffix: str) -> Json:
    if panel.z:
        axes = {"xaxis": panel.x, "yaxis": panel.y, "zaxis": panel.z}
        scene = {key: _wall(axis) for key, axis in axes.items()}
        camera = {"eye": {"x": 0.85, "y": -1.8, "z": 0.55}, "center": {"z": -0.14}}
        shape = {"aspectmode": "manual", "aspectratio": {"x": 1, "y": 1, "z": 0.75}}
        return {"scene": scene | shape | {"camera": camera}}
    x, y = _axis(panel.x, 36, 16), _axis(panel.y, 28, 28)
    if panel.x.scale == "log":
        x["dtick"] = _decades(panel.marks[0].x)
    if panel.y.scale == "log":
        y["dtick"] = _decades(panel.marks[0].y)
    if panel.x.levels:
        x |= {"range": [-0.6, len(panel.x.levels) - 0.4], "showgrid": False}
    if panel.y.levels:
        y["range"] = [len(panel.y.levels) - 0.4, -0.6]
    return {f"xaxis{suffix}": x, f"yaxis{suffix}": y}


def _axis(axis: Axis, longest_title: int, longest_level: int) -> Json:
    found: Json = {
        "title": {"text": _escaped(axis.title, longest_title), "standoff": 8, "font": {"size": 13}},
        "type": axis.scale,
        "automargin": True,
        "gridcolor": _GRID,
        "zeroline": False,
        "linecolor": _COLOURS["crowd"],
        "tickfont": {"size": 10 if len(axis.levels) > 12 else 11, "color": _GREY},
        "exponentformat": "power" if axis.scale == "log" else "B",
    }
    if axis.levels:
        names = [_escaped(level, longest_level) for level in axis.levels]
        found |= {"tickvals": list(range(len(names))), "ticktext": names}
        found["ticklabeloverflow"] = "allow"  # or Plotly drops a label that nears the edge
    return found


def _decades(values: Floats) -> int:
    """Between the ticks of a log axis, whose own minor ticks read as if they were values."""
    return 1 + int(np.ptp(np.log10(values[values > 0])) / 7)


def _wall(axis: Axis) -> Json:
    # WebGL text obeys some tags and knows no entities, so an invisible sign breaks the tags up.
    title = _shortened(axis.title, 28).replace("<", "<\u2060")
    return {
        "title": {"text": title, "font": {"size": 14}},
        "type": axis.scale,
        "showbackground": True,
        "backgroundcolor": "#f5f7f9",
        "gridcolor": "#d9dfe5",
        "zeroline": False,
        "nticks": 6,
        "tickfont": {"size": 11, "color": _GREY},
    }


def _traces(panel: Panel, suffix: str) -> Iterator[Json]:
    where = {} if panel.z else {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
    for mark in panel.marks:
        name = _escaped(mark.name, 40)
        trace = where | {"type": "scatter", "name": name, "legendgroup": name}
        trace |= {"x": _values(mark.x, panel.x), "y": _values(mark.y, panel.y)}
        if mark.shape == "line" and mark.bounds:
            yield trace | _band(mark, panel)
        yield trace | _SHAPES[mark.shape](mark, panel) | _hover(mark, panel)


def _values(values: Floats, axis: Axis) -> Any:
    if axis.scale != "date":
        return values
    # Plotly would read a number as an instant in the reader's time zone.
    return np.datetime_as_string((values * 864e5).round().astype("datetime64[ms]")).tolist()


def _hover(mark: Mark, panel: Panel) -> Json:
    if mark.role in ("guide", "crowd"):
        return {"hoverinfo": "skip"}
    found: Json = {}
    lines = [f"<b>{_escaped(mark.name)}</b>"] * bool(mark.name)
    for key, axis, values in (("x", panel.x, mark.x), ("y", panel.y, mark.y), ("z", panel.z, None)):
        if axis is None:
            continue
        field = f"%{{{key}}}" if axis.scale == "date" else f"%{{{key}:.6~g}}"
        if axis.levels and values is not None:
            field, names = "%{hovertext}", [_escaped(level, 40) for level in axis.levels]
            found["hovertext"] = [names[round(value)] for value in values]
        lines.append(f"{_escaped(axis.title)}: {field}" if axis.title else field)
    if mark.rows is not None:
        found["customdata"] = mark.rows
        lines.append("row %{customdata}")
    return found | {"hovertemplate": "<br>".join(lines) + "<extra></extra>"}


def _points(mark: Mark, panel: Panel) -> Json:
    crowding = max(len(other.x) for other in panel.marks) / 300
    size, opacity = np.interp(crowding, [1, 6], [6, 4]), np.interp(crowding, [1, 6], [0.6, 0.35])
    symbol = "diamond" if mark.role == "test" else "circle"
    marker = {"color": colour(mark), "symbol": symbol, "size": size}
    if panel.z:
        solid = marker | {"size": 0.62 * size}
        return {"type": "scatter3d", "mode": "markers", "z": mark.z, "marker": solid}
    opacity += 0.2 * (mark.role == "test")
    return {"mode": "markers", "marker": marker | {"opacity": opacity}}


def _line(mark: Mark, panel: Panel) -> Json:
    width = 1.2 if mark.role in ("guide", "crowd") else 2.2
    dash = "dash" if mark.role in ("guide", "test") else "solid"
    return {"mode": "lines", "line": {"color": colour(mark), "width": width, "dash": dash}}


def _band(mark: Mark, panel: Panel) -> Json:
    assert mark.bounds
    low, high = mark.bounds
    known = np.isfinite(low + high)
    x = mark.x[known]
    return {
        "name": "",
        "x": _values(np.concatenate([x, x[::-1]]), panel.x),
        "y": np.concatenate([low[known], high[known][::-1]]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour(mark),
        "opacity": 0.18,
        "hoverinfo": "skip",
    }


def _estimates(mark: Mark, panel: Panel) -> Json:
    outline = {"color": "white", "width": 1}
    found = {"mode": "markers", "marker": {"color": colour(mark), "size": 9, "line": outline}}
    if mark.bounds is None:
        return found
    key, values = ("error_x", mark.x) if panel.y.levels else ("error_y", mark.y)
    arms = {"arrayminus": values - mark.bounds[0], "array": mark.bounds[1] - values}
    return found | {key: arms | {"color": colour(mark), "thickness": 2, "width": 4}}


def _surface(mark: Mark, panel: Panel) -> Json:
    return {
        "type": "surface",
        "z": mark.z,
        "colorscale": [[0, "#cfe9df"], [1, PALETTE[2]]],
        "showscale": False,
        "opacity": 0.6,
        "lighting": {"ambient": 0.95, "diffuse": 0.2},
    }


_SHAPES = {"points": _points, "line": _line, "estimates": _estimates, "surface": _surface}
