"""From each saved format to the next. A key that is only added needs no step: it has a default."""

from collections.abc import Callable
from typing import Any

from leastwise.formula.syntax import text
from leastwise.model.schema import read_node

FORMAT = 3

Document = dict[str, Any]


def migrated(model: Document, version: int) -> Document:
    for earlier in range(version, FORMAT):
        model = _STEPS.get(earlier, dict)(model)
    return model


def _from_2(model: Document) -> Document:
    """Lists of fields became objects, and a polynomial became a call like any other."""
    spec = model["design"]["spec"]

    def variable(fields: list[Any]) -> Document:
        label, value, role, width, baseline, missing_level = fields
        if role in ("poly", "powers"):
            raw = [["keyword", [["word", [], "TRUE"]], "raw"]] * (role == "powers")
            role, value = "basis", ["call", [value, ["number", [], width], *raw], "poly"]
            if not raw:
                spec["learned"][text(read_node(value))] = spec["learned"].pop(label)
        keys = ("label", "value", "role", "width", "baseline", "missing_level")
        return dict(zip(keys, (label, value, role, width, baseline, missing_level), strict=True))

    for key in ("variables", "absorbed"):
        spec[key] = [*map(variable, spec[key])]
    spec["terms"] = [{"variables": variables, "full": full} for variables, full in spec["terms"]]
    keys = ("type", "order", "decimal", "day_first", "unit")  # format 1 has no unit
    spec["kinds"] = {n: dict(zip(keys, kind, strict=False)) for n, kind in spec["kinds"].items()}
    # With na="none", a file's NA used to be missing all the same.
    factors = model["absorbed"]["factors"] if model["absorbed"] else []
    levels = [*model["design"]["levels"].values(), *(factor["levels"] for factor in factors)]
    if "none" in model["reading"]["na"] and not any("NA" in each["values"] for each in levels):
        model["reading"]["na"].append("NA")
    model["counts"] = model.pop("census")
    model["test_history"] = model["descent"] and model["descent"].pop("test_mse")
    return model


_STEPS: dict[int, Callable[[Document], Document]] = {2: _from_2}
