"""Importing TensorRT and PyCUDA, or saying what to install."""

import functools
import importlib
import importlib.util
import logging
import sys
from collections import deque
from typing import Any

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import is_jetson
from edge_mot.inference.engines.gpu import Gpu

log = logging.getLogger(__name__)

_OLDEST = (10, 3)
_VOLTA, _LAST_FOR_VOLTA = (7, 0), (10, 4)
TURING = (7, 5)
"""RTX 20, GTX 16 and T4: the oldest cards that every TensorRT supports."""
_RTX_CAPABILITIES = {(7, 5), (8, 0), (8, 6), (8, 9), (12, 0), (12, 1)}


class TensorRT:
    """One of TensorRT's builds, with the one logger that must outlive all its engines."""

    def __init__(self, api: Any) -> None:
        self.api = api
        self.is_rtx: bool = api.__name__ == "tensorrt_rtx"
        self.name = f"{'TensorRT-RTX' if self.is_rtx else 'TensorRT'} {api.__version__}"
        errors: deque[str] = deque(maxlen=100)
        self._errors = errors

        class Logger(api.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                if severity in (api.ILogger.Severity.INTERNAL_ERROR, api.ILogger.Severity.ERROR):
                    errors.append(message)
                if severity != api.ILogger.Severity.VERBOSE:
                    log.debug("TensorRT: %s", message)

        self.logger = Logger()

    def take_error(self) -> str:
        """The first error logged since the last call. Later ones only follow from it."""
        message = " ".join(self._errors[0].split()) if self._errors else "it gave no reason"
        self._errors.clear()
        return message


def is_installed(module: str) -> bool:
    """Whether a module can be found, without the cost of importing it."""
    if sys.modules.get(module) is not None:
        return True
    spec = importlib.util.find_spec(module)
    return spec is not None and spec.origin is not None  # A folder of type stubs has no origin.


def load_tensorrt(gpu: Gpu | None) -> TensorRT:
    """The TensorRT that suits this GPU. With no GPU, only TensorRT-RTX can build an engine."""
    if gpu is None and not is_installed("tensorrt_rtx"):
        raise EdgeMotError("with no GPU, only TensorRT-RTX can build an engine: pip install tensorrt-rtx")
    if gpu is not None and not is_supported(gpu):
        newer = "an Orin or a Thor" if is_jetson() else "a GTX 16, an RTX 20 or any later card"
        raise EdgeMotError(f"TensorRT has dropped the {gpu}, so installing it would not help: use {newer}")
    if gpu is not None and is_installed("tensorrt"):
        fix = _how_to_get_tensorrt(gpu)
        api = _import("tensorrt", fix)
        version = tuple(int(part) for part in api.__version__.split(".")[:2])
        if version < _OLDEST:
            fix = "flash JetPack 6.1 or later" if is_jetson() else f"pip uninstall tensorrt, then {fix}"
            raise EdgeMotError(f"TensorRT {api.__version__} is too old, as 10.3 or later is needed: {fix}")
        if gpu.capability == _VOLTA and version > _LAST_FOR_VOLTA:
            raise EdgeMotError(
                f"TensorRT {api.__version__} has dropped the {gpu.name}: pip uninstall tensorrt, then {fix}"
            )
        return _wrap(api)
    if gpu is None or (is_installed("tensorrt_rtx") and gpu.capability in _RTX_CAPABILITIES):
        return _wrap(_import("tensorrt_rtx", "pip install --force-reinstall tensorrt-rtx"))
    raise EdgeMotError(f"TensorRT is not installed for the {gpu.name}: {_how_to_get_tensorrt(gpu)}")


def is_supported(gpu: Gpu) -> bool:
    """Whether any TensorRT from 10.3 on runs on this GPU."""
    return gpu.capability >= TURING or gpu.capability == _VOLTA


def load_pycuda() -> Any:
    """PyCUDA's driver module."""
    return _import(
        "pycuda.driver",
        "install the CUDA toolkit, then PATH=/usr/local/cuda/bin:$PATH pip install 'pycuda<2027'",
    )


_wrap = functools.cache(TensorRT)


def _import(module: str, fix: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        if "libnvdla_compiler" in str(error):  # Some JetPack 6 images lack it, though TensorRT links to it.
            fix = "sudo apt install nvidia-l4t-dla-compiler (on the host, if this is a container)"
        raise EdgeMotError(f"cannot import {module} ({error}): {fix}") from error


def _how_to_get_tensorrt(gpu: Gpu) -> str:
    if is_jetson():
        return "sudo apt install python3-libnvinfer, and make the environment with --system-site-packages"
    if gpu.capability == _VOLTA:
        return "pip install 'tensorrt-cu12=={}.{}.*', the last for this card".format(*_LAST_FOR_VOLTA)
    if gpu.cuda_version < (13, 0):
        return "pip install 'tensorrt-cu12<12'"
    return "pip install tensorrt-rtx" if gpu.capability in _RTX_CAPABILITIES else "pip install 'tensorrt<12'"
