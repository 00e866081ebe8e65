"""The analyser of positions and speeds on the ground."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from edge_mot._analytics import GroundView, Identity, Paths, read_speeds
from edge_mot.analytics.analyser import Analyser, Findings
from edge_mot.config import CameraConfig, Site
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.event import Event, round_speed
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE, Size


class Speedometer(Analyser):
    """An analyser that holds each event until the sightings after it have come, and gives it its speed."""

    def __init__(self) -> None:
        self._view_at: partial[GroundView] | None = None
        self._view: GroundView | None = None
        self._paths, self._size = Paths(), UNKNOWN_SIZE
        self._held: deque[Event] = deque()
        self._objects: Mapping[int, Identity] = {}
        self._forgot_at = 0.0

    def configure(self, site: Site, camera: CameraConfig) -> None:
        anchor, crop = ANCHORS[camera.anchor], camera.crop or (0, 0, 1, 1)
        ground = camera.ground.ground() if camera.ground else None
        self._view_at = partial(GroundView, ground.projection, anchor=anchor, crop=crop) if ground else None
        self._resize(self._size)

    def restart(self, standing: Sequence[Event] = ()) -> None:
        self._paths, self._held, self._objects = Paths(), deque(), {}

    def analyse(self, observation: Observation, findings: Findings) -> None:
        if observation.size != self._size:
            self._resize(observation.size)
        if self._view is None:
            self.finish(findings)
            return
        time, held, self._objects = observation.time, self._held, findings.objects
        findings.positions, readings = self._paths.follow(observation, self._view)
        findings.read_speeds = partial(read_speeds, readings)
        held += findings.events
        findings.events = []
        while held and (observation.time_is_assumed or self._can_measure(held[0], time)):
            findings.events.append(self._with_speed(held.popleft()))
        if abs(time - self._forgot_at) > 1:
            self._forgot_at = time
            self._paths.forget_old(time)

    def finish(self, findings: Findings) -> None:
        if self._held or self._view:
            findings.events = [self._with_speed(event) for event in (*self._held, *findings.events)]
            self._held.clear()

    def _resize(self, size: Size) -> None:
        self._size, self._view = size, self._view_at(size) if self._view_at and min(size) >= 1 else None

    def _id_of(self, event: Event) -> int:
        """An exit has its entry's ID, which the object may since have lost."""
        is_exit = (event.kind, event.direction) == ("zone", "out")
        known = self._objects.get(event.track_id) if is_exit else None
        return known.track_id if known else event.track_id

    def _can_measure(self, event: Event, time: float) -> bool:
        return self._paths.can_measure(self._id_of(event), event.time, time)

    def _with_speed(self, event: Event) -> Event:
        if event.kind not in ("line", "zone") or self._view is None:
            return event
        speed = self._paths.speed(self._id_of(event), event.time, self._view)
        return event if math.isnan(speed) else replace(event, speed_kmh=round_speed(speed))
