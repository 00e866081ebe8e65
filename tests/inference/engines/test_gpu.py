"""Real engines on a real NVIDIA GPU. Skipped without one."""

import subprocess
import sys

import numpy as np
import pytest

from edge_mot.core.detector import Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.detectors.reid import Reid
from edge_mot.inference.engines.backends import choose_backend
from tests.inference import real
from tests.inference.toys import detect, scene


def _why_not():
    try:
        choose_backend("tensorrt")
    except EdgeMotError as error:
        return str(error)
    return ""


pytestmark = pytest.mark.skipif(bool(_why_not()), reason="needs an NVIDIA GPU, TensorRT and PyCUDA")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """In place of the usual one, which hides the GPU."""
    monkeypatch.setenv("EDGE_MOT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("name", real.DETECTORS)
def test_engines_find_what_the_cpu_finds(shared, tmp_path, name, precision):
    frames = real.frames(shared, real.PETS09, 5, step=20)
    options = {"model": real.model_path(shared, name, tmp_path), "frame_size": frames[0].size}
    with (
        open_detector(**options, precision=precision) as gpu,
        open_detector(**options, backend="onnxruntime") as cpu,
    ):
        assert "TensorRT" in gpu.description
        batch = gpu.detect([Request(gpu.prepare(frame), [0]) for frame in frames])
        for frame, found in zip(frames, batch, strict=True):
            ours, theirs = found.rows, detect(cpu, frame, [0]).rows
            assert real.iou(theirs[theirs[:, 4] > 0.6], ours).max(axis=1).min() > 0.8


def test_an_engine_is_reused_and_rebuilt_when_cut_short(toy, cache):
    def run():
        with open_detector(toy, frame_size=(128, 64), size=(128, 64)) as detector:
            np.testing.assert_allclose(detect(detector, scene()).rows[:, :4], [[32, 0, 64, 32]], atol=0.1)
        (path,) = cache.glob("engines/*.engine")
        return path, path.stat()

    path, first = run()
    assert run()[1].st_mtime_ns == first.st_mtime_ns
    path.write_bytes(path.read_bytes()[:1000])
    assert run()[1].st_size > 1000


def test_a_worker_thread_leaves_no_context_to_abort_the_exit(toy):
    program = (
        "import sys; from concurrent.futures import ThreadPoolExecutor;"
        "from edge_mot.inference import open_detector;"
        "work = lambda: open_detector(sys.argv[1], frame_size=(64, 64)).close();"
        "ThreadPoolExecutor(1).submit(work).result()"
    )
    finished = subprocess.run([sys.executable, "-c", program, toy], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_correlation_and_re_identification_give_what_the_cpu_gives(shared):
    frames = real.as_images(real.frames(shared, real.PETS09, 4))
    options = {"model": shared / "models/yolox_nano.onnx", "frame_size": frames[0].size, "cameras": 2}
    answers = []
    for backend in ("onnxruntime", "tensorrt"):
        with (
            open_detector(**options, backend=backend, correlation=True) as detector,
            Reid(shared / "models/osnet_x0_25_msmt17.onnx", backend=backend) as reid,
        ):
            features = [detect(detector, frame, camera=frame.index % 2).features for frame in frames][-1]
            boxes = [[499, 158, 530, 233], [258, 219, 291, 308], [633, 242, 675, 323]]
            answers.append([*features.displacement(boxes), reid.embed(frames[0].bgr(), boxes)])
    for cpu, gpu, tolerance in zip(*answers, (1, 0.02, 0.02), strict=True):
        np.testing.assert_allclose(gpu, cpu, atol=tolerance)
