"""A recording for a check of the counts, with what was counted while it ran."""

import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from edge_mot.config import CameraConfig, Site
from edge_mot.core.event import Event
from edge_mot.core.intervals import local
from edge_mot.core.scaling import image_size
from edge_mot.daemon.evidence.archive import Archive, Item, Key, open_video
from edge_mot.daemon.evidence.pictures import image_of
from edge_mot.daemon.evidence.sheet import TOLERANCE_SECONDS, merged
from edge_mot.daemon.trust import Problem
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.privacy import Privacy
from edge_mot.workers.messages import GetStills
from edge_mot.workers.pool import Pool
from edge_mot.workers.stills import RECORDING_FPS, Still

_SETTLING_SECONDS = 65.0
"""A crossing is reported up to a minute late, and a camera's fault may take as long to be noticed."""
_UNSEEN_SECONDS = 1.5
"""Somebody may cross unseen in a longer gap between two of its frames."""
_SAVING_SECONDS = 2.0
_UNREPORTED_SECONDS = 3.0
"""The crossings of so long may be on their way to the state at any time."""


class CheckRecording:
    """One check, from the request until its last crossing can have been reported.

    Any thread may call `note`, `watch` and `stop`. One calls `advance`.
    """

    def __init__(
        self,
        archive: Archive,
        key: Key,
        site: Site,
        camera: CameraConfig,
        seconds: float,
        class_names: Sequence[str],
    ) -> None:
        self.key, self.camera = key, camera.name
        self.state = "recording"
        """Then `settling`, and then `done`."""
        self._archive, self._setting, self._privacy = (
            archive,
            _setting(site, camera.name),
            Privacy.of(site, camera),
        )
        self._asked_at = self._last = self._saved_at = self._watched_at = time.monotonic()
        self._first: float | None = None
        self._until, self._ending = self._asked_at + seconds, ""
        self._has_run_out = False
        self._counted: deque[tuple[float, Event]] = deque()
        self._untracked: deque[tuple[float, float]] = deque()
        self._files = ExitStack()
        self._encoder: VideoEncoder | None = None
        self._head = {
            "id": key.number,
            "camera": camera.name,
            "started": local(time.time(), site.zone).isoformat(timespec="seconds"),
            "planned": seconds,
            "lines": [
                {
                    "name": shape.name,
                    "points": shape.points,
                    "anchor": shape.anchor,
                    "classes": site.counted_classes(camera, shape, class_names),
                }
                for shape in site.shapes(camera)
                if shape.kind == "line"
            ],
            "tallies": {},
        }

    def begin(self, running: float, days: float) -> None:
        item = Item(self.camera, self.camera, self._privacy, running, days)
        self._archive.save(self.key, item, self._head | self._progress())

    def note(self, event: Event, moment: float) -> None:
        """`moment` is the event's on the steady clock."""
        if (event.camera, event.kind) == (self.camera, "line") and moment <= self._until + TOLERANCE_SECONDS:
            self._counted.append((moment, event))

    def watch(self, problem: Problem | None) -> None:
        """Take why the camera is not tracked now, if it is not."""
        before, now = self._watched_at, time.monotonic()
        self._watched_at = now
        if problem and problem.reason == "ended":
            self._has_run_out = True
            self.stop("the camera's file ended")
        elif problem:
            self._untracked.append((min(before, now - problem.seconds), now))

    def stop(self, why: str = "") -> None:
        if (now := time.monotonic()) < self._until:
            self._until, self._ending = now, why

    def advance(self, site: Site, pool: Pool) -> None:
        now, state = time.monotonic(), self.state
        if self._archive.get(self.key) is None:
            self.close()
            return
        if state == "recording":
            try:
                self._record(site, pool, now)
            except Exception as error:  # Such as a full disk. What it has so far is kept.
                self._finish(str(error))
        elif now > self._until + (_UNREPORTED_SECONDS if self._has_run_out else _SETTLING_SECONDS):
            self.state = "done"
        if self.state != state or now > self._saved_at + _SAVING_SECONDS:
            self._saved_at = now
            self._archive.amend(self.key, self._progress())

    def close(self) -> None:
        """Give it up, leaving what has been saved."""
        self.state = "done"
        self._files.close()
        if self._archive.get(self.key) is None:
            self._archive.delete(self.key)

    def _record(self, site: Site, pool: Pool, now: float) -> None:
        if _setting(site, self.camera) != self._setting:
            self._finish("the camera's settings were changed")
            return
        stills = pool.stills(GetStills(self.camera, self._last, self._until, is_recording=True))
        self._archive.make_room(2 * sum(len(still.jpeg) for still in stills), self.key)
        for still in stills:
            self._write(still)
        if now > self._until + 0.5:
            self._finish(self._ending)

    def _write(self, still: Still) -> None:
        if self._encoder is None or self._first is None:
            size, self._first = image_size(image_of(still, self._privacy)), still.captured
            video = open_video(self._archive.path(self.key, ".mp4"), size, RECORDING_FPS)
            self._encoder = self._files.enter_context(video)
        elif still.captured - self._last > _UNSEEN_SECONDS:
            self._untracked.append((self._last, still.captured))
        self._encoder.write(image_of(still, self._privacy, self._encoder.size), still.captured - self._first)
        self._last = still.captured

    def _finish(self, why: str) -> None:
        self.state, self._ending, self._encoder = "settling", why, None
        self._until = min(self._until, self._last)
        self._files.close()

    def _progress(self) -> dict[str, Any]:
        first = self._last if self._first is None else self._first
        seconds = math.ceil(100 * (self._last - first)) / 100
        return {
            "state": self.state,
            "ending": self._ending,
            "seconds": seconds,
            "reported": round(time.monotonic() - _UNREPORTED_SECONDS - first, 2),
            "counted": [
                {"line": event.name, "time": round(moment - first, 3), "direction": event.direction}
                for moment, event in self._counted.copy()
            ],
            "untracked": merged(
                [(start - first, end - first) for start, end in self._untracked.copy()], seconds
            ),
        }


def interrupted(record: dict[str, Any]) -> dict[str, Any]:
    """What is to change in a check that the daemon's last run left unfinished."""
    untracked = merged([*record["untracked"], (record["reported"], math.inf)], record["seconds"])
    ending = "the daemon stopped" if record["state"] == "recording" else record["ending"]
    return {"state": "done", "ending": ending, "untracked": untracked}


def _setting(site: Site, name: str) -> object:
    """All that must stay the same while it records."""
    cameras = [(camera, site.shapes(camera)) for camera in site.camera if camera.name == name]
    return cameras, site.pictures, site.evidence is None
