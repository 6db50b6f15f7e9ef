"""What leastwise raises, and the pieces that its messages share."""

import sys
import warnings
from collections.abc import Iterable

_NOT_THE_USERS = ("leastwise.", "IPython.", "concurrent.", "contextlib")


class LeastwiseError(ValueError):
    """Bad input. The message says what happened, where, and what to do."""

    def _render_traceback_(self) -> list[str]:
        """For a notebook: the user's own lines and the message, without our frames between."""
        import traceback

        frames = [
            (frame, line)
            for frame, line in traceback.walk_tb(self.__traceback__)
            if not frame.f_globals.get("__name__", "").startswith(_NOT_THE_USERS)
        ]
        lines = traceback.StackSummary.extract(iter(frames)).format()
        return [*map(str.rstrip, lines), f"{type(self).__name__}: {self}"]


class DataError(LeastwiseError):
    """The rows cannot be read, fitted or predicted as they are."""


class FormulaError(LeastwiseError):
    """A formula, condition or hypothesis is malformed, or names something unknown."""


class OptionError(LeastwiseError):
    """An option has a bad value, or does not go with another."""


class FileError(LeastwiseError):
    """A saved model cannot be opened, or an output cannot be written."""


class NotFinite(Exception):
    """Some work met a NaN or an infinity. Whoever gave it the rows finds out why."""


class LeastwiseWarning(UserWarning):
    """A result that stands, but deserves a second look."""


class ExtrapolationWarning(LeastwiseWarning):
    """A prediction for a value outside the training range."""


def warn(message: str, category: type[Warning] = LeastwiseWarning) -> None:
    """Warn at the user's own line."""
    frame, depth = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("leastwise."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that a terminal cannot obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def reason_for(error: BaseException) -> str:
    """The first line of what a library says, since the rest is about its own workings."""
    return printable(str(error).partition("\n")[0])


def quote(text: object, longest: int = 60) -> str:
    """A user's name or cell, safe and short enough for a message."""
    text = str(text)
    return f"'{printable(text if len(text) <= longest else text[: longest - 1] + '…')}'"


def listing(items: Iterable[str], most: int = 8, joint: str = "and") -> str:
    """'a, b and c', cut short when there are many."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: float, noun: str) -> str:
    """'1 row', '2,000 rows'."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str], noun: str) -> str:
    """A sentence that offers the nearest of the known names, or else lists them."""
    from difflib import get_close_matches

    folded = {other.casefold(): other for other in known}
    if near := get_close_matches(name.casefold()[:200], folded, n=1):
        return f"Did you mean {quote(folded[near[0]])}?"
    return f"The {noun} are {listing(map(quote, folded.values()))}."


def option(name: str, value: object = True) -> str:
    """An option as the command spells it, and as Python does."""
    flag = "--" + name.replace("_", "-")
    if value is not True:
        word = str(value)
        joint = "=" if word.startswith("-") else " "
        flag += joint + (word if word.lstrip("-").replace(".", "0").isalnum() else quote(word))
    return f"{flag} ({name}={value!r} in Python)"
