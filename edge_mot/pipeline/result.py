"""One frame's answer, with what it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property

from edge_mot.core.detections import Detections
from edge_mot.core.event import Event
from edge_mot.core.frame import Frame
from edge_mot.core.observation import Observation
from edge_mot.core.types import Array
from edge_mot.video.health import AILMENTS, describe


@dataclass(kw_only=True)
class Outcome(Observation):
    """An observation with its events and its timing."""

    events: list[Event] = field(default_factory=list)
    occupancy: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each zone's name, how many of each class are in it."""
    waits: Mapping[str, float] = field(default_factory=dict)
    """For each zone's name, the most seconds that any of those has been in it."""
    positions: Array | None = None
    """N×2: where each track stands, in the ground's metres. NaN is unknown, and None is no ground."""
    read_speeds: Callable[[], Array] | None = None
    detection_age: float | None = None
    """Seconds from the newest detected frame to this one; None before the first detection."""
    costs: dict[str, float] = field(default_factory=dict)
    """Seconds that each stage took on this frame."""
    latency: float | None = None
    """Seconds from the frame's decoding to its events. Like the fields below, it is set only when live."""
    budget: float | None = None
    """The most that `latency` should be."""
    dropped: int = 0
    """How many frames went unanswered between the last result and this one."""
    shed: bool = False
    """Flow and camera motion were left out, to make the budget."""
    still: bool = False
    """Nothing moves, so the camera leaves the detector to the others, but for once a second."""
    detection_lag: float | None = None
    """For how long the camera has wanted detections: `detection_age`, less any time that it was still."""
    problem: str | None = None
    """Why this frame's tracks cannot be trusted, if they cannot: a picture's ailment, `slow` or `fault`."""

    @cached_property
    def speeds_kmh(self) -> Array | None:
        """Each track's, over about the last second. NaN and None are as for `positions`."""
        return self.read_speeds() if self.read_speeds else None

    @property
    def observation(self) -> Observation:
        return Observation(*[getattr(self, name) for name in _OBSERVED])

    @property
    def missed(self) -> bool:
        """Whether the answer came after its deadline."""
        return self.latency is not None and self.budget is not None and self.latency > self.budget


_OBSERVED = [part.name for part in fields(Observation)]


@dataclass(kw_only=True)
class Result(Outcome):
    """An outcome with its frame and detections. It holds pixels: to store it, take `observation`."""

    frame: Frame
    detections: Detections | None
    """What `tracks.detection_index` points into; None when no detections arrived on this frame."""
    detected_frame: Frame | None = None
    """The frame that those were found in, which is an earlier one if they came late."""

    def picture_notice(self, problem_before: str | None) -> str | None:
        """What to tell the user of a camera that counts, if its picture has just begun to ail."""
        if self.problem is None or self.problem == problem_before or self.problem not in AILMENTS:
            return None
        return (
            f"{describe(self.problem)} (noticed at {self.time:.0f} s): the counts are wrong until that ends"
        )
