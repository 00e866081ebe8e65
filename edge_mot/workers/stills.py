"""A camera's last minute as small pictures, for evidence. They are masked and blurred as they are made.

They are made from decoded frames, so every kind of source gives them alike.
"""

import math
import threading
import time
from collections import deque
from typing import NamedTuple

import cv2

from edge_mot.config import CameraConfig, Site
from edge_mot.config.areas import AreaConfig
from edge_mot.core.frame import Frame
from edge_mot.core.machine import give_way
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Image, Size
from edge_mot.outputs.privacy import Privacy, PrivacyFilter
from edge_mot.pipeline.result import Result
from edge_mot.workers.faults import Faults

ALERT_FPS, RECORDING_FPS = 5, 10
RING_SECONDS = 75.0
"""A crossing is reported up to a minute late, and its clip begins before it."""
MOST_BYTES = 12_000_000
_RECENT_SECONDS = 12.0
"""Nearly every alert comes within this time, so it is older stills that are thinned to make room."""
_HURRIED = 2
"""While the worker is short of time, stills are so many times fewer."""
_LEASE_SECONDS = 5.0
_TICK_SECONDS = 0.05
_LONGEST_SIDE = 960


class Still(NamedTuple):
    """A frame as it may be shown, with its tracks."""

    captured: float
    jpeg: bytes
    privacy: Privacy
    tracks: Tracks
    size: Size
    """The frame's own, which the tracks' boxes are in."""


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def jpeg_of(frame: Frame, tracks: Tracks, privacy_filter: PrivacyFilter) -> bytes:
    scale = min(1.0, _LONGEST_SIDE / max(frame.size))
    width, height = (max(1, round(side * scale)) for side in frame.size)
    return to_jpeg(privacy_filter.picture(frame, (width, height), tracks.boxes))


def may_show_an_alert(site: Site, camera: CameraConfig) -> bool:
    """Whether it has alerts, or is part of an area or a headcount that has."""
    places: list[CameraConfig | AreaConfig] = [
        camera,
        *(area for area in site.area if camera.name in area.cameras),
    ]
    doors = {f"{place.name}/{line.name}" for place in places for line in place.line}
    return any(place.alert for place in places) or any(
        headcount.alert and doors & {*headcount.doors} for headcount in site.headcount
    )


class Ring:
    """One camera's stills. The frame thread calls `offer`, the maker `make`, and the main one the rest."""

    def __init__(self, privacy_filter: PrivacyFilter, maker: "StillMaker") -> None:
        self._filter, self._maker = privacy_filter, maker
        self._stills: list[Still] = []
        self._offered: deque[tuple[Frame, Tracks, PrivacyFilter]] = deque(maxlen=3)
        self._is_allowed = self._has_alerts = False
        self._due = self._recording_until = -math.inf

    def configure(self, site: Site, camera: CameraConfig) -> None:
        self._is_allowed = site.evidence is not None and site.pictures != "off"
        self._has_alerts = self._is_allowed and may_show_an_alert(site, camera)
        if self._has_alerts:
            self._maker.start()
        elif not self._is_allowed:
            self._stills, self._recording_until = [], -math.inf

    def offer(self, result: Result) -> None:
        """A frame that the maker has no time for is left out."""
        frame = result.frame
        is_recording = frame.captured < self._recording_until
        if (self._has_alerts or is_recording) and frame.captured >= self._due:
            period = (_HURRIED if result.shed else 1) / (RECORDING_FPS if is_recording else ALERT_FPS)
            self._due = max(self._due + period, frame.captured + period / 2)
            self._offered.append((frame, result.tracks, self._filter.copy()))
            self._maker.waiting.add(self)
        elif self._stills and not (self._has_alerts or is_recording):
            self._stills = []

    def make(self) -> None:
        for _ in range(len(self._offered)):
            frame, tracks, privacy_filter = self._offered.popleft()
            still = Still(
                frame.captured,
                jpeg_of(frame, tracks, privacy_filter),
                privacy_filter.privacy,
                tracks,
                frame.size,
            )
            self._stills = _trimmed([*self._stills, still])

    def take(self, since: float, until: float, nearest_to: float | None, is_recording: bool) -> list[Still]:
        if is_recording and self._is_allowed:
            self._recording_until = time.monotonic() + _LEASE_SECONDS
            self._maker.start()
        stills = [still for still in self._stills if since < still.captured <= until]
        if nearest_to is None or not stills:
            return stills
        return [min(stills, key=lambda still: abs(still.captured - nearest_to))]


def _trimmed(stills: list[Still]) -> list[Still]:
    """Within the ring's limits. Where they are too large, the older ones that lie closest together go."""
    newest = stills[-1].captured
    stills = [still for still in stills if still.captured > newest - RING_SECONDS]
    excess = sum([len(still.jpeg) for still in stills]) - MOST_BYTES
    while excess > 0:
        times = [still.captured for still in stills if still.captured < newest - _RECENT_SECONDS]
        place = min(range(1, len(times) - 1), key=lambda n: times[n + 1] - times[n - 1], default=0)
        excess -= len(stills.pop(place).jpeg)
    return stills


class StillMaker:
    """A worker's thread that makes its cameras' stills, in the time that their frames leave over."""

    def __init__(self, faults: Faults) -> None:
        self.waiting: set[Ring] = set()
        self._faults = faults
        self._thread = threading.Thread(target=self._run, name="edge-mot stills", daemon=True)

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def _run(self) -> None:
        give_way()
        while True:
            time.sleep(_TICK_SECONDS)  # Were it woken, it would compete with the frame thread at its busiest.
            for ring in self.waiting.copy():
                self.waiting.discard(ring)
                with self._faults.guard("evidence"):
                    ring.make()
