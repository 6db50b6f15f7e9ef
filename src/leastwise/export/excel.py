"""A model as a spreadsheet's formulas. An error, such as #N/A, is the unknown value."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from xlsxwriter.utility import xl_col_to_name

from leastwise.export.expression import Expression
from leastwise.export.printer import SIGNS, Printer

ROW = "\0"
"""In a formula, it stands for the number of the formula's own row."""
TABLES = "Tables"
_RENAMED = {"log": "LN", "floor": "INT"}
_AS_NAMED = ("abs", "sin", "cos", "exp", "sqrt", "log10", "trim", "lower")


class Excel(Printer):
    """A row has the predictors, the prediction, and then the steps."""

    spellings: ClassVar = {
        **{relation: f"({{0}}{sign}{{1}})" for relation, sign in SIGNS.items()},
        **{name: f"{_RENAMED.get(name, name.upper())}({{0}})" for name in (*_RENAMED, *_AS_NAMED)},
        "text ==": "EXACT({0},{1})",
        "text !=": "NOT(EXACT({0},{1}))",
        "log2": "LOG({0},2)",
        "log1p": "IF(ABS({0})<1E-5,{0}*(1-{0}/2),LN(1+{0}))",
        "expm1": "IF(ABS({0})<1E-5,{0}*(1+{0}/2),EXP({0})-1)",
        "power": "IF(AND({0}<0,{1}<>INT({1})),NA(),IF({1}=0,1,POWER({0},{1})))",
        "quotient": "({0}/{1})",
        "maximum": "MAX({0},{1})",
        "minimum": "MIN({0},{1})",
        "&": "IF(AND(IFERROR({0},TRUE),IFERROR({1},TRUE)),AND({0},{1}),FALSE)",
        "|": "IF(OR(IFERROR({0},FALSE),IFERROR({1},FALSE)),TRUE,OR({0},{1}))",
        "where": "IF({0},{1},{2})",
        "missing": "ISERROR({0})",
        "otherwise": "IFERROR({0},{1})",
        "unless": "IF(EXACT({0},{1}),NA(),{0})",
        "finite": "{0}",
        "replace": "SUBSTITUTE({0},{1},{2})",
        "first four": "LEFT({0},4)",
        "last four": "RIGHT({0},4)",
        "digits": "IF(EXACT(VALUE({0}),{0}),VALUE({0}),NA())",
        "number": 'IF({0}="",NA(),{0}+0)',
        "text": 'IF(ISLOGICAL({0}),IF({0},"true","false"),IF(ISBLANK({0}),NA(),{0}&""))',
        "date": 'IF({0}="",NA(),ROUND(({0}-25569)*86400000,0)/86400000)',
        "zoneless": "TRUE",
        "year": "YEAR({0}+25569)",
        "month": "MONTH({0}+25569)",
    }
    unknown = "NA()"
    most_repeated = 100
    longest = 4000  # of 8,192 characters, so that a row's number may grow

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__()
        self._columns = {name: place for place, name in enumerate(columns)}
        self.table: list[tuple[Any, Any]] = []
        """The rows of the sheet that the formulas look things up in."""
        self._starts: dict[tuple[tuple[Any, Any], ...], int] = {}

    def column(self, name: str) -> str:
        return f"{xl_col_to_name(self._columns[name])}{ROW}"

    def step_name(self, index: int) -> str:
        return f"{xl_col_to_name(len(self._columns) + 1 + index)}{ROW}"

    def text(self, text: str) -> str:
        if re.fullmatch(r"[-/., a-zA-Z0-9]{0,99}", text):
            return f'"{text}"'
        return f"{TABLES}!$A${self.stored([(text, None)])}"

    def number(self, number: float) -> str:
        """Excel reads 15 digits. Of a large number, which may be a centre, the rest matter too."""
        short = float(f"{number:.15g}")
        if short == number or abs(number) < 1000:
            return f"{number:.15G}"
        return f"({short:.15G}{number - short:+.15G})"

    def repeats(self, expression: Expression, place: int) -> int:
        # What is looked up gets a cell of its own, out of the way of array arithmetic.
        is_key = expression.op in ("lookup", "step", "step right")
        return 1000 if is_key else super().repeats(expression, place)

    def lookup(
        self, key: str, default: float, keys: tuple[Any, ...], values: tuple[float, ...]
    ) -> str:
        """MATCH would ignore case, and take a level's * for a wildcard."""
        start, own, found = self._ranges(keys, (default, *values))
        is_equal = f"EXACT({own},{key})" if isinstance(keys[0], str) else f"({own}={key})"
        return f"INDEX({found},1+SUMPRODUCT({is_equal}*(ROW({own})-ROW({TABLES}!$A${start}))))"

    def step(
        self, x: str, breaks: tuple[float, ...], values: tuple[float, ...], right: bool
    ) -> str:
        _, edges, found = self._ranges(breaks, values)
        return f"INDEX({found},1+SUMPRODUCT(--({edges}{'<' if right else '<='}{x})))"

    def stored(self, rows: Sequence[tuple[Any, Any]]) -> int:
        """The number of the first of these rows in the table."""
        if (key := tuple(rows)) not in self._starts:
            self._starts[key] = len(self.table) + 1
            self.table += [*rows, (None, None)]
        return self._starts[key]

    def _ranges(self, keys: Sequence[Any], values: Sequence[float]) -> tuple[int, str, str]:
        """The first value has no key."""
        start = self.stored([*zip((None, *keys), values, strict=True)])
        end = start + len(keys)
        return start, f"{TABLES}!$A${start + 1}:$A${end}", f"{TABLES}!$B${start}:$B${end}"
