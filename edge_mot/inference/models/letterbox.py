"""Fitting a frame to a network's input, and boxes back to the frame."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError

if TYPE_CHECKING:
    from edge_mot.video import Frame

Size = tuple[int, int]
Fit = Literal["top-left", "centre", "stretch"]

SMALLEST_SIDE, LARGEST_SIDE = 32, 4096
_PADDING = 114  # The grey that every YOLO family trains with.


@dataclass(frozen=True)
class Prepared:
    """A frame as a detector takes it, and the way back to the frame's pixels."""

    image: NDArray[np.uint8]
    """H×W×3 BGR, at the detector's size."""
    time: float
    frame_size: Size
    content_size: Size
    """The picture's width and height within `image`; the rest is padding."""
    offset: tuple[int, int]
    """The picture's left and top within `image`."""

    def to_frame(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """N×4 corners in `image`, as corners in the frame. They are not clipped."""
        scale = np.divide(self.frame_size * 2, self.content_size * 2)
        return np.asarray((boxes - self.offset * 2) * scale, np.float64)


def letterbox(frame: "Frame", size: Size, fit: Fit) -> Prepared:
    """Scale a frame to fit `size`, and pad the rest."""
    width, height = size
    if fit != "stretch":
        scale = min(size[0] / frame.size[0], size[1] / frame.size[1])
        # FFmpeg takes three times as long to scale to an odd width.
        width = min(size[0], max(2, 2 * round(frame.size[0] * scale / 2)))
        height = max(1, round(frame.size[1] * scale))
    left, top = ((size[0] - width) // 2, (size[1] - height) // 2) if fit == "centre" else (0, 0)
    image = frame.bgr((width, height))
    if (width, height) != size:
        padded = np.full((size[1], size[0], 3), _PADDING, np.uint8)
        padded[top : top + height, left : left + width] = image
        image = padded
    return Prepared(image, frame.time, frame.size, (width, height), (left, top))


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
