import platform

import pytest

from leastwise.moments import engine
from leastwise.moments.compiled import machine


@pytest.fixture(params=["numpy", "compiled", "AVX2", "generic"])
def kernels(request, monkeypatch):
    """Also the kernels that lesser processors would get."""
    monkeypatch.setattr(engine, "LARGE", float("inf") if request.param == "numpy" else 0)
    if request.param == "AVX2":
        if not {"+avx2", "+fma"} <= set(machine.processor().features.split(",")):
            pytest.skip("this processor has no AVX2")
        monkeypatch.setattr(machine, "processor", lambda: machine.Processor("x86-64", "+avx2,+fma"))
    elif request.param == "generic":
        name = "x86-64" if platform.machine() in ("x86_64", "AMD64") else "generic"
        monkeypatch.setattr(machine, "processor", lambda: machine.Processor(name, ""))
