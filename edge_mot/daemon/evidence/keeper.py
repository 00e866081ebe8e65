"""The threads that make and delete evidence, in the time that counting leaves over."""

import base64
import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.machine import give_way
from edge_mot.daemon.editing import ConflictError
from edge_mot.daemon.evidence.alerts import AlertEvidence
from edge_mot.daemon.evidence.archive import Archive, Key, NoRoomError
from edge_mot.daemon.evidence.pictures import hide_more, shows_too_much
from edge_mot.daemon.evidence.recording import CheckRecording, interrupted
from edge_mot.daemon.service import Service
from edge_mot.outputs.store.batch import Stored
from edge_mot.workers.faults import Faults

_TICK_SECONDS = 0.25
_PICTURES_SECONDS = 0.08
"""Of each tick, at most."""
_VIDEO_SHARE = 0.2
"""Of a core, at most, for clips."""
_CHORES_SECONDS = 5.0
"""Between looks at the disk and at the items' ages. Home Assistant's pictures change no more often."""


class Keeper:
    """The archive, and what waits for it. One thread makes pictures and recordings, and another clips."""

    def __init__(self, service: Service, site: Site) -> None:
        self.site = site
        self.archive = Archive(service.recorder.state.path.parent / "evidence")
        self.alerts = AlertEvidence(self.archive, service.pool)
        self.recordings: list[CheckRecording] = []
        self.latest_pictures: dict[str, str] = {}
        """For Home Assistant, by place, in base 64."""
        self.loaded = threading.Event()
        self._service, self._faults = service, Faults()
        self._no_room: str | None = None
        self._chores_at, self._rested_at = -math.inf, 0.0
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=(step,), name="evidence", daemon=True)
            for step in (self._make_pictures, self._make_videos)
        ]
        self._hidden_for: Site | None = None
        """All that is stored hides what this site's settings do."""

    @property
    def problem(self) -> str | None:
        return self._no_room or self._faults.recent().get("evidence")

    def configure(self, site: Site) -> None:
        """Without `[evidence]` no thread runs, unless an earlier config has left some to delete."""
        self.site, self._chores_at, self.latest_pictures = site, -math.inf, {}
        if self._threads[0].ident is None and (site.evidence or any(self.archive.folder.glob("*"))):
            for thread in self._threads:
                thread.start()

    def wait_until_loaded(self) -> None:
        if self._threads[0].ident is not None and not self.loaded.wait(10):
            raise ConflictError("the evidence has not been read yet; try again in a minute")

    def note(self, events: Sequence[Stored]) -> None:
        if self.site.evidence:
            ahead = self._service.recorder.clock.now() - time.monotonic()
            for stored in events:
                self.alerts.note(stored, stored.time - ahead)
                for recording in self.recordings:
                    recording.note(stored.event, stored.time - ahead)

    def record(self, name: str, seconds: float) -> Key:
        """Begin a check of a camera's counts."""
        site, plan = self.site, self._service.pool.plan
        if site.evidence is None:
            raise EdgeMotError("no picture is stored unless the config has an [evidence] table")
        if site.pictures == "off":
            raise EdgeMotError('the config has pictures = "off", so nothing can be recorded')
        camera = next((camera for camera in site.camera if camera.name == name), None)
        if camera is None or not camera.line:
            raise EdgeMotError("choose a camera that has a line")
        status = self._service.pool.status(name)
        if plan is None or status is None or not status.connected:
            raise ConflictError("the camera sends no pictures now")
        with self.archive.lock:
            if any(recording.state == "recording" for recording in self.recordings):
                raise ConflictError("another recording is running; stop it, or wait for its end")
            used = [key.number for key in self.archive.items() if key.kind == "check"]
            key = Key("check", 1 + max([0, *used, *(recording.key.number for recording in self.recordings)]))
            recording = CheckRecording(self.archive, key, site, camera, seconds, plan.loaded.class_names)
            recording.begin(self._service.recorder.clock.running(), site.evidence.days)
            self.recordings = [*self.recordings, recording]
        return key

    def close(self, timeout: float) -> None:
        self._closing.set()
        if self._threads[0].is_alive():
            self._threads[0].join(timeout)

    def _run(self, step: Callable[[], None]) -> None:
        give_way()
        while not self._closing.wait(_TICK_SECONDS):
            with self._faults.guard("evidence"), suppress(NoRoomError):  # The chores tell of that.
                step()

    def _make_pictures(self) -> None:
        if not self.loaded.is_set():
            self._load()
        if time.monotonic() > self._chores_at + _CHORES_SECONDS:
            self._chores_at = time.monotonic()
            self._do_chores()
        for recording in self.recordings:
            with self._faults.guard("evidence"), suppress(NoRoomError):
                recording.advance(self.site, self._service.pool)
        with self.archive.lock:
            self.recordings = [recording for recording in self.recordings if recording.state != "done"]
        until, running = time.monotonic() + _PICTURES_SECONDS, self._service.recorder.clock.running()
        while time.monotonic() < until:
            site = self.site
            try:
                if not self.alerts.make_a_picture(site, running):
                    break
            finally:
                if site is not self.site:  # The other thread may have missed this one.
                    self._hidden_for = None

    def _load(self) -> None:
        self.archive.load(self._service.recorder.clock.running())
        for key in self.archive.items():
            if key.kind == "check" and (record := self.archive.read(key)) and record["state"] != "done":
                with suppress(NoRoomError):
                    self.archive.amend(key, interrupted(record))
        self.loaded.set()

    def _do_chores(self) -> None:
        site, archive = self.site, self.archive
        archive.expire(self._service.recorder.expiry, site.evidence.days if site.evidence else None)
        try:
            archive.make_room(0)  # Something else may be filling the disk.
            self._no_room = None
        except NoRoomError as error:
            self._no_room = str(error) if site.evidence else None
        pictures = {}
        if site.evidence and site.evidence.home_assistant and site.mqtt and site.mqtt.home_assistant:
            places = {place.name for place in (*site.camera, *site.area) if place.alert}
            places |= {headcount.name for headcount in site.headcount if headcount.alert}
            items = archive.items().items()
            latest = {item.place: (key, item) for key, item in items if key.kind == "alert" and item.camera}
            for place, (key, item) in latest.items():
                if place in places and not shows_too_much(site, item):
                    with suppress(FileNotFoundError):
                        pictures[place] = base64.b64encode(archive.path(key, ".jpg").read_bytes()).decode()
        self.latest_pictures = pictures if site is self.site else {}

    def _make_videos(self) -> None:
        if not self.loaded.is_set():
            return
        self._rested_at = time.thread_time()
        if self._hidden_for is not self.site:
            self._hide_more()
        while self._hidden_for is self.site and self.alerts.make_a_clip(self.site):
            self._rest()

    def _hide_more(self) -> None:
        """Have all that is stored obey the present settings, the newest first."""
        site = self._hidden_for = self.site
        try:
            for key in reversed(self.archive.items()):
                if (item := self.archive.get(key)) and shows_too_much(site, item):
                    while any(one.key == key and one.state == "recording" for one in self.recordings):
                        time.sleep(_TICK_SECONDS)  # It ends now that its settings have changed.
                    hide_more(self.archive, key, item, site, self._rest)
                    self.alerts.make_a_clip(self.site)  # A week's evidence takes hours.
        except BaseException:
            self._hidden_for = None
            raise

    def _rest(self) -> None:
        used = time.thread_time() - self._rested_at
        time.sleep(used * (1 / _VIDEO_SHARE - 1))
        self._rested_at = time.thread_time()
