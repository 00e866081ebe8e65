"""Objects as the counter knows them. One that stands still stays the same object under a new ID."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE, Array, Size

GONE_SECONDS = 5.0
MEMORY_SECONDS = 60.0
_GONE_AT_EDGE_SECONDS = 1.0
_PARKED_SECONDS, _SETTLED_SECONDS = 2.0, 10.0
_MISSED_SECONDS = 0.15
_BAND_OF_BOX = 0.15
_BAND_OF_DIAGONAL = (0.004, 0.02)
_BLINK_SECONDS = 0.15
"""Nothing goes somewhere and comes back in two steps as short as this."""
_PACE_SECONDS = 0.2
"""A velocity is measured over at least this long, where the object has been seen for so long."""


class Sighting(NamedTuple):
    """One box on an object's path."""

    time: float
    box: Sequence[float]
    band: float
    """How many pixels past a line it must be, to be clearly past."""
    cut: bool
    """The box touches the frame's edge."""


@dataclass(eq=False)
class Identity:
    """One object."""

    spot: Sequence[float]
    """Its box when it came to where it is now, and below, when that was."""
    arrived: float
    track_id: int = 0
    class_index: int = 0
    seen: float = 0.0
    hidden_at: float = -math.inf
    """When the tracker last showed a box for it that it had not detected."""
    path: list[Sighting] = field(default_factory=list)
    """Its last few sightings that are believed, of which `news` are from this frame."""
    news: list[Sighting] = field(default_factory=list)
    doubted: Sighting | None = None
    """A jump, which is believed unless the next sighting takes it back."""
    uncut: Sequence[float] = (0, 0, 0, 0)
    """Its last box that the frame did not cut."""
    first: Sighting | None = None

    @property
    def last(self) -> Sighting:
        return self.path[-1]

    @property
    def is_parked(self) -> bool:
        return self.seen - self.arrived >= _PARKED_SECONDS

    @property
    def patience(self) -> float:
        """How long it may go unseen before it has left its zones. What stood still does not just vanish."""
        if self.is_parked:
            return min(max(self.seen - self.arrived, GONE_SECONDS), MEMORY_SECONDS)
        return _GONE_AT_EDGE_SECONDS if self.last.cut else GONE_SECONDS

    def is_there(self, looked_at: float) -> bool:
        """Whether it is seen, or believed to be hidden. One that has only vanished may yet turn up."""
        missed = 0 if self.last.cut else _MISSED_SECONDS
        return self.seen - self.arrived >= _SETTLED_SECONDS or looked_at <= max(
            self.seen + missed, self.hidden_at
        )

    def whole(self, seen: Sighting, size: Size) -> Array:
        """A box with the part that the frame has cut off, as far as that has been seen."""
        box, margin = np.array(seen.box, np.float64), edge_margin(size)
        sides = np.subtract(self.uncut[2:], self.uncut[:2])
        near, far = box[:2] < margin, box[2:] > np.subtract(size, margin)
        starts = np.where(near & ~far, np.minimum(box[:2], box[2:] - sides), box[:2])
        return np.concatenate([starts, np.where(far & ~near, np.maximum(box[2:], box[:2] + sides), box[2:])])

    def velocity(self, size: Size) -> Array | None:
        """Its centre's, in pixels a second. None until it has been seen twice."""
        first, last = self.path[0], self.last
        if last.time <= first.time:
            return None
        moved = self.whole(last, size) - self.whole(first, size)
        return np.asarray((moved[:2] + moved[2:]) / 2 / (last.time - first.time))

    def take(self, seen: Sighting) -> None:
        doubted, self.doubted = self.doubted, None
        if doubted and math.dist(seen.box, doubted.box) < math.dist(seen.box, self.last.box):
            self.believe(doubted)
        if doubted is None and self._is_jump(seen):
            self.doubted = seen
        else:
            self.believe(seen)

    def believe(self, seen: Sighting) -> None:
        path, self.first = self.path, self.first or seen
        path.append(seen)
        self.news.append(seen)
        while len(path) > 2 and (path[1].time <= seen.time - _PACE_SECONDS or len(path) > 32):
            del path[0]
        if not seen.cut:
            self.uncut = seen.box

    def _is_jump(self, seen: Sighting) -> bool:
        if len(self.path) < 2 or seen.time - self.path[-2].time > 2 * _BLINK_SECONDS:
            return False
        before, last = self.path[-2:]
        return math.dist(seen.box, last.box) > 2 * seen.band + 3 * math.dist(last.box, before.box)


class Identities:
    """The objects of the last minute, by their latest ID."""

    def __init__(self) -> None:
        self.known: dict[int, Identity] = {}
        self._doubted: list[Identity] = []
        self._size = UNKNOWN_SIZE

    def see(self, observation: Observation) -> list[Identity]:
        """The objects whose paths go further on this frame. Hidden boxes count for nothing."""
        tracks, time, size = observation.tracks, observation.time, observation.size
        if size != self._size:
            self._resize(size)
        shown = ~tracks.hidden
        ids, classes = tracks.ids[shown].tolist(), tracks.classes[shown].tolist()
        for track_id in self.known.keys() & tracks.ids[tracks.hidden].tolist():
            self.known[track_id].hidden_at = time
        in_view = []
        for track_id, class_index, seen in zip(
            ids, classes, _sightings(tracks.boxes[shown], time, size), strict=True
        ):
            known = (
                self.known.get(track_id) or self._parked_at(seen.box, ids, time) or Identity(seen.box, time)
            )
            self.known[track_id] = known
            known.seen, known.track_id, known.class_index, known.news = time, track_id, class_index, []
            if not known.path and (birth := observation.births.get(track_id)):
                known.believe(*_sightings(np.array([birth[1]]), birth[0], size))
            known.take(seen)
            if _overlap(seen.box, known.spot) < 0.5:
                known.spot, known.arrived = seen.box, time
            in_view.append(known)
        for known in self._doubted:  # One that has jumped and then gone has nothing more to say.
            if known.doubted and known.seen < time:
                jump, known.doubted, known.news = known.doubted, None, []
                known.believe(jump)
                in_view.append(known)
        self._doubted = [known for known in in_view if known.doubted]
        return [known for known in in_view if known.news]

    def forget_old(self, time: float) -> None:
        self.known = {key: known for key, known in self.known.items() if time - known.seen <= MEMORY_SECONDS}

    def _resize(self, size: Size) -> None:
        for known in self.known.values():
            scale = np.tile(np.divide(size, self._size), 2)
            known.spot, known.uncut, known.doubted = (
                (scale * known.spot).tolist(),
                (scale * known.uncut).tolist(),
                None,
            )
            known.path = [seen._replace(box=(scale * seen.box).tolist()) for seen in known.path]
        self._size = size

    def _parked_at(self, box: Sequence[float], in_view: list[int], time: float) -> Identity | None:
        """An object that stood at this box until it was lost: it has only been given a new ID."""
        for track_id, known in self.known.items():
            waiting = known.is_parked and time - known.seen <= known.patience
            if waiting and track_id not in in_view and _overlap(box, known.spot) >= 0.5:
                return self.known.pop(track_id)
        return None


def edge_margin(size: Size) -> float:
    """A box that comes this near the frame's edge is taken to be cut by it."""
    return _BAND_OF_DIAGONAL[0] * math.hypot(*size)


def _sightings(boxes: Array, time: float, size: Size) -> list[Sighting]:
    least, most = (share * math.hypot(*size) for share in _BAND_OF_DIAGONAL)
    right, bottom = size[0] - least, size[1] - least
    return [
        Sighting(
            time,
            (x1, y1, x2, y2),
            min(max(_BAND_OF_BOX * math.sqrt(abs((x2 - x1) * (y2 - y1))), least), most),
            x1 < least or y1 < least or x2 > right or y2 > bottom,
        )
        for x1, y1, x2, y2 in boxes.tolist()
    ]


def _overlap(one: Sequence[float], other: Sequence[float]) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = (one[2] - one[0]) * (one[3] - one[1]) + (other[2] - other[0]) * (other[3] - other[1])
    return width * height / (areas - width * height)
