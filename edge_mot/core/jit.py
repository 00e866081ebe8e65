"""How Numba kernels are compiled and cached. Importing a module of kernels compiles them, or loads them."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from edge_mot.core.folders import cache_folder

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def kernel(signature: Any) -> Callable[[Function], Function]:
    """Compile for these argument types, to run without the GIL.

    The cache is beside the engines, since a service can write neither beside its code nor in a home folder.
    Numba notices changes to a kernel's own file alone, so a kernel uses nothing from another.
    """

    def compiled(function: Function) -> Function:
        config: Any = numba.config
        chosen = config.CACHE_DIR
        config.CACHE_DIR = chosen or str(cache_folder("kernels"))
        try:
            return cast(Function, numba.njit(signature, cache=True, **_OPTIONS)(function))
        except Exception as error:  # No folder is writable, the disk is full, or a power cut tore a file.
            log.warning("compiling %s, as %s is of no use: %s", function.__name__, config.CACHE_DIR, error)
            return cast(Function, numba.njit(signature, **_OPTIONS)(function))
        finally:
            config.CACHE_DIR = chosen

    return compiled


def part(function: Function) -> Function:
    """A function that kernels further down its file call."""
    return cast(Function, numba.njit(**_OPTIONS)(function))
