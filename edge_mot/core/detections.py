"""What a detector finds in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mot._core import checked_rows
from edge_mot.core.types import Array, Vectors

MAX_DETECTIONS = 10_000
DROPPED_ROWS = "boxes dropped as empty, inverted (rows are x1, y1, x2, y2) or not finite"
_NO_ROWS = np.empty((0, 6))


class FeatureReadout(Protocol):
    """What the detector's own features say of any boxes. It never changes, and any thread may use it.

    Boxes are N×4 corners in the frame's pixels. One that is empty, not finite or outside the picture
    gets a row of NaN from `displacement`, and of zeros from the others.
    """

    @property
    def correlates(self) -> bool:
        """Whether `displacement` and `surroundings` are on offer: they need `correlation=True`."""

    @property
    def previous_time(self) -> float | None:
        """The time of the frame that `displacement` measures from, if there is one."""

    def displacement(self, boxes: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For boxes as they stood on this camera's previous detected frame: N×2 shifts, and N strengths.

        A strength is the mean cosine between a box's features there and where they went.
        Both are NaN on a camera's first frame, and on the first of a new size.
        """

    def surroundings(self, boxes: ArrayLike) -> NDArray[np.float32]:
        """N×D, of unit length: how what is in each box resembles what lies around it, on this frame."""

    def describe(self, boxes: ArrayLike) -> NDArray[np.float32]:
        """N×D, of unit length: the backbone's mean features in each of a box's horizontal stripes."""


@dataclass(frozen=True)
class Detections:
    """One frame's detections, in the upright frame's own pixels."""

    rows: NDArray[np.float64]
    """N×6: x1, y1, x2, y2, score, class. A program's own may come with no class."""

    saturated: bool = False
    """The detector's top-k was full, so objects may be missing."""

    features: FeatureReadout | None = None
    """Given by a detector that was opened with `features` or `correlation`, and whose features were found."""

    embeddings: NDArray[np.float32] | None = None
    """N×D, to be compared by cosine. Given by a model that was adapted with them."""

    looks: Sequence[Vectors | None] = ()
    """What the cues have said of each one, in the tracker's own order."""

    unwanted: NDArray[np.float64] = field(default_factory=lambda: _NO_ROWS)
    """The rows that the camera's region or classes have left out. They are blurred all the same."""

    names: Sequence[str] | None = None
    """Each row's class name, where a program's own boxes came with them."""


def as_rows(detections: Any) -> Array:
    """N×5 or N×6, from any array or list, None, or supervision's `Detections`."""
    if type(detections) is not np.ndarray:
        if detections is None:
            return _NO_ROWS
        if hasattr(detections, "xyxy"):
            detections = _from_supervision(detections)
    return checked_rows(detections, MAX_DETECTIONS)


def names_of(detections: Any) -> list[str] | None:
    """The class names in supervision's `Detections`, if there are any."""
    names = getattr(detections, "data", {}).get("class_name") if hasattr(detections, "xyxy") else None
    return None if names is None else [str(name) for name in names]


def _from_supervision(found: Any) -> Array:
    rows = np.zeros((len(found.xyxy), 6))
    rows[:, :4] = found.xyxy
    rows[:, 4] = 1 if found.confidence is None else found.confidence
    rows[:, 5] = 0 if found.class_id is None else found.class_id
    return rows
