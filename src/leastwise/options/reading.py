"""The options that say how data is read."""

import codecs
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from leastwise.errors import OptionError, quote
from leastwise.options.declare import Declared, one_of, option, optional, several, text, truth


def _spellings(name: str, value: Any) -> tuple[str, ...]:
    """A number is spelled as a file would spell it: -99, not -99.0."""
    if isinstance(value, Mapping):
        raise OptionError(f"{name} holds for every column, so give a list like [-99], not a dict.")
    return tuple(
        str(each).removesuffix(".0") if isinstance(each, numbers.Real) else str(each)
        for each in several(name, value)
    )


def _encoding(name: str, value: Any) -> str:
    try:
        "".encode(value)  # unlike a lookup, this refuses codecs that are not of text
    except (LookupError, TypeError, ValueError):
        raise OptionError(
            f"There is no encoding {quote(value)}. Name one like utf-8, cp1252 or shift_jis."
        ) from None
    return codecs.lookup(value).name


@dataclass(frozen=True, kw_only=True)
class FileOptions(Declared):
    """`sheet`, `header`, `encoding` and `fold_case` are for files only."""

    na: Any = option(
        (),
        "More spellings of missing. 'none' says that no value is a code for missing.",
        _spellings,
        list[str],
        "VALUE",
    )
    all_rows: bool = option(
        False, "Take every row as data, even one that looks like a total.", truth, bool
    )
    sheet: str | None = option(None, "The sheet of a workbook.", optional(text), str, "NAME")
    header: bool = option(
        True, "With no header, the columns are called x1, x2 and so on.", truth, bool
    )
    encoding: str | None = option(
        None, "The encoding of a text file, like cp1251.", optional(_encoding), str, "NAME"
    )
    decimal: Literal[".", ","] | None = option(
        None,
        "The decimal mark, where a file leaves it unclear.",
        optional(one_of(".,")),
        str,
        ".|,",
    )
    day_first: bool | None = option(
        None, "How to read 01/02/2024.", optional(truth), bool, "--day-first/--month-first"
    )
    fold_case: bool | None = option(
        None, "Whether West is the level west.", optional(truth), bool, "--fold-case/--keep-case"
    )


@dataclass(frozen=True, kw_only=True)
class Reading(FileOptions):
    """How to read one source: the user's options, and what the call knows."""

    columns: tuple[str, ...] = ()
    """Names that the formula or the model mentions. A row that holds them is the header."""
    every_row: bool = False
    """Whether each row gets a result, as in prediction, so that none may be left out."""

    @property
    def keeps_totals(self) -> bool:
        return self.all_rows or self.every_row


class Typed(dict[str, list[str]]):
    """Values typed on a command line, which are read as a file's cells are."""
