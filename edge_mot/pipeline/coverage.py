"""Which of an area's lines and zones can be counted while only some of its cameras are trusted."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mot._analytics import Segments
from edge_mot.areas import reach
from edge_mot.config import CameraConfig, Site
from edge_mot.config.areas import VISITORS, AreaConfig
from edge_mot.core.types import Array, Point

_SAMPLES_A_SIDE = 16
_LEAST_SHARE = 0.9
"""A shape is tracked while the trusted cameras see this share of the part of it that any camera sees."""
_MOST_KEPT = 256

Key = tuple[str, str]


class Coverage:
    """For points spread over each of an area's shapes, the cameras that see them."""

    def __init__(self, site: Site, table: AreaConfig) -> None:
        cameras = site.cameras_of(table)
        self._cameras, self._table = [camera.name for camera in cameras], table
        reaches = [reach(camera) for camera in cameras]
        samples = {("line", line.name): _along(line.metres) for line in table.line}
        samples |= {("zone", zone.name): _within(zone.metres) for zone in table.zone}
        # A camera's reach runs far past the place that matters, which the user's own points mark out.
        marked = [_spread(camera.ground.metres) for camera in cameras if camera.ground]
        samples["zone", VISITORS] = np.vstack([*marked, *samples.values()])
        self._seen = {
            key: np.array([_sees(*own, points) for own in zip(cameras, reaches, strict=True)])
            for key, points in samples.items()
        }
        self._answers: dict[frozenset[str], frozenset[Key]] = {}

    @property
    def unseen(self) -> list[Key]:
        """The shapes of which no camera sees any part."""
        return [key for key, seen in self._seen.items() if not seen.any()]

    def seen_by(self, cameras: frozenset[str]) -> frozenset[Key]:
        """The kind and name of each measure that is tracked while these cameras are."""
        if (answer := self._answers.get(cameras)) is None:
            if len(self._answers) >= _MOST_KEPT:
                self._answers.clear()
            answer = self._answers[cameras] = self._measures([name in cameras for name in self._cameras])
        return answer

    def _measures(self, is_trusted: Sequence[bool]) -> frozenset[Key]:
        shapes = {
            key
            for key, seen in self._seen.items()
            if seen[is_trusted].any(axis=0).sum() >= max(_LEAST_SHARE * seen.any(axis=0).sum(), 1)
        }
        names, movements = {name for _, name in shapes}, self._table.movements
        tracked = {("movement", own.name) for own in movements if {own.origin, own.to} <= names}
        broken = {own.origin for own in movements if ("movement", own.name) not in tracked}
        tracked |= {("unfinished", own.origin) for own in movements if own.origin not in broken}
        tracked |= {
            ("alert", alert.name)
            for alert in self._table.alert
            if (("line", alert.line) if alert.line else ("zone", alert.zone)) in shapes
        }
        return frozenset(shapes | tracked)


def _sees(camera: CameraConfig, polygon: Array, points: Array) -> NDArray[np.bool_]:
    is_seen = _are_inside(polygon, points)
    if camera.ground and camera.ignore:
        pictured = np.nan_to_num(camera.ground.ground().to_picture(points), nan=-1)
        for ignored in camera.ignore:
            is_seen &= ~_are_inside(ignored, pictured)
    return is_seen


def _are_inside(polygon: ArrayLike, points: Array) -> NDArray[np.bool_]:
    corners = np.reshape(polygon, (-1, 2))
    outline = Segments(np.column_stack([corners, np.roll(corners, -1, axis=0), np.zeros(len(corners))]), True)
    return np.array([outline.distance(x, y) > 0 for x, y in points.tolist()], bool)


def _along(line: Sequence[Point]) -> Array:
    """Points at equal steps."""
    reached = np.cumsum([0, *(np.hypot(*np.subtract(*ends)) for ends in pairwise(line))])
    steps = np.linspace(0, reached[-1], 2 * _SAMPLES_A_SIDE)
    return np.column_stack([np.interp(steps, reached, axis) for axis in np.transpose(line)])


def _spread(points: Sequence[Point]) -> Array:
    """A grid over the points' bounding box."""
    across, down = np.linspace(np.min(points, axis=0), np.max(points, axis=0), _SAMPLES_A_SIDE).T
    return np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)


def _within(polygon: Sequence[Point]) -> Array:
    """Its outline, where visits begin and end, and its inside."""
    grid = _spread(polygon)
    return np.vstack([_along([*polygon, polygon[0]]), grid[_are_inside(polygon, grid)]])
