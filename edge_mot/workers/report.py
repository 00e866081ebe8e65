"""What the site is told of a frame, and the form in which that crosses the pipe."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.event import Event
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Vectors
from edge_mot.pipeline.result import Outcome, Result


@dataclass(kw_only=True)
class FrameReport(Outcome):
    """A frame's outcome, with what is needed to compare it with other cameras'. It holds no pixels."""

    captured: float
    """When the frame was decoded, on the clock that all cameras share."""
    unreported: int = 0
    """How many of the camera's frames so far the site was too slow to be told of."""
    rows: Array | None = None
    """The N×6 detections that `tracks.detection_index` points into, if any arrived on this frame."""
    looks: Sequence[Vectors | None] = ()
    """Each cue's descriptors of the `rows`. Being large, they come once a second, and with new tracks."""

    @property
    def leftovers(self) -> Array | None:
        """The detections that no track took."""
        taken = self.tracks.detection_index
        return None if self.rows is None else np.delete(self.rows, taken[taken >= 0], axis=0)


class LastEvents(NamedTuple):
    """The events that were waiting for more frames, from a camera that has stopped or fallen silent."""

    captured: float
    camera: str
    time: float
    """What `captured` is on the events' own clock."""
    events: Sequence[Event]
    is_end: bool
    """Its file has been played to the end."""


class Reference(NamedTuple):
    """What a camera has shown, for the site to keep and to give to its next worker."""

    captured: float
    camera: str
    shapes: str
    """A digest of what was drawn on that view."""
    text: str


Aside = LastEvents | Reference
"""What is reported in order with the frames, but is no frame's."""
PackedReport = tuple[Any, ...]

_ARRAYS = ("tracks", "velocities", "positions", "read_speeds")
_PLAIN = [part.name for part in fields(Outcome) if part.name not in _ARRAYS]
_plain_values = attrgetter(*_PLAIN)


def pack(result: Result, with_speeds: bool, with_looks: bool, unreported: int = 0) -> PackedReport:
    """As plain values and bytes, which pickle ten times as fast as small arrays do."""
    tracks, found = result.tracks, result.detections
    columns = tracks.ids, tracks.boxes, tracks.scores, tracks.classes, tracks.detection_index, tracks.hidden
    others = (
        result.velocities,
        result.positions,
        result.speeds_kmh if with_speeds else None,
        found.rows if found else None,
    )
    arrays = [None if array is None else array.tobytes() for array in (*columns, *others)]
    looks = found.looks if found and with_looks else ()
    return result.frame.captured, unreported, _plain_values(result), arrays, looks


def unpack(packed: PackedReport) -> FrameReport:
    captured, unreported, plain, arrays, looks = packed
    ids, boxes, scores, classes, taken, hidden, velocities, positions, speeds, rows = arrays
    tracks = Tracks(
        *(np.frombuffer(ids, np.int64), _table(boxes, 4), np.frombuffer(scores)),
        *(np.frombuffer(classes, np.int64), np.frombuffer(taken, np.int64), np.frombuffer(hidden, np.bool_)),
    )
    return FrameReport(
        **dict(zip(_PLAIN, plain, strict=True)),
        tracks=tracks,
        velocities=_table(velocities, 2),
        positions=None if positions is None else _table(positions, 2),
        read_speeds=None if speeds is None else lambda: np.frombuffer(speeds),
        captured=captured,
        unreported=unreported,
        rows=None if rows is None else _table(rows, 6),
        looks=looks,
    )


def _table(data: bytes, columns: int) -> NDArray[np.float64]:
    return np.ndarray((len(data) // (8 * columns), columns), np.float64, data)
