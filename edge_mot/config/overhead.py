"""An area as a camera that looks straight down on it, so that it is counted and stored as any camera is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edge_mot.config.areas import VISITORS, AreaConfig
from edge_mot.config.counting import LineConfig, ZoneConfig
from edge_mot.config.ground import GroundConfig
from edge_mot.config.schema import CameraConfig
from edge_mot.core.types import Array, Point

SIDE_METRES, PIXELS_A_METRE = 4000, 100
SIZE = (SIDE_METRES * PIXELS_A_METRE,) * 2
"""The picture is far larger than any area, so that no object meets its edge, and no new shape changes it."""
_CORNERS = (0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)
_CENTRE_STEP = 500
"""The picture's centre is rounded to so many metres, so that a ground's correction seldom moves it."""


@dataclass(frozen=True)
class Overhead:
    """The map between an area's metres and fractions of the picture from above."""

    centre: Point
    y_is_up: bool
    """Seen from above with x to the right, y points up. The picture is never a mirror image of the place."""

    @classmethod
    def above(cls, grounds: Sequence[GroundConfig]) -> "Overhead":
        if not grounds:
            return cls((0.0, 0.0), y_is_up=True)
        metres = np.vstack([ground.metres for ground in grounds])
        x, y = ((metres.min(axis=0) + metres.max(axis=0)) / 2 / _CENTRE_STEP).round() * _CENTRE_STEP
        return cls((float(x), float(y)), is_y_up(grounds[0]))

    @property
    def scale(self) -> Array:
        """The fractions of the picture that a metre takes, along each axis."""
        return np.array([1 / SIDE_METRES, (-1 if self.y_is_up else 1) / SIDE_METRES])

    def to_fractions(self, metres: ArrayLike) -> Array:
        fractions: Array = 0.5 + np.subtract(metres, self.centre) * self.scale
        return fractions

    def to_metres(self, fractions: ArrayLike) -> Array:
        metres: Array = np.subtract(fractions, 0.5) / self.scale + self.centre
        return metres


class OverheadCamera(CameraConfig):
    """An area's tables as a camera's, with the zone of all its visitors."""

    overhead: Overhead

    @property
    def key(self) -> str:
        return f"area[{self.name}]"


def overhead_camera(
    area: AreaConfig, cameras: Sequence[CameraConfig], classes: list[str] | None
) -> OverheadCamera:
    overhead = Overhead.above([camera.ground for camera in cameras if camera.ground])

    def points(metres: Sequence[Point]) -> tuple[Point, ...]:
        return _pairs(overhead.to_fractions(metres))

    lines = [
        LineConfig.model_construct(name=line.name, classes=line.classes, points=points(line.metres))
        for line in area.line
    ]
    zones = [
        ZoneConfig.model_construct(
            name=zone.name, classes=zone.classes, points=points(zone.metres), min_dwell=zone.min_dwell
        )
        for zone in area.zone
    ]
    square = 0.45 + 0.1 * np.array(_CORNERS)
    return OverheadCamera.model_construct(
        name=area.name,
        classes=classes,
        anchor="centre",
        line=lines,
        zone=[ZoneConfig.model_construct(name=VISITORS, points=_CORNERS), *zones],
        ground=GroundConfig.model_construct(points=_pairs(square), metres=_pairs(overhead.to_metres(square))),
        arms=area.arms,
        movement=area.movement,
        alert=area.alert,
        overhead=overhead,
    )


def is_y_up(ground: GroundConfig) -> bool:
    """A picture's y points down, so the ground's points up where the map between them turns shapes over."""
    middle = np.mean(ground.points, axis=0)
    at, across, down = ground.ground().to_metres(middle + np.array([[0, 0], [1e-3, 0], [0, 1e-3]]))
    return bool(np.linalg.det([across - at, down - at]) < 0)


def _pairs(points: Array) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in points.tolist())
