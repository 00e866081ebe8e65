"""One camera's analysers, together."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from operator import attrgetter

from edge_mot.analytics import ANALYSERS, Findings
from edge_mot.analytics.totals import Occupants, occupants_of
from edge_mot.config import CameraConfig, Site
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.pipeline.result import Result

_SINCE = attrgetter("since")


class Analysis:
    """All of one camera's analysers. It lasts through changes of its shapes, so nobody is counted twice.

    Each works inside `guard(its name)`. If that swallows a failure, the others go on.
    """

    def __init__(self, guard: Callable[[str], AbstractContextManager[object]] = nullcontext) -> None:
        self._analysers = {analyser.__name__.lower(): analyser() for analyser in ANALYSERS}
        self._guard, self._lead_in = guard, 0
        self._lock = threading.Lock()

    @classmethod
    def of(cls, site: Site, camera: CameraConfig) -> "Analysis":
        analysis = cls()
        analysis.configure(site, camera)
        return analysis

    def configure(self, site: Site, camera: CameraConfig) -> None:
        with self._lock:
            for analyser in self._analysers.values():
                analyser.configure(site, camera)

    def restart(self, standing: Sequence[Event] = (), lead_in: int = 0) -> None:
        """A file that is taken up again starts a little early: its first `lead_in` frames give no events."""
        with self._lock:
            self._lead_in = lead_in
            for analyser in self._analysers.values():
                analyser.restart(standing)

    def analyse(self, observation: Observation) -> Findings:
        with self._lock:
            findings = Findings(observation.index < self._lead_in)
            for name, analyser in self._analysers.items():
                with self._guard(name):
                    analyser.analyse(observation, findings)
        return findings

    def complete(self, result: Result) -> None:
        """Give a result all that the analysers find."""
        findings = self.analyse(result)
        result.events, result.occupancy = findings.events, occupants_in(findings)
        result.waits = waits_in(findings)
        result.positions, result.read_speeds = findings.positions, findings.read_speeds

    def replay(self, observations: Iterable[Observation]) -> Iterator[tuple[float, Findings]]:
        """The times and findings of a whole recording. The last come twice, the second time with its end."""
        time, findings = 0.0, Findings()
        for observation in observations:
            yield (time := observation.time), (findings := self.analyse(observation))
        yield time, replace(findings, events=self.finish())

    def finish(self) -> list[Event]:
        """The events that were waiting for more frames."""
        findings = Findings()
        with self._lock:
            for name, analyser in self._analysers.items():
                with self._guard(name):
                    analyser.finish(findings)
        return findings.events


def waits_in(findings: Findings) -> dict[str, float]:
    """For each zone, the most seconds that any of its occupants has been there."""
    return {
        name: findings.seconds_of(min(own, key=_SINCE)) if own else 0.0
        for name, own in findings.stays.items()
    }


def occupants_in(findings: Findings) -> Occupants:
    stays = findings.stays
    return occupants_of([stay.entry for own in stays.values() for stay in own], stays)
