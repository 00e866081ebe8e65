"""A frame as the cues see it: a small pyramid of greys, and its colours."""

import math
from typing import TYPE_CHECKING, NamedTuple, cast

from edge_mot._vision import Pyramid, shrink
from edge_mot.core.planes import Planes
from edge_mot.core.scaling import image_size, scale_image
from edge_mot.core.types import Image, Size

if TYPE_CHECKING:
    from edge_mot.core.frame import Frame

PIXELS = 640 * 360


def view_size(size: Size) -> Size:
    """A whole fraction of a picture, which is quick to make, of 0.76 to 3 times `PIXELS` if it has them."""
    factor = _factor(size)
    return size[0] // factor, size[1] // factor


def _factor(size: Size) -> int:
    return max(1, min(int(math.sqrt(size[0] * size[1] / PIXELS) + 0.25), *size))


class View(NamedTuple):
    """A frame, scaled down for the cues."""

    size: Size
    """The whole frame's width and height."""
    pyramid: Pyramid
    colours: Planes

    @classmethod
    def of_frame(cls, frame: "Frame") -> "View":
        """From the decoder's own planes, where it has them. Only luma is scaled."""
        if (planes := frame.planes) is None:
            return cls._of_small(frame.bgr(view_size(frame.size)), frame.size)
        luma, *chroma = planes.channels
        height, width = luma.shape
        factor = _factor((width, height))
        across, down = width // factor, height // factor
        grey = shrink([luma], [(0, 0, factor, factor, across, down)]).reshape(down, across)
        pyramid = Pyramid(grey, width / factor / frame.size[0], height / factor / frame.size[1])
        return cls(frame.size, pyramid, Planes((grey, *chroma), planes.to_bgr))

    @classmethod
    def of_image(cls, image: Image) -> "View":
        """From a whole BGR frame, which the caller is then free to overwrite."""
        size = image_size(image)
        return cls._of_small(scale_image(image, view_size(size)), size)

    @classmethod
    def _of_small(cls, image: Image, size: Size) -> "View":
        import cv2

        grey = cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        pyramid = Pyramid(grey, image.shape[1] / size[0], image.shape[0] / size[1])
        return cls(size, pyramid, Planes.of_bgr(image))


class FramePair(NamedTuple):
    """Two frames that a cue can compare."""

    before: Pyramid
    after: Pyramid
    seconds: float
    skipped: float
    """How many of those seconds the tracks have covered by prediction, over frames with no picture."""
