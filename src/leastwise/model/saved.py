"""The saved form of a model: strict JSON, with a format version and a checksum."""

import hashlib
import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from leastwise.atomic import replacing
from leastwise.errors import FileError, quote
from leastwise.model.record import Model

FORMAT = 2
"""Raise this whenever a field of a saved record changes. A new field's default fills it in older
files; any other change needs a migration in `load`."""

_TYPES = {"f": "float64", "i": "int64", "u": "uint64", "b": "bool", "O": "object"}


def save(model: Model, path: str | os.PathLike[str]) -> None:
    body = _mapped(msgspec.to_builtins(model, enc_hook=_array_as_json, str_keys=True), _spelled)
    document = {"leastwise_format": FORMAT, "sha256": _checksum(body), "model": body}
    with replacing(path) as stream:
        stream.write(json.dumps(document, allow_nan=False).encode() + b"\n")


def load(path: str | os.PathLike[str]) -> Model:
    shown = quote(path, 200)
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise FileError(f"Cannot open the model {shown}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise FileError(
            f"{shown} is damaged, or is not a saved model: it is not valid JSON. Save it again."
        ) from error
    version = document.get("leastwise_format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise FileError(f"{shown} is not a saved leastwise model. Make one with fit --save.")
    if version > FORMAT:
        raise FileError(
            f"{shown} has the newer format {version}, and this leastwise reads up to {FORMAT}. "
            "Upgrade leastwise."
        )
    try:
        if _checksum(document["model"]) != document["sha256"]:
            raise ValueError("the checksum differs")
        body = document["model"]
        return msgspec.convert(body, Model, strict=False, str_keys=True, dec_hook=_array_from_json)
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise FileError(
            f"The model {shown} is damaged: it has changed since it was saved. Save it again."
        ) from error


def _checksum(body: Any) -> str:
    """Of the content, so that a tool may lay the JSON out differently, or write 1.0 as 1."""
    floated = _mapped(body, lambda leaf: float(leaf) if type(leaf) is int else leaf)
    return hashlib.sha256(msgspec.json.encode(floated, order="sorted")).hexdigest()


def _spelled(leaf: Any) -> Any:
    """JSON has no NaN or infinity, so they become the strings that `float` reads."""
    return str(leaf) if isinstance(leaf, float) and not math.isfinite(leaf) else leaf


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """With each leaf changed, but for finite floats, which are nearly all of them."""
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [i if type(i) is float and math.isfinite(i) else _mapped(i, change) for i in value]
    return change(value)


def _array_as_json(array: Any) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    kind = _TYPES[array.dtype.kind]
    return {"type": kind, "shape": array.shape, "values": array.ravel().tolist()}


def _array_from_json(kind: type, value: Any) -> Any:
    if value["type"] not in _TYPES.values():
        raise ValueError("an unknown type of array")
    return np.array(value["values"], value["type"]).reshape(value["shape"])
