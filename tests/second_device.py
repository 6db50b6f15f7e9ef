"""A second PyTorch device for machines that have none, which counts what it is asked to do.

Its tensors hold their values on the CPU, but keep CUDA's rules: they have no NumPy view, and they
do not mix with tensors on the host. It shows what is right and how much moves, but not how fast.
"""

from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
DEVICE = torch.device("meta")

_INDEXING = {aten.index, aten.index_put, aten.index_put_}
_SUBSCRIPTS = torch.Tensor.__getitem__, torch.Tensor.__setitem__
_PRODUCTS = {aten.mm, aten.mv, aten.bmm, aten.dot}
_ANSWERING = {
    *(aten._local_scalar_dense, aten.equal, aten.nonzero, aten.bincount, aten.masked_select),
    *(aten._unique2, aten.unique_consecutive, aten.repeat_interleave),
}
"""Their result, or its size, is not known until the device has caught up."""


@dataclass
class Cost:
    operations: int = 0
    waits: int = 0
    bytes: int = 0
    """Copied in either direction."""
    largest: int = 0
    """The cells of the largest tensor that was made."""


class Remote(torch.Tensor):
    is_meta = False
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, held.shape, dtype=held.dtype, device=DEVICE, **layout
        )
        self.held = held
        return self

    def __repr__(self):
        return f"Remote({self.held})"

    def numpy(self, **options):
        raise TypeError("A tensor on a device has no NumPy view.")

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise RuntimeError("The second device is not switched on, or not in this thread.")


class SecondDevice(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.cost, self.has_float64 = Cost(), True

    def __call__(self, array):
        """A copy of a NumPy array or a tensor on this device, at no cost."""
        return Remote(array.clone() if torch.is_tensor(array) else torch.tensor(array))

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # or PyTorch would spend seconds importing its compiler

    def cost_of(self, job):
        self.cost = Cost()
        job()
        return self.cost

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        has_remote, target = Remote in map(type, tensors), kwargs.get("device")
        if not has_remote and target != DEVICE:
            return operation(*args, **kwargs)
        stays = target in (None, DEVICE)
        self._account(operation, args, tensors, stays)
        own_args, own_kwargs = tree_map_only(Remote, lambda each: each.held, (args, kwargs))
        result = operation(*own_args, **own_kwargs | ({"device": "cpu"} if target else {}))
        if torch.is_tensor(result) and not (operation.is_view or operation._schema.is_mutable):
            self.cost.largest = max(self.cost.largest, result.numel())
        if torch.Tag.inplace_view in operation.tags:
            with no_dispatch():
                operation(*args, **kwargs)
        if operation._schema.is_mutable:
            return kwargs.get("out", args[0])
        return tree_map_only(torch.Tensor, self._kept, result) if stays else result

    def _kept(self, result):
        if result.dtype == torch.float64 and not self.has_float64:
            raise TypeError("This device has no float64.")
        return Remote(result)

    def _account(self, operation, args, tensors, stays):
        family = operation.overloadpacket
        local = [tensor for tensor in tensors if type(tensor) is not Remote]
        if not stays or (family is aten.copy_ and type(args[0]) is not Remote):
            self._copy(tensors[0], waits=True)
            return
        is_indexed = family in _INDEXING and type(args[0]) is Remote
        if is_indexed:  # its indices alone may come from the host
            local_indices = [i for i in args[1] if i is not None and type(i) is not Remote]
            local = [each for each in local if not any(each is i for i in local_indices)]
            for indices in local_indices:
                self._copy(indices, waits=False)
            self.cost.waits += any(i is not None and i.dtype == torch.bool for i in args[1])
        if local and family in (aten._to_copy, aten.copy_):
            self._copy(local[0], waits=False)
        elif any(tensor.ndim for tensor in local):
            raise RuntimeError(f"{operation} was given tensors on two devices.")
        elif not (operation.is_view or family in (aten.empty, aten._unsafe_view)):
            self.cost.operations += 1
            self.cost.waits += family in _ANSWERING
        if family in _PRODUCTS and not tensors[0].dtype.is_floating_point:
            raise RuntimeError("This device multiplies no matrices of integers.")
        is_weighted = family is aten.bincount and len(tensors) > 1
        if is_weighted and torch.are_deterministic_algorithms_enabled():
            raise RuntimeError("A weighted bincount is not deterministic.")

    def _copy(self, tensor, waits):
        self.cost.bytes += tensor.numel() * tensor.element_size()
        self.cost.waits += waits


class _Uploads(TorchFunctionMode):
    """PyTorch turns lists, numbers and NumPy arrays into tensors without dispatching."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.asarray, torch.as_tensor, torch.tensor):
            if kwargs.get("device") == DEVICE and not torch.is_tensor(args[0]):
                return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        elif function in _SUBSCRIPTS and type(args[0]) is Remote:
            args = _with_tensors(*args)
        return function(*args, **kwargs)


def _with_tensors(remote, key, *values):
    def index(part):
        return torch.tensor(part) if type(part).__name__ in ("list", "ndarray") else part

    def value(given):
        is_number = isinstance(given, int | float)
        return Remote(torch.tensor(given, dtype=remote.dtype)) if is_number else given

    return remote, (*map(index, key),) if type(key) is tuple else index(key), *map(value, values)


@contextmanager
def switched_on():
    with _Uploads(), SecondDevice() as device:
        yield device
