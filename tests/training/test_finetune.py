"""A YOLOX as a torch module, its losses, and the file that it becomes."""

import numpy as np
import onnx
import pytest
import torch

from edge_mot.cli.main import main
from edge_mot.core.frame import Frame
from edge_mot.inference import open_detector
from edge_mot.inference.models.loading import load_model
from edge_mot.kernels import iou_matrix
from edge_mot.training.finetune.losses import box_targets, detection_losses, drift
from edge_mot.training.finetune.network import Predictions, TunedNetwork, can_tune
from edge_mot.training.learning.samples import Cropped
from tests.inference import toys
from tests.inference.fixtures import needs
from tests.inference.real import frames, model_path

SIZE = (416, 320)


@pytest.fixture(scope="module")
def street(shared):
    return Frame.from_image(frames(shared, "data/mot15/PETS09-S2L1", 1)[0].bgr()[80:400, 200:616].copy())


def as_batch(frame):
    return torch.from_numpy(frame.bgr().copy()).permute(2, 0, 1).flip(0)[None]


def detections(model, frame, classes=None, **options):
    with open_detector(model, frame_size=(1920, 1080), **{"backend": "onnxruntime"} | options) as detector:
        assert detector.size == SIZE
        return toys.detect(detector, frame, classes).rows


@pytest.mark.parametrize("name", ["yolox_nano", "bytetrack_nano_mot17"])
def test_before_training_it_is_the_model_that_it_came_from(shared, street, tmp_path, name):
    start = model_path(shared, name, tmp_path)
    network = TunedNetwork(load_model(start), ["forklift", "Person"], SIZE)
    onnx.save(network.export(), tmp_path / "site.onnx")
    theirs, ours = detections(start, street, [0], size=SIZE), detections(tmp_path / "site.onnx", street, [1])
    assert len(theirs) >= 2 and load_model(tmp_path / "site.onnx").recipe.classes == ("forklift", "Person")
    np.testing.assert_allclose(ours[:, :5], theirs[:, :5], atol=0.01)


@pytest.fixture(scope="module")
def changed(shared, tmp_path_factory):
    torch.manual_seed(0)
    network = TunedNetwork(load_model(shared / "models/yolox_nano.onnx"), ["person"], SIZE)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.normal_(std=0.01)
    onnx.save(network.export(), path := tmp_path_factory.mktemp("tuned") / "site.onnx")
    return network, path


@pytest.mark.parametrize(("backend", "error"), [("onnxruntime", 1e-3), ("tensorrt", 0.05)])
def test_both_back_ends_give_torch_s_answer(machine, changed, street, backend, error):
    network, path = changed
    with torch.no_grad():
        predictions = network(as_batch(street))
    score, cell = (predictions.objectness.sigmoid() * predictions.classes[..., 0].sigmoid())[0].max(0)
    score = score.item()
    rows = detections(path, street, backend=backend)
    overlaps = iou_matrix(rows[:, :4], predictions.boxes[0, cell][None].double().numpy())[:, 0]
    assert overlaps.max() > 1 - 2 * error and rows[overlaps.argmax(), 4] == pytest.approx(score, abs=error)


def test_a_real_fp16_engine_is_built(changed, tmp_path, monkeypatch, capsys):
    needs("tensorrt_rtx", "tensorrt-rtx")
    monkeypatch.setenv("EDGE_MOT_CACHE", str(tmp_path))
    assert main(["build", str(changed[1]), "-o", str(tmp_path / "site.engine")]) == 0
    assert "TensorRT-RTX" in capsys.readouterr().out


def test_drift_is_nothing_until_the_network_changes(shared, changed, street):
    first = TunedNetwork(load_model(shared / "models/yolox_nano.onnx"), ["person"], SIZE)(as_batch(street))
    assert drift(first, first).item() == pytest.approx(0, abs=1e-4)
    assert drift(changed[0](as_batch(street)), first).item() > 0.01


def test_only_a_yolox_of_known_layers_can_be_tuned(shared, toy, tmp_path):
    assert can_tune(load_model(toys.recipe(toys.with_backbone(tmp_path / "plain.onnx"))))
    assert not can_tune(load_model(toy)) and not can_tune(load_model(shared / "models/yolov8n.onnx"))


def undecided(half_side=12):
    """Answers for a picture of 128×128, in which each cell sees a box around itself."""
    middles = 8 * torch.cartesian_prod(torch.arange(16.0), torch.arange(16.0)) + 4
    boxes = torch.cat([middles - half_side, middles + half_side], 1)[None].requires_grad_()
    objectness, classes = torch.zeros(1, 256, requires_grad=True), torch.zeros(1, 256, 3, requires_grad=True)
    return Predictions(boxes, objectness, classes, torch.cat([middles, torch.full((256, 1), 8.0)], 1), [])


def teach(predictions, box, ignored=(), frame=(-99, -99, 299, 299), whole_class=2):
    crop = Cropped(128, np.array([box]), np.array([2]), None, np.reshape(ignored, (-1, 4)), np.array(frame))
    padded = torch.cat([*box_targets(whole_class, crop), torch.zeros(1, 9)])
    sum(detection_losses(predictions, padded[None], torch.tensor([0, 2])).values()).backward()


def test_objects_raise_their_cells_ignored_places_nothing_and_unshown_classes_are_left_alone():
    boxes, objectness, classes, *_ = predictions = undecided()
    teach(predictions, (9, 8, 33, 32), ignored=(88, 88, 112, 112))
    on_object, on_ignored, elsewhere = 16 * 2 + 2, 16 * 12 + 12, 16 * 12 + 2
    assert objectness.grad[0, [on_object, on_ignored, elsewhere]].sign().tolist() == [-1, 0, 1]
    assert classes.grad[0, on_object].sign().tolist() == [1, 0, -1]
    assert boxes.grad[0, on_object, 0] < 0 and not boxes.grad[0, elsewhere].any()


@pytest.mark.parametrize(
    ("top", "frame_top", "whole_class", "push"),
    [(0, -99, 2, -1), (0, 0, 2, 0), (0, 0, -1, -1), (-40, -99, 2, 1)],
    ids=[
        "an object that ends there",
        "a person that the frame cuts",
        "a car",
        "an object that the crop cuts",
    ],
)
def test_a_box_may_go_on_past_the_frame_and_must_go_on_past_a_crop(top, frame_top, whole_class, push):
    predictions = undecided()
    teach(predictions, (9, top, 33, 14), frame=(-99, frame_top, 299, 299), whole_class=whole_class)
    assert predictions.boxes.grad[0, 16 * 2, 1].sign() == push and predictions.objectness.grad[0, 16 * 2] < 0
