"""A model in JavaScript, for the report's calculator."""

import json

from leastwise.export.equation import Equation
from leastwise.export.expression import operation
from leastwise.export.script import Script, runtime


class JavaScript(Script):
    unknown = "NaN"

    def text(self, text: str) -> str:
        return json.dumps(text).replace("<", "\\u003c")  # so that it cannot end a <script>


def javascript(equation: Equation, columns: bool = False) -> str:
    """An expression for an object with `terms`, `constant`, `evaluate(row)` and `inUnits(value)`.

    `evaluate` gives the `value` on the model's scale, the `contributions` of the terms, and the
    numeric predictors as `quantities`. With `columns`, it also gives what intervals need.
    """
    printer, spec = JavaScript(), equation.model.spec
    parts = {
        "value": [equation.value],
        "absorbedVariance": [equation.absorbed_variance() if columns else 0.0],
        "contributions": [*equation.contributions.values()],
        "quantities": [*map(equation.row.column, spec.quantities)],
        "columns": equation.columns() if columns else [],
    }
    texts = iter(printer.print(value for own in parts.values() for value in own))
    printed = {name: ", ".join(next(texts) for _ in own) for name, own in parts.items()}
    back = JavaScript()
    (in_units,) = back.print([equation.in_units(operation("number", "value"))])
    return f"""(() => {{
{runtime("runtime.js")}
{"".join(f"const {name} = {text};" for text, name in printer.tables.items())}
return {{
  terms: [{", ".join(map(printer.text, equation.contributions))}],
  constant: {printer.constant(equation.constant)},
  evaluate(row) {{
    {_steps(printer)}
    return {{
      value: {printed["value"]},
      contributions: [{printed["contributions"]}],
      quantities: [{printed["quantities"]}],
      columns: [{printed["columns"]}],
      absorbedVariance: {printed["absorbedVariance"]},
    }};
  }},
  inUnits(value) {{
    const row = {{ value }};
    {_steps(back)}
    return {in_units};
  }},
}};
}})()"""


def _steps(printer: JavaScript) -> str:
    return "\n    ".join(f"const {step.name} = {step.text};" for step in printer.steps)
