"""Each raised alert's picture, and its clip."""

import threading
import time
from collections import deque
from typing import NamedTuple

from edge_mot.config import Site
from edge_mot.core.event import Event
from edge_mot.core.intervals import local
from edge_mot.core.scaling import image_size
from edge_mot.core.types import Image, Size
from edge_mot.daemon.evidence.archive import Archive, Item, Key
from edge_mot.daemon.evidence.pictures import image_of, wanted_privacy
from edge_mot.daemon.evidence.views import AlertView, views_of
from edge_mot.outputs.privacy import Privacy
from edge_mot.outputs.store.batch import Stored
from edge_mot.workers.messages import GetStills
from edge_mot.workers.pool import Pool
from edge_mot.workers.stills import ALERT_FPS, RING_SECONDS, Still, to_jpeg

CLIP_SECONDS = 3.0
"""Before the moment, and after it."""
_NEAR_SECONDS = 1.5
"""A still that is further than this from the moment is no picture of it."""
_MAKING_SECONDS = 0.4
"""By then, the worker has made its stills of a moment."""
_MOST_PICTURES, _MOST_CLIPS = 5000, 100
"""That may wait. In a storm, the oldest are left out."""


class _Clip(NamedTuple):
    """An alert whose clip is still to be made, and the IDs of the tracks that it is about."""

    key: Key
    view: AlertView
    objects: list[int]

    def marked(self, still: Still, privacy: Privacy, size: Size | None = None) -> Image:
        """The masks cover the marks too, since a box would show where somebody is."""
        return privacy.enforce(self.view.mark(image_of(still, privacy, size), still, self.objects), privacy)


class AlertEvidence:
    """The alerts that wait for their pictures and clips. A thread of its own may make each of the two."""

    def __init__(self, archive: Archive, pool: Pool) -> None:
        self._archive, self._pool = archive, pool
        self._crossings: dict[tuple[str, str], tuple[float, Event]] = {}
        self._pictures: deque[tuple[Stored, float]] = deque(maxlen=_MOST_PICTURES)
        self._clips: deque[_Clip] = deque(maxlen=_MOST_CLIPS)
        self._picturing: int | None = None
        self._clipping: Key | None = None
        self._changing = threading.Lock()

    def note(self, stored: Stored, moment: float) -> None:
        """`moment` is the event's on the steady clock."""
        event = stored.event
        if event.kind == "line":
            self._crossings[event.camera, event.name] = moment, event
        elif (event.kind, event.direction) == ("alert", "raised"):
            self._pictures.append((stored, moment))

    def awaits_picture(self, number: int) -> bool:
        return any(stored.id == number for stored, _ in self._pictures.copy()) or number == self._picturing

    def awaits_clip(self, key: Key) -> bool:
        return any(clip.key == key for clip in self._clips.copy()) or key == self._clipping

    def make_a_picture(self, site: Site, running: float) -> bool:
        """Returns whether one was due."""
        if not self._pictures or self._pictures[0][1] + _MAKING_SECONDS > time.monotonic():
            return False
        self._picturing = self._pictures[0][0].id
        try:
            self._keep(site, running, *self._pictures.popleft())
        finally:
            self._picturing = None
        return True

    def make_a_clip(self, site: Site) -> bool:
        """Returns whether one was due. The newest goes first, while the ring has all of its stills."""
        latest = time.monotonic() - CLIP_SECONDS - _MAKING_SECONDS
        with self._changing:
            if not (due := [clip for clip in self._clips if clip.view.moment <= latest]):
                return False
            self._clipping = due[-1].key
            self._clips.remove(due[-1])
        try:
            self._encode(site, due[-1])
        finally:
            self._clipping = None
        return True

    def _keep(self, site: Site, running: float, stored: Stored, moment: float) -> None:
        if site.evidence is None:
            return
        event, key, archive = stored.event, Key("alert", stored.id), self._archive
        record = {
            "event": stored.id,
            "time": local(stored.time, site.zone).isoformat(timespec="seconds"),
            "place": event.camera,
            "name": event.name,
            "shape": event.shape,
            "figure": event.figure,
            "unit": _unit(site, event),
            "class": event.class_name,
        }
        found = None if site.pictures == "off" else self._find(site, event, moment)
        camera = found[0].camera.name if found else None
        privacy = wanted_privacy(site, camera)
        picture = clip = None
        if found:
            view, still = found
            clip = _Clip(key, view, view.objects(still))
            picture = to_jpeg(clip.marked(still, privacy))
        with archive.lock:  # A new mask must not find the item without its picture.
            archive.delete(key)  # If the state was deleted and the evidence was not, IDs come again.
            archive.save(key, Item(event.camera, camera, privacy, running, site.evidence.days), record)
            if picture:
                archive.write(key, ".jpg", picture)
        if clip:
            with self._changing:
                self._clips.append(clip)

    def _find(self, site: Site, event: Event, moment: float) -> tuple[AlertView, Still] | None:
        is_in_time = time.monotonic() < moment + RING_SECONDS + _NEAR_SECONDS
        for view in views_of(site, event, moment, self._crossings) if is_in_time else ():
            span = view.moment - _NEAR_SECONDS, view.moment + _NEAR_SECONDS
            for still in self._pool.stills(GetStills(view.camera.name, *span, nearest_to=view.moment)):
                return view, still
        return None

    def _encode(self, site: Site, clip: _Clip) -> None:
        key, view = clip.key, clip.view
        if (item := self._archive.get(key)) is None:
            return
        privacy = item.privacy.joined(wanted_privacy(site, item.camera))
        span = view.moment - CLIP_SECONDS, view.moment + CLIP_SECONDS
        stills = [] if privacy.pictures == "off" else self._pool.stills(GetStills(view.camera.name, *span))
        if len(stills) > 1 and stills[0].captured < view.moment + _MAKING_SECONDS:
            size = image_size(image_of(stills[0], privacy))
            with self._archive.writing_video(key, size, ALERT_FPS) as encoder:
                for still in stills:
                    image = clip.marked(still, privacy, encoder.size)
                    encoder.write(image, still.captured - stills[0].captured)


def _unit(site: Site, event: Event) -> str:
    """That of an alert's figure."""
    for place in (*site.camera, *site.area):
        for table in place.alert if place.name == event.camera else ():
            if table.name == event.name and table.occupancy_above is None:
                return "km/h" if table.line else "s"
    return "inside"
