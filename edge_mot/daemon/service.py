"""The running parts, and the reports on them that HTTP and MQTT publish."""

import dataclasses
import json
import time
from dataclasses import dataclass, field
from typing import Any

from edge_mot.analytics.totals import Totals
from edge_mot.config.secrets import conceal
from edge_mot.daemon.clock import ClockWatch
from edge_mot.daemon.deployment import Deployment
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.pipeline.schedules.live_camera import CameraStatus, LiveCamera

_STALE_SECONDS = 5.0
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
    started: float = field(default_factory=time.monotonic)

    @property
    def is_stuck(self) -> bool:
        return self.loop is not None and self.loop.busy_seconds > STUCK_SECONDS

    def cameras(self) -> dict[str, tuple[CameraStatus, str | None]]:
        """Each one's status and problem, in the config's order, once the model is loaded."""
        running = self.loop.status() if self.loop else {}
        return {
            camera.name: (status, camera_problem(status, camera.detect_every))
            for camera in self.deployment.site.camera
            if (status := running.get(camera.name))
        }

    def live_camera(self, name: str) -> LiveCamera | None:
        return self.loop.cameras.get(name) if self.loop else None

    def tracked(self) -> list[str]:
        return [name for name, (_, problem) in self.cameras().items() if problem is None]

    def counts(self) -> dict[str, Any]:
        config, totals = self.deployment.site, self.recorder.totals
        return {
            camera.name: totals.get(camera.name, Totals()).report(config.shapes(camera))
            for camera in config.camera
        }

    def retained(self) -> dict[tuple[str, ...], str]:
        tracked = self.tracked()
        topics: dict[tuple[str, ...], str] = {}
        for name, report in self.counts().items():
            topics[name, "counts"] = json.dumps(report)
            topics[name, "availability"] = "online" if name in tracked else "offline"
        return topics

    def health(self) -> dict[str, Any]:
        recorder, publisher, loop = self.recorder, self.publisher, self.loop
        cameras: dict[str, dict[str, Any]] = {
            name: dataclasses.asdict(status) | {"problem": problem}
            for name, (status, problem) in self.cameras().items()
        }
        for camera in cameras.values():
            camera |= {
                key: conceal(camera[key]) for key in ("source", "error", "problem", "fallback") if camera[key]
            }
        faults = {f"camera {name}": camera["problem"] for name, camera in cameras.items()} | {
            "detector": "it is stuck" if self.is_stuck else None,
            "storage": recorder.error,
            "clock": self.clock.problem,
            "mqtt": publisher and publisher.error,
            "reload": self.reload_error,
        }
        problems = [f"{part}: {fault}" for part, fault in faults.items() if fault]
        mqtt = publisher and {
            "connected": publisher.connected,
            "error": publisher.error,
            "unsent_events": recorder.last_event - recorder.sent,
        }
        running = "stuck" if self.is_stuck else "degraded" if problems else "ok"
        return {
            "status": "starting" if loop is None else running,
            "problems": problems,
            "device": self.deployment.site.device,
            "uptime": round(time.monotonic() - self.started, 1),
            "detector": loop and loop.description,
            "cameras": cameras,
            "storage": {
                "error": recorder.error,
                "last_event": recorder.last_event,
                "waiting_events": recorder.waiting,
                "dropped_events": recorder.dropped,
            },
            "clock": {"problem": self.clock.problem, "last_jump": self.clock.last_jump},
            "mqtt": mqtt,
        }


def camera_problem(status: CameraStatus, detect_every: int) -> str | None:
    """Why a camera is not being tracked, or None if it is."""
    if status.finished:
        return status.error or "the file has ended"
    if not status.connected or status.idle_seconds is None:
        return status.error or "connecting"
    period = 1 / (status.fps or 1)
    if status.idle_seconds > max(1.0, 3 * period):
        return "no frames are coming"
    if status.black or status.frozen:
        return f"the picture is {'black' if status.black else 'frozen'}"
    if status.detection_age is None or status.detection_age > max(_STALE_SECONDS, 3 * period * detect_every):
        return "waiting for the detector"
    return None
