"""A worker's cameras: it runs them as the site says, and reports on them."""

import math
import time

from edge_mot.config import CameraConfig, Site
from edge_mot.pipeline.analysis import Analysis
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.workers.faults import Faults
from edge_mot.workers.messages import (
    AcceptView,
    Answer,
    GetPicture,
    GetStills,
    Request,
    RunCameras,
    Start,
    StopCameras,
    Vitals,
)
from edge_mot.workers.outbox import Outbox
from edge_mot.workers.references import WatchedView
from edge_mot.workers.report import LastEvents, pack
from edge_mot.workers.snapshots import Snapshots
from edge_mot.workers.stills import Ring, StillMaker

_SILENT_SECONDS = 10.0
"""After this long with no frame, the events that wait for more are reported without them."""
_LOOKS_SECONDS = 1.0


class _Reporter:
    """One camera's analysers, and the way from its results to the outbox."""

    def __init__(
        self, site: Site, camera: CameraConfig, start: Start, outbox: Outbox, maker: StillMaker
    ) -> None:
        self.faults, self.snapshots = Faults(), Snapshots(site, camera)
        self.ring = Ring(self.snapshots.privacy_filter, maker)
        self.analysis = Analysis(self.faults.guard)
        self.view = WatchedView(camera, start.reference, lambda reference: outbox.report(reference, 0))
        self.has_ended = False
        self.unreported = 0
        """Frames that the site was too slow to be told of."""
        self._name, self._outbox = camera.name, outbox
        self._with_speeds, self._looks_sent_at = False, -math.inf
        self._last_frame: tuple[float, float] | None = None
        """Its own time and its time of capture, while events may be waiting for more."""
        self.analysis.restart(start.standing, start.lead_in)

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - last[1] if (last := self._last_frame) else 0.0

    def configure(self, site: Site, camera: CameraConfig) -> None:
        self.analysis.configure(site, camera)
        self.snapshots.configure(site, camera)
        self.ring.configure(site, camera)
        self.view.configure(camera)
        self._with_speeds = bool(site.mqtt and site.mqtt.tracks)

    def pass_on(self, result: Result) -> None:
        with_looks = result.detected and (
            bool(result.births) or result.time >= self._looks_sent_at + _LOOKS_SECONDS
        )
        self._looks_sent_at = result.time if with_looks else self._looks_sent_at
        if not result.problem and self.faults.recent():
            result.problem = "fault"
        with self.faults.guard("reporting"):
            packed = pack(result, self._with_speeds, with_looks, self.unreported)
            self.unreported += not self._outbox.report(packed, len(result.events))
        self._last_frame = result.time, result.frame.captured
        self.snapshots.note(result)
        self.ring.offer(result)
        self.view.tend()

    def finish(self, is_end: bool = False) -> None:
        """Report the events that were waiting for more frames."""
        now, (own_time, captured) = time.monotonic(), self._last_frame or (0, 0)
        self._last_frame = None
        events, self.has_ended = self.analysis.finish(), is_end
        with self.faults.guard("reporting"):
            self._outbox.report(
                LastEvents(now, self._name, own_time + now - captured, events, is_end), len(events)
            )


class WorkerCameras:
    """They run in `loop`. All but `vitals` is for the worker's main thread."""

    def __init__(self, loop: LiveLoop, outbox: Outbox) -> None:
        self._loop, self._outbox = loop, outbox
        self._reporters: dict[str, _Reporter] = {}
        self._picture_faults = Faults()
        self._still_maker = StillMaker(self._picture_faults)

    def serve(self, request: Request) -> Answer:
        match request:
            case RunCameras(site, starts):
                for camera in site.camera:
                    self._run(site, camera, starts.get(camera.name))
            case StopCameras(names):
                self._stop(*names)
            case GetPicture(name) if name in self._reporters:
                with self._picture_faults.guard("picture"):
                    return self._reporters[name].snapshots.take()
            case GetStills(name, since, until, nearest_to, is_recording) if name in self._reporters:
                return self._reporters[name].ring.take(since, until, nearest_to, is_recording)
            case AcceptView(name) if name in self._reporters:
                self._reporters[name].view.accept()
                return b""
        return None

    def finish_the_silent(self) -> None:
        """Report the last events of files that have ended, and of cameras that have long sent nothing."""
        for name, reporter in self._reporters.items():
            is_end = self._loop.cameras[name].has_finished
            if not reporter.has_ended and (is_end or reporter.silent_seconds > _SILENT_SECONDS):
                reporter.finish(is_end)

    def stop_all(self) -> None:
        self._stop(*self._reporters)

    def vitals(self) -> Vitals:
        now, statuses = time.monotonic(), self._loop.status()
        for name, status in statuses.items():
            if reporter := self._reporters.get(name):
                status.faults, status.unreported = reporter.faults.recent(), reporter.unreported
        return Vitals(now, statuses, self._loop.busy_seconds, self._loop.worked_seconds)

    def _run(self, site: Site, camera: CameraConfig, start: Start | None) -> None:
        if start is None:
            self._reporters[camera.name].configure(site, camera)
            self._loop.reconfigure(site, camera)
            return
        reporter = _Reporter(site, camera, start, self._outbox, self._still_maker)
        reporter.configure(site, camera)
        self._loop.add(
            *(site, camera, start.source, reporter.pass_on),
            analysis=reporter.analysis,
            health=reporter.view.health,
            first_id=start.first_id,
            repeat=start.repeat,
            start_at=start.start_at,
        )
        self._reporters[camera.name] = reporter

    def _stop(self, *names: str) -> None:
        self.finish_the_silent()
        self._loop.remove(*names)
        for name in names:
            self._reporters.pop(name).finish()
