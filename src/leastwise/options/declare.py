"""How an option is declared: its default, help, check and spelling on a command line."""

import inspect
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ParamSpec, Protocol, Self, TypeVar, cast

from leastwise.errors import OptionError, listing, quote, suggestion

P = ParamSpec("P")
T_co = TypeVar("T_co", covariant=True)

Check = Callable[[str, Any], Any]
"""From an option's name and a user's value to the value in its one form, or else an error."""


@dataclass(frozen=True)
class Option:
    help: str
    check: Check | None = None
    typed: Any = None
    """The type that the command parses it as. With None, the command lacks it."""
    spelling: str = ""
    """The command's word for its value or, for a switch, its flags if they are not the usual."""


def option(default: Any, *declaration: Any) -> Any:
    """A field of a dataclass of options. The declaration is that of `Option`."""
    return field(default=default, metadata={"option": Option(*declaration)})


@cache
def declared(options: type) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in fields(options) if f.metadata}


class Declared:
    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return cls(**cls.checked(given))

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """A user's keywords, each in its one form."""
        if not given:
            return {}
        known, checked = declared(cast("Any", cls)), {}
        for name, value in given.items():
            if name not in known:
                offer = suggestion(name, known, "options")
                raise TypeError(f"There is no option {quote(name)}. {offer}")
            check = known[name].check
            checked[name] = check(name, value) if check else value
        return checked


class TakesOptions(Protocol[P, T_co]):
    def __call__(self, data: Any, y: Any, *args: P.args, **options: P.kwargs) -> T_co: ...


def takes(options: Callable[P, Any]) -> Callable[[Callable[..., T_co]], TakesOptions[P, T_co]]:
    """Spell out a call's `**options`: in its signature and docstring, and to type checkers."""

    def shown(call: Any) -> Any:
        own, known = inspect.signature(call), declared(cast("Any", options))
        named = (each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD)
        more = inspect.signature(options).parameters
        call.__signature__ = own.replace(parameters=[*named, *(more[name] for name in known)])
        lines = (f"\n    {name}: {each.help}" for name, each in known.items())
        call.__doc__ = inspect.cleandoc(call.__doc__ or "") + "".join(lines)
        return call

    return shown


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def truth(name: str, value: Any) -> bool:
    if isinstance(value, str):  # "False" would be true
        raise OptionError(f"{name} must be True or False, not the text {quote(value)}.")
    return bool(value)


def text(name: str, value: Any) -> str:
    return str(value)


def whole(least: int, most: int) -> Check:
    def check(name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise OptionError(f"{name} must be a whole number, not {quote(value)}.")
        if not least <= int(value) <= most:
            raise OptionError(f"{name} must be from {least} to {most:,}, not {value}.")
        return int(value)

    return check


def one_of(choices: Collection[str]) -> Check:
    """In any letter case."""

    def check(name: str, value: Any) -> str:
        for choice in choices:
            if choice.lower() == str(value).lower():
                return choice
        known = listing(map(quote, choices), most=20, joint="or")
        raise OptionError(f"{name} must be {known}, not {quote(value)}.")

    return check


def several(name: str, value: Any) -> tuple[Any, ...]:
    """None, one value or many, as a tuple."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(value)
    return () if value is None else (value,)
