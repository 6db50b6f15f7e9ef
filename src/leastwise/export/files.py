"""An export as a file, in the language that its suffix names."""

from collections.abc import Sequence
from pathlib import Path

from leastwise.errors import FileError, OptionError, listing, quote
from leastwise.export.equation import Equation
from leastwise.export.python import python
from leastwise.export.sql import sql
from leastwise.write.output import Output

SUFFIXES = (".sql", ".xlsx", ".py")


def write_export(
    equation: Equation,
    output: Output,
    table: str | Sequence[str] | None = None,
    dialect: str | None = None,
    column: str | None = None,
) -> None:
    if (suffix := Path(output.path).suffix.lower()) not in SUFFIXES:
        endings = listing(SUFFIXES, joint="or")
        raise FileError(f"Cannot export to {quote(output.path, 200)}. End it in {endings}.")
    if suffix != ".sql" and (table, dialect, column) != (None, None, None):
        raise OptionError("A table, a dialect and a column are for a .sql file.")
    with output.replacing(suffix) as stream:
        if suffix == ".sql":
            query = sql(equation, table or "data", dialect or "duckdb", column or "prediction")
            stream.write(f"{query}\n".encode())
        elif suffix == ".py":
            stream.write(python(equation).encode())
        else:
            from leastwise.export.workbook import write_workbook

            write_workbook(equation, stream)
