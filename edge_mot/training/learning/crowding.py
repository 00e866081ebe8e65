"""Crowds made by pasting objects in front of those that a crop has.

A teacher is least sure where objects hide each other. Here each has the label that it got in the open.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.core.types import Array, Image
from edge_mot.training.learning.cutouts import Cutout

_MOST_TRIES = 4
_HEIGHTS = (0.85, 1.2)
"""A pasted object's least and most height, as a multiple of that of the one behind."""
_MOST_RESCALED = 1.5
"""One that was seen much larger or smaller was seen from another angle too."""
_PLACES = ((-1.0, 0.0), (1.0, 0.5))
"""From the feet of the one behind to its own: the least and the most, in widths and heights."""
_LEVEL = 0.1
"""It may hide an object whose feet are lower than its own by this share of a height, but no nearer one."""
_MOST_HIDDEN = 0.75
"""The share of a box that pasted ones may cover, or too little of its object is left to be found."""


def crowd(
    image: Image,
    boxes: Array,
    classes: NDArray[np.int64],
    objects: Sequence[Sequence[Cutout]],
    least_inside: Array,
    random: np.random.Generator,
) -> tuple[Array, NDArray[np.int64]]:
    """Paste a few of `objects` into a square `image`. Gives its boxes and classes, with theirs added.

    `least_inside` is, for each class, the share of a pasted box that must lie within the image.
    """
    cutouts = [looks[int(random.integers(len(looks)))] for looks in objects]
    kinds, heights = np.transpose([(one.kind, one.box[3] - one.box[1]) for one in cutouts])
    hidden = np.zeros(len(boxes))
    for _ in range(random.integers(_MOST_TRIES) + 1 if len(boxes) else 0):
        behind = random.integers(len(boxes))
        width, height = boxes[behind, 2:] - boxes[behind, :2]
        suited = (kinds == classes[behind]) & (abs(np.log(heights / height)) < np.log(_MOST_RESCALED))
        if not suited.any():
            continue
        cutout = cutouts[number := random.choice(np.flatnonzero(suited))]
        scale = height * random.uniform(*_HEIGHTS) / heights[number]
        linear = np.diag([random.choice([-scale, scale]), scale])
        shift = _feet(boxes[behind]) + random.uniform(*_PLACES) * (width, height) - linear @ _feet(cutout.box)
        box = np.sort(cutout.box.reshape(2, 2) @ linear + shift, axis=0).reshape(1, 4)
        inside, covers = _shares(box, np.array([0, 0, *image.shape[:2]])).item(), _shares(boxes, box[0])
        nearer = boxes[:, 3] > box[0, 3] + _LEVEL * height
        if (
            inside < least_inside[cutout.kind]
            or (hidden + covers).max() > _MOST_HIDDEN
            or covers[nearer].any()
        ):
            continue
        _paste(image, cutout, linear, shift)
        boxes, classes = np.vstack([boxes, box]), np.append(classes, cutout.kind)
        hidden = np.append(hidden + covers, 0)
    return boxes, classes


def _shares(boxes: Array, other: Array) -> Array:
    """How much of each box lies within another."""
    common = np.minimum(boxes[:, 2:], other[2:]) - np.maximum(boxes[:, :2], other[:2])
    return np.asarray((common.clip(0) / (boxes[:, 2:] - boxes[:, :2])).prod(axis=1))


def _feet(box: Array) -> Array:
    return np.array([(box[0] + box[2]) / 2, box[3]])


def _paste(image: Image, cutout: Cutout, linear: Array, shift: Array) -> None:
    # OpenCV puts whole numbers at the middles of pixels, and boxes put them at the edges.
    warp = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
    layer = cv2.warpAffine(cutout.pixels, warp, (len(image), len(image)))
    opacity = layer[..., 3] / np.float32(255)
    image[:] = cv2.blendLinear(layer[..., :3].copy(), image, opacity, 1 - opacity)
