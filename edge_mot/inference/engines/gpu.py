"""Whether this machine has an NVIDIA GPU that works. It asks the driver, and needs no Python package."""

import ctypes
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import is_jetson

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CONTROLLER = "0x10de", "0x03"
_NO_DEVICE, _STUB_LIBRARY = 100, 34
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_DRIVER_MISMATCHES = (803, 804)


@dataclass(frozen=True)
class Gpu:
    """The first device that CUDA can see. `CUDA_VISIBLE_DEVICES` picks another."""

    name: str
    capability: tuple[int, int]
    cuda_version: tuple[int, int]
    """The newest CUDA that the driver supports."""

    def __str__(self) -> str:
        capability, cuda = ("{}.{}".format(*pair) for pair in (self.capability, self.cuda_version))
        return f"{self.name} (compute capability {capability}, driver for CUDA {cuda})"


def find_gpu() -> Gpu | None:
    """The GPU, or None if there is none. One that is present but does not answer is an error."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):  # Hidden on purpose.
        return None
    try:
        driver = _load_driver()
    except OSError as error:
        if not _hardware_present():
            return None
        raise EdgeMotError(
            "this machine has an NVIDIA GPU but not its driver: install it "
            f"({'sudo apt install nvidia-jetpack' if is_jetson() else 'version 580 or later'}), "
            "or give the container the GPU"
        ) from error
    status = driver.cuInit(0)
    if status in (_NO_DEVICE, _STUB_LIBRARY) and not _hardware_present():
        return None
    _check(status)
    device, major, minor, version = (ctypes.c_int() for _ in range(4))
    name = ctypes.create_string_buffer(256)
    _check(driver.cuDeviceGet(ctypes.byref(device), 0))
    _check(driver.cuDeviceGetName(name, len(name), device))
    _check(driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device))
    _check(driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device))
    _check(driver.cuDriverGetVersion(ctypes.byref(version)))
    return Gpu(
        name.value.decode(), (major.value, minor.value), (version.value // 1000, version.value % 1000 // 10)
    )


class Card(NamedTuple):
    """One of the GPUs that CUDA can see."""

    name: str
    """What selects it alone in CUDA_VISIBLE_DEVICES."""
    memory: int


def list_cards() -> list[Card]:
    """All of them. It makes no CUDA context."""
    if find_gpu() is None:
        return []
    driver, count, cards = _load_driver(), ctypes.c_int(), []
    _check(driver.cuDeviceGetCount(ctypes.byref(count)))
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    for number in range(count.value):
        device, memory = ctypes.c_int(), ctypes.c_size_t()
        _check(driver.cuDeviceGet(ctypes.byref(device), number))
        _check(driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device))
        cards.append(Card(chosen.split(",")[number].strip() if chosen else str(number), memory.value))
    return cards


def _load_driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def _check(status: int) -> None:
    if status == 0:
        return
    if status in _DRIVER_MISMATCHES:
        fix = "the driver's library and kernel module differ, so reboot"
    else:
        fix = "check that nvidia-smi works, and that this user is in the groups video and render"
    raise EdgeMotError(f"the NVIDIA GPU does not answer (CUDA error {status}): {fix}")


def _hardware_present() -> bool:
    return is_jetson() or any(
        vendor.read_text().strip() == _NVIDIA
        and vendor.with_name("class").read_text().startswith(_DISPLAY_CONTROLLER)
        for vendor in _PCI_DEVICES.glob("*/vendor")
    )
