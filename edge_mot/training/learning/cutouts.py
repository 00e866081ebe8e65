"""Objects without their backgrounds, found by comparing a still camera's frames with its empty scene."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from edge_mot.core.types import Array, Image
from edge_mot.training.learning.dataset import TrainingFrame

_Item = TypeVar("_Item")

_STRETCH, _VIEWS = 150, 11
"""Light changes, so the empty scene is made anew for each run of this many frames, from a few of them."""
_MOST_STRETCHES, _MOST_SHOTS, _MOST_LOOKS = 12, 300, 50
_BORDER = 0.15
"""How much is looked at around a box, as a share of its smaller side."""
_LEAST_SIDE = 8
_MOST_COVERED = 0.05
"""The share of an object's box that other boxes may cover."""
_DIFFERENT = 16
"""The grey levels by which an object's pixel differs from the empty scene."""
_LEAST_FILLED, _MOST_CHANGED_AROUND = 0.35, 0.1
"""An object changes much of its box, and little of the border. A camera that moves changes both."""


class Cutout(NamedTuple):
    """An object's pixels on one frame, without its background."""

    pixels: Image
    """Blue, green, red and opacity."""
    box: Array
    """Its corners, in those pixels."""
    kind: int


def cut_out(examples: Sequence[TrainingFrame]) -> list[list[Cutout]]:
    """For each object that moves in the open, some looks of it."""
    clips = (list(own) for _, own in groupby(examples, lambda example: example.clip))
    stretches = [own[n : n + _STRETCH] for own in clips for n in range(0, len(own), _STRETCH)]
    stretches = _thinned(stretches, _MOST_STRETCHES)
    looks = defaultdict(list)
    for stretch in stretches:
        scene = _empty_scene(_thinned(stretch, _VIEWS))
        for example in _thinned(stretch, _MOST_SHOTS // len(stretches)):
            image = example.image()
            for row, identity in enumerate(example.identities):
                if cutout := _cutout(example, row, image, scene):
                    looks[identity].append(cutout)
    return [_thinned(own, _MOST_LOOKS) for own in looks.values()]


def _thinned(items: list[_Item], most: int) -> list[_Item]:
    return items[:: math.ceil(len(items) / most)]


def _covered(boxes: Array, image: Image) -> NDArray[np.bool_]:
    covered = np.zeros(image.shape[:2], bool)
    for left, top, right, bottom in boxes.round().clip(0).astype(int):
        covered[top:bottom, left:right] = True
    return covered


def _empty_scene(examples: Sequence[TrainingFrame]) -> NDArray[np.float16]:
    """Each pixel's median over the examples that have no box there, or NaN if all do."""
    views = []
    for example in examples:
        covered = _covered(np.vstack([example.boxes, example.ignored]), image := example.image())
        views.append(np.where(covered[..., None], np.float16("nan"), image))
    return torch.from_numpy(np.stack(views, axis=-1)).nanmedian(-1).values.numpy()


def _cutout(example: TrainingFrame, row: int, image: Image, scene: NDArray[np.float16]) -> Cutout | None:
    side = (example.boxes[row, 2:] - example.boxes[row, :2]).min()
    area = (example.boxes[row] + (_BORDER * side + 2) * np.array([-1, -1, 1, 1])).astype(int)
    if side < _LEAST_SIDE or area.min() < 0 or (area[2:] > example.content).any():
        return None
    around = np.s_[area[1] : area[3], area[0] : area[2]]
    picture, behind = image[around], scene[around].astype(np.float32)
    boxes = np.vstack([example.boxes, example.ignored]) - np.tile(area[:2], 2)
    inside = _covered(boxes[row, None], picture)
    unknown = _covered(np.delete(boxes, row, axis=0), picture) | np.isnan(behind[..., 0])
    if unknown[inside].mean() > _MOST_COVERED:
        return None
    difference = cv2.GaussianBlur(np.where(unknown, 0, abs(picture - behind).max(axis=2)), (0, 0), 0.7)
    changed = (difference > _DIFFERENT).astype(np.uint8)
    if changed[inside].mean() < _LEAST_FILLED or changed[~inside].mean() > _MOST_CHANGED_AROUND:
        return None
    return Cutout(np.dstack([picture, _opacity(changed)]), boxes[row].copy(), int(example.classes[row]))


def _opacity(changed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With holes filled, and a soft edge just inside the outline, where the background shows through."""
    closed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((3, 3)))
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    filled = cv2.fillPoly(np.zeros_like(changed), outlines, (255,))
    # Each filter of two pixels shifts by half of one, so they are anchored at opposite corners.
    return np.asarray(cv2.blur(cv2.erode(filled, np.ones((2, 2))), (2, 2), anchor=(0, 0)))
