"""Putting a student's scores on the scale that `joint.HIGH_SCORE` assumes.

A heatmap's peak is doubt about which cell holds the centre as much as about the object, so it runs low, and
lower the shorter the training.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from edge_mot.training.joint.losses import normalised
from edge_mot.training.joint.network import JointNetwork
from edge_mot.training.joint.targets import make_targets
from edge_mot.training.learning.dataset import Dataset, TrainingFrame

_FRAMES = 24
_PEAKS = 1000
_DOUBTFUL, _TYPICAL = 0.5, 0.85
"""The scores for a peak at the threshold that best finds the labels, and for the median object."""
_GAINS = (0.5, 3.0)


@torch.no_grad()
def calibrate(network: JointNetwork, dataset: Dataset) -> None:
    """Stretch and shift the heatmap's logits, by how they fall on frames that were trained on."""
    examples = dataset.examples
    peaks, objects = [], 0
    # Evenly among the objects, not the frames, most of which may be empty.
    counts = np.cumsum([len(example.boxes) for example in examples])
    for number in np.unique(np.searchsorted(counts, np.linspace(1, counts[-1], _FRAMES))):
        example = examples[number]
        paired = example.earlier and network.correlations
        previous = network.units(_input(network, examples[number - 1])) if paired else None
        peaks.append(_peaks(network(_input(network, example), previous).heatmap.cpu(), example, dataset))
        objects += len(example.boxes)
    logits, right = np.concatenate(peaks).T
    gain, shift = fit_scale(logits, right, objects)
    assert network.heatmap.bias is not None
    network.heatmap.weight.mul_(gain)
    network.heatmap.bias.mul_(gain).add_(shift)


def fit_scale(logits: NDArray[np.float64], right: NDArray[np.float64], objects: int) -> tuple[float, float]:
    """The gain and shift for peaks of these logits, of which those that found an object have 1 in `right`."""
    if not right.any():
        return 1.0, 0.0
    order = np.argsort(-logits)
    logits, right = logits[order], right[order]
    best = int((right.cumsum() / (np.arange(1, len(right) + 1) + objects)).argmax())
    threshold, typical = logits[best : best + 2].mean(), np.median(logits[right > 0])
    gain = float(np.clip((_logit(_TYPICAL) - _logit(_DOUBTFUL)) / max(typical - threshold, 1e-3), *_GAINS))
    return gain, float(_logit(_DOUBTFUL) - gain * threshold)


def _logit(score: float) -> float:
    return math.log(score / (1 - score))


def _input(network: JointNetwork, example: TrainingFrame) -> torch.Tensor:
    image = torch.from_numpy(example.image()).permute(2, 0, 1).flip(0)
    return normalised(image[None].to(network.heatmap.weight.device))


def _peaks(heatmap: torch.Tensor, example: TrainingFrame, dataset: Dataset) -> NDArray[np.float64]:
    """Rows of a peak's logit, and 1 if it is the best on an object."""
    targets = make_targets(
        dataset.size, example.boxes, example.classes, len(dataset.class_names), example.ignored
    )
    logits = heatmap.amax(dim=1)
    is_peak = (logits == functional.max_pool2d(logits, 3, 1, 1))[0].numpy() & (targets.counted[0] > 0)
    values, owners = logits[0].numpy()[is_peak], targets.owners[is_peak]
    order = np.argsort(-values)[:_PEAKS]
    values, owners = values[order], owners[order]
    right = np.zeros(len(values))
    right[np.unique(owners, return_index=True)[1]] = 1
    return np.column_stack([values, right * (owners >= 0)])
