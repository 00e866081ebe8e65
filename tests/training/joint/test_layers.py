"""The network's own layers and losses, against plain statements of them."""

import math

import numpy as np
import pytest
import torch
from torchvision.ops import deform_conv2d

from edge_mot.inference.detectors.correlation import correlate as kernel
from edge_mot.training.choices import BACKBONES, Parts
from edge_mot.training.joint.calibration import fit_scale
from edge_mot.training.joint.correlation import colouring_loss, correlate
from edge_mot.training.joint.deformable import DeformableConv
from edge_mot.training.joint.losses import box_loss, consistency_loss, focal_loss
from edge_mot.training.joint.network import JointNetwork


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_trained_correlation_is_the_one_that_the_tracker_reads():
    query, reference = torch.randn(2, 1, 6, 11, 5)
    ys, xs = np.indices((6, 11)).reshape(2, -1)
    expected = kernel(query[0].numpy(), reference[0].numpy(), ys, xs, 4)
    np.testing.assert_allclose(correlate(query, reference).reshape(66, 81), expected, atol=1e-5)


def test_colouring_is_least_for_the_true_motion():
    before = torch.rand(1, 3, 12, 12)
    now = torch.nn.functional.pad(before, (2, -2))  # Two cells to the right.
    losses = [colouring_loss(torch.eye(81)[d].expand(1, 12, 12, 81), now, before) for d in range(81)]
    assert np.argmin(losses) == 4 * 9 + 2 and min(losses) < 1e-3


def test_deformable_convolution_is_torchvision_s():
    layer, features = DeformableConv(4, 5), torch.randn(2, 4, 7, 9)
    torch.nn.init.normal_(layer.steer.weight, std=0.3)
    across, down, weight = layer.steer(features).chunk(3, dim=1)
    offsets = torch.stack([down, across], dim=2).flatten(1, 2)
    expected = deform_conv2d(
        features, offsets, layer.mix.weight.view(5, 4, 3, 3), padding=1, mask=weight.sigmoid()
    )
    torch.testing.assert_close(layer(features), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("coarsest", [16, 32])
def test_every_backbone_gives_maps_at_stride_4(backbone, coarsest):
    network = JointNetwork(Parts(backbone, True, True, True), 3, coarsest, pretrained=False)
    maps = network(torch.randn(2, 3, 64, 96))
    assert maps.heatmap.shape == (2, 3, 16, 24) and maps.embedding.shape[2:] == (16, 24)
    assert [unit.shape[1:3] for unit in maps.unit] == [(8, 12), (4, 6)]


def test_focal_loss_is_the_paper_s():
    heatmap, counted = torch.tensor([1, 0.5, 0, 0]), torch.tensor([1, 1, 1, 0])
    expected = 0.25 * math.log(2) * (1 + 0.5**4 + 1)
    assert focal_loss(torch.zeros(4), heatmap, counted).item() == pytest.approx(expected)


def test_a_box_s_error_counts_in_its_own_size():
    def loss(side):
        boxes = torch.tensor([0, 0, math.log(side), math.log(side)]).view(1, 4, 1, 1)
        return box_loss(boxes[:, :2] + 0.1 * side, boxes[:, 2:], boxes, torch.ones(1, 1, 1)).item()

    assert loss(5) == pytest.approx(loss(50)) and loss(5) > 0


def test_consistency_compares_each_crop_with_its_copy():
    level = torch.tensor([1.0, 1, 5, 7]).view(4, 1, 1, 1).expand(4, 2, 8, 8)
    assert consistency_loss([level, level]).item() == pytest.approx(2 * (0 + 1) / 2)


def test_low_scores_are_raised_to_the_tracker_s_scale():
    logits, right = np.r_[np.linspace(-2.5, -0.5, 50), np.linspace(-6, -3.5, 200)], np.r_[[1] * 50, [0] * 200]
    gain, shift = fit_scale(logits, right, 50)
    scores = 1 / (1 + np.exp(-gain * logits - shift))
    assert scores[:50].min() > 0.55 and scores[50:].max() < 0.5
    assert np.median(scores[:50]) == pytest.approx(0.85, abs=0.01)
