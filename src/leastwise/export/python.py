"""A model as a Python file that needs only the standard library."""

from leastwise.export.equation import Equation
from leastwise.export.script import Script, runtime
from leastwise.read.cells.words import GAPS, missing_codes


class Python(Script):
    unknown = "NAN"

    def text(self, text: str) -> str:
        return repr(text)


def python(equation: Equation) -> str:
    printer, model = Python(), equation.model
    (value,) = printer.print([equation.prediction])
    gaps = ("", *GAPS, "nat", "<na>", *map(str.lower, missing_codes(model.reading)))
    tables = "".join(f"{name} = {text}\n" for text, name in printer.tables.items())
    steps = "".join(f"    {step.name} = {step.text}\n" for step in printer.steps)
    return f'''"""A linear model from leastwise. Call predict(row), which is at the end."""

{runtime("runtime.py.txt")}

GAPS = {gaps!r}
{tables}
FORMULA = {model.spec.formula!r}
PREDICTS = {equation.label!r}
PREDICTORS = {model.spec.predictors!r}


def predict(row):
    """The prediction for a mapping that has each of PREDICTORS, or NaN if there is none.

    A missing value is None or NaN. A date may be text like "2024-03-01".
    """
{steps}    return {value}
'''
