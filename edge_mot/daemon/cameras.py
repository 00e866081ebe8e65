"""Keeping the running cameras as the config says, and passing on what they count."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from edge_mot.config import CameraConfig
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.metrics import Metrics
from edge_mot.daemon.service import Service
from edge_mot.daemon.trust import TrackedTime
from edge_mot.outputs.store.played import Place
from edge_mot.pipeline import Result
from edge_mot.pipeline.analysis import Analysis
from edge_mot.pipeline.schedules.live import LiveLoop

_SILENT_SECONDS = 10.0
"""After this long with no frame, the events that wait for more are recorded without them."""

Together = Callable[[Sequence[Callable[[], None]]], None]


class Cameras:
    """The main thread's hold on the cameras. `together` runs jobs that may each wait for a stalled one."""

    def __init__(self, service: Service, metrics: Metrics, together: Together) -> None:
        self._service, self._metrics, self._together = service, metrics, together
        self._standing = service.recorder.state.visits()
        for event in service.recorder.state.raised():
            self._standing.setdefault(event.camera, []).append(event)
        self._last_frames: dict[str, tuple[float, float]] = {}  # Each one's own time, and the steady clock's.
        self._running: dict[str, object] = {}  # For each camera, all that it cannot change without a restart.
        self._analyses: dict[str, Analysis] = {}
        self._tracked: defaultdict[str, TrackedTime] = defaultdict(TrackedTime)

    def __str__(self) -> str:
        return f"{len(self._running)} camera{'s' * (len(self._running) != 1)}"

    def apply(self, deployment: Deployment, loop: LiveLoop) -> None:
        """Make the cameras what the deployment says. Only a new source, model or tracker restarts one."""
        service, config = self._service, deployment.site
        if service.loop is not None:
            self.account(0)
        if service.loop is not loop and service.loop is not None:
            self._together([service.loop.close])
            self.finish()
            self._running = {}
        wanted = {
            camera.name: (
                deployment.sources[camera.name],
                deployment.files.get(camera.name),
                loop.opening(camera),
                config.tracker,
            )
            for camera in config.camera
        }
        # A folder that has ended may have grown since.
        ended = {name for name, status in loop.status().items() if status.finished}
        changed = [name for name in self._running if self._running[name] != wanted.get(name) or name in ended]
        self._together([partial(loop.remove, name) for name in changed])
        self.finish(changed)
        for name in changed:
            del self._running[name]
        for name in service.deployment.sources.keys() - wanted.keys():
            self._metrics.forget(name)
        service.deployment = deployment
        service.recorder.retention_days, service.recorder.zone = config.retention_days, config.zone
        for camera in config.camera:
            name = camera.name
            analysis = self._analyses.setdefault(name, Analysis(service.camera_faults[name].guard))
            analysis.configure(config, camera)
            if name in self._running:
                loop.reconfigure(config, camera)
            else:
                self._start(loop, camera, analysis)
                self._running[name] = wanted[name]
        service.loop = loop

    def account(self, elapsed: float) -> int:
        """Note the tracked time, and the files that have ended. Returns how many are tracked."""
        service, recorder = self._service, self._service.recorder
        site, cameras = service.deployment.site, service.cameras()
        for camera in site.camera:
            name, (status, problem) = camera.name, cameras[camera.name]
            recorder.tracked(name, site.measures(camera), self._tracked[name].earned(problem, elapsed))
            if problem:
                service.problem_since.setdefault(name, time.time() - problem.seconds)
            else:
                service.problem_since.pop(name, None)
            if status.finished or (problem and (status.idle_seconds or 0) > _SILENT_SECONDS):
                self.finish([name])
            if status.finished and (file := service.deployment.files.get(name)):
                recorder.played.reach(name, file, recorder.played.place(name, file)._replace(is_end=True))
        return sum(problem is None for _, problem in cameras.values())

    def finish(self, names: Iterable[str] | None = None) -> None:
        """Record the events that were waiting for more frames from cameras that have stopped; or from all."""
        for name in list(self._last_frames if names is None else names):
            if last := self._last_frames.pop(name, None):
                events, now = self._analyses[name].finish(), last[0] + time.monotonic() - last[1]
                self._service.recorder.record(self._service.deployment.device, name, events, 0, now)

    def _start(self, loop: LiveLoop, camera: CameraConfig, analysis: Analysis) -> None:
        """A file goes on from where its counting stopped."""
        name, deployment, recorder = camera.name, self._service.deployment, self._service.recorder
        place = recorder.played.place(name, file := deployment.files.get(name))
        self._service.lead_ins[name], start_at = place.lead_in, place.frames - place.lead_in
        analysis.restart(self._standing.pop(name, []), place.lead_in)
        loop.add(
            *(deployment.site, camera, deployment.sources[name], partial(self._pass_on, file, start_at)),
            analysis=analysis,
            first_id=recorder.first_id(name),
            start_at=start_at,
        )

    def _pass_on(self, file: str | None, start_at: int, result: Result) -> None:
        service, last_id = self._service, int(result.tracks.ids.max(initial=0))
        with service.camera_faults[result.camera].guard("recording"):
            device, place = service.deployment.device, Place(start_at + result.index + 1)
            service.recorder.record(
                device, result.camera, result.events, last_id, result.time, (file, place) if file else None
            )
            service.recorder.occupied(result.camera, result.occupancy)
        self._last_frames[result.camera] = result.time, time.monotonic()
        with service.faults.guard("metrics"):
            self._metrics.observe(result)
        if publisher := service.publisher:
            publisher.offer(result)
