import subprocess
import sys

import pytest

from edge_mot.cli.main import main
from edge_mot.errors import EdgeMotError
from edge_mot.inference import checkup
from tests.inference.fixtures import cache, machine

__all__ = ["cache", "machine"]


@pytest.fixture(autouse=True)
def packages(monkeypatch):
    """What pip has installed, on a computer that is not a Jetson."""
    installed = {"edge-mot": "1.0", "opencv-python-headless": "5.0"}
    monkeypatch.setattr(checkup, "_version", installed.get)
    monkeypatch.setattr(checkup, "is_jetson", lambda: False)
    return installed


def report(capsys, status):
    assert main(["doctor"]) == status
    return " ".join(capsys.readouterr().out.split())


def test_a_machine_with_no_gpu_is_healthy(capsys, cache):
    (cache / "models").mkdir(parents=True)
    (cache / "models" / "a.onnx").write_bytes(bytes(2_000_000))
    said = report(capsys, 0)
    for part in (
        "no NVIDIA GPU",
        "Back end ONNX Runtime",
        "h264, hevc",
        "libx264",
        "1 file, 2 MB",
        "Nothing needs",
    ):
        assert part in said
    assert not (cache / "engines").exists()


def test_a_working_gpu(machine, capsys):
    said = report(capsys, 0)
    for part in ("compute capability 8.7", "TensorRT 10.3.0", "built for CUDA 12.6", "Back end TensorRT"):
        assert part in said


def test_every_missing_part_is_listed(machine, monkeypatch, capsys):
    for module in ("pycuda.driver", "tensorrt", "cv2"):
        monkeypatch.setitem(sys.modules, module, None)
    fixes = report(capsys, 1).split("To fix:")[1]
    assert (
        "pip install tensorrt" in fixes
        and "pip install pycuda" in fixes
        and "opencv-python-headless" in fixes
    )


def test_a_broken_driver(monkeypatch, capsys):
    def broken():
        raise EdgeMotError("reboot")

    monkeypatch.setattr(checkup, "find_gpu", broken)
    said = report(capsys, 1)
    assert "GPU: reboot" in said and "--backend onnxruntime" in said and "Engine cache" in said


def test_two_opencvs(packages, capsys):
    packages["opencv-python"] = "4.9"
    assert "pip uninstall -y opencv-python opencv-python-headless && pip install" in report(capsys, 1)


def test_pip_s_opencv_on_a_jetson(monkeypatch, capsys):
    monkeypatch.setattr(checkup, "is_jetson", lambda: True)
    monkeypatch.setenv("PATH", "")
    said = report(capsys, 1)
    assert "hides JetPack's" in said and "nvidia-l4t-gstreamer" in said


def test_a_cache_that_cannot_be_made(cache, capsys):
    cache.write_text("a file")
    assert "EDGE_MOT_CACHE" in report(capsys, 1)


def test_trackeval_is_never_imported():
    program = (
        "import sys; from edge_mot.cli.main import main; main(['doctor']); print('trackeval' in sys.modules)"
    )
    lines = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stdout.splitlines()
    assert lines[0].startswith("edge-mot") and lines[-1] == "False"
