"""Pictures that keep arriving, but show nothing."""

import math
from typing import Literal

import numpy as np

from edge_mot.core.frame import Frame
from edge_mot.core.scaling import scale_image
from edge_mot.core.types import Image

Ailment = Literal["black", "frozen", "covered", "blurred"]

PATIENCE_SECONDS: dict[Ailment, float] = {"black": 5.0, "covered": 5.0, "blurred": 5.0, "frozen": 30.0}
"""How long a picture must look so before it is believed. The first that holds is the one that is named."""
_THUMBNAIL = (320, 180)
_DARK = 20
_DARK_SHARE = 0.98  # The rest may be the camera's clock and name.
_CAPTION_SHARE = 0.15
"""Of the height, at the top and at the bottom: the camera's captions are sharp whatever it sees."""
_TILES, _FEWEST_SHARP = (8, 4), 2
_FAINTEST_EDGE, _NOISES, _SURE_EDGE = 10, 5, 40
"""An edge rises by `_NOISES` times what the median pixel changes in a second, within these grey levels."""
_CRISPNESS = 0.62
"""An edge is sharp if it makes this share of its rise over nine pixels within three."""
_PLAINEST = 12.0
"""The deviation of grey levels below which a picture with no edges has no shapes either."""
_BLINK_SECONDS = 2.0
_SKETCH, _SAME_LEVELS, _SAME_SHARE = (16, 8), 6, 0.7
"""Two pictures show the same ground if so much of their sketches is within so many grey levels."""


class PictureHealth:
    """A watch on one frame a second. A working sensor's noise changes some pixel even of a still scene.

    The first is at `phase` seconds, so that cameras that began together are not all looked at together.
    """

    def __init__(self, phase: float = 0.0) -> None:
        self.ailment: Ailment | None = None
        self._last: Image | None = None
        self._dull: Image | None = None
        self._bare: Image | None = None
        self._looked_at, self._phase = -math.inf, phase
        self._seconds = dict.fromkeys(PATIENCE_SECONDS, 0.0)

    @property
    def is_blind(self) -> bool:
        """Whether it has begun to show nothing, which is known before the ailment is believed."""
        return max(self._seconds["black"], self._seconds["blurred"]) >= _BLINK_SECONDS

    def is_due(self, frame: Frame) -> bool:
        return frame.has_pixels and frame.time >= max(self._looked_at + 1, self._phase)

    def watch(self, frame: Frame) -> None:
        if not self.is_due(frame):
            return
        elapsed = min(frame.time - self._looked_at, 2.0)  # An outage is no evidence.
        image = frame.gray((min(frame.size[0], _THUMBNAIL[0]), min(frame.size[1], _THUMBNAIL[1])))
        margin = round(len(image) * _CAPTION_SHARE)
        scene = image[margin : len(image) - margin]
        last = self._last if self._last is not None and self._last.shape == image.shape else None
        changes = np.maximum(image, last) - np.minimum(image, last) if last is not None else None
        noise = 0.0 if changes is None else float(np.median(changes[::4, ::4]))
        is_dull = not _has_sharp_edges(scene, min(max(_NOISES * noise, _FAINTEST_EDGE), _SURE_EDGE))
        is_dull = not self._is_bare_ground(scene, is_dull) and is_dull
        looks: dict[Ailment, bool] = {
            "black": bool((image < _DARK).mean() >= _DARK_SHARE),
            "covered": is_dull and bool(scene.std() < _PLAINEST),
            "blurred": is_dull,
            "frozen": changes is not None and not changes.any(),
        }
        self._seconds = {name: (self._seconds[name] + elapsed) * holds for name, holds in looks.items()}
        self._last, self._looked_at = image, frame.time
        self.ailment = next((n for n, least in PATIENCE_SECONDS.items() if self._seconds[n] >= least), None)

    def _is_bare_ground(self, scene: Image, is_dull: bool) -> bool:
        """A plain floor looks like a cover, until something sharp is seen on it."""
        sketch = scale_image(scene, _SKETCH)
        if not is_dull and _is_same(sketch, self._dull):
            self._bare = self._dull
        self._dull = sketch if is_dull else None
        if is_dull and _is_same(sketch, self._bare):
            self._bare = sketch  # It follows the daylight.
        return self._bare is sketch


def _is_same(sketch: Image, other: Image | None) -> bool:
    return other is not None and bool((abs(sketch.astype(int) - other) <= _SAME_LEVELS).mean() >= _SAME_SHARE)


def _has_sharp_edges(image: Image, faintest: float) -> bool:
    """Whether the strongest edge of some parts of the picture is sharp, and not faint beside the others."""
    import cv2

    smooth = cv2.blur(image, (2, 2))
    (across, down), (height, width) = _TILES, image.shape
    if height < down or width < across:
        return True

    def rises(side: int) -> Image:
        ranges = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
        tiles = ranges[: height // down * down, : width // across * across]
        return np.asarray(tiles.reshape(down, height // down, -1).max(1).reshape(down, across, -1).max(2))

    near, far = rises(3), rises(9)
    return bool(((near >= max(faintest, far.max() / 5)) & (near >= _CRISPNESS * far)).sum() >= _FEWEST_SHARP)
