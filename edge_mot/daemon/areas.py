"""The daemon's areas: which cameras' reports each gets, and which of its shapes are tracked."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from edge_mot.analytics.totals import Occupants
from edge_mot.config.secrets import conceal
from edge_mot.config.shapes import Measure
from edge_mot.daemon.area_run import AreaRun, recordings_of
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.standing import Standing
from edge_mot.daemon.trust import STARTING, PlaceStatus, Problem, Statuses
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.workers.report import Aside, FrameReport, LastEvents

log = logging.getLogger(__name__)

_LEAD_IN_SECONDS = 5.0
"""Of recordings that are taken up again, so that those who were there have their tracks."""
_STOPPING_SECONDS = 2.0


class Areas:
    """The main thread calls `configure`, `start_camera` and `close`. Any thread may call the rest."""

    def __init__(self, recorder: Recorder, standing: defaultdict[str, Standing]) -> None:
        self.runs: Mapping[str, AreaRun] = {}
        self._recorder, self._standing = recorder, standing
        self._of_camera: Mapping[str, Sequence[AreaRun]] = {}
        self._present: dict[str, tuple[Occupants, list[int]]] = dict(recorder.state.meta("present"))
        recorder.kept["present"] = self._note_present

    def configure(self, deployment: Deployment) -> None:
        """An area that can go on is not disturbed."""
        tables = {table.name: table for table in deployment.site.area}
        runs = {
            name: run
            for name, run in self.runs.items()
            if name in tables and run.recordings == recordings_of(deployment, tables[name])
        }
        _stop([run for name, run in self.runs.items() if name not in runs], _STOPPING_SECONDS)
        for name, table in tables.items():
            if name in runs:
                runs[name].configure(deployment, table)
            else:
                self._end_absent_visits(deployment.device, name)
                runs[name] = AreaRun(deployment, table, self._recorder, self._standing[name])
        self.runs = {name: runs[name] for name in tables}
        self._of_camera = {
            camera: [run for run in runs.values() if camera in run.delays] for camera in deployment.sources
        }

    def start_camera(self, camera: str) -> float | None:
        """Note that it starts afresh. Returns the second of its recording from which an area wants it."""
        runs = self._of_camera.get(camera, ())
        for run in runs:
            run.note_start(camera)
        wanted = [run.counted_until + run.delays[camera] for run in runs if run.recordings]
        earliest = min(filter(math.isfinite, wanted), default=None)
        return None if earliest is None else max(earliest - _LEAD_IN_SECONDS, 0)

    def take(self, report: FrameReport | Aside) -> None:
        if isinstance(report, FrameReport | LastEvents):
            for run in self._of_camera.get(report.camera, ()):
                run.take(report)

    def note_statuses(self, statuses: Statuses) -> None:
        """No area waits for a recording that cannot be played."""
        broken = {name for name, (status, _) in statuses.items() if status.error}
        for run in self.runs.values():
            run.feed.broken = broken

    def status(self, name: str, measures: Sequence[Measure], statuses: Statuses) -> PlaceStatus:
        """Each shape is tracked while the trusted cameras cover it."""
        if (run := self.runs.get(name)) is None:
            return STARTING
        problems = {camera: statuses[camera][1] for camera in run.delays if camera in statuses}
        if run.has_ended and problems and all(own and own.reason == "ended" for own in problems.values()):
            return PlaceStatus(Problem("ended", "its recordings have ended"))
        if (problem := run.problem) or (latest := run.latest) is None:
            return PlaceStatus(problem and problem._replace(text=conceal(problem.text)))
        tracked = run.coverage.seen_by(frozenset(camera for camera, own in problems.items() if not own))
        untracked = [(own.kind, own.name) for own in measures if (own.kind, own.name) not in tracked]
        shapes = ", ".join(f"{kind} {name}" for kind, name in untracked if kind in ("line", "zone"))
        problem = Problem("uncovered", f"no camera that is tracked sees {shapes}") if untracked else None
        return PlaceStatus(problem, tracked, latest.occupancy, latest.waits)

    def close(self, timeout: float) -> None:
        """Record what the areas still hold."""
        _stop(list(self.runs.values()), timeout)

    def _note_present(self) -> dict[str, tuple[Occupants, list[int]]]:
        for name, run in self.runs.items():
            if counted := run.counted:
                self._present[name] = counted.occupancy, counted.moment.ids.tolist()
        return dict(self._present)

    def _end_absent_visits(self, device: str, name: str) -> None:
        """A visit stays open for a while after its visitor has gone from view.

        After a restart a newcomer would take such a visit over, and so not be counted.
        """
        with self._recorder.lock:
            if present := self._note_present().get(name):
                self._standing[name].add(exits := self._standing[name].absentees(*present))
                self._recorder.record(device, name, exits, 0)


def _stop(runs: Sequence[AreaRun], timeout: float) -> None:
    until = time.monotonic() + timeout
    for run in runs:
        run.stop()
    for run in runs:
        run.join(max(until - time.monotonic(), 0))
        if not run.has_ended:
            log.error(
                "area %s: it did not stop in time, so the events that it was holding are lost", run.name
            )
