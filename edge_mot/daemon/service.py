"""The daemon as it runs: what its parts share."""

import dataclasses
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.config.shapes import Measure
from edge_mot.core.intervals import local
from edge_mot.daemon.areas import Areas
from edge_mot.daemon.cameras import CameraRun, Cameras
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.editing import ConflictError, PageEdit
from edge_mot.daemon.headcounts import Headcounts
from edge_mot.daemon.parts import Part
from edge_mot.daemon.problem_times import ProblemTimes
from edge_mot.daemon.trust import (
    HeadcountFigures,
    PlaceStatus,
    Problem,
    Statuses,
    camera_problem,
    worker_problem,
)
from edge_mot.outputs.meters import Meters
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.video.opening import public_location
from edge_mot.workers.faults import Faults
from edge_mot.workers.pool import Pool

_SAVING_SECONDS = 10.0
STUCK_SECONDS = 15.0
"""A worker that has outlived its killing by this long will not end."""


@dataclass
class Service:
    """What runs. The main thread replaces the fields; any thread may read them."""

    deployment: Deployment
    recorder: Recorder
    cameras: Cameras
    areas: Areas
    headcounts: Headcounts
    problem_times: ProblemTimes
    pool: Pool
    meters: Meters
    parts: Sequence[Part] = ()
    class_names: Sequence[str] = ()
    """The model's, once it is loaded."""
    measures: Mapping[str, Sequence[Measure]] = field(default_factory=dict)
    """All that has totals, by the name of its camera, area or headcount."""
    reload_error: str | None = None
    faults: Faults = field(default_factory=Faults)
    camera_faults: defaultdict[str, Faults] = field(default_factory=lambda: defaultdict(Faults))
    changes: SimpleQueue[tuple[PageEdit, Future[Site]]] = field(default_factory=SimpleQueue)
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

    def places(self, statuses: Statuses) -> dict[str, PlaceStatus]:
        """How each of the `measures`' cameras, areas and headcounts is doing."""
        places = {}
        for name, measures in self.measures.items():
            if name in self.areas.runs:
                places[name] = self.areas.status(name, measures, statuses)
            elif name in statuses:
                problem, run = statuses[name][1], self.cameras.runs.get(name)
                latest = run.latest if run and not problem else None
                places[name] = (
                    PlaceStatus(problem, (), latest.occupancy, latest.waits)
                    if latest
                    else PlaceStatus(problem)
                )
            else:
                places[name] = self.headcounts.status(name)
        return places

    def counts(self) -> dict[str, Any]:
        measures, places = self.measures, self.places(self.statuses())
        return {name: self.report(name, measures.get(name, ()), status) for name, status in places.items()}

    def report(self, place: str, measures: Sequence[Measure], status: PlaceStatus) -> dict[str, Any]:
        """A place's totals, and what holds there now."""
        totals = status.laid_over(self.recorder.totals.get(place) or Totals())
        report: dict[str, Any] = totals.report(own for own in measures if own.kind != "headcount")
        if any(own.kind == "headcount" for own in measures):
            report["headcount"] = self.describe_headcount(place, status)
        return report

    def describe_headcount(self, name: str, status: PlaceStatus) -> dict[str, Any]:
        value, next_reset, resets = status.headcount or HeadcountFigures(None, None, ())
        problem = self.describe_problem(name, status.problem)
        return {
            "value": value,
            "problem": problem["problem"],
            "problem_since": problem["problem_since"],
            "next_reset": next_reset and self.local_time(next_reset),
            "resets": [{"time": self.local_time(then), "left": left} for then, left in resets],
        }

    def describe_problem(self, place: str, problem: Problem | None) -> dict[str, str | None]:
        """As health gives it."""
        if problem is None:
            return dict.fromkeys(("reason", "problem", "problem_since"))
        since = self.local_time(self.problem_times.since(place))
        return {"reason": problem.reason, "problem": problem.text, "problem_since": since}

    def local_time(self, moment: float) -> str:
        return local(moment, self.deployment.site.zone).isoformat(timespec="seconds")

    def describe_measures(self, place: str) -> dict[str, list[dict[str, Any]]]:
        """A place's `measures`, and the `former` ones, which have history but are not in the config."""
        present = [(measure.kind, measure.name) for measure in self.measures.get(place, ())]
        totals = self.recorder.totals.get(place) or Totals()
        classes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for kind, name, _, class_name in totals.sums:
            classes[kind, name].add(class_name)
        return {
            "measures": [{"kind": kind, "name": name} for kind, name in present],
            "former": [
                {"kind": kind, "name": name, "classes": sorted(classes[kind, name] - {""})}
                for kind, name in sorted(classes.keys() - set(present))
            ],
        }

    def former_places(self) -> list[dict[str, Any]]:
        """The cameras, areas and headcounts that have history, but are not in the config."""
        gone = sorted(self.recorder.totals.keys() - self.measures.keys())
        listed = ({"name": name, "measures": self.describe_measures(name)["former"]} for name in gone)
        return [place for place in listed if place["measures"]]

    def submit(self, change: PageEdit) -> Site:
        """Have the main thread save and apply a change, and wait for that."""
        self.changes.put((change, done := Future[Site]()))
        if wait([done], _SAVING_SECONDS).not_done and done.cancel():
            raise ConflictError("the daemon is busy loading its model; try again in a minute")
        return done.result()
