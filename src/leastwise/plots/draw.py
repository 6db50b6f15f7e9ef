"""Charts as Plotly figures: all the panels in one, or each panel in its own."""

import math
import textwrap
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.plots.chart import Axis, Chart, Frame, Panel
from leastwise.plots.traces import (
    COLOURS,
    GREY,
    GRID,
    INK,
    Json,
    escaped,
    placed,
    shortened,
    traces_of,
)

_STYLE = {
    "template": {"layout": {"paper_bgcolor": "white", "plot_bgcolor": "white"}},
    "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": INK},
    "hovermode": "closest",
}
_COLUMNS = 3
FRAME_MILLISECONDS = 150


def figure(chart: Chart) -> Any:
    """The panels in a grid, under the title and the caption."""
    from plotly.graph_objects import Figure

    count = len(chart.panels)
    columns = 2 if count == 4 else min(count, _COLUMNS)
    rows = math.ceil(count / columns)
    traces, layout, named, lasts = [], dict(_STYLE), {""}, []
    for index, panel in enumerate(chart.panels):
        suffix = str(index + 1) if index and not chart.frames else ""
        layout |= _axes(panel, suffix)
        for trace in traces_of(panel, suffix):
            traces.append(trace | {"showlegend": trace["name"] not in named})
            named.add(trace["name"])
        lasts.append(len(traces) - 1)
    caption = textwrap.wrap(chart.caption, 105)
    top = 90 + 16 * len(caption)
    gap = 130 if any(panel.x.levels for panel in chart.panels) else 75
    pitch = max(map(_height, chart.panels)) - 55 + gap
    layout |= {
        "title": {
            "text": f"<b>{escaped(chart.title, 60)}</b>",
            "subtitle": {"text": "<br>".join(map(escaped, caption)), "font": {"color": GREY}},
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
    if chart.frames:
        frames = [
            {"name": str(frame.epoch), "data": moved(chart, frame), "traces": lasts}
            for frame in chart.frames
        ]
        return Figure(traces, _with_player(layout, chart), frames)
    if count > 1:
        grid = {"rows": rows, "columns": columns, "xgap": 0.22, "ygap": gap / pitch}
        layout["grid"] = grid | {"pattern": "independent"}
    return Figure(traces, layout)


def alone(panel: Panel) -> Json:
    """One panel as a figure's JSON, for a page that supplies the title and the legend."""
    margin = dict.fromkeys("tblr", 0) if panel.z else {"t": 8, "b": 44, "l": 56, "r": 14}
    height = _height(panel) + 40 * (len(panel.x.levels) > 5)
    layout = _STYLE | _axes(panel, "") | {"margin": margin, "height": height, "showlegend": False}
    return {"data": list(traces_of(panel, "")), "layout": layout}


def moved(chart: Chart, frame: Frame) -> list[Json]:
    """For each panel, the data of its last trace in this frame."""
    panels = (replace(p, marks=[mark]) for p, mark in zip(chart.panels, frame.marks, strict=True))
    traces = (next(traces_of(panel, "")) for panel in panels)
    keys = ("type", "x", "y", "z", "customdata")
    return [{key: trace[key] for key in keys if key in trace} for trace in traces]


def _with_player(layout: Json, chart: Chart) -> Json:
    """The scene beside the error curve, over a slider and its buttons."""
    pace = {"mode": "immediate", "frame": {"duration": FRAME_MILLISECONDS, "redraw": True}}
    pace["transition"] = {"duration": 0}
    steps = [
        {"label": f"{frame.epoch:,}", "method": "animate", "args": [[str(frame.epoch)], pace]}
        for frame in chart.frames
    ]
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, pace | {"fromcurrent": True}]},
        {"label": "Pause", "method": "animate", "args": [[None], pace]},
    ]
    slider = {"steps": steps, "active": len(steps) - 1, "currentvalue": {"prefix": "epoch "}}
    menu = {"type": "buttons", "buttons": buttons, "direction": "left", "showactive": False}
    camera = layout["scene"]["camera"]
    farther = camera | {"eye": {key: 1.15 * value for key, value in camera["eye"].items()}}
    return layout | {
        "scene": layout["scene"] | {"domain": {"x": [0, 0.62]}, "camera": farther},
        "xaxis": layout["xaxis"] | {"domain": [0.7, 1]},
        "yaxis": layout["yaxis"] | {"domain": [0.2, 0.85]},
        "sliders": [slider | {"x": 0.16, "len": 0.84, "y": 0}],
        "updatemenus": [menu | {"x": 0, "xanchor": "left", "y": -0.05, "yanchor": "top"}],
        "height": layout["height"] + 80,
    }


def _height(panel: Panel) -> int:
    if panel.z:
        return 560
    return 90 + 22 * max(len(panel.y.levels), 3) if panel.y.levels else 290


def _axes(panel: Panel, suffix: str) -> Json:
    if panel.z:
        axes = {"xaxis": panel.x, "yaxis": panel.y, "zaxis": panel.z}
        scene = {key: _wall(axis) for key, axis in axes.items()}
        camera = {"eye": {"x": 0.85, "y": -1.8, "z": 0.55}, "center": {"z": -0.14}}
        shape = {"aspectmode": "manual", "aspectratio": {"x": 1, "y": 1, "z": 0.75}}
        return {"scene": scene | shape | {"camera": camera}}
    x, y = _axis(panel.x, 36, 16), _axis(panel.y, 28, 28)
    if panel.x.scale == "log":
        x["dtick"] = _decades(panel.marks[0].x)
    if panel.x.scale == "count":
        x |= _count_ticks(panel.x, panel.marks[0].x)
    if panel.y.scale == "log":
        y["dtick"] = _decades(panel.marks[0].y)
    if panel.x.levels:
        x |= {"range": [-0.6, len(panel.x.levels) - 0.4], "showgrid": False}
    if panel.y.levels:
        y["range"] = [len(panel.y.levels) - 0.4, -0.6]
    return {f"xaxis{suffix}": x, f"yaxis{suffix}": y}


def _axis(axis: Axis, longest_title: int, longest_level: int) -> Json:
    found: Json = {
        "title": {"text": escaped(axis.title, longest_title), "standoff": 8, "font": {"size": 13}},
        "type": axis.scale,
        "automargin": True,
        "gridcolor": GRID,
        "zeroline": False,
        "linecolor": COLOURS["crowd"],
        "tickfont": {"size": 10 if len(axis.levels) > 12 else 11, "color": GREY},
        "exponentformat": "power" if axis.scale == "log" else "B",
    }
    if axis.levels:
        names = [escaped(level, longest_level) for level in axis.levels]
        found |= {"tickvals": list(range(len(names))), "ticktext": names}
        found["ticklabeloverflow"] = "allow"  # or Plotly drops a label that nears the edge
    return found


def _decades(values: Floats) -> int:
    """Between the ticks of a log axis, whose own minor ticks read as if they were values."""
    return 1 + int(np.ptp(np.log10(values[values > 0])) / 7)


def _count_ticks(axis: Axis, values: Floats) -> Json:
    powers = np.arange(0, math.log10(values.max()) + 0.01, _decades(values))
    ticks = np.append(0, 10**powers)
    names = [
        f"{n / 1e6:g}M" if n >= 1e6 else f"{n / 1e3:g}k" if n >= 1e3 else f"{n:g}" for n in ticks
    ]
    return {"type": "linear", "tickvals": placed(ticks, axis).tolist(), "ticktext": names}


def _wall(axis: Axis) -> Json:
    # WebGL text obeys some tags and knows no entities, so an invisible sign breaks the tags up.
    title = shortened(axis.title, 28).replace("<", "<\u2060")
    return ({"range": axis.ends} if axis.ends else {}) | {
        "title": {"text": title, "font": {"size": 14}},
        "type": axis.scale,
        "showbackground": True,
        "backgroundcolor": "#f5f7f9",
        "gridcolor": "#d9dfe5",
        "zeroline": False,
        "nticks": 6,
        "tickfont": {"size": 11, "color": GREY},
    }
