"""A Jetson whose power mode leaves cores offline. scripts/check/orin.sh does the same with the real abort."""

import sys

import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.engines import ort_probe
from edge_mot.inference.engines.backends import choose_backend
from tests.inference import toys


def boxes(model, **options):
    with open_detector(model, frame_size=(128, 64), size=(128, 64), **options) as detector:
        return toys.detect(detector, toys.scene()).rows[:, :4].round().tolist()


def test_tensorrt_tracks_and_is_checked_once_against_its_own_fp32(cores_offline, machine, toy, cache):
    assert boxes(toy) == [[32, 0, 64, 32]]
    assert len(machine.built) == 2 and len(list(cache.glob("engines/*.checked"))) == 1
    runs = machine.runs
    assert boxes(toy) == [[32, 0, 64, 32]]
    assert machine.runs == runs + 2  # The warm-up and the frame, with no reference beside them.


def test_an_overflow_is_still_caught(cores_offline, machine, tmp_path):
    model = toys.recipe(toys.yolox(tmp_path / "hot.onnx", gain=1000))
    with pytest.raises(EdgeMotError, match=r"disagrees with TensorRT 10\.3\.0, FP32.*--precision fp32"):
        boxes(model)
    assert boxes(model, precision="fp32") == [[32, 0, 64, 32]]


@pytest.mark.parametrize("backend", [None, "onnxruntime"])
def test_the_cpu_back_end_says_why_and_names_the_fix(cores_offline, toy, backend):
    with pytest.raises(EdgeMotError, match=r"of cores 0-11 only 0-7 are online.*nvpmodel -m"):
        boxes(toy, backend=backend)


def test_the_cpu_is_not_offered_as_a_way_round(cores_offline, machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    with pytest.raises(EdgeMotError, match=r"pip install 'pycuda<2027'$"):
        choose_backend(None)


def test_an_onnx_runtime_that_survives_is_used(cores_offline, monkeypatch):
    trial = ort_probe._TRIAL.removesuffix("import os; os.abort()")
    monkeypatch.setattr(ort_probe, "_TRIAL", f"{trial}open({str(cores_offline / 'ran')!r}, 'w')")
    assert choose_backend(None) == "onnxruntime"
    assert (cores_offline / "ran").exists()


def test_with_every_core_online_nothing_is_tried(cores_offline):
    (cores_offline / "online").write_text("0-11\n")
    assert choose_backend(None) == "onnxruntime"
