import subprocess
import sys
from functools import partial

import numpy as np
import onnx
import onnxruntime
import pytest

from edge_mot.cli.main import main
from edge_mot.inference import open_detector
from edge_mot.inference.engines import backends
from edge_mot.inference.engines.gpu import Gpu
from edge_mot.inference.models.letterbox import IMAGE
from edge_mot.inference.surgery.detector_graph import CLASSES, DETECTIONS
from edge_mot.inference.surgery.layers import SPATIAL, TEMPORAL
from tests.inference import real, toys
from tests.inference.fixtures import cache, cores_offline, machine, needs, toy

__all__ = ["cache", "cores_offline", "machine", "toy"]


def build(*arguments):
    return main(["build", *map(str, arguments)])


@pytest.mark.parametrize("name", real.DETECTORS)
def test_a_real_fp16_engine_is_built_from_every_detector(shared, tmp_path, cache, capsys, name):
    needs("tensorrt_rtx", "tensorrt-rtx")
    assert build(real.model_path(shared, name, tmp_path), "-o", tmp_path / "out.engine") == 0
    said = capsys.readouterr().out
    assert "TensorRT-RTX" in said and "FP16" in said
    (cached,) = cache.glob("engines/*.engine")
    engine = (tmp_path / "out.engine").read_bytes()
    assert len(engine) > 1e6 and cached.read_bytes().startswith(engine)


@pytest.mark.parametrize("name", real.DETECTORS[:4])
def test_the_correlation_layers_are_built_into_the_same_engine(shared, tmp_path, cache, capsys, name):
    needs("tensorrt_rtx", "tensorrt-rtx")
    assert build(real.model_path(shared, name, tmp_path), "--cues", "correlation") == 0
    assert "with correlation; TensorRT-RTX" in capsys.readouterr().out
    (cached,) = cache.glob("engines/*.engine")
    assert all(tensor.encode() in cached.read_bytes() for tensor in (DETECTIONS, *SPATIAL, *TEMPORAL))


def test_real_fp16_weights_are_smaller_than_fp32_ones(shared, tmp_path):
    needs("tensorrt_rtx", "tensorrt-rtx")
    for precision in ("fp16", "fp32"):
        assert (
            build(shared / "models/yolov8n.onnx", "--precision", precision, "-o", tmp_path / precision) == 0
        )
    assert (tmp_path / "fp16").stat().st_size < 0.7 * (tmp_path / "fp32").stat().st_size


@pytest.mark.parametrize("name", real.DETECTORS[:3])
def test_turing_gets_an_engine_of_its_own(shared, tmp_path, cache, monkeypatch, name):
    needs("tensorrt_rtx", "tensorrt-rtx")
    engines = []
    for capability in ((7, 5), (8, 6), (8, 9)):
        monkeypatch.setattr(backends, "find_gpu", partial(Gpu, "A card", capability, (13, 0)))
        out = tmp_path / "out.engine"
        assert build(real.model_path(shared, name, tmp_path), "--cues", "correlation", "-o", out) == 0
        engines.append(out.read_bytes())
    assert engines[0] != engines[1] == engines[2]
    assert len(list(cache.glob("engines/*.engine"))) == 2


def test_fp32_matrix_products_on_turing_name_the_fix(tmp_path, monkeypatch, capsys):
    needs("tensorrt_rtx", "tensorrt-rtx")
    model = toys.recipe(toys.with_backbone(tmp_path / "toy.onnx"))
    arguments = model, "--cues", "correlation", "--precision", "fp32"
    assert build(*arguments) == 0
    monkeypatch.setattr(backends, "find_gpu", partial(Gpu, "Tesla T4", (7, 5), (13, 0)))
    assert build(*arguments) == 1
    assert "no FP32 matrix products: use FP16, or pip install 'tensorrt<12'" in capsys.readouterr().err


def test_the_fp32_reference_is_built_ahead_where_onnx_runtime_aborts(toy, cache, cores_offline):
    needs("tensorrt_rtx", "tensorrt-rtx")
    assert build(toy) == 0
    assert len(list(cache.glob("engines/*.engine"))) == 2


def test_another_process_finds_the_same_engine(toy, cache):
    needs("tensorrt_rtx", "tensorrt-rtx")
    assert build(toy) == 0
    before = {path: path.stat().st_ino for path in cache.glob("engines/*.engine")}
    subprocess.run([sys.executable, "-m", "edge_mot", "build", toy], check=True, capture_output=True)
    assert {path: path.stat().st_ino for path in cache.glob("engines/*.engine")} == before


def test_a_layer_that_tensorrt_lacks_is_named(tmp_path, capsys):
    needs("tensorrt_rtx", "tensorrt-rtx")
    add = toys.Builder()
    determinant = add("Reshape", add("Det", add("Slice", "images", [0], [1], [1])), [1, 1, 1])
    onnx.save(add.model(add("Add", determinant, np.ones((1, 9, 6)))), tmp_path / "odd.onnx")
    assert build(toys.recipe(tmp_path / "odd.onnx", layout='"yolov10"')) == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert "Det" in error and "--backend onnxruntime" in error


def test_tracking_uses_the_engine_that_was_built_ahead(machine, toy):
    assert build(toy) == 0
    open_detector(toy, frame_size=(1280, 720)).close()
    assert len(machine.built) == 1


def test_a_long_build_is_announced_once(machine, toy, capsys):
    for announcements in (1, 0):
        assert build(toy) == 0
        assert capsys.readouterr().err.count("this can take minutes") == announcements


def test_onnx_runtime_s_graph_runs_by_itself(toy, tmp_path):
    assert build(toy, "--backend", "onnxruntime", "--size", "128x64", "-o", tmp_path / "out.onnx") == 0
    inputs = {IMAGE: toys.scene().bgr()[None], CLASSES: np.ones(2, np.float32)}
    (rows,) = onnxruntime.InferenceSession(tmp_path / "out.onnx").run(None, inputs)
    assert rows[0, :4].tolist() == [32, 0, 64, 32]


def test_with_neither_a_gpu_nor_tensorrt_rtx(toy, monkeypatch, capsys):
    for user in ("backends", "nvidia"):
        monkeypatch.setattr(f"edge_mot.inference.engines.{user}.is_installed", lambda module: False)
    assert build(toy) == 0
    assert "ONNX Runtime" in capsys.readouterr().out
    assert build(toy, "--backend", "tensorrt") == 1
    assert "pip install tensorrt-rtx" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["toy.toml", "-o", "toy.onnx"], "would overwrite"),
        (["toy.toml", "-o", "toy.toml"], "would overwrite"),
        (["toy.toml", "-o", "absent/out.engine"], "a folder that exists"),
        (["toy.toml", "--size", "large"], "WIDTHxHEIGHT"),
        (["motion"], "nothing to build"),
        (["absent.onnx"], "No such file"),
    ],
)
def test_a_mistake_gets_one_line(toy, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(toy.parent)
    before = {path: path.read_bytes() for path in toy.parent.iterdir()}
    assert build(*arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in toy.parent.iterdir()} == before
