"""Pictures whose motion is known."""

import cv2
import numpy as np


def texture(seed, size=(640, 360)):
    """Detail at several scales, as a real scene has."""
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(
            random.random((size[1] // cell + 2, size[0] // cell + 2, 3)), size, interpolation=cv2.INTER_CUBIC
        )
        for cell in (3, 9, 30, 80)
    ]
    return (np.mean(layers, axis=0) * 500 - 120).clip(0, 255).astype(np.uint8)


def warped(image, warp):
    return cv2.warpAffine(image, np.array(warp, float), image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def painted(background, *objects):
    """Each object is a picture and its box."""
    image = background.copy()
    for picture, (x1, y1, x2, y2) in objects:
        height, width = picture.shape[:2]
        warp = np.array([[(x2 - x1) / width, 0, x1], [0, (y2 - y1) / height, y1]])
        cv2.warpAffine(picture, warp, image.shape[1::-1], image, borderMode=cv2.BORDER_TRANSPARENT)
    return image
