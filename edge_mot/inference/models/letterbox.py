"""Fitting a frame to a network's input, and boxes back to the frame."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Array, Image, Size, Window

Fit = Literal["top-left", "centre", "stretch"]

SMALLEST_SIDE, LARGEST_SIDE = 32, 4096
IMAGE = "edge_mot/image"
"""A graph's input: B×H×W×3 uint8, BGR."""
PADDING = 114  # The grey that every YOLO family trains with.


class Placement(NamedTuple):
    """Where a frame lies in a network's input."""

    frame_size: Size
    content_size: Size
    """The picture's width and height in the input; the rest is padding."""
    offset: tuple[int, int]
    """The picture's left and top in the input."""

    @property
    def scale(self) -> tuple[float, float]:
        """The frame's pixels for each of the input's, across and down."""
        return self.frame_size[0] / self.content_size[0], self.frame_size[1] / self.content_size[1]

    def to_frame(self, boxes: Array) -> Array:
        """N×4 corners in the input, as corners in the frame. They are not clipped."""
        return np.asarray((boxes - self.offset * 2) * (self.scale * 2))


class LetterboxGeometry(NamedTuple):
    """Where a frame, or a window of it, is put in a network's input."""

    size: Size
    corner: tuple[int, int]
    placement: Placement


class Prepared(NamedTuple):
    """A frame as a network takes it."""

    inputs: Mapping[str, NDArray[Any]]
    time: float
    placement: Placement

    @property
    def image(self) -> Image:
        """The picture that `letterbox` made."""
        return cast(Image, self.inputs[IMAGE][0])


@lru_cache(256)
def lay_out(frame_size: Size, size: Size, fit: Fit, window: Window | None) -> LetterboxGeometry:
    x1, y1, x2, y2 = window or (0, 0, *frame_size)
    width, height = size
    if fit != "stretch":
        scale = min(size[0] / (x2 - x1), size[1] / (y2 - y1))
        # FFmpeg takes three times as long to scale to an odd width.
        width = min(size[0], max(2, 2 * round((x2 - x1) * scale / 2)))
        height = max(1, round((y2 - y1) * scale))
    left, top = ((size[0] - width) // 2, (size[1] - height) // 2) if fit == "centre" else (0, 0)
    # A window is described as the whole frame, most of it outside the image, so that boxes and features alike
    # come back in the frame's own pixels.
    across, down = width / (x2 - x1), height / (y2 - y1)
    whole = round(frame_size[0] * across), round(frame_size[1] * down)
    offset = left - round(x1 * across), top - round(y1 * down)
    return LetterboxGeometry((width, height), (left, top), Placement(frame_size, whole, offset))


def letterbox(frame: Frame, size: Size, fit: Fit, window: Window | None = None) -> Prepared:
    """Scale a frame, or a window of it, to fit `size`, and pad the rest."""
    (width, height), (left, top), placement = lay_out(frame.size, size, fit, window)
    image = frame.bgr((width, height), window)
    if (width, height) != size:
        padded = np.full((size[1], size[0], 3), PADDING, np.uint8)
        padded[top : top + height, left : left + width] = image
        image = padded
    return Prepared({IMAGE: image[None]}, frame.time, placement)


def size_for(frame_size: Size, pixels: int, stride: int) -> Size:
    """A size of about this many pixels, in multiples of `stride`, shaped so that little of it is padding."""
    if min(frame_size) < 1:
        raise EdgeMotError("a detector needs pictures, and this source has none")
    aspect = max(frame_size) / min(frame_size)
    short = max(1, round(math.sqrt(pixels / aspect) / stride)) * stride
    long = min(round(short * aspect / stride) * stride, LARGEST_SIDE)
    return (long, short) if frame_size[0] >= frame_size[1] else (short, long)


def check_size(size: Size) -> None:
    """Refuse a size that is too small to hold an object, or that would exhaust memory."""
    if min(size) < SMALLEST_SIDE or max(size) > LARGEST_SIDE:
        raise EdgeMotError(
            f"size {size[0]}x{size[1]} is out of range: each side must be {SMALLEST_SIDE} to {LARGEST_SIDE}"
        )
