"""What this machine has for running detectors on video, and what it lacks."""

import importlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from edge_mot.checkup.finding import Finding
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.folders import cache_folder
from edge_mot.core.machine import JETSON_RELEASE, is_jetson, usable_cores
from edge_mot.core.version import VERSION, commit
from edge_mot.inference.engines.backends import with_cpu_advice
from edge_mot.inference.engines.gpu import find_gpu
from edge_mot.inference.engines.nvidia import is_installed, is_supported, load_pycuda, load_tensorrt
from edge_mot.inference.engines.ort_probe import why_onnxruntime_aborts

_OPENCV_PACKAGES = (
    "opencv-python",
    "opencv-python-headless",
    "opencv-contrib-python",
    "opencv-contrib-python-headless",
)
_CODECS = ("h264", "hevc", "vp9", "av1", "mjpeg")
_JETSON_FILES = ("/proc/device-tree/model", JETSON_RELEASE, "/var/lib/nvpmodel/status")
"""The board, its release of Linux for Tegra, and its power mode."""


def system() -> Iterator[Finding]:
    """The versions of everything that a bug may depend on."""
    import psutil

    python = f"Python {platform.python_version()} in {sys.prefix}"
    yield Finding("edge-mot", f"{VERSION} at commit {commit()}, on {python}")
    name = platform.system()
    with suppress(OSError):
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    size = f"{usable_cores()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"
    yield Finding("System", f"{name}, kernel {platform.release()}, {platform.machine()}, {size}")
    yield Finding("CPU", _cpu_model())
    if is_jetson():
        facts = []
        for path in _JETSON_FILES:
            with suppress(OSError):
                facts.append(Path(path).read_text(errors="replace").partition("\n")[0].strip("#\0 "))
        yield Finding("Jetson", "; ".join(facts) or "of unknown model")
    needed = (need for need in metadata.requires("edge-mot") or () if "extra ==" not in need)
    names = (re.split(r"[^\w.-]", need)[0] for need in needed)
    yield Finding("Packages", " ".join(f"{name}=={v}" for name in names if (v := _version(name))))


def back_ends(backend: str | None = None) -> Iterator[Finding]:
    """The GPU and its libraries, and ONNX Runtime."""
    for finding in _gpu():  # A GPU that is not to be used needs no fixing.
        yield Finding(finding.subject, finding.state) if backend == "onnxruntime" else finding
    if cause := why_onnxruntime_aborts():  # No fault where TensorRT runs, which the trial will show.
        yield Finding("ONNX Runtime", f"not usable, which TensorRT does not mind. {cause}")
    else:
        yield _imported("ONNX Runtime", "onnxruntime", lambda module: module.__version__)


def video_libraries() -> Iterator[Finding]:
    """PyAV, OpenCV and GStreamer."""
    yield _imported("FFmpeg", "av", _describe_ffmpeg)
    yield _imported("OpenCV", "cv2", lambda cv2: f"{cv2.__version__} in {Path(cv2.__file__).parent}")
    yield from _opencv_packages()
    yield _imported(
        "GStreamer", "edge_mot.video.gstreamer", lambda module: module.version() or "not installed"
    )


def caches() -> Iterator[Finding]:
    """The folders of models and engines."""
    yield _cache("Model cache", cache_folder("models"), "*.onnx")
    yield _cache("Engine cache", cache_folder("engines"), "*.engine")


def _cpu_model() -> str:
    """On Arm, /proc/cpuinfo has only part numbers, which lscpu can name."""
    text = _output("lscpu")
    with suppress(OSError):
        text = text or Path("/proc/cpuinfo").read_text(errors="replace")
    return ", ".join(dict.fromkeys(re.findall(r"(?im)^\s*model name\s*: *(.+)", text))) or "of unknown model"


def _output(*command: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        plain = os.environ | {"LC_ALL": "C"}
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=5, env=plain)
    return ""


def _gpu() -> Iterator[Finding]:
    try:
        gpu = find_gpu()
    except EdgeMotError as error:
        yield Finding("GPU", "present, but not usable", with_cpu_advice(error))
        return
    if gpu is None:
        yield Finding("GPU", "no NVIDIA GPU")
        if is_installed("tensorrt_rtx"):
            yield Finding(
                "TensorRT", f"TensorRT-RTX {_version('tensorrt-rtx')}, which can build engines here"
            )
        return
    yield Finding("GPU", str(gpu))
    yield _attempt("TensorRT", lambda: load_tensorrt(gpu).name)
    if is_supported(gpu):
        yield _attempt("PyCUDA", lambda: "built for CUDA {}.{}".format(*load_pycuda().get_version()))


def _attempt(subject: str, describe: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, describe())
    except EdgeMotError as error:
        return Finding(subject, "not usable", with_cpu_advice(error))


def _imported(subject: str, module: str, describe: Callable[[Any], str]) -> Finding:
    try:
        return Finding(subject, describe(importlib.import_module(module)))
    except Exception as error:  # A package that was built for another NumPy raises AttributeError, for one.
        return Finding(subject, f"cannot be imported: {' '.join(str(error).split())}", _reinstall(module))


def _describe_ffmpeg(av: Any) -> str:
    codecs = ", ".join(name for name in _CODECS if name in av.codecs_available)
    return f"{av.ffmpeg_version_info} in PyAV {av.__version__}, with {codecs}"


def _opencv_packages() -> Iterator[Finding]:
    """They all install the folder cv2, so two of them overwrite each other's files."""
    packages = " ".join(name for name in _OPENCV_PACKAGES if _version(name))
    if packages and is_jetson():
        state = f"{packages} from pip hides JetPack's, which is built for this board"
        yield Finding("OpenCV", state, f"pip uninstall -y {packages}")
    elif " " in packages:
        fix = f"pip uninstall -y {packages} && pip install opencv-python-headless"
        yield Finding("OpenCV", f"more than one is installed: {packages}", fix)


def _reinstall(module: str) -> str:
    if module.startswith("edge_mot"):
        return "remove the environment and install again"
    if module != "cv2":  # Asked for by name, pip would take a release that has not been tested.
        return f"pip uninstall -y {module}, then install edge-mot again"
    if is_jetson():
        return (
            "sudo apt install nvidia-opencv, make the environment with --system-site-packages, "
            "and keep the system's NumPy: pip uninstall numpy"
        )
    return "pip install --force-reinstall opencv-python-headless"


def _cache(subject: str, folder: Path, pattern: str) -> Finding:
    fix = "set EDGE_MOT_CACHE to a writable folder"
    try:
        sizes = [path.stat().st_size for path in folder.glob(pattern)]
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    except OSError as error:
        return Finding(subject, f"{folder}: {error.strerror}", fix)
    state = f"{folder}: {len(sizes)} file{'' if len(sizes) == 1 else 's'}, {sum(sizes) / 1e6:.0f} MB"
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return Finding(subject, state)
    # A cache that was filled beforehand may well be read-only.
    return Finding(subject, f"{state}, not writable", None if sizes else fix)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
