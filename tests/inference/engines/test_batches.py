"""Batches and runs in flight, on the stand-in."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest

from edge_mot import EdgeMotError, track
from edge_mot.core.detector import Request
from edge_mot.core.frame import Frame
from edge_mot.inference import open_detector
from edge_mot.inference.graph.batching import batched
from tests.footage import write_video
from tests.inference import real, toys
from tests.inference.toys import scene

SIZE = (128, 64)


def opened(model, **options):
    return open_detector(model, frame_size=SIZE, size=SIZE, **options)


def test_cameras_of_any_size_and_classes_share_a_run(machine, toy):
    frames = [scene((32 * (k % 4), 0), (0, 32), scale=1 + k % 3) for k in range(19)]
    with opened(toy, cameras=3, in_flight=2) as gpu, opened(toy, cameras=3, backend="onnxruntime") as cpu:
        toys.detect(gpu, scene())
        machine.batches.clear()
        ours, theirs = (
            one.detect([Request(one.prepare(frame), [k % 2], k % 3) for k, frame in enumerate(frames)])
            for one in (gpu, cpu)
        )
    assert machine.batches == [8, 8, 3]
    for found, expected in zip(ours, theirs, strict=True):
        assert len(expected.rows) == 1
        np.testing.assert_allclose(found.rows, expected.rows, atol=0.01)


def test_runs_that_wait_for_the_first_frame_check_keep_their_order(machine, toy):
    frames = [scene(None)] * 9 + [scene((32 * (k % 4), 0)) for k in range(16)]
    with opened(toy, in_flight=2) as detector:
        found = detector.detect([Request(detector.prepare(frame)) for frame in frames])
    assert [one.rows[:, 0].tolist() for one in found] == [[]] * 9 + [[32 * (k % 4)] for k in range(16)]


def test_an_engine_that_is_right_only_for_a_single_picture_is_replaced(machine, toy):
    with opened(toy) as detector:
        machine.corrupt = lambda rows: rows * (machine.batches[-1] == 1)
        with pytest.raises(EdgeMotError, match="wrong in a batch: it misses"):
            toys.detect(detector, scene())
    machine.corrupt = None
    with opened(toy) as detector:
        assert (detector.batch, len(toys.detect(detector, scene()).rows)) == (1, 1)


def test_a_graph_that_builds_only_for_one_picture_is_tried_for_batches_once(machine, toy, monkeypatch):
    tries, build = [], machine.tensorrt.Builder.build_serialized_network

    def picky(self, network, config):
        tries.append(len(config._shapes) > 1)
        return None if tries[-1] else build(self, network, config)

    monkeypatch.setattr(machine.tensorrt.Builder, "build_serialized_network", picky)
    for _ in range(2):
        with opened(toy) as detector:
            assert detector.batch == 1
    assert tries == [True, False]


def test_a_graph_that_cannot_be_batched_has_runs_in_flight(machine, tmp_path):
    model = onnx.load(toys.yolox(tmp_path / "toy.onnx"))
    pool = next(node for node in model.graph.node if node.op_type == "AveragePool")
    pool.op_type = "LpPool"
    onnx.save(model, tmp_path / "toy.onnx")
    with opened(toys.recipe(tmp_path / "toy.onnx"), in_flight=2) as detector:
        assert (detector.batch, detector.in_flight) == (1, 2)
        found = detector.detect([Request(detector.prepare(scene((x, 0)))) for x in (0, 32, 96)])
    assert [one.rows[one.rows[:, 2] - one.rows[:, 0] == 32, 0].tolist() for one in found] == [[0], [32], [96]]


def test_each_cameras_last_features_are_its_own_with_runs_in_flight(machine, tmp_path):
    model, random = toys.recipe(toys.with_backbone(tmp_path / "a.onnx")), np.random.default_rng(0)
    grounds = random.integers(0, 256, (2, 32, 32, 3), np.uint8).repeat(8, axis=1).repeat(8, axis=2)
    with open_detector(
        model, frame_size=(256, 256), size=(256, 256), correlation=True, cameras=2, in_flight=2
    ) as one:
        found = one.detect(
            [
                Request(
                    one.prepare(Frame.from_image(np.roll(grounds[camera], 8 * step, camera))), None, camera
                )
                for step, camera in itertools.product(range(3), range(2))
            ]
        )
    moved = [one.features.displacement([[64, 64, 160, 160]])[0][0] for one in found[2:]]
    np.testing.assert_allclose(moved, [(0, 8), (8, 0)] * 2, atol=2)


@pytest.mark.parametrize(("every", "batches"), [(1, [8, 8, 4]), (4, [4, 1]), (19, [1, 1])])
def test_a_files_frames_go_in_batches(machine, tmp_path, every, batches):

    model = toys.recipe(toys.with_backbone(tmp_path / "a.onnx"))
    video, options = write_video(tmp_path / "a.mp4", 20), {"detect_every": every, "size": (128, 128)}
    next(track(video, model, **options))
    machine.batches.clear()
    results = list(track(video, model, **options))
    assert machine.batches[2:] == batches  # After each slot's warm-up.
    assert [result.index for result in results if result.detected] == list(range(0, 20, every))


@pytest.mark.parametrize("name", real.DETECTORS)
def test_real_detectors_are_batched_and_find_in_planes_what_the_cpu_does(machine, shared, tmp_path, name):
    frames = real.frames(shared, real.PETS09, 2)
    options = {"model": real.model_path(shared, name, tmp_path), "frame_size": frames[0].size}
    with open_detector(**options) as gpu, open_detector(**options, backend="onnxruntime") as cpu:
        assert gpu.batch > 1
        ours, theirs = (one.detect([Request(one.prepare(f), [0]) for f in frames]) for one in (gpu, cpu))
    for found, expected in zip(ours, theirs, strict=True):
        sure = expected.rows[expected.rows[:, 4] > 0.6]
        assert len(sure) >= 2 and real.iou(sure, found.rows).max(axis=1).min() > 0.9


LAYERS = {
    "softmax": lambda add, x: add("Softmax", x, axis=1),
    "across the first axis": lambda add, x: add("Concat", x, add("Neg", x), axis=0),
    "turned": lambda add, x: add("Relu", add("Transpose", x, perm=[2, 0, 3, 1])),
    "a lower rank": lambda add, x: add("Mul", x, add("Reshape", add("ReduceMax", x, axes=[1, 2]), [4])),
    "rows": lambda add, x: add("Gather", add("Reshape", x, [12, 4]), [5, 0], axis=0),
    "own rows": lambda add, x: add("Gather", x, add("Reshape", add("ArgMax", x, axis=3), [12]), axis=2),
    "attention": lambda add, x: add("MatMul", x, add("Transpose", x, perm=[0, 1, 3, 2])),
    "sizes": lambda add, x: add("Resize", x, np.zeros(0), np.zeros(0), [1, 3, 8, 12]),
    "sliced": lambda add, x: add("Slice", add("Squeeze", x, axes=[0]), [1, 0], [3, 2], [0, -1]),
}


@pytest.mark.parametrize(
    "layer",
    [
        lambda add, x: add("GatherElements", x, np.zeros((1, 3, 4, 4), int), axis=1),
        lambda add, x: add("Concat", x, np.zeros((1, 3, 4, 4)), axis=1),
        lambda add, x: add("ReduceSum", x, np.zeros(0, int)),
    ],
)
def test_a_layer_that_would_mix_pictures_is_not_batched(layer):
    add = toys.Builder((4, 4), opset=13)
    assert batched(onnx.shape_inference.infer_shapes(add.model(layer(add, "images")))) is None


@pytest.mark.parametrize("layer", LAYERS)
def test_a_batch_gives_what_its_items_do(layer):
    add = toys.Builder((4, 4))
    model = onnx.shape_inference.infer_shapes(add.model(LAYERS[layer](add, "images")))
    images = np.random.default_rng(0).normal(size=(5, 1, 3, 4, 4)).astype(np.float32)
    one, many = (onnxruntime.InferenceSession(m.SerializeToString()) for m in (model, batched(model)))
    expected = [one.run(None, {"images": image})[0] for image in images]
    np.testing.assert_allclose(many.run(None, {"images": images})[0], expected, rtol=1e-5)
