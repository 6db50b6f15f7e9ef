"""A model as a query for DuckDB, SQLite or PostgreSQL. NULL is the unknown value."""

import json
import math
import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, ClassVar

from leastwise.errors import OptionError, listing, quote
from leastwise.export.equation import Equation
from leastwise.export.expression import Expression
from leastwise.export.printer import SIGNS, Printer
from leastwise.read.labels import level_name

_BRANCHES = 64
"""A CASE tries its branches in turn, so more levels than this are searched as a tree."""
_MOST_STEPS = 1600
"""PostgreSQL allows a query 1,664 columns, and SQLite 2,000."""

# Outside its domain a function would stop the whole query, so there it gives NULL.
_STANDARD = {
    **{relation: f"({{0}} {sign} {{1}})" for relation, sign in SIGNS.items()},
    **{f"text {relation}": f"({{0}} {sign} {{1}})" for relation, sign in SIGNS.items()},
    **{name: f"{name}({{0}})" for name in ("abs", "sin", "cos", "floor", "trim", "lower")},
    "log": "CASE WHEN {0} > 0 THEN ln({0}) END",
    "log2": "CASE WHEN {0} > 0 THEN log2({0}) END",
    "log10": "CASE WHEN {0} > 0 THEN log10({0}) END",
    "log1p": "CASE WHEN abs({0}) < 1e-5 THEN {0} * (1 - {0} / 2) "
    "WHEN {0} > -1 THEN ln(1 + {0}) END",
    "exp": "CASE WHEN {0} < -708 THEN 0e0 WHEN {0} < 709 THEN exp({0}) END",
    "expm1": "CASE WHEN abs({0}) < 1e-5 THEN {0} * (1 + {0} / 2) WHEN {0} < -708 THEN -1e0 "
    "WHEN {0} < 709 THEN exp({0}) - 1 END",
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    "power": "CASE WHEN {0} > 0 OR {0} = 0 AND {1} >= 0 OR {0} < 0 AND {1} = floor({1}) "
    "THEN power({0}, {1}) END",
    "quotient": "({0} / NULLIF({1}, 0))",
    "maximum": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "minimum": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "&": "({0} AND {1})",
    "|": "({0} OR {1})",
    "where": "CASE {0} WHEN 1 = 1 THEN {1} WHEN 1 = 0 THEN {2} END",
    "missing": "({0} IS NULL)",
    "otherwise": "COALESCE({0}, {1})",
    "unless": "NULLIF({0}, {1})",
    "finite": "{0}",
    "replace": "replace({0}, {1}, {2})",
    "first four": "substr({0}, 1, 4)",
    "last four": "right({0}, 4)",
    "digits": "CASE WHEN {0} ~ '^[0-9]+$' THEN CAST({0} AS FLOAT8) END",
    "number": "NULLIF(CAST({0} AS FLOAT8), 'NaN')",
    "text": "CAST({0} AS TEXT)",
    **{
        part: f"CAST(extract({part} FROM DATE '1970-01-01' + CAST({{0}} AS INTEGER)) AS FLOAT8)"
        for part in ("year", "month")
    },
}


class Sql(Printer):
    unknown = "NULL"
    most_repeated = 400
    quote_mark = '"'
    character = "chr"
    by_code_point = ""
    """What makes text compare as it does in Python."""
    ignores_case = True
    """In the names of columns."""
    fence = ""
    """What keeps a stage from being copied into each place that uses it."""

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__()
        self._prefix = "step_"
        while any(column.lower().startswith(self._prefix) for column in columns):
            self._prefix += "_"

    def column(self, name: str) -> str:
        if "\0" in name or not name:
            raise OptionError(f"SQL cannot name {quote(name)}. Rename it.")
        mark = self.quote_mark
        return mark + name.replace(mark, mark * 2) + mark

    def text(self, text: str) -> str:
        # What a backslash means depends on a server's settings, and editors change line ends.
        parts = re.split(r"([\0-\x1f\x7f-\x9f\\])", text)
        spelled = [
            f"{self.character}({ord(part)})" if i % 2 else "'" + part.replace("'", "''") + "'"
            for i, part in enumerate(parts)
        ]
        return f"({' || '.join(spelled)})" if parts[1:] else spelled[0]

    def number(self, number: float) -> str:
        """With an exponent, since DuckDB takes 0.5 for a decimal and 2 for an integer."""
        return text if "e" in (text := repr(number)) else f"{text.removesuffix('.0')}e0"

    def step_name(self, index: int) -> str:
        return f"{self._prefix}{index + 1}"

    def repeats(self, expression: Expression, place: int) -> int:
        match expression.op, expression.args:
            case "lookup", (_, _, keys, _):
                return 2 if len(keys) <= _BRANCHES else 1000
            case "step" | "step right", (_, _, values):
                return len(values)
        return super().repeats(expression, place)

    def lookup(
        self, key: str, default: float, keys: tuple[Any, ...], values: tuple[float, ...]
    ) -> str:
        if len(keys) > _BRANCHES:
            return self._search(key, default, keys, values)
        pairs = zip(map(self.constant, keys), map(self.constant, values), strict=True)
        cases = " ".join(f"WHEN {own} THEN {value}" for own, value in pairs)
        rest = "" if math.isnan(default) else f" ELSE {self._default(key, default)}"
        return f"CASE {key} {cases}{rest} END"

    def _search(
        self, key: str, default: float, keys: tuple[Any, ...], values: tuple[float, ...]
    ) -> str:
        size = max(math.ceil(len(keys) / _BRANCHES), _BRANCHES)
        *lower, last = (
            (self._search if size > _BRANCHES else self._leaf)(
                key, default, keys[k : k + size], values[k : k + size]
            )
            for k in range(0, len(keys), size)
        )
        order = self.by_code_point * isinstance(keys[0], str)
        ends = (self.constant(end) + order for end in keys[size::size])
        below = (f"WHEN {key} < {end} THEN {own}" for end, own in zip(ends, lower, strict=True))
        return f"CASE {' '.join(below)} ELSE {last} END" if lower else last

    _leaf = lookup

    def _default(self, key: str, default: float) -> str:
        return f"CASE WHEN {key} IS NOT NULL THEN {self.constant(default)} END"

    def _json(self, keys: Sequence[Any], values: Sequence[float]) -> str:
        known = (None if math.isnan(value) else value for value in values)
        pairs = dict(zip(map(level_name, keys), known, strict=True))
        return "'" + json.dumps(pairs, ensure_ascii=False).replace("'", "''") + "'"

    def step(
        self, x: str, breaks: tuple[float, ...], values: tuple[float, ...], right: bool
    ) -> str:
        tests = [f"{'<=' if right else '<'} {self.constant(edge)}" for edge in breaks]
        pairs = zip([*tests, "IS NOT NULL"], map(self.constant, values), strict=True)
        return f"CASE {' '.join(f'WHEN {x} {test} THEN {value}' for test, value in pairs)} END"

    def query(self, value: str, name: str, table: str) -> str:
        if self.steps:  # in a subquery for each row, so that they are not among the columns
            stages, last = self._stages(None)
            value = f"(\n{stages}\nSELECT {value} FROM {last}\n)"
        return f"SELECT *, {value} AS {name}\nFROM {table}"

    def _stages(self, source: str | None) -> tuple[str, str]:
        """A WITH clause that works out the steps, and the name of the table that has them all."""
        tables, stage = [], attrgetter("stage")
        for n, steps in groupby(sorted(self.steps, key=stage), stage):
            columns = ",\n    ".join(
                ["*"] * bool(source) + [f"{s.text} AS {s.name}" for s in steps]
            )
            rows = f"\n  FROM {source}" if source else ""
            source = f"leastwise_stage_{n + 1}"
            tables.append(f"{source} AS (\n  SELECT {columns}{rows}{self.fence}\n)")
        return f"WITH {', '.join(tables)}", str(source)


class DuckDB(Sql):
    spellings: ClassVar = _STANDARD | {
        "date": "(epoch_us({0}) / 864e8)",
        "zoneless": "(typeof({0}) <> 'TIMESTAMP WITH TIME ZONE')",
    }

    def step_name(self, index: int) -> str:
        return f"leastwise_{super().step_name(index)}"  # beside the table's own columns

    def query(self, value: str, name: str, table: str) -> str:
        """A subquery for each row would be run as a join, which is slow and reorders the rows."""
        if not self.steps:
            return super().query(value, name, table)
        stages, last = self._stages(table)
        steps = ", ".join(step.name for step in self.steps)
        return f"{stages}\nSELECT * EXCLUDE ({steps}), {value} AS {name}\nFROM {last}"


class SQLite(Sql):
    spellings: ClassVar = _STANDARD | {
        # CAST alone would make 0 of an empty cell, or of a word.
        "number": "CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END",
        "date": "CASE typeof({0}) WHEN 'text' "
        "THEN round((julianday({0}) - 2440587.5) * 864e5) / 864e5 END",
        "zoneless": "({0} NOT GLOB '*:*[-+Zz]*')",
        "year": "CAST(strftime('%Y', {0} + 2440588) AS REAL)",
        "month": "CAST(strftime('%m', {0} + 2440588) AS REAL)",
        "last four": "substr({0}, -4)",
        "digits": "CASE WHEN {0} NOT GLOB '*[^0-9]*' THEN CAST({0} AS REAL) END",
    }
    quote_mark = "`"  # it would take an unknown name in double quotes for a text
    character = "char"
    fence = " LIMIT -1 OFFSET 0"
    deepest = 10  # its parser has a stack of 100, and a CASE takes 6

    def _leaf(
        self, key: str, default: float, keys: tuple[Any, ...], values: tuple[float, ...]
    ) -> str:
        """As one constant: the time to prepare a query grows as the square of their number."""
        own = "key" if isinstance(keys[0], str) else "CAST(key AS REAL)"
        found = f"(SELECT value FROM json_each({self._json(keys, values)}) WHERE {own} = {key})"
        return f"COALESCE({found}, {self._default(key, default)})"


class PostgreSQL(Sql):
    by_code_point = ' COLLATE "C"'
    spellings: ClassVar = _STANDARD | {
        **{f"text {name}": f'({{0}} {sign} {{1}} COLLATE "C")' for name, sign in SIGNS.items()},
        "log2": "CASE WHEN {0} > 0 THEN CAST(log(2, CAST({0} AS NUMERIC)) AS FLOAT8) END",
        "date": "(CAST(extract(epoch FROM {0}) * 1000000 AS FLOAT8) / 864e8)",
        "zoneless": "(pg_typeof({0}) <> CAST('timestamptz' AS REGTYPE))",
    }
    unknown = "CAST(NULL AS FLOAT8)"
    ignores_case = False
    fence = " OFFSET 0"

    def number(self, number: float) -> str:
        return repr(number)

    def _search(
        self, key: str, default: float, keys: tuple[Any, ...], values: tuple[float, ...]
    ) -> str:
        """As one constant where it can, since the server would compile each branch of a CASE."""
        if not all(isinstance(k, str) or (k.is_integer() and abs(k) < 1e15) for k in keys):
            return super()._search(key, default, keys, values)
        table = "E" + self._json(keys, values).replace("\\", "\\\\")
        text = key if isinstance(keys[0], str) else f"CAST(CAST({key} AS FLOAT8) + 0 AS TEXT)"
        found = f"CAST(CAST({table} AS JSONB) ->> {text} AS FLOAT8)"
        return f"COALESCE({found}, {self._default(key, default)})"


DIALECTS: dict[str, type[Sql]] = {"duckdb": DuckDB, "sqlite": SQLite}
DIALECTS |= {"postgresql": PostgreSQL, "postgres": PostgreSQL}


def sql(equation: Equation, table: str | Sequence[str], dialect: str, column: str) -> str:
    """`table` is a name with dots between its parts, or those parts."""
    if (language := DIALECTS.get(str(dialect).lower())) is None:
        raise OptionError(f"The dialect is duckdb, sqlite or postgresql, not {quote(dialect)}.")
    printer = language(predictors := equation.model.spec.predictors)
    _require_distinct([*predictors, column], language.ignores_case)
    (value,) = printer.print([equation.prediction])
    if len(printer.steps) > _MOST_STEPS and language is not DuckDB:
        raise OptionError(
            f"This model needs {len(printer.steps):,} working columns in SQL, and the limit is "
            f"{_MOST_STEPS:,}. Use fewer terms, DuckDB, or a Python file."
        )
    parts = table.split(".") if isinstance(table, str) else table
    return printer.query(value, printer.column(column), ".".join(map(printer.column, parts)))


def _require_distinct(names: Sequence[str], ignores_case: bool) -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        key = name.encode().lower() if ignores_case else name.encode()[:63]
        if key in seen:
            raise OptionError(
                f"The database would take {listing(map(quote, (seen[key], name)))} for one column. "
                "Rename a predictor, or name the result with --column (column= in Python)."
            )
        seen[key] = name
