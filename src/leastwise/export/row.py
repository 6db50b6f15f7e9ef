"""`Row`: a formula's expressions on one row of symbols, read as the training rows were."""

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np

from leastwise.design.evaluate import Evaluator
from leastwise.design.spec import Spec
from leastwise.export.dates import calendar_part, instant, period_start
from leastwise.export.expression import UNKNOWN, Value, lookup, operation, otherwise
from leastwise.formula.syntax import Node
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch
from leastwise.read.cells.words import looks_like_date, missing_codes, missing_words
from leastwise.read.cells.zones import parse_date
from leastwise.transforms.dates import Calendar
from leastwise.transforms.primitives import compare, is_missing

_TRUTHS = {"true": 1, "1": 1, "1.0": 1, "false": 0, "0": 0, "0.0": 0}
_LOADED_AS_TRUTHS = (("yes", "no"), ("t", "f"))
"""DuckDB loads a file's column of such words as booleans."""


class Row(Evaluator):
    def __init__(
        self, spec: Spec, reading: Reading, words: Mapping[str, Set[str]], filled: bool
    ) -> None:
        """`words` has the levels of each column that is read as text."""
        super().__init__(Batch({}, 1), spec.learned, None, (filled and spec.fills) or {})
        self._kinds, self._reading, self._words_of = spec.kinds, reading, words

    def __call__(self, node: Node) -> Any:
        if node.op == "call" and node.value in Calendar.names:
            days, zone = node.args
            return calendar_part(str(node.value), self(days), str(zone.value) or None)
        with np.errstate(all="ignore"):
            return super().__call__(node)

    def column(self, name: str) -> Value:
        if self._kinds[name].type == "text":
            return period_start(self.text(name))
        return otherwise(self._number(name), self.fills.get(name, UNKNOWN))

    def lacks(self, column: str) -> Value:
        return is_missing(self.text(column) if column in self._words_of else self._number(column))

    def compared(self, node: Node) -> Value:
        if not all(map(self._is_text, node.args)):
            return compare(node.op, *map(self, node.args))
        sides = (arg.value if arg.op == "text" else self.text(str(arg.value)) for arg in node.args)
        return operation(f"text {node.op}", *sides)

    def text(self, name: str) -> Value:
        text, known = operation("text", name), self._words_of[name]
        if all(w == w.strip() and "  " not in w for w in known):  # Excel trims between words too
            text = operation("trim", text)
        for word in dict.fromkeys(missing_words(self._reading)):
            if word not in known:
                text = operation("unless", text, word)
        spelled = {word.lower(): word for word in known}
        if len(spelled) == len(known) and not any("true" in w or "false" in w for w in spelled):
            for pair in filter(set(spelled).issuperset, _LOADED_AS_TRUTHS):
                for truth, word in zip(("true", "false"), pair, strict=True):
                    text = operation("replace", text, truth, spelled[word])
        if not self._reading.fold_case:
            return text
        # A database may know the capitals of English alone.
        for letter in sorted({c for word in known for c in word if not c.isascii()}):
            if (capital := letter.upper()) != letter and capital.lower() == letter:
                text = operation("replace", text, capital, letter)
        return operation("lower", text)

    def _is_text(self, node: Node) -> bool:
        is_column = node.op == "name"
        return self._kinds[str(node.value)].type == "text" if is_column else node.op == "text"

    def _number(self, name: str) -> Value:
        kind, codes = self._kinds[name], missing_codes(self._reading)
        if kind.type == "boolean":
            word = operation("lower", operation("trim", operation("text", name)))
            return lookup(word, _TRUTHS, _TRUTHS.values(), UNKNOWN)
        value = instant(name, kind.zone) if kind.type == "date" else operation("number", name)
        for code in codes:
            if kind.type != "date":
                with suppress(ValueError):
                    value = operation("unless", value, float(code))
            elif looks_like_date(code) and (day := parse_date(code, kind.zone)) is not None:
                value = operation("unless", value, day)
        return value
