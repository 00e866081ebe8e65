import subprocess
import sys

import pytest

from edge_mot.checkup import inventory
from edge_mot.cli.main import main
from edge_mot.core.errors import EdgeMotError
from tests.inference.fixtures import cache, cores_offline, machine

__all__ = ["cache", "cores_offline", "machine"]


@pytest.fixture(autouse=True)
def packages(monkeypatch):
    """What pip has installed, on a computer that is not a Jetson."""
    installed = {"edge-mot": "1.0", "opencv-python-headless": "5.0", "numpy": "9.9"}
    monkeypatch.setattr(inventory, "_version", installed.get)
    monkeypatch.setattr(inventory, "is_jetson", lambda: False)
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
        "Detecting works: ONNX Runtime",
        "Files works: decoded by",
        "Cameras works: decoded by",
        "Tracking works",
        "numpy==9.9",
        "h264, hevc",
        "libx264",
        "1 file, 2 MB",
        "Nothing needs",
    ):
        assert part in said
    assert not (cache / "engines").exists()


def test_a_working_gpu(machine, capsys):
    said = report(capsys, 0)
    for part in ("compute capability 8.7", "TensorRT 10.3.0", "built for CUDA 12.6", "works: TensorRT"):
        assert part in said
    assert len(machine.built) == 1 and sum(machine.batches) > 20


def test_every_missing_part_is_listed(machine, monkeypatch, capsys):
    for module in ("pycuda.driver", "tensorrt", "cv2"):
        monkeypatch.setitem(sys.modules, module, None)
    fixes = report(capsys, 1).split("To fix:")[1]
    assert (
        "pip install 'tensorrt" in fixes
        and "pip install 'pycuda<2027'" in fixes
        and "opencv-python-headless" in fixes
    )


def test_a_broken_driver(monkeypatch, capsys):
    def broken():
        raise EdgeMotError("reboot")

    monkeypatch.setattr(inventory, "find_gpu", broken)
    said = report(capsys, 1)
    assert "GPU: reboot" in said and "--backend onnxruntime" in said and "Engine cache" in said


def test_two_opencvs(packages, capsys):
    packages["opencv-python"] = "4.9"
    assert "pip uninstall -y opencv-python opencv-python-headless && pip install" in report(capsys, 1)


def test_pip_s_opencv_on_a_jetson(monkeypatch, capsys):
    monkeypatch.setattr(inventory, "is_jetson", lambda: True)
    assert "hides JetPack's" in report(capsys, 1)


def test_a_decoder_that_imports_and_cannot_open_a_file(monkeypatch, capsys):
    """What a new PyAV did to every command, while all imports worked."""
    import av

    opened = av.open

    def open_for_writing_only(file, mode="r", **options):
        if mode == "r":
            raise TypeError("open() got an unexpected keyword argument")
        return opened(file, mode, **options)

    monkeypatch.setattr(av, "open", open_for_writing_only)
    said = report(capsys, 1)
    assert "Encoding works" in said and "Files FAILED: TypeError: open() got an unexpected" in said


def test_an_engine_that_runs_and_answers_wrongly(machine, capsys):
    machine.corrupt = lambda values: values * 0
    said = report(capsys, 1)
    assert "Detecting FAILED" in said and "Tracking works" in said


def test_a_tracker_that_loses_its_object(monkeypatch, capsys):
    monkeypatch.setattr(
        "edge_mot.checkup.sample.true_box", lambda n: (n % 3 * 100, 80, n % 3 * 100 + 32, 112)
    )
    said = report(capsys, 1)
    assert "Files works" in said and "Tracking FAILED" in said


def test_an_orin_with_cores_offline_is_healthy(cores_offline, machine, capsys):
    said = report(capsys, 0)
    assert "only 0-7 are online" in said and "Detecting works: TensorRT" in said


def test_the_report_does_not_name_the_user(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    said = report(capsys, 0)
    assert "~/cache/models" in said and str(tmp_path) not in said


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


def test_the_chosen_back_end_is_tried_and_the_other_needs_no_fixing(machine, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    assert main(["doctor", "--backend", "onnxruntime"]) == 0
    assert "works: ONNX Runtime" in capsys.readouterr().out


def test_the_cpu_and_the_commit_are_named(monkeypatch):
    monkeypatch.setattr(inventory, "_output", lambda _: "Vendor ID: ARM\n  Model name:   Cortex-A78AE\n")
    monkeypatch.setattr(inventory, "commit", lambda: "abc1234")
    states = {finding.subject: finding.state for finding in inventory.system()}
    assert states["edge-mot"].startswith(f"{inventory.VERSION} at commit abc1234,")
    assert states["CPU"] == "Cortex-A78AE"
