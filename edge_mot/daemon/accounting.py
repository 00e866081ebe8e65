"""Keeping account of the time for which each line, zone and door has been tracked."""

import time
from collections import defaultdict
from collections.abc import Mapping

from edge_mot.daemon.service import Service
from edge_mot.daemon.trust import PlaceStatus, Problem, Statuses, TrackedTime


class Accounting:
    """For the main thread."""

    def __init__(self, service: Service) -> None:
        self._service, self.settled_at = service, time.monotonic()
        self._accounts: defaultdict[tuple[str, ...], TrackedTime] = defaultdict(TrackedTime)

    def settle(self) -> int:
        """Note what has been tracked since the last call. Returns how many cameras are."""
        service, now = self._service, time.monotonic()
        elapsed, self.settled_at, statuses = now - self.settled_at, now, service.statuses()
        if not statuses:
            return 0
        service.areas.note_statuses(statuses)
        places = service.places(statuses)
        service.headcounts.advance(
            lambda place, line: places[place].is_tracked("line", line),
            lambda place, line: self._is_dark(place, line, statuses),
        )
        earned: dict[str, float] = {}
        for name, status in places.items():
            if name in service.areas.runs:
                self._settle_area(name, status, elapsed, earned)
            else:
                earned[name] = self._accounts[name,].earned(status.problem, elapsed)
                service.recorder.tracked(name, service.measures[name], earned[name])
        service.problem_times.note({name: status.problem for name, status in places.items()})
        return sum(problem is None for _, problem in statuses.values())

    def _settle_area(
        self, name: str, status: PlaceStatus, elapsed: float, earned: Mapping[str, float]
    ) -> None:
        """A shape that is lost with a camera gives back the time that the camera does."""
        service = self._service
        owed = -min(0, *(earned.get(camera, 0) for camera in service.areas.runs[name].delays))
        lost = Problem("uncovered", "", elapsed + owed)
        for measure in service.measures[name]:
            problem = None if status.is_tracked(measure.kind, measure.name) else lost
            seconds = self._accounts[name, measure.kind, measure.name].earned(problem, elapsed)
            service.recorder.tracked(name, [measure], seconds)

    def _is_dark(self, place: str, line: str, statuses: Statuses) -> bool:
        """Whether a door would be tracked but for black pictures."""
        lit = frozenset(name for name, (_, own) in statuses.items() if own is None or own.reason == "black")
        if run := self._service.areas.runs.get(place):
            return run.problem is None and ("line", line) in run.coverage.seen_by(lit)
        return place in lit
