"""Compile a kernel for this processor when it is first called, or load it from the cache."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from leastwise.moments import lanes, twofold
from leastwise.moments.compiled import cache as disk
from leastwise.moments.compiled.language import written


class Processor(NamedTuple):
    name: str
    features: str
    """As LLVM lists them: '+avx2,-avx512f,...'."""

    @property
    def lanes(self) -> int:
        """The float64s in a vector."""
        return 8 if "+avx512f" in self.features else 4 if "+avx" in self.features else 2

    @property
    def fuses(self) -> bool:
        """Whether it has a fused multiply-add. Without, each takes a slow call to a library."""
        return "+fma" in self.features or platform.machine() not in ("x86_64", "AMD64")

    @property
    def registers(self) -> int:
        return 32 if "+avx512f" in self.features or "+neon" in self.features else 16


@cache
def processor() -> Processor:
    try:
        return Processor(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    except RuntimeError:
        return Processor("generic", "")


_lock = threading.Lock()
_loaded: dict[tuple[Any, ...], tuple[Callable[..., None], Any]] = {}
"""Each kernel, with the engine that owns its memory."""

if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM halfway through a job
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def run(kernel: Callable[..., None], settings: tuple[Any, ...], *arguments: Any) -> None:
    """Call `kernel(processor, *settings, *arguments)`, without the GIL.

    An argument is an integer; or a contiguous array, passed as its address; or None, passed as 0.
    """
    key = (kernel, processor(), *settings)
    if key not in _loaded:
        with _lock:
            if key not in _loaded:
                _loaded[key] = _load(kernel, processor(), settings, len(arguments))
    _loaded[key][0](*[a.ctypes.data if isinstance(a, np.ndarray) else a or 0 for a in arguments])


def _load(
    kernel: Callable[..., None], cpu: Processor, settings: tuple[Any, ...], count: int
) -> tuple[Callable[..., None], Any]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple = llvm.get_process_triple()
    machine = llvm.Target.from_triple(triple).create_target_machine(*cpu, jit=True)
    versions = llvmlite.__version__, llvm.llvm_version_info, _digest(kernel.__module__)
    key = repr((kernel.__qualname__, settings, triple, cpu, versions))
    if (code := disk.read(key)) is None:
        code = _compile(written(kernel, cpu, *settings), machine)
        disk.write(key, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * count)
    return prototype(engine.get_function_address("kernel")), engine


def _compile(source: str, machine: Any) -> bytes:
    """The kernels are vectorised and unrolled as written, so they need few of LLVM's passes."""
    module = llvm.parse_assembly(source, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return machine.emit_object(module)  # type: ignore[no-any-return]


@cache
def _digest(module: str) -> str:
    """Of all the source that a kernel in this module is written with."""
    others = [Path(str(each.__file__)) for each in (lanes, twofold, sys.modules[module])]
    files = [*sorted(Path(__file__).parent.glob("*.py")), *others]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
