"""The tracker of an area."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_mot.areas.records import CameraFit, CameraView, Moment
from edge_mot.config import CameraConfig
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.types import Array

_NEAR_METRES, _LOST_SECONDS, _SHOWN_SECONDS = 1.0, 2.0, 0.5


@dataclass
class _Object:
    place: Array
    time: float
    width: float
    label: int
    velocity: Array = field(default_factory=lambda: np.zeros(2))
    seen: dict[str, tuple[float, Array]] = field(default_factory=dict)


class AreaTracker:
    """Joins the objects of cameras whose grounds are on the same axes."""

    def __init__(self, cameras: Sequence[CameraConfig], first_id: int = 1) -> None:
        self._next_id, self._time = first_id, -np.inf
        self._objects: dict[int, _Object] = {}
        self._members: dict[str, dict[int, int]] = {}
        self._names: Sequence[str] = ()
        self._new: set[int] = set()
        self._waiting: set[str] = set()
        self.configure(cameras)

    def configure(self, cameras: Sequence[CameraConfig]) -> None:
        """Take the cameras of a reloaded config. Objects keep their IDs."""
        self._cameras = {c.name: (c, c.ground.ground()) for c in cameras if c.ground}
        self._members = {name: self._members.get(name, {}) for name in self._cameras}

    def add(self, view: CameraView) -> list[Moment]:
        """Take one camera's frame. Returns the moments that it completes, in order."""
        moments = self.finish() if view.camera in self._waiting else []
        camera, ground = self._cameras[view.camera]
        time, boxes = view.time - camera.delay, view.tracks.boxes / (view.size * 2)
        self._time, self._names = max(self._time, time), view.class_names
        self._waiting.add(view.camera)
        feet = boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * ANCHORS[camera.anchor]
        places = ground.to_metres(feet)
        widths = np.hypot(*(ground.to_metres(np.column_stack([boxes[:, 0], feet[:, 1]])) - places).T) * 2
        before = self._members[view.camera]
        members = {t: before[t] for t in view.tracks.ids.tolist() if before.get(t) in self._objects}
        rows = zip(view.tracks.ids.tolist(), view.tracks.classes.tolist(), places, widths, strict=True)
        for track, label, place, width in rows if view.is_trusted else ():
            if not np.isfinite(width):
                continue
            if track not in members:
                free = [
                    (float(np.hypot(*(other.place - place))), key)
                    for key, other in self._objects.items()
                    if other.label == label and key not in members.values()
                ]
                gap, members[track] = min(free, default=(np.inf, 0))
                if gap > max(_NEAR_METRES, width):
                    members[track], self._next_id = self._next_id, self._next_id + 1
                    self._objects[members[track]] = _Object(place, time, width, label)
                    self._new.add(members[track])
            found = self._objects[members[track]]
            if (last := found.seen.get(view.camera)) and time > last[0]:
                found.velocity = 0.8 * found.velocity + 0.2 * (place - last[1]) / (time - last[0])
            found.seen[view.camera], found.time = (time, place), max(time, found.time)
            found.place = np.mean([at for then, at in found.seen.values() if then > time - 0.3], axis=0)
        self._members[view.camera] = members
        return moments + (self.finish() if len(self._waiting) == len(self._cameras) else [])

    def now(self) -> Moment:
        """The area from all that has been added. Calling it changes no later result."""
        ages = {key: self._time - found.time for key, found in self._objects.items()}
        ids = [key for key, age in ages.items() if age < _SHOWN_SECONDS]
        shown = [self._objects[key] for key in ids]
        return Moment(
            time=self._time if np.isfinite(self._time) else 0.0,
            ids=np.array(ids, np.int64),
            positions=np.array([found.place for found in shown]).reshape(-1, 2),
            velocities=np.array([found.velocity for found in shown]).reshape(-1, 2),
            widths=np.array([found.width for found in shown]),
            classes=np.array([found.label for found in shown], np.int64),
            class_names=self._names,
            hidden=np.array([ages[key] > 0.3 for key in ids], np.bool_),
            ended=[key for key, age in ages.items() if age > _LOST_SECONDS],
            members={name: dict(members) for name, members in self._members.items()},
            births={
                key: (found.time, (found.place[0], found.place[1]))
                for key, found in zip(ids, shown, strict=True)
                if key in self._new
            },
        )

    def finish(self) -> list[Moment]:
        """The moment that was waiting for more cameras, if there is one. More views may follow."""
        if not self._waiting:
            return []
        moment, self._new, self._waiting = self.now(), set(), set()
        for key in moment.ended:
            del self._objects[key]
        return [moment]

    def fits(self) -> dict[str, CameraFit]:
        """How each camera agrees with the others."""
        return {name: CameraFit(camera.delay, (0.0, 0.0)) for name, (camera, _) in self._cameras.items()}
