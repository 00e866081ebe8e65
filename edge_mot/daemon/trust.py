"""When a place's counts can be trusted, and for how long they could."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_mot.analytics.totals import Occupants, Totals
from edge_mot.config import CameraConfig
from edge_mot.config.secrets import conceal
from edge_mot.config.shapes import Measure
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.video.health import AILMENTS, describe

_HELD_SECONDS = 2.0
"""An event waits in its worker for up to this long for its speed, and is lost with it."""


class Problem(NamedTuple):
    """Why a camera or an area is not tracked, or a headcount is unknown."""

    reason: str
    """One word, for programs."""
    text: str
    seconds: float = 0.0
    """How long it had gone on when it was noticed."""


Statuses = dict[str, tuple[CameraStatus, Problem | None]]
"""By the camera's name."""


class HeadcountFigures(NamedTuple):
    """A headcount's value, its next reset, and the time of each past one with what was left, newest first."""

    value: int | None
    next_reset: float | None
    resets: tuple[tuple[float, int | None], ...]


@dataclass(frozen=True)
class PlaceStatus:
    """How a camera, an area or a headcount is doing now."""

    problem: Problem | None
    covered: Collection[tuple[str, str]] = ()
    """The kind and name of each of an area's measures that is tracked in spite of the problem."""
    occupants: Occupants | None = None
    waits: Mapping[str, float] = field(default_factory=dict)
    headcount: HeadcountFigures | None = None

    def is_tracked(self, kind: str, name: str) -> bool:
        return self.problem is None or (kind, name) in self.covered

    def untracked(self, measures: Iterable[Measure]) -> list[dict[str, str]]:
        return [
            {"kind": own.kind, "name": own.name}
            for own in measures
            if not self.is_tracked(own.kind, own.name)
        ]

    def laid_over(self, totals: Totals) -> Totals:
        """A copy of its totals, with the occupants of those zones that are tracked."""
        unknown = {zone for zone in self.occupants or () if not self.is_tracked("zone", zone)}
        return totals.with_occupants(self.occupants, self.waits, unknown)


STARTING = PlaceStatus(Problem("down", "starting"))


def camera_problem(
    status: CameraStatus, config: CameraConfig, faults: Mapping[str, str], lead_in: int = 0
) -> Problem | None:
    """What keeps a camera's counts from being trusted, if anything. `faults` are those of its analysers."""
    period, idle = 1 / (status.fps or 1), status.idle_seconds
    if status.finished:
        return Problem("ended", conceal(status.error or "the file has ended"))
    if not status.connected or idle is None:
        return Problem("down", conceal(status.error or "connecting"))
    if lead_in and status.frames + status.dropped <= lead_in:
        return Problem("down", "finding its place in the file")
    if idle > max(1.0, 3 * period):
        return Problem("stalled", "no frames are coming", idle)
    for ailment in AILMENTS:
        if getattr(status, ailment):
            return Problem(ailment, describe(ailment), status.ailing_seconds)
    if status.detection_age is None:
        return Problem("slow", "waiting for the detector")
    if status.stale:
        is_by_choice = config.detect_every * period * 1000 > config.max_age_ms and config.detect_every > 1
        fix = "lower detect_every" if is_by_choice else "size the machine with edge-mot bench"
        fix += ", or for slow objects raise max_age_ms"
        return Problem("slow", f"not keeping up: detections are over {config.max_age_ms:g} ms old; {fix}")
    for part, fault in faults.items():
        return Problem("fault", conceal(f"its {part} has failed ({fault})"))
    return None


def worker_problem(failure: str | None, silent_seconds: float) -> Problem:
    """That of a camera of which its worker has yet to tell. `failure` is what ended the worker before.

    `silent_seconds` have passed since the camera's last report.
    """
    if failure is None:
        return Problem("down", "connecting")
    return Problem(
        "down", conceal(f"its worker is starting again ({failure})"), silent_seconds + _HELD_SECONDS
    )


class TrackedTime:
    """One account of tracked time. What passed before a problem was noticed is taken back."""

    def __init__(self) -> None:
        self._unbroken = self._since = 0.0
        """The length of the last stretch of tracked time, and the time since it ended."""

    def earned(self, problem: Problem | None, elapsed: float) -> float:
        """The seconds to add for the last `elapsed`, which may be fewer than none."""
        if problem is None:
            self._unbroken, self._since = elapsed + (0 if self._since else self._unbroken), 0.0
            return elapsed
        owed = min(max(problem.seconds - self._since - elapsed, 0), self._unbroken)
        self._unbroken, self._since = self._unbroken - owed, self._since + elapsed + owed
        return -owed
