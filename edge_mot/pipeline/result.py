"""One frame's answer, with what it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from edge_mot.core.detections import Detections
from edge_mot.tracking import Tracks
from edge_mot.video import Frame


@dataclass(frozen=True)
class Result:
    """The tracks on one frame. It keeps the frame's pixels alive: to store many, store `tracks`."""

    camera: str
    frame: Frame
    tracks: Tracks
    detections: Detections | None
    """What `tracks.detection_index` points into; None when no detections arrived on this frame."""
    class_names: Sequence[str]
    detection_age: float | None = None
    """Seconds from the newest detected frame to this one; None before the first detection."""
    costs: dict[str, float] = field(default_factory=dict)
    """Seconds that each stage took on this frame."""
    latency: float | None = None
    """Seconds from the frame's decoding to this answer. Like the fields below, it is set only when live."""
    budget: float | None = None
    """The most that `latency` should be."""
    dropped: int = 0
    """How many frames went unanswered between the last result and this one."""
    shed: bool = False
    """Flow and camera motion were left out, to make the budget."""
    frozen: bool = False
    """The picture has long stopped changing, so the tracks may not be where the objects are."""

    @property
    def missed(self) -> bool:
        """Whether the answer came after its deadline."""
        return self.latency is not None and self.budget is not None and self.latency > self.budget

    @property
    def index(self) -> int:
        """The frame's place in the source, from 0."""
        return self.frame.index

    @property
    def time(self) -> float:
        """Seconds since the source's first frame."""
        return self.frame.time

    def class_name(self, class_index: int) -> str:
        """The name of a value in `tracks.classes`, or its number where the model gives none."""
        known = 0 <= class_index < len(self.class_names)
        return self.class_names[class_index] if known else str(class_index)
