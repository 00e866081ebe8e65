"""One camera's lines and zones, applied to its tracks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from edge_mot.analytics.shapes import PlacedLine, PlacedZone, Shape, Size
from edge_mot.analytics.side import Side
from edge_mot.analytics.totals import Event, Totals, Visit
from edge_mot.core.errors import EdgeMotError

if TYPE_CHECKING:
    from edge_mot.pipeline import Result

_BAND_OF_BOX = 0.15
_BAND_OF_DIAGONAL = (0.004, 0.02)
_REACH_OF_BOX = 1.5
_GONE_AT_EDGE_SECONDS = 1.0
_GONE_SECONDS = 5.0
_PARKED_SECONDS = 2.0
_MEMORY_SECONDS = 60.0
_SHORT_GAP_SECONDS = 10.0
_THAW_SECONDS = 2.0
"""A picture is still called frozen for a moment after it moves again, and a real visit may begin then."""


@dataclass(slots=True)
class _Stay:
    zone: str
    class_name: str
    track_id: int
    began: float
    timed: bool = True


@dataclass(slots=True)
class _Object:
    seen: float
    box: Sequence[float]
    spot: Sequence[float]
    """Its box when it came to where it is now, and below, when that was."""
    arrived: float
    cut: bool = False
    sides: dict[int, Side] = field(default_factory=dict)
    stays: dict[int, _Stay] = field(default_factory=dict)

    @property
    def stood(self) -> float:
        return self.seen - self.arrived

    @property
    def patience(self) -> float:
        """How long it may go unseen before it has left its zones. What stood still does not just vanish."""
        if self.stood >= _PARKED_SECONDS:
            return min(max(self.stood, _GONE_SECONDS), _MEMORY_SECONDS)
        return _GONE_AT_EDGE_SECONDS if self.cut else _GONE_SECONDS


class Counter:
    """Turns one camera's results, in order, into events. Hidden boxes count for nothing.

    `visits` are those that an earlier counter left open. Objects that are found in a zone at the start take
    them over, rather than enter a second time; the rest have left. A gap in the frames is treated alike.
    After any but a short gap a visit has no dwell time, since a stranger may have taken it over. Nor has one
    that spans a frozen picture.
    """

    def __init__(self, shapes: Sequence[Shape], visits: Iterable[Visit] = ()) -> None:
        self.shapes = tuple(shapes)
        self.totals = Totals()
        self._objects: dict[int, _Object] = {}
        self._unclaimed = [
            _Stay(v.zone, v.class_name, v.track_id, -(v.seconds or 0.0), v.seconds is not None)
            for v in visits
        ]
        self._placed: list[PlacedLine | PlacedZone] = []
        self._size: Size | None = None
        self._time: float | None = None
        self._left_off: float | None = None
        """When the counter before this one last had a detection, if it saw the same stream."""
        self._resumed = self._detected = self._swept = 0.0
        self._outage = _GONE_SECONDS
        """Seconds with no detection that are an outage, and not the detector's own pace."""

    def update(self, result: "Result") -> list[Event]:
        """The events that this frame completes. They are added to `totals`."""
        if not self.shapes and not self._unclaimed:
            return []
        if self._time is None:
            for shape in self.shapes:
                shape.check_classes(result.class_names)
        self._place(result.frame.size)
        self._advance(result.time, detected=result.detections is not None)
        if result.frozen:
            self._stop_timing(begun_before=result.time - _THAW_SECONDS)
        events = self._follow(result)
        # While the detector is silent, nobody can be said to have gone.
        if result.detections is not None and result.time - self._swept >= 0.25:
            events += self._sweep(result.time)
        for event in events:
            self.totals.add(event)
        return events

    def visits(self) -> list[Visit]:
        """The entries that have had no exit, for the counter that comes after this one."""
        now = self._time or 0.0
        return [
            Visit(s.zone, s.class_name, s.track_id, now - s.began if s.timed else None) for s in self._stays()
        ]

    def successor(self, shapes: Sequence[Shape], *, same_stream: bool) -> "Counter":
        """A counter that takes the open visits over. Only on the same stream can it tell a short gap."""
        after = Counter(shapes, self.visits())
        if same_stream:
            after._left_off = self._left_off if self._time is None else self._detected
        else:
            after._stop_timing()
        return after

    def summary(self) -> list[str]:
        """The totals, as a line of text for each shape."""
        return [f"{shape.kind} {self.totals.describe(shape, by_class=True)}" for shape in self.shapes]

    def _stays(self) -> list[_Stay]:
        return [
            *self._unclaimed,
            *(stay for known in self._objects.values() for stay in known.stays.values()),
        ]

    def _stop_timing(self, begun_before: float = math.inf) -> None:
        for stay in self._stays():
            if stay.began < begun_before:
                stay.timed = False

    def _place(self, size: Size) -> None:
        if size == self._size:
            return
        if min(size) < 1:
            raise EdgeMotError("lines and zones need the frame's size: give the video or sequence as SOURCE")
        if self._size is not None:
            scale = np.tile(np.divide(size, self._size), 2)
            for known in self._objects.values():
                known.spot = (scale * known.spot).tolist()
        self._size = size
        self._placed = [(PlacedLine if s.kind == "line" else PlacedZone)(s, size) for s in self.shapes]

    def _advance(self, time: float, *, detected: bool) -> None:
        last = self._left_off if self._time is None else self._detected
        if last is not None and not 0 <= time - last <= max(self._outage, _SHORT_GAP_SECONDS):
            self._stop_timing()
        restarted = self._time is None or time < self._time
        if restarted or (detected and time - self._detected > self._outage):
            self._unclaimed = self._stays()
            for known in self._objects.values():
                known.stays.clear()
            self._resumed = time
        if restarted:
            self._objects.clear()
            for stay in self._unclaimed:
                stay.began += time - (self._time or 0.0)
            self._detected = self._swept = time
        self._time = time
        if detected:
            self._outage = max(_GONE_SECONDS, 3 * (time - self._detected))
            self._detected = time

    def _follow(self, result: "Result") -> list[Event]:
        tracks, time, size = result.tracks, result.time, result.frame.size
        shown = ~tracks.hidden
        if not shown.any():
            return []
        array, ids, classes = tracks.boxes[shown], tracks.ids[shown].tolist(), tracks.classes[shown].tolist()
        boxes = array.tolist()
        least, most = np.multiply(_BAND_OF_DIAGONAL, math.hypot(*size))
        bands = np.clip(
            _BAND_OF_BOX * np.sqrt(np.abs((array[:, 2:] - array[:, :2]).prod(axis=1))), least, most
        )
        cuts = ((array[:, :2] < least) | (array[:, 2:] > np.subtract(size, least))).any(axis=1).tolist()
        objects = [self._sight(*row, ids, time) for row in zip(ids, boxes, cuts, strict=True)]
        events = []
        for number, (shape, placed) in enumerate(zip(self.shapes, self._placed, strict=True)):
            labels = {index: shape.label(index, result.class_name(index)) for index in set(classes)}
            places = placed.locate(shape.feet(array, size)).tolist()
            own_bands = np.minimum(bands, placed.widest_band).tolist()
            for row, known in enumerate(objects):
                distance, along = places[row]
                side = known.sides.get(number)
                if side is None:
                    # One that is found on a line at the start may have been counted just before.
                    on_line = shape.kind == "line" and abs(distance) < own_bands[row]
                    if not on_line or time - self._resumed > _GONE_SECONDS:
                        known.sides[number] = Side(distance, along, boxes[row])
                    continue
                crossed = side.see(distance, along, own_bands[row], boxes[row], known.cut, time)
                label = labels[classes[row]]
                if shape.kind == "line":
                    if crossed and label:
                        events.append(
                            Event("line", shape.name, "in" if side.inside else "out", label, ids[row])
                        )
                elif number in known.stays:
                    if not side.inside:
                        events.append(_exit(known.stays.pop(number), side.since))
                elif side.inside and label and distance > 0:
                    stay = None
                    if not crossed:
                        stay = self._claim(shape.name, label, ids[row]) or self._inherit(number, label, known)
                    elif stale := self._claim(shape.name, label, ids[row]):
                        # Those who stayed have been found by now. Left open, it would swell the occupancy.
                        events.append(_exit(stale, None))
                    if stay is None:
                        stay = _Stay(shape.name, label, ids[row], side.since if crossed else time)
                        events.append(Event("zone", shape.name, "in", label, ids[row]))
                    known.stays[number] = stay
        return events

    def _sight(self, track_id: int, box: list[float], cut: bool, in_view: list[int], time: float) -> _Object:
        known = self._objects.get(track_id)
        if known is None:
            known = self._parked_at(box, in_view, time) or _Object(time, box, box, time)
            self._objects[track_id] = known
        known.seen, known.box, known.cut = time, box, cut
        if _overlap(box, known.spot) < 0.5:
            known.spot, known.arrived = box, time
        return known

    def _parked_at(self, box: list[float], in_view: list[int], time: float) -> _Object | None:
        """An object that stood at this box until it was lost: it has only been given a new ID."""
        for track_id, known in self._objects.items():
            waiting = known.stood >= _PARKED_SECONDS and time - known.seen <= known.patience
            if waiting and track_id not in in_view and _overlap(box, known.spot) >= 0.5:
                return self._objects.pop(track_id)
        return None

    def _claim(self, zone: str, class_name: str, track_id: int) -> _Stay | None:
        fitting = [stay for stay in self._unclaimed if (stay.zone, stay.class_name) == (zone, class_name)]
        if not fitting:
            return None
        stay = min(fitting, key=lambda stay: (stay.track_id != track_id, stay.began))
        self._unclaimed.remove(stay)
        return stay

    def _inherit(self, zone: int, class_name: str, found: _Object) -> _Stay | None:
        """The visit of an object that has just been lost near this one, which is most likely the same."""
        x1, y1, x2, y2 = found.box
        nearest, reach = None, _REACH_OF_BOX * max(x2 - x1, y2 - y1)
        for known in self._objects.values():
            stay = known.stays.get(zone)
            if stay and stay.class_name == class_name and known.seen < found.seen and not known.cut:
                distance = math.dist(known.box, found.box) / math.sqrt(2)  # Two corners have moved.
                if distance < reach:
                    nearest, reach = known, distance
        return None if nearest is None else nearest.stays.pop(zone)

    def _sweep(self, time: float) -> list[Event]:
        self._swept = time
        events = []
        if time - self._resumed > self._outage:
            events = [_exit(stay, None) for stay in self._unclaimed]
            self._unclaimed.clear()
        for track_id, known in list(self._objects.items()):
            if known.stays and time - known.seen > known.patience:
                events += [_exit(stay, known.seen) for stay in known.stays.values()]
                known.stays.clear()
            if time - known.seen > _MEMORY_SECONDS:
                del self._objects[track_id]
        return events


def _exit(stay: _Stay, time: float | None) -> Event:
    dwell = None if time is None or not stay.timed else round(max(0.0, time - stay.began), 3)
    return Event("zone", stay.zone, "out", stay.class_name, stay.track_id, dwell)


def _overlap(one: Sequence[float], other: Sequence[float]) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = (one[2] - one[0]) * (one[3] - one[1]) + (other[2] - other[0]) * (other[3] - other[1])
    return width * height / (areas - width * height)
