"""The running parts, and the reports on them that HTTP and MQTT publish."""

import dataclasses
import time
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from importlib.metadata import version
from queue import SimpleQueue
from typing import Any

from edge_mot.analytics.totals import Occupants, Totals
from edge_mot.config import Site
from edge_mot.config.secrets import conceal
from edge_mot.core.intervals import local
from edge_mot.daemon.cameras import CameraRun, Cameras
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.editing import Change, ConflictError
from edge_mot.daemon.trust import Problem, camera_problem, worker_problem
from edge_mot.outputs.meters import Meters
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.video.opening import public_location
from edge_mot.workers.faults import Faults
from edge_mot.workers.pool import Pool

VERSION = version("edge-mot")
_SAVING_SECONDS = 10.0
STUCK_SECONDS = 15.0
"""A worker that has outlived its killing by this long will not end."""
Statuses = dict[str, tuple[CameraStatus, Problem | None]]


@dataclass
class Service:
    """The daemon's running parts. The main thread replaces the fields; any thread may read them."""

    deployment: Deployment
    recorder: Recorder
    cameras: Cameras
    pool: Pool
    meters: Meters
    publisher: Publisher | None = None
    reload_error: str | None = None
    faults: Faults = field(default_factory=Faults)
    camera_faults: defaultdict[str, Faults] = field(default_factory=lambda: defaultdict(Faults))
    problem_since: dict[str, float] = field(default_factory=dict)
    """For each camera that is not tracked, since when."""
    changes: SimpleQueue[tuple[Change, Future[Site]]] = field(default_factory=SimpleQueue)
    """From the page, for the main thread."""
    started: float = field(default_factory=time.monotonic)

    @property
    def is_stuck(self) -> bool:
        return self.pool.stuck_seconds > STUCK_SECONDS

    def statuses(self) -> Statuses:
        """Each camera's status and problem, in the config's order, once the model is loaded."""
        deployment = self.deployment
        cameras: Statuses = {}
        for camera in deployment.site.camera if self.pool.plan else ():
            name = camera.name
            status, run = self.pool.status(name), self.cameras.runs.get(name) or CameraRun()
            if status is None:
                slot, source = self.pool.slot_of(name), public_location(str(deployment.sources[name]))
                silence = time.monotonic() - run.latest.captured if run.latest else 0.0
                problem = worker_problem(slot.problem if slot else None, silence)
                cameras[name] = CameraStatus(name, source), problem
                continue
            if status.finished and not run.has_ended:  # Its last events are on their way.
                status = dataclasses.replace(status, finished=False)
            faults = status.faults | self.camera_faults[name].recent()
            cameras[name] = status, camera_problem(status, camera, faults, run.lead_in)
        return cameras

    def workers(self) -> list[dict[str, Any]]:
        """Each one's number, process, cameras, restarts and problem."""
        plan = self.pool.plan
        return (
            [
                {
                    "number": number + 1,
                    "pid": slot.worker.pid if slot.worker.ended_at is None else None,
                    "cameras": [name for name, place in plan.places.items() if place == number],
                    "restarts": slot.restarts,
                    "problem": slot.problem and conceal(slot.problem),
                }
                for number, slot in enumerate(plan.slots)
            ]
            if plan
            else []
        )

    def submit(self, change: Change) -> Site:
        """Have the main thread save and apply a change, and wait for that."""
        self.changes.put((change, done := Future[Site]()))
        if wait([done], _SAVING_SECONDS).not_done and done.cancel():
            raise ConflictError("the daemon is busy loading its model; try again in a minute")
        return done.result()

    def occupants(self, camera: str, problem: Problem | None) -> tuple[Occupants | None, Mapping[str, float]]:
        """Who is in each of its zones, and the longest waits. That is unknown while it is not tracked."""
        latest = run.latest if not problem and (run := self.cameras.runs.get(camera)) else None
        return (latest.occupancy, latest.waits) if latest else (None, {})

    def counts(self) -> dict[str, Any]:
        config, totals = self.deployment.site, self.recorder.totals
        there = {name: self.occupants(name, problem) for name, (_, problem) in self.statuses().items()}
        return {
            camera.name: totals.get(camera.name, Totals())
            .with_occupants(*there.get(camera.name, (None, None)))
            .report(config.measures(camera))
            for camera in config.camera
        }

    def summary(self, statuses: Statuses) -> dict[str, Any]:
        """The part of health that MQTT has too."""
        recorder, publisher, plan = self.recorder, self.publisher, self.pool.plan
        faults = {f"camera {name}": problem.text for name, (_, problem) in statuses.items() if problem}
        slots = enumerate(plan.slots if plan else (), 1)
        parts = {f"worker {number}": slot.problem for number, slot in slots} | {
            "detector": "it is stuck, and its worker cannot be killed" if self.is_stuck else None,
            "storage": recorder.problem,
            "state": recorder.news,
            "clock": self.recorder.clock.problem,
            "device": publisher.presence.clash if publisher else None,
            "mqtt": publisher.error if publisher else None,
            "reload": self.reload_error,
        }
        problems = [
            conceal(f"{part}: {fault}")
            for part, fault in (faults | parts | self.faults.recent()).items()
            if fault
        ]
        running = "stuck" if self.is_stuck else "degraded" if problems else "ok"
        return {
            "status": "starting" if plan is None else running,
            "problems": problems,
            "version": VERSION,
            "backend": plan and plan.loaded.backend,
        }

    def health(self) -> dict[str, Any]:
        recorder, publisher, plan = self.recorder, self.publisher, self.pool.plan
        statuses = self.statuses()
        cameras: dict[str, dict[str, Any]] = {
            name: {key: value for key, value in vars(status).items() if key != "faults"}
            | {"reason": problem and problem.reason, "problem": problem and problem.text}
            for name, (status, problem) in statuses.items()
        }
        for name, camera in cameras.items():
            since = local(self.problem_since.get(name, time.time()), self.deployment.site.zone)
            camera["problem_since"] = camera["problem"] and since.isoformat(timespec="seconds")
            camera |= {key: conceal(camera[key]) for key in ("source", "error", "fallback") if camera[key]}
        mqtt = publisher and {
            "connected": publisher.connected,
            "error": publisher.error,
            "unsent_events": recorder.unsent,
        }
        incident = recorder.incident
        return self.summary(statuses) | {
            "device": self.deployment.device,
            "uptime": round(time.monotonic() - self.started, 1),
            "detector": plan and plan.loaded.description,
            "cameras": cameras,
            "workers": self.workers(),
            "storage": {
                "error": recorder.problem,
                "last_event": recorder.last_event,
                "waiting_events": recorder.waiting,
                "dropped_events": recorder.dropped,
                "incident": incident
                and {"name": incident["name"], "event": incident["event"], "text": incident["text"]},
            },
            "clock": {"problem": self.recorder.clock.problem, "last_jump": self.recorder.clock.last_jump},
            "mqtt": mqtt,
        }
