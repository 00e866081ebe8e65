"""One frame's answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.classes import name_of

if TYPE_CHECKING:
    import supervision


@dataclass(slots=True, eq=False)
class Tracks:
    """The objects in view, one row each, oldest first. The caller owns the arrays."""

    ids: NDArray[np.int64]
    """From 1; a tracker never gives one to a second object."""

    boxes: NDArray[np.float64]
    """N×4: x1, y1, x2, y2. They are filtered, and not clipped to the frame."""

    scores: NDArray[np.float64]
    """Of each track's latest detection."""

    classes: NDArray[np.int64]
    """A vote over each track's life."""

    detection_index: NDArray[np.int64]
    """The caller's row, or -1 for a box that was not detected on this frame."""

    hidden: NDArray[np.bool_]
    """True for a hypothesis box: the detector missed it, but it is believed to be there."""

    class_names: Sequence[str] = field(default=(), kw_only=True)
    """The names of the classes by their numbers, where they are known."""

    def __len__(self) -> int:
        return len(self.ids)

    def to_supervision(self) -> "supervision.Detections":
        """As supervision's `Detections`, with `hidden`, `detection_index` and `class_name` in its `data`."""
        import supervision

        data: dict[str, Any] = {"hidden": self.hidden.copy(), "detection_index": self.detection_index.copy()}
        if self.class_names:
            data["class_name"] = np.array([name_of(n, self.class_names) for n in self.classes.tolist()], str)
        return supervision.Detections(
            xyxy=self.boxes.copy(),
            confidence=self.scores.copy(),
            class_id=self.classes.copy(),
            tracker_id=self.ids.copy(),
            data=data,
        )
