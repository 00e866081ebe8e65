"""Objects as the counter knows them. One that stands still stays the same object under a new ID."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE

GONE_SECONDS = 5.0
_GONE_AT_EDGE_SECONDS = 1.0
_PARKED_SECONDS = 2.0
_MEMORY_SECONDS = 60.0
_BAND_OF_BOX = 0.15
_BAND_OF_DIAGONAL = (0.004, 0.02)


@dataclass(eq=False)
class Identity:
    """One object, as it was last seen."""

    spot: Sequence[float]
    """Its box when it came to where it is now, and below, when that was."""
    arrived: float
    seen: float = 0.0
    track_id: int = 0
    class_index: int = 0
    box: Sequence[float] = ()
    band: float = 0.0
    """How many pixels past a line it must be, to be clearly past."""
    cut: bool = False
    """Its box touches the frame's edge."""

    @property
    def is_parked(self) -> bool:
        return self.seen - self.arrived >= _PARKED_SECONDS

    @property
    def patience(self) -> float:
        """How long it may go unseen before it has left its zones. What stood still does not just vanish."""
        if self.is_parked:
            return min(max(self.seen - self.arrived, GONE_SECONDS), _MEMORY_SECONDS)
        return _GONE_AT_EDGE_SECONDS if self.cut else GONE_SECONDS


class Identities:
    """The objects of the last minute, by their latest ID."""

    def __init__(self) -> None:
        self.known: dict[int, Identity] = {}
        self._size = UNKNOWN_SIZE

    def see(self, observation: Observation) -> list[Identity]:
        """The objects on this frame. Hidden boxes count for nothing."""
        tracks, time, size = observation.tracks, observation.time, observation.size
        for known in self.known.values() if size != self._size else ():
            known.spot = (np.tile(np.divide(size, self._size), 2) * known.spot).tolist()
        self._size, shown = size, ~tracks.hidden
        boxes, ids = tracks.boxes[shown], tracks.ids[shown].tolist()
        least, most = np.multiply(_BAND_OF_DIAGONAL, math.hypot(*size))
        bands = (_BAND_OF_BOX * np.sqrt(np.abs((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)))).clip(least, most)
        cuts = ((boxes[:, :2] < least) | (boxes[:, 2:] > np.subtract(size, least))).any(axis=1)
        columns = (column.tolist() for column in (boxes, tracks.classes[shown], bands, cuts))
        for track_id, box, class_index, band, cut in zip(ids, *columns, strict=True):
            known = self.known.get(track_id) or self._parked_at(box, ids, time) or Identity(box, time)
            self.known[track_id] = known
            known.seen, known.track_id, known.class_index = time, track_id, class_index
            known.box, known.band, known.cut = box, band, cut
            if _overlap(box, known.spot) < 0.5:
                known.spot, known.arrived = box, time
        return [self.known[track_id] for track_id in ids]

    def forget_old(self, time: float) -> None:
        self.known = {key: known for key, known in self.known.items() if time - known.seen <= _MEMORY_SECONDS}

    def _parked_at(self, box: list[float], in_view: list[int], time: float) -> Identity | None:
        """An object that stood at this box until it was lost: it has only been given a new ID."""
        for track_id, known in self.known.items():
            waiting = known.is_parked and time - known.seen <= known.patience
            if waiting and track_id not in in_view and _overlap(box, known.spot) >= 0.5:
                return self.known.pop(track_id)
        return None


def _overlap(one: Sequence[float], other: Sequence[float]) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = (one[2] - one[0]) * (one[3] - one[1]) + (other[2] - other[0]) * (other[3] - other[1])
    return width * height / (areas - width * height)
