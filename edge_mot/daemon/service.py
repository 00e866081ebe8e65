"""The running parts, and the reports on them that HTTP and MQTT publish."""

import dataclasses
import json
import time
from collections import defaultdict
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from importlib.metadata import version
from queue import SimpleQueue
from typing import Any

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.config.secrets import conceal
from edge_mot.core.intervals import local
from edge_mot.daemon.clock import ClockWatch
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.editing import Change, ConflictError
from edge_mot.daemon.faults import Faults
from edge_mot.daemon.trust import Problem, camera_problem
from edge_mot.outputs.home_assistant import announcements
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.pipeline.schedules.live_camera import CameraStatus, LiveCamera

_VERSION = version("edge-mot")
_SAVING_SECONDS = 10.0
STUCK_SECONDS = 15.0
"""A detection that has taken this long will not end."""


@dataclass
class Service:
    """The daemon's running parts. The main thread replaces the fields; any thread may read them."""

    deployment: Deployment
    recorder: Recorder
    clock: ClockWatch
    loop: LiveLoop | None = None
    publisher: Publisher | None = None
    reload_error: str | None = None
    faults: Faults = field(default_factory=Faults)
    camera_faults: defaultdict[str, Faults] = field(default_factory=lambda: defaultdict(Faults))
    lead_ins: dict[str, int] = field(default_factory=dict)
    """For a camera that has taken up a file again, how many frames it plays before it counts."""
    problem_since: dict[str, float] = field(default_factory=dict)
    """For each camera that is not tracked, since when."""
    changes: SimpleQueue[tuple[Change, Future[Site]]] = field(default_factory=SimpleQueue)
    """From the page, for the main thread."""
    _announced: tuple[Deployment | None, dict[str, str]] = field(default=(None, {}), init=False)
    started: float = field(default_factory=time.monotonic)

    @property
    def is_stuck(self) -> bool:
        return self.loop is not None and self.loop.busy_seconds > STUCK_SECONDS

    def cameras(self) -> dict[str, tuple[CameraStatus, Problem | None]]:
        """Each one's status and problem, in the config's order, once the model is loaded."""
        running = self.loop.status() if self.loop else {}
        cameras = {}
        for camera in self.deployment.site.camera:
            if status := running.get(name := camera.name):
                faults, lead_in = self.camera_faults[name].recent(), self.lead_ins.get(name, 0)
                cameras[name] = status, camera_problem(status, camera, faults, lead_in)
        return cameras

    def submit(self, change: Change) -> Site:
        """Have the main thread save and apply a change, and wait for that."""
        self.changes.put((change, done := Future[Site]()))
        if wait([done], _SAVING_SECONDS).not_done and done.cancel():
            raise ConflictError("the daemon is busy loading its model; try again in a minute")
        return done.result()

    def live_camera(self, name: str) -> LiveCamera | None:
        return self.loop.cameras.get(name) if self.loop else None

    def counts(self) -> dict[str, Any]:
        """A zone's occupancy is None while its camera is not tracked."""
        config, totals = self.deployment.site, self.recorder.totals
        there = {
            name: (latest.occupancy, latest.waits)
            for name, (_, problem) in self.cameras().items()
            if not problem and (live := self.live_camera(name)) and (latest := live.latest)
        }
        return {
            camera.name: totals.get(camera.name, Totals())
            .with_occupants(*there.get(camera.name, (None, None)))
            .report(config.measures(camera))
            for camera in config.camera
        }

    def retained(self) -> dict[tuple[str, ...], str]:
        health = self.health()
        summary = {key: health[key] for key in ("status", "problems", "version", "backend")}
        topics: dict[tuple[str, ...], str] = {("health",): json.dumps(summary)}
        for name, report in self.counts().items():
            camera = health["cameras"].get(name, {"reason": "down", "problem": "starting"})
            topics[name, "counts"] = json.dumps(report)
            topics[name, "availability"] = "offline" if camera["problem"] else "online"
            topics[name, "status"] = json.dumps({key: camera[key] for key in ("reason", "problem")})
            for alert, figures in report.get("alerts", {}).items():
                topics[name, "alerts", alert] = "raised" if figures["raised"] else "cleared"
        return topics

    def announcements(self) -> dict[str, str]:
        deployment = self.deployment
        if self._announced[0] is not deployment:
            broker = deployment.broker
            self._announced = (
                deployment,
                announcements(deployment.site, broker, _VERSION)
                if broker and broker.table.home_assistant
                else {},
            )
        return self._announced[1]

    def health(self) -> dict[str, Any]:
        recorder, publisher, loop = self.recorder, self.publisher, self.loop
        cameras: dict[str, dict[str, Any]] = {
            name: dataclasses.asdict(status)
            | {"reason": problem and problem.reason, "problem": problem and problem.text}
            for name, (status, problem) in self.cameras().items()
        }
        for name, camera in cameras.items():
            since = local(self.problem_since.get(name, time.time()), self.deployment.site.zone)
            camera["problem_since"] = camera["problem"] and since.isoformat(timespec="seconds")
            camera |= {key: conceal(camera[key]) for key in ("source", "error", "fallback") if camera[key]}
        faults = {f"camera {name}": camera["problem"] for name, camera in cameras.items()} | {
            "detector": "it is stuck" if self.is_stuck else None,
            "storage": recorder.error,
            "state": recorder.news,
            "clock": self.clock.problem,
            "mqtt": publisher and publisher.error,
            "reload": self.reload_error,
        }
        problems = [f"{part}: {fault}" for part, fault in (faults | self.faults.recent()).items() if fault]
        mqtt = publisher and {
            "connected": publisher.connected,
            "error": publisher.error,
            "unsent_events": recorder.unsent,
        }
        incident = recorder.incident
        running = "stuck" if self.is_stuck else "degraded" if problems else "ok"
        return {
            "status": "starting" if loop is None else running,
            "problems": problems,
            "device": self.deployment.device,
            "version": _VERSION,
            "backend": loop and loop.backend,
            "uptime": round(time.monotonic() - self.started, 1),
            "detector": loop and loop.description,
            "cameras": cameras,
            "storage": {
                "error": recorder.error,
                "last_event": recorder.last_event,
                "waiting_events": recorder.waiting,
                "dropped_events": recorder.dropped,
                "incident": incident
                and {"name": incident["name"], "event": incident["event"], "text": incident["text"]},
            },
            "clock": {"problem": self.clock.problem, "last_jump": self.clock.last_jump},
            "mqtt": mqtt,
        }
