"""The correlation layers, their kernel, and the read-out, on both back ends."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto

import edge_mot
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.inference import open_detector
from edge_mot.inference.graph.editing import Graph
from edge_mot.inference.models import anatomy
from edge_mot.inference.models.letterbox import Placement
from edge_mot.inference.models.loading import load_model, read_onnx
from edge_mot.inference.models.planes import pack_planes
from edge_mot.inference.surgery.detector_graph import CLASSES, Extras, detector_graph
from edge_mot.inference.surgery.layers import PREVIOUS, SPATIAL, TEMPORAL, UNIT, add_correlation
from tests.inference import real, toys
from tests.inference.toys import detect

BOXES = np.array([[100.0, 80, 140, 160], [150, 90, 200, 170]])
SIZE = (320, 256)


def oracle(query, reference):
    rows, columns, _ = query.shape
    padded = np.pad(reference.astype(float), ((4, 4), (4, 4), (0, 0)))
    shifted = (padded[y : y + rows, x : x + columns] for y in range(9) for x in range(9))
    return np.stack([(query * other).sum(axis=2) for other in shifted], axis=2)


def texture(shift=(0, 0), seed=0, scale=1, time=0.0):
    image = cv2.resize(np.random.default_rng(seed).integers(0, 256, (32, 40, 3), np.uint8), SIZE)
    image = np.roll(image, shift[::-1], (0, 1)).repeat(scale, axis=0).repeat(scale, axis=1)
    return Frame.from_image(image, time=time)


@pytest.fixture
def model(tmp_path):
    return toys.recipe(toys.with_backbone(tmp_path / "backbone.onnx"))


@pytest.fixture(params=["onnxruntime", "tensorrt"])
def opened(request, model, machine):
    def open_it(**options):
        options = {"correlation": True, "size": SIZE} | options
        return open_detector(model, frame_size=SIZE, backend=request.param, threads=1, **options)

    return open_it


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 20), st.integers(0, 99))
def test_the_layer_and_the_kernel_match_numpy(rows, columns, channels, seed):
    from edge_mot.inference.detectors.correlation import correlate

    random = np.random.default_rng(seed)
    query, reference = random.normal(size=(2, rows, columns, channels)).astype(np.float32)
    expected = oracle(query, reference)
    ys, xs = random.integers(0, (rows, columns), (30, 2)).T.copy()
    np.testing.assert_allclose(correlate(query, reference, ys, xs, 4), expected[ys, xs], atol=1e-4)

    graph = Graph(toys.Builder().model())
    names = [graph.add_input(name, TensorProto.FLOAT, query.shape) for name in ("query", "reference")]
    layer = graph.finish({add_correlation(graph, *names, query.shape): None})
    session = onnxruntime.InferenceSession(layer.SerializeToString())
    (volume,) = session.run(None, {"query": query, "reference": reference})
    np.testing.assert_allclose(volume, expected, atol=1e-4)


def test_the_kernel_reads_nothing_outside_its_maps():
    from edge_mot.inference.detectors.correlation import correlate

    small, large = np.ones((2, 2, 3), np.float32), np.ones((5, 5, 3), np.float32)
    for maps, y in (((small, small), 2), ((small, small), -1), ((small, large), 0)):
        with pytest.raises(ValueError):
            correlate(*maps, np.array([y]), np.array([0]), 4)


@pytest.mark.parametrize("opset", [11, 13, 18, 20])
def test_the_graph_s_volumes_are_those_of_centred_unit_backbone_features(tmp_path, opset):
    loaded = load_model(toys.recipe(toys.with_backbone(tmp_path / "toy.onnx", opset)))
    image = texture().bgr()
    plain = anatomy.at_size(loaded.onnx, SIZE)
    activations = [node.output[0] for node in plain.nodes() if node.op_type == "Relu"]
    session = onnxruntime.InferenceSession(plain.finish(dict.fromkeys(activations[2:4])).SerializeToString())
    units = []
    for features in session.run(None, {"images": image.transpose(2, 0, 1)[None].astype(np.float32)}):
        centred = features[0].transpose(1, 2, 0) - features.mean(axis=(0, 2, 3))
        units.append(centred / np.linalg.norm(centred, axis=2, keepdims=True))
    previous = [unit[::-1].copy() for unit in units]

    graph = detector_graph(loaded, SIZE, SIZE, Extras(correlation=True, for_gpu=True))
    inputs = {
        **pack_planes(texture(), SIZE, "top-left").inputs,
        CLASSES: np.ones(2, np.float32),
        **dict(zip(PREVIOUS, previous, strict=True)),
    }
    outputs = onnxruntime.InferenceSession(graph.onnx.SerializeToString()).run(
        UNIT + SPATIAL + TEMPORAL, inputs
    )
    expected = [*units, *map(oracle, units, units), *map(oracle, previous, units)]
    for got, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("shift", [(0, 0), (16, -8), (-24, 8), (48, 0), (-16, 48)])
def test_displacement_is_in_frame_pixels_and_reaches_beyond_the_finest_level(opened, shift):
    with opened() as detector:
        first = detect(detector, texture(scale=2, time=1.5)).features
        second = detect(detector, texture(shift, scale=2, time=2)).features
    assert first.previous_time is None and all(np.isnan(a).all() for a in first.displacement(2 * BOXES))
    moved, strength = second.displacement(2 * BOXES)
    np.testing.assert_allclose(moved, [2 * np.array(shift)] * 2, atol=3)
    assert second.previous_time == 1.5 and (strength > 0.95).all()


def test_strength_falls_when_the_object_has_gone(opened):
    with opened() as detector:
        detect(detector, texture())
        assert (detect(detector, texture(seed=1)).features.displacement(BOXES)[1] < 0.7).all()


def test_cameras_keep_their_own_features_and_read_outs_outlive_the_detector(opened):
    with opened(cameras=3) as detector:
        shifts, found = [(8, 0), (0, -16), (-8, 8)], {}
        for step in range(3):
            for camera in (0, 1, 2) if step % 2 else (2, 0, 1):
                frame = texture(tuple(step * np.array(shifts[camera])), seed=camera)
                found[step, camera] = detect(detector, frame, camera=camera).features
        with pytest.raises(ValueError, match="camera must be from 0 to 2"):
            detect(detector, texture(), camera=3)
    with ThreadPoolExecutor(1) as elsewhere:
        for (step, camera), features in found.items():
            moved, _ = elsewhere.submit(features.displacement, BOXES).result()
            np.testing.assert_allclose(moved, [shifts[camera] if step else (np.nan, np.nan)] * 2, atol=1.5)


def test_a_camera_is_not_correlated_with_the_one_that_it_replaces(opened):
    with opened() as detector:
        detect(detector, texture(time=500.0))
        assert np.isnan(detect(detector, texture()).features.displacement(BOXES)[0]).all()
        moved, _ = detect(detector, texture((8, 0), time=0.1)).features.displacement(BOXES)
    np.testing.assert_allclose(moved, [(8, 0)] * 2, atol=1.5)


def test_frames_in_flight_come_back_in_order_as_they_would_singly(model, machine):
    frames = [texture((8 * step**2, 0), scale=1 + step // 3) for step in range(5)]
    options = {"frame_size": SIZE, "size": SIZE, "correlation": True, "threads": 2, "in_flight": 2}
    with (
        open_detector(model, **options) as gpu,
        open_detector(model, backend="onnxruntime", **options) as cpu,
    ):
        assert (gpu.in_flight, cpu.in_flight) == (2, 2)
        singly, together = [detect(cpu, frame) for frame in frames][1:], []
        cpu.submit(cpu.prepare(frames[0]))
        for frame in frames[1:]:
            cpu.submit(cpu.prepare(frame))
            with pytest.raises(RuntimeError, match="collect"):
                cpu.submit(cpu.prepare(frame))
            together.append(cpu.collect())
        together.append(cpu.collect())
    for ours, expected in zip(together[1:], singly, strict=True):
        np.testing.assert_array_equal(ours.rows, expected.rows)
        np.testing.assert_array_equal(*(found.features.displacement(BOXES)[0] for found in (ours, expected)))


def test_a_new_frame_size_has_no_past(opened):
    with opened() as detector:
        found = [detect(detector, texture(scale=scale)).features for scale in (1, 2, 2)]
    assert [np.isnan(features.displacement(BOXES)[1]).all() for features in found] == [True, True, False]


def test_looks_and_surroundings_follow_an_object_in_a_centred_letterbox(opened, model):
    model.write_text(model.read_text().replace("top-left", "centre"))
    with opened(size=(320, 384)) as detector:
        before, after = (detect(detector, texture(shift)).features for shift in ((0, 0), (16, 16)))
    for read in ("describe", "surroundings"):
        cosines = getattr(before, read)(BOXES) @ getattr(after, read)(BOXES + 16).T
        assert cosines.dtype == np.float32
        assert (np.diag(cosines) > 0.97).all() and (np.diag(cosines[::-1]) < 0.9).all()


def test_odd_boxes_and_blank_frames(opened):
    odd = [[5, 5, 5, 9], [9, 9, 2, 2], [np.nan, 0, 9, 9], [0, 0, np.inf, 9], [400, 0, 500, 50]]
    boxes = np.array([*odd, [-50, -50, 1e9, 1e9], [319.5, 255.5, 330, 260]])
    with opened() as detector:
        detect(detector, texture())
        features = detect(detector, texture()).features
        blank = [detect(detector, Frame.from_image(np.zeros((256, 320, 3), np.uint8))) for _ in range(2)][1]
    assert np.isnan(features.displacement(boxes)[1]).tolist() == [True] * 5 + [False] * 2
    for read in (features.describe, features.surroundings):
        np.testing.assert_allclose(np.linalg.norm(read(boxes), axis=1), [0] * 5 + [1] * 2, atol=1e-5)
        assert read([]).shape == (0, read(boxes).shape[1])
    assert [values.shape for values in features.displacement([])] == [(0, 2), (0,)]
    assert abs(blank.features.displacement(BOXES)[0]).max() < 0.5
    assert np.isfinite(blank.features.describe(BOXES)).all()
    with pytest.raises(ValueError, match="N×4"):
        features.describe(np.ones((2, 6)))


def test_a_frame_of_which_only_a_part_was_detected(opened):
    """The texture stands for the middle of a frame three times its size."""
    with opened() as detector:
        whole = detect(detector, texture()).features
        around = Placement((960, 768), (960, 768), (-320, -256))
        detector.submit(detector.prepare(texture())._replace(placement=around))
        part = detector.collect().features
    np.testing.assert_allclose(part.describe(BOXES + SIZE * 2), whole.describe(BOXES), atol=1e-6)
    assert not part.describe(BOXES).any()


def test_features_alone_describe_and_nothing_is_added_unasked(opened):
    with opened(correlation=False) as plain, opened(correlation=False, features=True) as detector:
        assert detect(plain, texture()).features is None
        features = detect(detector, texture()).features
    assert not features.correlates and features.describe(BOXES).shape == (2, 48)
    with pytest.raises(RuntimeError, match="correlation=True"):
        features.displacement(BOXES)


def test_previous_features_stay_on_the_device_in_fp16(model, machine):
    with open_detector(model, frame_size=SIZE, size=SIZE, correlation=True, cameras=2) as detector:
        detect(detector, texture())
        blocks = len(machine.memory)
        detect(detector, texture(), camera=1)
        assert len(machine.memory) == blocks + len(PREVIOUS)  # Only now is there a second camera.
        blocks, copied = set(machine.memory), machine.copied
        for camera in (0, 1, 1):
            detect(detector, texture(), camera=camera)
        assert set(machine.memory) == blocks
        sent = sum(values.nbytes for values in detector.prepare(texture()).inputs.values())
        assert machine.copied - copied == 3 * (sent + 2 * 4)  # The picture and the class choice.
    (built,) = machine.built
    graph = Graph(onnx.shape_inference.infer_shapes(built, strict_mode=True))
    products = [node.output[0] for node in graph.nodes() if node.op_type == "MatMul"]
    assert len(products) == 2 * 2 * 9
    assert {graph.element_type(name) for name in products + PREVIOUS} == {TensorProto.FLOAT16}


def test_an_engine_whose_volumes_are_wrong_is_stopped(model, machine):
    machine.corrupt = lambda values: values[..., ::-1] if values.shape[-1] == 81 else values
    with (
        open_detector(model, frame_size=SIZE, size=SIZE, correlation=True) as detector,
        pytest.raises(EdgeMotError, match=r"spatial_8 values differ.*--precision fp32"),
    ):
        detect(detector, texture())


def test_a_model_whose_features_cannot_be_found_runs_without_and_says_so(toy, caplog):
    with open_detector(toy, frame_size=(128, 64), size=(128, 64), correlation=True) as detector:
        found = detect(detector, toys.scene())
    assert len(found.rows) == 1 and found.features is None
    assert "without correlation" in detector.description and "runs without correlation" in caplog.text


def test_the_kernel_is_cached_outside_the_install_and_survives_any_cache(tmp_path, cache):
    """A file in a folder's place stands for one that is read-only, which root could write."""
    install = tmp_path / "install" / "edge_mot"
    shutil.copytree(Path(edge_mot.__file__).parent, install, ignore=shutil.ignore_patterns("__pycache__"))
    (install / "cues" / "__pycache__").touch()
    (tmp_path / "file").touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "file"), "PYTHONDONTWRITEBYTECODE": "1"}
    program = "from edge_mot.inference.detectors.correlation import correlate as c;"
    program += "print(len(c.signatures), len(c.stats.cache_hits))"

    def compiled_and_loaded(**changes):
        command = [sys.executable, "-c", program]
        return subprocess.check_output(
            command, cwd=install.parent, env=environment | changes, text=True
        ).split()

    assert compiled_and_loaded() == ["1", "0"]
    assert compiled_and_loaded() == ["1", "1"]
    assert compiled_and_loaded(EDGE_MOT_CACHE=str(tmp_path / "file")) == ["1", "0"]
    (index,) = cache.glob("kernels/*/*.nbi")
    index.write_bytes(b"")
    assert compiled_and_loaded() == ["1", "0"]


def test_yolox_nano_s_levels_are_the_backbone_s_and_not_the_neck_s(shared):
    graph = anatomy.at_size(read_onnx(shared / "models/yolox_nano.onnx"), (640, 384))
    levels = anatomy.backbone_levels(graph, (640, 384))
    assert [levels[stride] for stride in (4, 8, 16)] == ["721", "781", "841"]


@pytest.mark.parametrize("name", real.DETECTORS)
def test_real_people_are_followed_alike_by_both_back_ends(machine, shared, tmp_path, name):
    truth = np.loadtxt(shared / real.PETS09 / "gt" / "gt.txt", delimiter=",")
    frames = real.as_images(real.frames(shared, real.PETS09, 2, step=2))
    before, after = (real.boxes_on(truth, frame)[:, :4] for frame in frames)
    found = []
    for backend in ("onnxruntime", "tensorrt"):
        path = real.model_path(shared, name, tmp_path)
        with open_detector(
            path, frame_size=(768, 576), size=(512, 384), backend=backend, correlation=True
        ) as d:
            found.append([detect(d, frame).features for frame in frames])
    (first, cpu), (_, gpu) = found
    shift, strength = cpu.displacement(before)
    left, moved = (np.diag(real.iou(boxes, after)).mean() for boxes in (before, before + np.tile(shift, 2)))
    assert moved > max(0.7, left + 0.1)
    assert (first.describe(before) @ cpu.describe(after).T).argmax(axis=1).tolist() == [0, 1, 2]
    np.testing.assert_allclose(gpu.displacement(before)[0], shift, atol=0.5)
    np.testing.assert_allclose(gpu.displacement(before)[1], strength, atol=0.01)
    np.testing.assert_allclose(gpu.surroundings(after), cpu.surroundings(after), atol=0.005)
    np.testing.assert_allclose(gpu.describe(after), cpu.describe(after), atol=0.01)
