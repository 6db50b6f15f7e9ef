"""An array on a device, as one that the kernels can work on."""

from typing import Any

from leastwise.arrays import Array, namespace
from leastwise.errors import DataError

_USABLE = (
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64"),
)


def usable_tensor(value: Any, name: str) -> Array:
    if hasattr(value, "detach"):
        value = _from_torch(value.detach(), name)
    xp, kind = namespace(value), str(value.dtype).removeprefix("torch.")
    if kind in ("uint16", "uint32", "uint64"):  # PyTorch has almost no operations for these
        value = xp.astype(value, xp.int64)
        if kind == "uint64" and (value < 0).any():
            raise DataError(f"{name} holds integers of 2^63 or more. Pass it as a NumPy array.")
    elif kind not in _USABLE:
        what = "complex numbers" if "complex" in kind else f"values of the type {kind}"
        raise DataError(f"{name} holds {what}. Convert it to real numbers, such as float32.")
    return value


def _from_torch(tensor: Any, name: str) -> Array:
    import torch

    if tensor.is_nested:
        raise DataError(f"{name} is a nested tensor. Stack its rows into a plain one.")
    if tensor.layout != torch.strided:
        raise DataError(f"{name} is a sparse tensor. Pass its .to_dense(), or a SciPy matrix.")
    if tensor.is_meta:
        raise DataError(f"{name} is on the meta device, which holds no values. Pass real ones.")
    try:
        torch.empty(0, dtype=torch.float64, device=tensor.device)
    except (TypeError, RuntimeError):  # sums need float64, which Apple's GPUs lack
        return tensor.cpu()
    return tensor
