"""What this machine has for running detectors on video, and what it lacks. It changes nothing."""

import importlib
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from edge_mot.errors import EdgeMotError
from edge_mot.inference.folders import engines_folder, models_folder
from edge_mot.inference.gpu import find_gpu, is_jetson
from edge_mot.inference.nvidia import is_installed, load_pycuda, load_tensorrt

_OPENCV_PACKAGES = (
    "opencv-python",
    "opencv-python-headless",
    "opencv-contrib-python",
    "opencv-contrib-python-headless",
)
_DECODERS = ("h264", "hevc", "vp9", "av1", "mjpeg")


@dataclass(frozen=True)
class Finding:
    """One line of the report."""

    subject: str
    state: str
    fix: str | None = None
    """What to do, if something is wrong."""


def examine() -> Iterator[Finding]:
    """Each part in turn. One that is broken does not keep the others from being reported."""
    machine = f"{'Jetson, ' if is_jetson() else ''}{platform.system()} {platform.machine()}"
    yield Finding("edge-mot", f"{_version('edge-mot')}, Python {platform.python_version()}, {machine}")
    yield from _gpu()
    for subject, module, check in (
        ("ONNX Runtime", "onnxruntime", _onnxruntime),
        ("Decoders", "av", _decoders),
        ("OpenCV", "cv2", _opencv),
    ):
        try:
            yield from check(importlib.import_module(module))
        except (ImportError, OSError) as error:
            yield Finding(subject, f"cannot be imported: {' '.join(str(error).split())}", _reinstall(module))
    yield from _opencv_packages()
    yield _cache("Model cache", models_folder(), "*.onnx")
    yield _cache("Engine cache", engines_folder(), "*.engine")


def _gpu() -> Iterator[Finding]:
    stuck = Finding("Back end", "none until the GPU is usable; --backend onnxruntime runs on the CPU")
    try:
        gpu = find_gpu()
    except EdgeMotError as error:
        yield from (Finding("GPU", "present, but not usable", str(error)), stuck)
        return
    if gpu is None:
        yield Finding("GPU", "no NVIDIA GPU")
        if is_installed("tensorrt_rtx"):
            yield Finding(
                "TensorRT", f"TensorRT-RTX {_version('tensorrt-rtx')}, which can build engines here"
            )
        else:
            yield Finding("TensorRT", "not needed")
        yield Finding("Back end", "ONNX Runtime, on the CPU")
        return
    yield Finding("GPU", str(gpu))
    parts = (
        _attempt("TensorRT", lambda: load_tensorrt(gpu).name),
        _attempt("PyCUDA", lambda: "built for CUDA {}.{}".format(*load_pycuda().get_version())),
    )
    yield from parts
    yield stuck if any(part.fix for part in parts) else Finding("Back end", f"TensorRT, on the {gpu.name}")


def _attempt(subject: str, describe: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, describe())
    except EdgeMotError as error:
        return Finding(subject, "not usable", str(error))


def _onnxruntime(onnxruntime: Any) -> Iterator[Finding]:
    yield Finding("ONNX Runtime", onnxruntime.__version__)


def _decoders(av: Any) -> Iterator[Finding]:
    present = [name for name in _DECODERS if name in av.codecs_available]
    fix = "pip install --force-reinstall --only-binary av av"
    state = f"{', '.join(present)}, in software (PyAV {av.__version__}, FFmpeg {av.ffmpeg_version_info})"
    yield Finding("Decoders", state, None if "h264" in present else fix)
    has_x264 = "libx264" in av.codecs_available
    yield Finding(
        "Encoder", "libx264" if has_x264 else "no libx264 for .mp4 outputs", None if has_x264 else fix
    )
    if is_jetson():
        found = shutil.which("gst-inspect-1.0") is not None and (
            subprocess.run(["gst-inspect-1.0", "--exists", "nvv4l2decoder"], check=False).returncode == 0
        )
        fix = "sudo apt install nvidia-l4t-gstreamer gstreamer1.0-tools"
        yield Finding("NVDEC", "nvv4l2decoder" if found else "no nvv4l2decoder", None if found else fix)


def _opencv(cv2: Any) -> Iterator[Finding]:
    gstreamer = re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()) is not None
    yield Finding("OpenCV", f"{cv2.__version__}, {'with' if gstreamer else 'without'} GStreamer")


def _opencv_packages() -> Iterator[Finding]:
    """They all install the folder cv2, so two of them overwrite each other's files."""
    packages = " ".join(name for name in _OPENCV_PACKAGES if _version(name))
    if packages and is_jetson():
        state = f"{packages} from pip hides JetPack's, which has the hardware decoder"
        yield Finding("OpenCV", state, f"pip uninstall -y {packages}")
    elif " " in packages:
        fix = f"pip uninstall -y {packages} && pip install opencv-python-headless"
        yield Finding("OpenCV", f"more than one is installed: {packages}", fix)


def _reinstall(module: str) -> str:
    if module != "cv2":
        return f"pip install --force-reinstall {module}"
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
