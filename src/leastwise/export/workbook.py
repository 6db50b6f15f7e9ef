"""A model as a workbook: its summary, and a sheet whose formulas predict from typed values."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from leastwise.errors import printable
from leastwise.export.cells import Cell, cells
from leastwise.export.equation import Equation
from leastwise.export.excel import ROW, TABLES, Excel
from leastwise.model.record import Model
from leastwise.show import summary
from leastwise.show.notes import notes_on
from leastwise.write.sheets import Formula, Sheet, workbook

_STATISTICS = {"n": "rows", "r2": "R²", "adj_r2": "adj. R²", "within_r2": "within R²"}
_STATISTICS |= {
    "sigma": "sigma",
    "mse": "MSE",
    "f": "F",
    "f_p": "p of F",
    "aic": "AIC",
    "bic": "BIC",
}
_SCORES = {"n": "rows", "mse": "MSE", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_LAST_ROW = 1_048_575


def write_workbook(
    equation: Equation, stream: BinaryIO, rows: Iterable[Sequence[Any]] | None = None
) -> None:
    """`rows` are the predictors' values to start from. By default there is one, of usual values."""
    printer = Excel(equation.model.spec.predictors)
    with workbook(stream) as book:
        _summary(Sheet(book, "Summary"), equation.model)
        _coefficients(Sheet(book, "Coefficients"), equation.model)
        _predict(book, equation, printer, rows)
        tables = Sheet(book, TABLES)
        tables.worksheet.set_column(0, 1, 24)
        for row in printer.table:
            tables.append(_exactly(printer, value) for value in row)


def _summary(sheet: Sheet, model: Model) -> None:
    sheet.worksheet.set_column(0, 3, 16)
    sheet.append([printable(summary.equation(model))], "bold")
    sheet.append([printable(summary.basis(model))])
    sheet.append()
    found = model.statistics
    for key, title in _STATISTICS.items():
        if not math.isnan(found.get(key, math.nan)):
            sheet.append([title, found[key]])
    if scores := [key for key in ("train", "test", "cv") if key in found]:
        sheet.append()
        sheet.append(["error", *scores], "bold")
        for key, title in _SCORES.items():
            sheet.append([title, *(found[score][key] for score in scores)])
    sheet.append()
    for note in notes_on(model):
        sheet.append([printable(note)])


def _coefficients(sheet: Sheet, model: Model) -> None:
    columns = model.coefficients()
    titles = {"se": "std. error", "low": "95% low", "high": "95% high"}
    sheet.worksheet.set_column(0, 0, min(max(map(len, ("term", *model.design.names))) + 2, 60))
    sheet.worksheet.set_column(1, len(columns), 14)
    sheet.append_header(["term", *(titles.get(key, key) for key in columns)])
    for row in zip(model.design.names, *(own.tolist() for own in columns.values()), strict=True):
        sheet.append(row)


def _predict(
    book: Any, equation: Equation, printer: Excel, rows: Iterable[Sequence[Any]] | None
) -> None:
    sheet, inputs = Sheet(book, "Predict"), cells(equation)
    (value,) = printer.print([equation.prediction])
    formulas = [f"IFERROR({value},NA())", *(step.text for step in printer.steps)]
    for place, cell in enumerate(inputs):
        # In a cell that is not set to text, Excel makes 7 of 007, and a date of 2024-03.
        style = {"font_color": "#0000ff", "num_format": "@" if cell.type == "text" else "General"}
        sheet.worksheet.set_column(place, place, 18, book.add_format(style))
        sheet.worksheet.data_validation(4, place, _LAST_ROW, place, _rule(printer, cell))
    result, working = (book.add_format(s) for s in ({"bold": True}, {"font_color": "#6b6b6b"}))
    sheet.worksheet.set_column(len(inputs), len(inputs), 18, result)
    if printer.steps:
        sheet.worksheet.set_column(len(inputs) + 1, len(inputs) + len(printer.steps), 10, working)
    sheet.append([f"Predict {printable(equation.label)}"], "bold")
    advice = "Type under each predictor. For more cases, copy the whole row down."
    sheet.append([f"{advice} #N/A means that the model has no answer."], "faint")
    sheet.append()
    steps = (f"step {n}" for n in range(1, len(formulas)))
    sheet.append_header([*equation.model.spec.predictors, "prediction", *steps])
    for row in [[cell.start for cell in inputs]] if rows is None else rows:
        own = str(sheet.rows + 1)
        sheet.append([*row, *(Formula(formula.replace(ROW, own)) for formula in formulas)])


def _rule(printer: Excel, cell: Cell) -> dict[str, Any]:
    """What Excel offers for a cell, and what it refuses."""
    if cell.levels:
        first = printer.stored([(level, None) for level in cell.levels])
        source = f"={TABLES}!$A${first}:$A${first + len(cell.levels) - 1}"
        return {"validate": "list", "source": source, "show_error": cell.type == "boolean"}
    if cell.type == "text":
        return {"validate": "any"}
    wanted = {
        "error_message": f"Type a {cell.type}, or leave it empty.",
        "input_message": cell.hint,
    }
    return {"validate": "decimal", "criteria": ">", "value": -1e307, **wanted}


def _exactly(printer: Excel, value: Any) -> Any:
    if not isinstance(value, float):
        return value
    is_plain = (text := printer.constant(value)) == f"{value:.15G}"
    return value if is_plain else Formula(text)
