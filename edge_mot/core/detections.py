"""What a detector finds in one frame."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray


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
    """N×6: x1, y1, x2, y2, score, class."""

    saturated: bool = False
    """The detector's top-k was full, so objects may be missing."""

    features: FeatureReadout | None = None
    """Given by a detector that was opened with `features` or `correlation`, and whose features were found."""

    embeddings: NDArray[np.float32] | None = None
    """N×D, to be compared by cosine. Given by a model that was adapted with them."""
