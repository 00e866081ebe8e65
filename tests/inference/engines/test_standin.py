"""The stand-in is only worth anything if it has the real libraries' names, and notices misuse."""

import enum
import inspect
import json
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

from tests.inference.fixtures import needs
from tests.inference.standin import Machine


def public_names(owner, path=()):
    """Each public name's path, with its parameters if it is a function."""
    members = owner.__members__ if isinstance(owner, enum.EnumMeta) else vars(owner)
    for name, value in members.items():
        if not name.startswith("_"):
            parameters = list(inspect.signature(value).parameters) if inspect.isfunction(value) else []
            yield (*path, name), [parameter for parameter in parameters if parameter != "self"]
            if inspect.isclass(value):
                yield from public_names(value, (*path, name))


def look_up(module, path):
    for name in path:
        module = getattr(module, name)
    return module


def test_names_and_parameters_are_tensorrt_rtx_s():
    needs("tensorrt_rtx", "tensorrt-rtx")
    import tensorrt_rtx

    names = dict(public_names(Machine().tensorrt))
    assert ("IExecutionContext", "execute_async_v3") in names
    for path, parameters in names.items():
        real = look_up(tensorrt_rtx, path)
        for parameter in parameters:
            assert re.search(rf"\b{parameter}: ", real.__doc__), (path, parameter)


def test_names_and_parameters_are_tensorrt_10_s():
    needs("tensorrt_stubs", "tensorrt-stubs")
    stubs = metadata.distribution("tensorrt-stubs").locate_file("tensorrt_bindings/tensorrt.pyi")
    text = stubs.read_text(encoding="utf-8")  # Searched as text, since it is not all valid Python.
    for path, parameters in public_names(Machine().tensorrt):
        scope = text
        for depth, name in enumerate(path):
            indent = "    " * depth
            blocks = re.findall(
                rf"(?m)^{indent}(?:class |def )?{name}[:(].*\n(?:(?:{indent} .*|\s*)\n)*", scope
            )
            assert blocks, path
            scope = "".join(blocks)
        for parameter in parameters:
            assert re.search(rf"def {path[-1]}\(.*\b{parameter}: ", scope), (path, parameter)


_CHECK_PYCUDA = r"""
import functools, json, re, sys
import pycuda.driver as driver

for path, parameters in json.load(sys.stdin):
    real = functools.reduce(getattr, path, driver)
    if path[0].startswith(("memcpy", "memset", "pagelocked")):
        assert re.findall(r"\((?:object|int)\)(\w+)", real.__doc__)[: len(parameters)] == parameters, path
assert issubclass(driver.MemoryError, driver.Error)
assert hasattr(driver.DeviceAllocation, "__int__")
"""


def test_names_and_parameters_are_pycuda_s(tmp_path):
    """With no driver, PyCUDA imports only beside a stub of one: .ci/run takes both from conda-forge."""
    python, environment = sys.executable, dict(os.environ)
    prefix = Path(os.environ.get("EDGE_MOT_PYCUDA_PREFIX", Path(sys.prefix) / "pycuda"))
    if stub := next(prefix.glob("targets/*/lib/stubs/libcuda.so"), None):
        (tmp_path / "libcuda.so.1").symlink_to(stub)
        python, environment["LD_LIBRARY_PATH"] = prefix / "bin" / "python", str(tmp_path)
    else:
        needs("pycuda", "pycuda")
    names = dict(public_names(Machine().cuda))
    assert ("Device", "retain_primary_context") in names
    listed = json.dumps(list(names.items()))
    subprocess.run([python, "-c", _CHECK_PYCUDA], input=listed, text=True, env=environment, check=True)


def test_misuse_is_noticed():
    machine = Machine()
    cuda = machine.cuda
    device = cuda.Device(0)
    memory = cuda.mem_alloc(4)
    device.retain_primary_context().push()
    stream = cuda.Stream(1)
    cuda.memcpy_htod_async(memory, np.ones(4, np.uint8), stream)
    assert machine.memory[int(memory)].tolist() == [255] * 4  # Nothing happens before synchronising.
    assert machine.leaks() == ["4 bytes", "a context"]
    memory.free()
    assert machine.faults == [
        "a device before init",
        "mem_alloc with no current context",
        "an asynchronous copy of pageable memory",
        "free with work queued",
    ]
