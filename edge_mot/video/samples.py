"""The little that is kept of one frame a second, by which a camera's picture is judged."""

import math
import struct
from typing import NamedTuple, cast

from edge_mot._vision import CELL_GRID, THUMBNAIL_SIZE, measure_thumbnail, shrink
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image

_DARK = 20
_FAINTEST_EDGE, _NOISES, _SURE_EDGE = 10, 5, 40
"""An edge rises by `_NOISES` times what the median pixel changes in a second, within these grey levels."""
_CRISPNESS = 0.62
"""An edge is sharp if it makes this share of its rise over nine pixels within three."""
_SKETCH = (16, 9)
_LARGEST_BLOCK = 256


class Sample(NamedTuple):
    """Some figures of a frame, from which nobody could be recognised. A tile is one of 8×4 in its middle."""

    is_first: bool
    """Of its file or camera."""
    is_noisy: bool
    """Most of its pixels have changed since the last."""
    checksum: int
    dark_share: float
    deviation: float
    """Of its grey levels."""
    strongest_edge: float
    """In grey levels."""
    contrast: float
    """A tile's strongest edge over its brightest level, at the tiles' upper quartile. Dusk spares it."""
    edged_tiles: int
    sharp_tiles: int
    sketch: bytes
    """16×9 grey levels."""
    directions: bytes
    """Which way the edges run, in each of 64×36 cells."""

    @classmethod
    def unpack(cls, data: bytes) -> "Sample":
        return cls._make(_FORMAT.unpack(data))


_FORMAT = struct.Struct(f"<??I4f2B{math.prod(_SKETCH)}s{math.prod(CELL_GRID)}s")
SAMPLE_BYTES = _FORMAT.size


class Sampler:
    """It takes one file's or camera's samples.

    The first is at `phase` seconds, so that cameras that began together are not all looked at together.
    """

    def __init__(self, phase: float = 0.0) -> None:
        self._due = phase or -math.inf
        self._last: Image | None = None

    def take(self, frame: Frame) -> bytes | None:
        """A frame's packed `Sample`, if one is due."""
        if frame.time < self._due or not frame.has_pixels:
            return None
        (image, gain, black), last = _thumbnail(frame), self._last
        self._due, self._last = frame.time + 1 - 1e-6, image
        checksum, noise, dark_share, deviation, (near, far, brightest), directions = measure_thumbnail(
            image, image if last is None else last, round(black + _DARK / gain)
        )
        strongest = max(far)
        faintest = max(min(max(_NOISES * noise, _FAINTEST_EDGE / gain), _SURE_EDGE / gain), strongest / 5)
        edged = sum([rise >= faintest for rise in far])
        sharp = sum([a >= faintest and a >= _CRISPNESS * b for a, b in zip(near, far, strict=True)])
        contrasts = sorted([rise / max(top - black, _DARK) for rise, top in zip(far, brightest, strict=True)])
        block = THUMBNAIL_SIZE[0] // _SKETCH[0]
        return _FORMAT.pack(
            *(last is None, noise > 0, checksum, dark_share, deviation * gain, strongest * gain),
            *(contrasts[len(contrasts) * 3 // 4], edged, sharp),
            *(shrink([image], [(0, 0, block, block, *_SKETCH)]).tobytes(), directions),
        )


def _thumbnail(frame: Frame) -> tuple[Image, float, float]:
    """From the decoder's own luma, if it can; with the grey levels in each step, and its level for black."""
    (width, height), planes = THUMBNAIL_SIZE, frame.planes
    if planes is None:
        image, gain, black = frame.gray((min(frame.size[0], width), min(frame.size[1], height))), 1.0, 0.0
    else:
        luma, gain = planes.channels[0], float(planes.to_bgr[0, 0])
        columns = min(max(luma.shape[1] // width, 1), _LARGEST_BLOCK)
        rows = min(max(luma.shape[0] // height, 1), _LARGEST_BLOCK)
        across, down = luma.shape[1] // columns, luma.shape[0] // rows
        image = shrink([luma], [(0, 0, columns, rows, across, down)]).reshape(down, across)
        black = 16.0 if gain > 1 else 0.0
    if image.shape != (height, width):
        import cv2

        is_small = image.shape[0] < height or image.shape[1] < width  # Interpolation would blur it.
        how = cv2.INTER_NEAREST if is_small else cv2.INTER_LINEAR
        image = cast(Image, cv2.resize(image, THUMBNAIL_SIZE, interpolation=how))
    return image, gain, black
