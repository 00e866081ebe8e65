"""Which camera shows an alert, and the marking of its shape and its objects on that camera's pictures."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.config import CameraConfig, Site
from edge_mot.config.areas import VISITORS
from edge_mot.config.overhead import OverheadCamera
from edge_mot.config.shapes import Shape
from edge_mot.core.classes import name_of
from edge_mot.core.event import Event
from edge_mot.core.types import Array, Image
from edge_mot.outputs.drawing import SHAPE_COLOURS
from edge_mot.workers.stills import Still

Crossings = Mapping[tuple[str, str], tuple[float, Event]]
"""The last of each line, by its place and its name, with its moment on the steady clock."""

_OBJECT_COLOUR = 60, 60, 255
_STEPS = 32
"""An area's edge is drawn in so many, since a lens bends it and a part may be behind the camera."""
_CAUSE_SECONDS = 10.0
"""A headcount's alert that comes this soon after a crossing is shown at that crossing."""


@dataclass(frozen=True)
class AlertView:
    """What happened at a place, as one camera saw it. The place is that camera, or an area that it is in."""

    camera: CameraConfig
    place: CameraConfig
    shape: Shape | None
    event: Event | None
    """It has the object, if there is one to mark."""
    moment: float
    """On the steady clock, as that camera's frames are timed."""

    def objects(self, still: Still) -> list[int]:
        """The IDs of the camera's tracks that the event is about, on a still of its moment."""
        tracks, shape, event = still.tracks, self.shape, self.event
        if shape is None or event is None or not len(tracks):
            return []
        if self.place is self.camera and event.track_id in tracks.ids:
            return [event.track_id]
        feet = self._feet(still, shape)
        if not event.track_id:  # A crowd.
            names = tracks.class_names
            counted = [bool(shape.label(n, name_of(n, names), names)) for n in tracks.classes.tolist()]
            return list(map(int, tracks.ids[_inside(self._to_place(feet), shape.points) & counted]))
        # The event has an area's ID, or the one by which the object was first known.
        sides = (tracks.boxes[:, 2:] - tracks.boxes[:, :2]).max(axis=1)
        distances = np.hypot(*((feet - self._spot()) * still.size).T)
        nearest = int(np.nan_to_num(distances, nan=np.inf).argmin())
        return [int(tracks.ids[nearest])] if distances[nearest] < sides[nearest] else []

    def mark(self, image: Image, still: Still, objects: Collection[int]) -> Image:
        """In place. Where the camera had no track of the object, a ring shows where it was."""
        size, thickness = np.array(image.shape[1::-1]), max(2, round(max(image.shape) / 400))

        def pixels(fractions: Array) -> NDArray[np.int32]:
            return np.asarray((fractions.clip(-20, 20) * size).round(), np.int32)

        unmarked = image.copy()
        if self.shape and len(outline := self._outline()):
            edges = np.stack([outline[:-1], outline[1:]], axis=1)
            drawn = list(pixels(edges[np.isfinite(edges).all(axis=(1, 2))]))
            cv2.polylines(image, drawn, False, SHAPE_COLOURS[self.shape.kind], thickness, cv2.LINE_AA)
        boxes = still.tracks.boxes[np.isin(still.tracks.ids, list(objects))]
        corners = pixels(boxes.reshape(-1, 2, 2) / still.size)
        for (x1, y1), (x2, y2) in corners.clip(0).tolist():  # A line would hide whoever is crossing it.
            image[y1:y2, x1:x2] = unmarked[y1:y2, x1:x2]
        for first, second in corners.tolist():
            cv2.rectangle(image, first, second, _OBJECT_COLOUR, thickness)
        if not objects and np.isfinite(spot := self._spot()).all():
            cv2.circle(image, pixels(spot).tolist(), 6 * thickness, _OBJECT_COLOUR, thickness, cv2.LINE_AA)
        return image

    def merit(self) -> tuple[bool, float, float]:
        """Whether the camera sees the object, how much of the shape it sees, and how central they are."""
        outline, spot = self._outline(), self._spot()
        seen = self._can_see(outline).mean() if len(outline) else 0.0
        middle = spot if np.isfinite(spot).all() or not len(outline) else outline.mean(axis=0)
        distance = np.nan_to_num(np.hypot(*(middle - 0.5)), nan=np.inf)
        return bool(self._can_see(spot[None])[0]), round(4 * seen) / 4, -float(distance)

    def _can_see(self, points: Array) -> NDArray[np.bool_]:
        left, top, right, bottom = self.camera.crop or (0, 0, 1, 1)
        seen = np.asarray(((points >= (left, top)) & (points <= (right, bottom))).all(axis=1))
        for mask in self.camera.masks:
            seen &= ~_inside(points, mask)
        return seen

    def _feet(self, still: Still, shape: Shape) -> Array:
        """In fractions of the frame. An area's own anchor is for its picture from above."""
        anchor = shape.anchor if self.place is self.camera else self.camera.anchor
        return (
            Shape(shape.kind, shape.name, (), anchor=anchor).feet(still.tracks.boxes, still.size) / still.size
        )

    def _spot(self) -> Array:
        """Where the event happened in the picture, or NaN."""
        if self.event is None or self.event.position is None:
            return np.full(2, np.nan)
        points = np.array([self.event.position])
        if isinstance(self.place, OverheadCamera) and self.camera.ground:
            points = self.camera.ground.ground().to_picture(points)
        return np.asarray(points[0])

    def _outline(self) -> Array:
        shape, place = self.shape, self.place
        if shape is None or (isinstance(place, OverheadCamera) and shape.name == VISITORS):
            return np.empty((0, 2))
        points = np.array(shape.points + shape.points[:1] * (shape.kind == "zone"))
        if isinstance(place, OverheadCamera) and self.camera.ground:
            steps = np.linspace(points[:-1], points[1:], _STEPS, axis=1).reshape(-1, 2)
            return self.camera.ground.ground().to_picture(place.overhead.to_metres(steps))
        return points

    def _to_place(self, points: Array) -> Array:
        if isinstance(self.place, OverheadCamera) and self.camera.ground:
            return self.place.overhead.to_fractions(self.camera.ground.ground().to_metres(points))
        return points


def views_of(site: Site, alert: Event, moment: float, crossings: Crossings) -> list[AlertView]:
    """An alert as each camera that might show it saw it, the best first."""
    for headcount in site.headcount:
        if headcount.name == alert.camera:
            doors = [door for door in map(site.doors().get, headcount.doors) if door]
            views = []
            # The door that was last used comes first.
            for door in sorted(doors, key=lambda door: -crossings[door][0] if door in crossings else np.inf):
                when, crossing = crossings.get(door, (-np.inf, None))
                is_cause = abs(moment - when) < _CAUSE_SECONDS
                views += _views_at(
                    site, door[0], ("line", door[1]), *((crossing, when) if is_cause else (None, moment))
                )
            return views
    tables = (
        table for place in (*site.camera, *site.area) if place.name == alert.camera for table in place.alert
    )
    is_at_a_line = any(table.name == alert.name and table.line for table in tables)
    return _views_at(site, alert.camera, ("line" if is_at_a_line else "zone", alert.shape), alert, moment)


def _views_at(
    site: Site, name: str, which: tuple[str, str | None], event: Event | None, moment: float
) -> list[AlertView]:
    def shape_in(place: CameraConfig) -> Shape | None:
        return next((shape for shape in site.shapes(place) if (shape.kind, shape.name) == which), None)

    for area in site.area:
        if area.name == name:
            shape = shape_in(place := site.overhead(area))
            views = [
                AlertView(camera, place, shape, event, moment + camera.delay)
                for camera in site.cameras_of(area)
            ]
            return sorted(views, key=AlertView.merit, reverse=True)
    return [
        AlertView(camera, camera, shape_in(camera), event, moment)
        for camera in site.camera
        if camera.name == name
    ]


def _inside(points: Array, polygon: Collection[Collection[float]]) -> NDArray[np.bool_]:
    corners = np.array(polygon, np.float32)
    return np.array(
        [
            np.isfinite([x, y]).all() and cv2.pointPolygonTest(corners, (x, y), False) >= 0
            for x, y in points.tolist()
        ],
        np.bool_,
    )
