"""Marks as Plotly traces."""

import html
from collections.abc import Iterator
from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import printable
from leastwise.plots.chart import Axis, Mark, Panel

Json = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, GREY, GRID = "#1c2733", "#66727f", "#e8ecf0"
COLOURS = {
    "train": PALETTE[0],
    "test": PALETTE[4],
    "fit": INK,
    "guide": GREY,
    "crowd": "#c5ccd3",
}


def colour(mark: Mark) -> str:
    return PALETTE[mark.role] if isinstance(mark.role, int) else COLOURS[mark.role]


def escaped(text: str, longest: int = 200) -> str:
    """Plotly reads tags, $mathematics$ and %{fields} in its strings, but also entities."""
    text = html.escape(shortened(text, longest), quote=False)
    return text.replace("$", "&#36;").replace("%{", "&#37;{")


def shortened(text: str, longest: int) -> str:
    """Without its middle, since the names of terms tend to differ at their ends."""
    text, half = printable(text), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def traces_of(panel: Panel, suffix: str) -> Iterator[Json]:
    where = {} if panel.z else {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
    for mark in panel.marks:
        name = escaped(mark.name, 40)
        trace = where | {"type": "scatter", "name": name, "legendgroup": name}
        trace |= {"x": placed(mark.x, panel.x), "y": placed(mark.y, panel.y)}
        if mark.shape == "line" and mark.bounds:
            yield trace | _band(mark, panel)
        yield trace | _SHAPES[mark.shape](mark, panel) | _hover(mark, panel)


def placed(values: Floats, axis: Axis) -> Any:
    if axis.scale == "count":
        return np.log10(1 + values)
    if axis.scale != "date":
        return values
    # Plotly would read a number as an instant in the reader's time zone.
    return np.datetime_as_string((values * 864e5).round().astype("datetime64[ms]")).tolist()


def _hover(mark: Mark, panel: Panel) -> Json:
    if mark.role in ("guide", "crowd") or mark.shape == "surface":
        return {"hoverinfo": "skip"}
    found: Json = {}
    lines = [f"<b>{escaped(mark.name)}</b>"] * bool(mark.name)
    for key, axis, values in (("x", panel.x, mark.x), ("y", panel.y, mark.y), ("z", panel.z, None)):
        if axis is None:
            continue
        field = f"%{{{key}}}" if axis.scale == "date" else f"%{{{key}:.6~g}}"
        if axis.scale == "count":
            field, found["customdata"] = "%{customdata:,}", values
        if axis.levels and values is not None:
            field, names = "%{hovertext}", [escaped(level, 40) for level in axis.levels]
            found["hovertext"] = [names[round(value)] for value in values]
        lines.append(f"{escaped(axis.title)}: {field}" if axis.title else field)
    if mark.rows is not None:
        noun, found["customdata"] = mark.rows
        lines.append(f"{noun} %{{customdata}}")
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
        "x": placed(np.concatenate([x, x[::-1]]), panel.x),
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
        "contours": {key: {"highlight": False} for key in "xyz"},
        "lighting": {"ambient": 0.95, "diffuse": 0.2},
    }


_SHAPES = {"points": _points, "line": _line, "estimates": _estimates, "surface": _surface}
