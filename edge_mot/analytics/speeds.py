"""The analyser of positions and speeds on the ground."""

import bisect
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edge_mot.analytics.analyser import Analyser, Findings
from edge_mot.analytics.identities import edge_margin
from edge_mot.config import CameraConfig, Site
from edge_mot.config.ground import Ground
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE, Array, Point

_HALF_WINDOW, _WIDEST_HALF_WINDOW = 0.6, 2.0
"""Seconds on each side of a moment whose sightings give its speed. It is widened to hold two on each."""
_FEWEST, _MOST = 4, 64
_KEPT_SECONDS = 10.0
_WHOLE = 0.0, 0.0, 1.0, 1.0
_FRESH_SECONDS = 0.25
_COARSEST_METRES = 1.0
"""Where one pixel spans more than this, the horizon is too near."""
_LEAST_PIXELS = 0.5
"""No box is taken to be more exact than this, however smooth its path."""
_DOUBT_SHARE, _DOUBT_KMH = 0.05, 1.0
"""A speed whose standard error is over both of these is not given."""


@dataclass
class _Path:
    """Where a track has lately stood, in fractions of the frame, on the frames that showed all of it."""

    times: list[float] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    speed: float = math.nan
    measured_at: float = -math.inf


class Speedometer(Analyser):
    """An analyser that holds each event until the sightings after it have come, and gives it its speed."""

    def __init__(self) -> None:
        self._ground: Ground | None = None
        self._anchor, self._size = ANCHORS["bottom"], UNKNOWN_SIZE
        self._crop = _WHOLE
        self._paths: dict[int, _Path] = {}
        self._held: deque[Event] = deque()
        self._forgot_at = 0.0

    def configure(self, site: Site, camera: CameraConfig) -> None:
        self._ground, self._anchor = camera.ground.ground() if camera.ground else None, ANCHORS[camera.anchor]
        self._crop = camera.crop or _WHOLE

    def restart(self, standing: Sequence[Event] = ()) -> None:
        self._paths, self._held = {}, deque()

    def analyse(self, observation: Observation, findings: Findings) -> None:
        if self._ground is None or min(observation.size) < 1:
            self.finish(findings)
            return
        time, self._size = observation.time, observation.size
        feet = self._feet(observation.tracks.boxes)
        if observation.detected:
            self._note(observation, feet)
        self._held += findings.events
        findings.events = []
        while self._held and self._is_ripe(self._held[0], time):
            findings.events.append(self._gauged(self._held.popleft()))
        if abs(time - self._forgot_at) > 1:
            self._forget(time)
        if findings.wants_speeds:
            findings.positions = self._locate(np.reshape(feet, (-1, 2)))[0]
            speeds = np.array([self._present_speed(key, time) for key in observation.tracks.ids.tolist()])
            is_unseen = observation.tracks.hidden | np.isnan(findings.positions[:, 0])
            findings.speeds_kmh = np.where(is_unseen, np.nan, speeds)

    def finish(self, findings: Findings) -> None:
        if self._held or self._ground:
            findings.events = [self._gauged(event) for event in (*self._held, *findings.events)]
            self._held.clear()

    def _feet(self, boxes: Array) -> list[Point]:
        """NaN for a box that the frame or the crop cuts, which does not end where its object does."""
        (width, height), (across, down), margin = self._size, self._anchor, edge_margin(self._size)
        left, top, right, bottom = (
            share * side for share, side in zip(self._crop, self._size * 2, strict=True)
        )
        left, top, right, bottom = left + margin, top + margin, right - margin, bottom - margin
        return [
            ((x1 + across * (x2 - x1)) / width, (y1 + down * (y2 - y1)) / height)
            if x1 > left and x2 < right and y2 < bottom and (y1 > top or down == 1)
            else (math.nan, math.nan)
            for x1, y1, x2, y2 in boxes.tolist()
        ]

    def _note(self, observation: Observation, feet: list[Point]) -> None:
        tracks = observation.tracks
        for key, hidden, point in zip(tracks.ids.tolist(), tracks.hidden.tolist(), feet, strict=True):
            if not hidden and not math.isnan(point[0]):
                path = self._paths.get(key) or self._paths.setdefault(key, _Path())
                path.times.append(observation.time)
                path.points.append(point)

    def _forget(self, time: float) -> None:
        self._forgot_at = time
        for key, path in list(self._paths.items()):
            old = bisect.bisect(path.times, time - _KEPT_SECONDS)
            del path.times[:old], path.points[:old]
            if not path.times:
                del self._paths[key]

    def _is_ripe(self, event: Event, time: float) -> bool:
        times = self._paths.get(event.track_id, _Path()).times
        has_two_after = len(times) > 1 and times[-2] > event.time
        return time - event.time >= (_HALF_WINDOW if has_two_after else _WIDEST_HALF_WINDOW)

    def _gauged(self, event: Event) -> Event:
        if event.kind not in ("line", "zone") or not (path := self._paths.get(event.track_id)):
            return event
        speed = self._speed(path, event.time)
        return event if math.isnan(speed) else replace(event, speed_kmh=round(speed, 1))

    def _present_speed(self, key: int, time: float) -> float:
        if not (path := self._paths.get(key)):
            return math.nan
        if time - path.measured_at >= _FRESH_SECONDS:
            path.speed, path.measured_at = self._speed(path, time - _HALF_WINDOW), time
        return path.speed

    def _speed(self, path: _Path, moment: float) -> float:
        """In km/h: the median slope between all pairs of sightings, which stray boxes do not move."""

        def place(offset: float) -> int:
            return bisect.bisect(path.times, moment + offset)

        first = max(min(place(-_HALF_WINDOW), place(0) - 2), place(-_WIDEST_HALF_WINDOW))
        last = min(max(place(_HALF_WINDOW), place(0) + 2), place(_WIDEST_HALF_WINDOW))
        if self._ground is None or last - first < _FEWEST:
            return math.nan
        chosen = slice(first, last, math.ceil((last - first) / _MOST))
        places, coarseness = self._locate(np.array(path.points[chosen]))
        sound = ~np.isnan(places[:, 0])
        times, places = np.array(path.times[chosen])[sound] - moment, places[sound]
        if len(np.unique(times)) < _FEWEST or not times[0] - _HALF_WINDOW < 0 < times[-1] + _HALF_WINDOW:
            return math.nan
        earlier, later = np.nonzero(times[:, None] < times)
        velocity = np.median(
            (places[later] - places[earlier]) / (times[later] - times[earlier])[:, None], axis=0
        )
        offsets = places - times[:, None] * velocity
        scatter = np.median(np.hypot(*(offsets - np.median(offsets, axis=0)).T))
        error = max(scatter, _LEAST_PIXELS * coarseness[sound].mean()) / (times.std() * math.sqrt(len(times)))
        speed = 3.6 * math.hypot(*velocity)
        return speed if 3.6 * error <= max(_DOUBT_SHARE * speed, _DOUBT_KMH) else math.nan

    def _locate(self, points: Array) -> tuple[Array, Array]:
        """Metres, which are NaN too near the horizon; and how many of them a pixel spans there."""
        assert self._ground is not None
        steps = np.array([[0, 0], [1 / self._size[0], 0], [0, 1 / self._size[1]]])
        places, *beside = self._ground.to_metres((points + steps[:, None]).reshape(-1, 2)).reshape(3, -1, 2)
        coarseness = np.linalg.norm(beside - places, axis=2).max(axis=0)
        return np.where(coarseness[:, None] <= _COARSEST_METRES, places, np.nan), coarseness
