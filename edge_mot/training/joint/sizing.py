"""How large a joint network must be for its objects."""

import math

import numpy as np

from edge_mot.core.types import Size
from edge_mot.offline.table import by_frame
from edge_mot.training.labels.clips import Clip, Labels
from edge_mot.training.learning.dataset import object_sides

_USUAL_SIDE, _SMALL_SIDE = 32, 20
"""The student sees the median object, and at least nine in ten, as large as a square of these sides."""
_USUAL_GAP = 28
"""And the median object at least this far from the next: in a crowd, peaks would run together."""
_MOST_PIXELS = 1280 * 736


def input_size(labels: Labels, asked: Size | None) -> Size:
    if asked is not None:
        return _multiple(asked[0]), _multiple(asked[1])
    frame = labels.frame_size
    small, usual = np.percentile(np.sqrt(object_sides(labels.clips, frame).prod(axis=1)), [10, 50])
    needed = max(_USUAL_SIDE / usual, _SMALL_SIDE / small, _USUAL_GAP / _median_gap(labels.busiest))
    scale = min(needed, 1, math.sqrt(_MOST_PIXELS / math.prod(frame)))
    width = max(160, 32 * round(scale * frame[0] / 32))
    return width, _multiple(width * frame[1] / frame[0] - 4)  # A sliver less is better than a row of padding.


def crop_side(longest: float) -> int:
    return min(max(192, _multiple(1.6 * longest)), 512)


def _median_gap(clip: Clip) -> float:
    """From an object's centre to the nearest other's."""
    gaps = []
    for rows in by_frame(clip.objects, clip.frames):
        centres = rows[:, 2:4] + rows[:, 4:6] / 2
        distances = np.linalg.norm(centres[:, None] - centres, axis=2)
        gaps += distances.min(axis=1, where=distances > 0, initial=math.inf).tolist()
    return float(np.median(gaps))


def _multiple(side: float) -> int:
    return 32 * max(1, math.ceil(side / 32))
