"""A saved model's file: strict JSON, with a format version and a checksum."""

import hashlib
import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import msgspec
import numpy as np

from leastwise.errors import FileError, quote
from leastwise.model.migrations import FORMAT, migrated
from leastwise.model.record import Model
from leastwise.model.schema import MODEL

if TYPE_CHECKING:
    from leastwise.model.groups import GroupModels

Saved: TypeAlias = "Model | tuple[GroupModels, ...]"
"""One model or, for each of some targets, a model for each group."""

_TYPES = {"f": "float64", "i": "int64", "u": "uint64", "b": "bool", "O": "object"}


def as_document(model: Saved) -> dict[str, Any]:
    """In the saved form, but with its arrays still arrays."""
    if isinstance(model, tuple):
        from leastwise.model.group_schema import GROUP_MODELS

        return {"targets": [*map(GROUP_MODELS.write, model)]}
    return dict(MODEL.write(model))


def from_document(version: int, document: dict[str, Any], shown: str) -> Any:
    if version > FORMAT:
        raise FileError(
            f"{shown} has the newer format {version}, and this leastwise reads up to {FORMAT}. "
            "Upgrade leastwise."
        )
    if "targets" in document:
        from leastwise.model.group_schema import GROUP_MODELS

        return tuple(map(GROUP_MODELS.read, document["targets"]))
    return MODEL.read(migrated(document, version))


def as_json(model: Saved) -> str:
    body = msgspec.to_builtins(as_document(model), enc_hook=_array_as_json, str_keys=True)
    body = _mapped(body, _spelled)
    whole = {"leastwise_format": FORMAT, "sha256": _checksum(body), "model": body}
    return json.dumps(whole, allow_nan=False) + "\n"


def load(file: str | os.PathLike[str] | IO[Any]) -> Any:
    is_path = isinstance(file, str | os.PathLike)
    shown = quote(file if is_path else getattr(file, "name", "the open file"), 200)
    try:
        whole = json.loads(Path(file).expanduser().read_bytes() if is_path else file.read())  # type: ignore[arg-type, union-attr]
    except OSError as error:
        raise FileError(f"Cannot open the model {shown}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise FileError(
            f"{shown} is damaged, or is not a saved model: it is not valid JSON. Save it again."
        ) from error
    version = whole.get("leastwise_format") if isinstance(whole, dict) else None
    if type(version) is not int or version < 1:
        raise FileError(f"{shown} is not a saved leastwise model. Make one with fit --save.")
    try:
        if version <= FORMAT and _checksum(whole["model"]) != whole["sha256"]:
            raise ValueError("the checksum differs")
        return from_document(version, whole.get("model"), shown)
    except FileError:
        raise
    except (
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        OverflowError,
        RecursionError,
    ) as error:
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
