"""The exported file, with every optional part, against torch."""

import numpy as np
import onnx
import pytest
import torch

from edge_mot.cli.main import main
from edge_mot.core.frame import Frame
from edge_mot.demo import Scene
from edge_mot.inference import open_detector
from edge_mot.training.choices import Parts
from edge_mot.training.joint.export import export
from edge_mot.training.joint.losses import normalised
from edge_mot.training.joint.network import JointNetwork
from tests.inference.fixtures import needs
from tests.inference.toys import detect

SIZE = (256, 160)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The file, two frames, and torch's maps of the second."""
    torch.manual_seed(0)
    network, scene = JointNetwork(Parts("resnet18", True, True, True), 2, 32), Scene()
    images = np.stack([scene.render(index)[150:310, 100:356] for index in (50, 53)])
    pictures = normalised(torch.from_numpy(images).permute(0, 3, 1, 2).flip(1))
    with torch.no_grad():
        for name, parameter in network.named_parameters():  # So that no part is idle, as a new one is.
            if name.endswith(("steer.weight", "heatmap.weight", "size.weight", "offset.weight")):
                parameter.normal_(std=0.1 if "heatmap" in name else 0.02)
            if name.endswith("fuse.1.weight"):
                parameter.fill_(1)
        for _ in range(12):
            network(pictures, network.units(pictures.flip(0)))
        maps = network.eval()(pictures[1:], network(pictures[:1]).unit)
        network.heatmap.bias += (shift := 1 - maps.heatmap.max())
        maps.heatmap += shift
    onnx.save(
        export(network, SIZE, ["person", "bicycle"]), path := tmp_path_factory.mktemp("x") / "site.onnx"
    )
    return path, [Frame.from_image(image, index, index / 10) for index, image in enumerate(images)], maps


@pytest.mark.parametrize(("backend", "error"), [("onnxruntime", 1e-3), ("tensorrt", 0.05)])
def test_both_back_ends_give_torch_s_answer(machine, exported, backend, error):
    path, frames, maps = exported
    with open_detector(path, frame_size=SIZE, backend=backend, correlation=True) as detector:
        assert ("FP16" in detector.description) == (backend == "tensorrt")
        found = [detect(detector, frame) for frame in frames][-1]
    kind, y, x = np.unravel_index(int(maps.heatmap.argmax()), maps.heatmap.shape[1:])
    centre, sides = (
        maps.offset[0, :, y, x].numpy() + np.array([x, y]) + 0.5,
        maps.size[0, :, y, x].exp().numpy(),
    )
    np.testing.assert_allclose(
        found.rows[0, :4], 4 * np.r_[centre - sides / 2, centre + sides / 2], atol=10 * error
    )
    np.testing.assert_allclose(found.rows[0, 4:], [1 / (1 + np.exp(-1)), kind], atol=error / 3)
    np.testing.assert_allclose(found.embeddings[0], maps.embedding[0, :, y, x], atol=error)
    shift, strength = found.features.displacement([[20, 20, 60, 100]])
    assert abs(shift).max() < 3 and strength[0] > 0.9


def test_a_real_fp16_engine_is_built(exported, tmp_path, monkeypatch, capsys):
    needs("tensorrt_rtx", "tensorrt-rtx")
    monkeypatch.setenv("EDGE_MOT_CACHE", str(tmp_path))
    assert "GridSample" in {node.op_type for node in onnx.load(exported[0]).graph.node}
    assert (
        main(["build", str(exported[0]), "--cues", "correlation", "-o", str(tmp_path / "site.engine")]) == 0
    )
    assert "TensorRT-RTX" in capsys.readouterr().out and (tmp_path / "site.engine").stat().st_size > 1e7


def test_the_file_holds_no_path_of_this_machine(exported):
    assert b"network.py" not in exported[0].read_bytes()
