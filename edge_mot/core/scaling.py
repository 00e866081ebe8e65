"""Checking and scaling a program's own image."""

from typing import cast

import numpy as np

from edge_mot.core.types import Image, Size


def image_size(image: Image) -> Size:
    """The width and height of a BGR image. Anything else is a ValueError."""
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size:
        return image.shape[1], image.shape[0]
    kind = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
    raise ValueError(f"the image is {kind}; it must be an H×W×3 uint8 array (BGR)")


def scale_image(image: Image, size: Size) -> Image:
    """A new image of another size."""
    import cv2

    # Linear scaling skips pixels below half size, and area scaling is slow except at whole ratios.
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = cast(Image, cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)))
    return cast(Image, cv2.resize(image, size))
