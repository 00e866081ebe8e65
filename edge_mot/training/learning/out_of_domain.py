"""Out-of-domain pictures: a site's footage, distorted so as to stand in for all that it does not show."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.training.learning.dataset import Dataset

_ZOOMS = np.log([0.5, 6.0])
_STRETCH = 0.3
_ON_OBJECTS, _TURNED, _LAYERED = 0.5, 0.3, 0.5
"""The shares that are centred on an object, turned to any angle, and have another picture showing through."""
_CONTRASTS = np.log([0.6, 2.2])
_TINT = 0.25


def out_of_domain_pictures(
    dataset: Dataset, side: int, count: int, random: np.random.Generator
) -> NDArray[np.uint8]:
    """count×3×side×side bytes: other scales, angles, colours and clutter."""
    pictures = np.empty((count, 3, side, side), np.uint8)
    for picture in pictures:
        image = _view(dataset, side, random)
        if random.random() < _LAYERED:
            detail = _view(dataset, side, random)
            image += random.uniform(0.3, 1) * (detail - cv2.GaussianBlur(detail, (0, 0), 4))
        mixing = np.exp(random.uniform(*_CONTRASTS)) * (np.eye(3) + random.normal(0, _TINT, (3, 3)))
        image = (image - image.mean(axis=(0, 1))) @ mixing.astype(np.float32) + random.uniform(60, 170)
        picture[:] = image.clip(0, 255).transpose(2, 0, 1)
    return pictures


def _view(dataset: Dataset, side: int, random: np.random.Generator) -> NDArray[np.float32]:
    example = dataset.examples[random.integers(len(dataset.examples))]
    centre = random.uniform(0, example.content)
    if len(example.boxes) and random.random() < _ON_OBJECTS:
        centre = random.choice(example.boxes).reshape(2, 2).mean(axis=0)
    degrees = random.uniform(0, 360) * (random.random() < _TURNED)
    linear = cv2.getRotationMatrix2D((0, 0), degrees, np.exp(random.uniform(*_ZOOMS)))[:, :2]
    linear = linear * [[random.choice([-1, 1]) * np.exp(random.uniform(-_STRETCH, _STRETCH))], [1]]
    warp = np.column_stack([linear, side * random.uniform(0.3, 0.7, 2) - linear @ centre])
    content = example.image()[: example.content[1], : example.content[0]]
    return np.asarray(cv2.warpAffine(content, warp, (side, side), borderMode=cv2.BORDER_REFLECT), np.float32)
