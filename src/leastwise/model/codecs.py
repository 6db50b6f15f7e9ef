"""The words that the schema is written in. Each turns a value into its saved form, and back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np


class Codec(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]
    keys: Any = None
    """The keys that it writes, nested, for the test that guards the format's number."""


class Renamed(NamedTuple):
    """For a key that is not the name of the attribute that it holds."""

    attribute: str
    codec: Any


def codec(form: Any) -> Codec:
    """A type stands for itself: numbers and text, and tuples and dicts of them."""
    if isinstance(form, Codec):
        return form
    return Codec(lambda value: value, lambda saved: msgspec.convert(saved, form, strict=False))


def record(make: Callable[..., Any], /, **forms: Any) -> Codec:
    """An object, saved by these keys. One that an older file lacks takes its default."""
    named = {
        k: form if isinstance(form, Renamed) else Renamed(k, form) for k, form in forms.items()
    }
    fields = [(key, attribute, codec(form)) for key, (attribute, form) in named.items()]
    return Codec(
        lambda value: {key: each.write(getattr(value, name)) for key, name, each in fields},
        lambda saved: make(**{name: each.read(saved[k]) for k, name, each in fields if k in saved}),
        {key: each.keys for key, _, each in fields},
    )


def maybe(inner: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else inner.write(value),
        lambda saved: None if saved is None else inner.read(saved),
        inner.keys,
    )


def many(inner: Codec) -> Codec:
    return Codec(
        lambda values: [*map(inner.write, values)],
        lambda saved: tuple(map(inner.read, saved)),
        inner.keys,
    )


def keyed(key: type, inner: Codec) -> Codec:
    return Codec(
        lambda values: {str(name): inner.write(value) for name, value in values.items()},
        lambda saved: {key(name): inner.read(value) for name, value in saved.items()},
        inner.keys,
    )


def _array(saved: Any) -> Any:
    if isinstance(saved, np.ndarray):
        return saved
    if saved["type"] not in ("float64", "int64", "uint64", "bool", "object"):
        raise ValueError("an unknown type of array")
    return np.array(saved["values"], saved["type"]).reshape(saved["shape"])


ARRAY = Codec(lambda array: array, _array)
FLOAT, INT = Codec(float, float), Codec(int, int)
