"""A frame as the cues see it: small, in colour and as a pyramid of greys."""

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.core.scaling import image_size, scale_image
from edge_mot.core.types import Image, Size

Pyramid = tuple[Image, ...]

PIXELS = 640 * 360
LEVELS = 5


def view_size(size: Size) -> Size:
    """What to scale a frame to."""
    shrink = max(math.sqrt(size[0] * size[1] / PIXELS), 1)
    # Odd sides take FFmpeg several times as long.
    return max(2 * round(size[0] / shrink / 2), 2), max(2 * round(size[1] / shrink / 2), 2)


@dataclass(frozen=True)
class View:
    """A frame, scaled down for the cues."""

    size: Size
    """The whole frame's width and height."""
    colour: Image
    pyramid: Pyramid

    @classmethod
    def of_small(cls, colour: Image, size: Size) -> "View":
        """From a BGR image that is already scaled to `view_size(size)`."""
        levels = [cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)]
        for _ in range(LEVELS - 1):
            levels.append(cv2.pyrDown(levels[-1]))
        return cls(size, colour, cast(Pyramid, tuple(levels)))

    @classmethod
    def of_image(cls, image: Image) -> "View":
        """From a whole BGR frame, which the caller is then free to overwrite."""
        size = image_size(image)
        return cls.of_small(scale_image(image, view_size(size)), size)

    @property
    def scale(self) -> NDArray[np.float64]:
        """What turns a box's corners from the frame's pixels into the view's."""
        across, down = self.colour.shape[1] / self.size[0], self.colour.shape[0] / self.size[1]
        return np.array([across, down, across, down])


class FramePair(NamedTuple):
    """Two frames that a cue can compare."""

    before: View
    after: View
    seconds: float
    skipped: float
    """How many of those seconds the tracks have covered by prediction, over frames with no picture."""
