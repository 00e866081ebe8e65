"""A picture as its decoder left it: three channels, and what turns them into colours."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge_mot.core.types import Image, Vectors

if TYPE_CHECKING:
    from av import VideoFrame

_PLANAR = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 440, 444)}
_INTERLEAVED = {"nv12": (0, 1), "nv21": (1, 0)}
# Red's and blue's shares of luma, by FFmpeg's number for a colour space. Any other is taken for BT.601.
_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
_BT601 = 0.299, 0.114
_FULL_RANGE = 2
_UNCHANGED = np.eye(3, 4, dtype=np.float32)


class Planes(NamedTuple):
    """Three H×W views of any strides. Each covers the whole picture, so chroma may have fewer pixels."""

    channels: tuple[Image, ...]
    to_bgr: Vectors
    """3×4: blue, green and red, from the channels' values and a 1."""

    @classmethod
    def of_bgr(cls, image: Image) -> "Planes":
        return cls((image[..., 0], image[..., 1], image[..., 2]), _UNCHANGED)

    @classmethod
    def of_yuv(cls, picture: "VideoFrame") -> "Planes | None":
        """Luma and the two chromas, with no copy. None unless it is 8-bit YUV in planes."""
        name = picture.format.name
        if name not in _PLANAR and name not in _INTERLEAVED:
            return None
        stored = picture.planes
        if stored[0].line_size < 0:
            return None
        luma, *chroma = stored
        parts = [(plane, 0, 1) for plane in chroma]
        if name in _INTERLEAVED:
            parts = [(chroma[0], start, 2) for start in _INTERLEAVED[name]]
        channels: tuple[Image, ...] = tuple(
            np.ndarray(
                (plane.height, plane.width), np.uint8, memoryview(plane), start, (plane.line_size, step)
            )
            for plane, start, step in ((luma, 0, 1), *parts)
        )
        return cls(channels, _to_bgr(picture.colorspace, "j" in name or picture.color_range == _FULL_RANGE))


@cache
def _to_bgr(colour_space: int, full_range: bool) -> Vectors:
    red, blue = _SHARES.get(colour_space, _BT601)
    to_blue, to_red, green = 2 * (1 - blue), 2 * (1 - red), 1 - red - blue
    matrix = np.array([[1, to_blue, 0], [1, -to_blue * blue / green, -to_red * red / green], [1, 0, to_red]])
    if not full_range:  # Luma runs from 16 to 235, and chroma from 16 to 240.
        matrix *= 255 / 219, 255 / 224, 255 / 224
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)]).astype(np.float32)
