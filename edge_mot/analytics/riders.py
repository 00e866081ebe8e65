"""People on or in a vehicle, who are counted as that vehicle and not themselves.

One frame cannot tell a rider from somebody who passes a parked bicycle, but only the rider moves with it.
"""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from edge_mot._analytics import KINDS, edge_margin, find_seats
from edge_mot.core.classes import PERSON_NAMES, TWO_WHEELER_NAMES, VEHICLE_NAMES, plain
from edge_mot.core.observation import Observation
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Size

Box = Sequence[float]

_PERSON, _TWO_WHEELER, _CABIN = KINDS
_DOUBT_SECONDS = 1.0
"""If neither has moved by then, their boxes alone decide."""
_APART_SECONDS = 0.5
"""For so long a rider's box may be out of place, as a detector's mistake."""
_UNSEEN_SECONDS = 3.0
"""For so long one is still taken to ride a vehicle that is not detected; a two-wheeler, while walking."""
_STRIDE_SECONDS = 1.0
_STANDING, _FASTEST_WALK, _WALK_OF_RIDE = 0.15, 1.2, 0.6
"""Walking is a pace between so many of one's heights a second, and under this share of one's best."""
_STRETCH_OF_PERSON, _STRETCH_OF_VEHICLE = 0.5, 0.2
"""Their motions are compared once one has moved by both of these shares of their sizes."""
_MOST_SLIP, _LEAST_PACE = 0.3, 0.3
"""As shares of that stretch: how far a rider may slip, and how far both must have moved."""
_OFF_THE_GROUND = 0.1
"""A rider's feet are at least this share of a two-wheeler's height above its wheels' ends."""
_PARKED = 0.15
"""A two-wheeler that stays within this share of its rider's size stands still."""


class _State(Enum):
    ON_FOOT = auto()
    IN_DOUBT = auto()
    """Their path waits, and is taken up where it stopped if they prove to be on foot."""
    RIDING = auto()


@dataclass(slots=True)
class _Seat:
    """A person whose box is, or lately was, placed as that of somebody who rides a vehicle."""

    state: _State
    began: float
    first: tuple[float, Box]
    """The first sighting that the counter may not have had."""
    starts: dict[int, tuple[Box, Box]] = field(default_factory=dict)
    """By a vehicle's ID, the person's box and its own where the present stretch began."""
    vehicle: int = 0
    vehicle_class: int = 0
    boxes: tuple[Box, Box] = ((), ())
    """The person's and that vehicle's, when they were last seen together, at `together`."""
    together: float = 0.0
    stand: Box | None = None
    """Where a rider's two-wheeler was when it last moved."""
    stride: tuple[float, Box] | None = None
    """Where a rider was when their pace was last taken."""
    best_pace: float = 0.0
    walked: float = 0.0
    """The seconds for which they have gone at a walk since they last rode."""
    awaited: tuple[int, tuple[float, Box]] | None = None
    """A two-wheeler that waits too, since it turned up under one who was counted; with its first sighting."""

    def is_left_behind(self, time: float, person: Box, vehicle: Box) -> bool:
        """Whether a rider is walking away from a two-wheeler. `first` keeps where they were as it stopped."""
        if self.stand is None or _distance(self.stand, vehicle) > _PARKED * _size(person):
            self.stand, self.first = vehicle, (time, person)
        return _distance(self.first[1], person) > _STRETCH_OF_PERSON * _size(person)

    def take_pace(self, time: float, box: Box) -> None:
        then, before = self.stride = self.stride or (time, box)
        if (seconds := time - then) < _STRIDE_SECONDS:
            return
        pace = _distance(before, box) / max(box[3] - box[1], 1) / seconds
        self.stride, self.best_pace = (time, box), max(self.best_pace, pace)
        if pace >= min(_WALK_OF_RIDE * self.best_pace, _FASTEST_WALK):
            self.walked = 0.0
        elif pace > _STANDING:
            self.walked += seconds


@dataclass
class Sorted:
    """An observation as it is counted."""

    observation: Observation
    boarded: Sequence[int] = ()
    """Those who have just proved to be riding. Where they get off, their paths begin afresh."""
    renamed: Sequence[tuple[int, int]] = ()
    """The old and the new ID of each two-wheeler that has come back under the same rider; or a rider's ID
    and that of their two-wheeler, if the rider was counted before it was detected."""


class Riders:
    """A filter of one camera's observations. A rider also stands in for a two-wheeler that is missed."""

    def __init__(self) -> None:
        self._seats: dict[int, _Seat] = {}
        self._class_names: Sequence[str] = ()
        self._kinds = np.zeros(0, np.uint8)
        self._last_mount = 0

    def sort(self, observation: Observation, known: Container[int]) -> Sorted:
        """`known` are the IDs that the counter has seen."""
        if observation.is_overhead:
            return Sorted(observation)
        if observation.class_names != self._class_names:
            self._class_names = observation.class_names
            self._kinds = np.array([_kind_of(name) for name in self._class_names], np.uint8)
        tracks, last_mount = observation.tracks, self._last_mount
        if observation.mounts is not None:
            tracks = _with_mounts(tracks, observation.mounts)
            self._last_mount = min(last_mount, int(tracks.ids.min()))
        found = find_seats(tracks, self._kinds)
        if not found and not self._seats:
            return Sorted(observation)
        frame = _Frame(observation, tracks, known, last_mount)
        found = self._without_companions(frame, found) if len(found) > 1 else found
        for row, vehicles in found.items():
            self._sit(frame, row, vehicles)
        for track_id, seat in list(self._seats.items()):
            if (row := frame.detected.get(track_id, -1)) >= 0 and row not in found:
                self._miss_seat(frame, row, seat)
        for track_id in observation.ended:
            self._seats.pop(track_id, None)
        for seat in self._seats.values():
            if seat.awaited and frame.time - seat.began >= _DOUBT_SECONDS:
                frame.release_vehicle(seat)
        return Sorted(frame.counted(self._seats), frame.boarded, frame.renamed)

    def _without_companions(self, frame: "_Frame", found: dict[int, list[int]]) -> dict[int, list[int]]:
        """One whose feet are on the ground, beside a two-wheeler that has a rider, is not on it too."""

        def clearance(row: int, vehicle: int) -> float:
            _, top, _, bottom = frame.boxes[vehicle]
            return float((bottom - frame.boxes[row][3]) / max(bottom - top, 1))

        ridden = {
            own[0]
            for row, own in found.items()
            if self._kinds[frame.classes[own[0]]] == _TWO_WHEELER and clearance(row, own[0]) > _OFF_THE_GROUND
        }
        seats = {
            row: [v for v in own if v not in ridden or clearance(row, v) > 0] for row, own in found.items()
        }
        return {row: own for row, own in seats.items() if own}

    def _sit(self, frame: "_Frame", row: int, vehicles: list[int]) -> None:
        track_id, box, time = frame.ids[row], frame.boxes[row], frame.time
        if (seat := self._seats.get(track_id)) is None:
            own_id = frame.ids[vehicles[0]]
            is_new = frame.is_new(track_id) or frame.is_new(own_id)
            first = frame.births.get(track_id, (time, box))
            seat = self._seats[track_id] = _Seat(_State.IN_DOUBT if is_new else _State.ON_FOOT, time, first)
            is_late = own_id > 0 and frame.is_new(own_id) and not frame.is_new(track_id)
            if is_late and self._kinds[frame.classes[vehicles[0]]] == _TWO_WHEELER:
                seat.awaited = own_id, frame.births.get(own_id, (time, frame.boxes[vehicles[0]]))
        if seat.state is _State.RIDING:
            own = frame.detected.get(seat.vehicle)
            fresh = [other for other in vehicles if frame.is_new(frame.ids[other])]
            if own is None and not fresh and time - seat.together > _UNSEEN_SECONDS:
                fresh = [other for other in vehicles if _goes_with(frame, row, other, seat)]
            if own not in vehicles and not fresh:  # It is passing some other vehicle.
                self._miss_seat(frame, row, seat)
                return
            vehicle = own if own in vehicles else fresh[0]
            if own is None and self._kinds[seat.vehicle_class] == self._kinds[frame.classes[vehicle]]:
                frame.rename(seat.vehicle, frame.ids[vehicle])
            seat.take_pace(time, box)
            seat.walked = 0.0
            is_two_wheeler = self._kinds[frame.classes[vehicle]] == _TWO_WHEELER
            if is_two_wheeler and seat.is_left_behind(time, box, frame.boxes[vehicle]):
                frame.release(row, seat)
        else:
            vehicle = self._compare_motions(frame, row, vehicles, seat)
        seat.vehicle, seat.vehicle_class = frame.ids[vehicle], frame.classes[vehicle]
        seat.boxes, seat.together = (box, frame.boxes[vehicle]), time

    def _compare_motions(self, frame: "_Frame", row: int, vehicles: list[int], seat: _Seat) -> int:
        """Move the seat's state on, and return the row of the likeliest vehicle."""
        box, verdicts = frame.boxes[row], []
        for vehicle in vehicles:
            verdicts.append(_goes_with(frame, row, vehicle, seat))
            if verdicts[-1]:
                if seat.awaited and seat.awaited[0] == frame.ids[vehicle]:
                    frame.rename(frame.ids[row], frame.ids[vehicle])
                else:
                    frame.boarded.append(frame.ids[row])
                frame.release_vehicle(seat)
                seat.state, seat.starts = _State.RIDING, {}
                return vehicle
        if seat.state is _State.IN_DOUBT:
            is_seated = frame.ids[row] not in frame.known and _looks_seated(
                box, frame.boxes[vehicles[0]], self._kinds[frame.classes[vehicles[0]]]
            )
            # At a low frame rate, the tracker may pass one ID from a rider to their passenger.
            may_have_swapped = (
                is_seated
                and seat.vehicle == frame.ids[vehicles[0]]
                and _distance(seat.boxes[1], frame.boxes[vehicles[0]]) > _STRETCH_OF_PERSON * _size(box)
            )
            has_slipped = verdicts[0] is False and not may_have_swapped
            if has_slipped or (frame.time - seat.began >= _DOUBT_SECONDS and not is_seated):
                frame.release(row, seat)
        return vehicles[0]

    def _miss_seat(self, frame: "_Frame", row: int, seat: _Seat) -> None:
        is_unseen = seat.vehicle not in frame.detected
        stands_in = (
            is_unseen and seat.state is _State.RIDING and self._kinds[seat.vehicle_class] == _TWO_WHEELER
        )
        if stands_in:  # One who rides on, or waits at a light, has not got off.
            seat.take_pace(frame.time, frame.boxes[row])
        apart = seat.walked if stands_in else frame.time - seat.together
        if apart > (_UNSEEN_SECONDS if is_unseen else _APART_SECONDS):
            frame.release(row, self._seats.pop(frame.ids[row]))
        elif stands_in and seat.vehicle > 0:
            frame.stand_ins[seat.vehicle] = row, seat.vehicle_class, _carried(*seat.boxes, frame.boxes[row])


class _Frame:
    """An observation as plain values, and what is to be changed in it."""

    def __init__(
        self, observation: Observation, tracks: Tracks, known: Container[int], last_mount: int
    ) -> None:
        """`tracks` are its own and then its mounts, of which those from `last_mount` up are not new."""
        self._observation, self.known, self.time = observation, known, observation.time
        self._last_mount = last_mount
        self.ids, self.boxes, self.classes = (x.tolist() for x in (tracks.ids, tracks.boxes, tracks.classes))
        self.detected = {self.ids[row]: row for row in np.flatnonzero(~tracks.hidden).tolist()}
        self.size, self.births = observation.size, dict(observation.births)
        self.boarded: list[int] = []
        self.renamed: list[tuple[int, int]] = []
        self.stand_ins: dict[int, tuple[int, int, Box]] = {}
        """By a missed vehicle's ID: its rider's row, its class, and where it must be."""

    def is_new(self, key: int) -> bool:
        return key not in self.known if key > 0 else key < self._last_mount

    def rename(self, old: int, new: int) -> None:
        if new > 0:
            self.renamed.append((old, new))

    def release_vehicle(self, seat: _Seat) -> None:
        if seat.awaited:
            self.births[seat.awaited[0]], seat.awaited = seat.awaited[1], None

    def release(self, row: int, seat: _Seat) -> None:
        self.release_vehicle(seat)
        if seat.state is _State.IN_DOUBT or (seat.stand and seat.vehicle in self.detected):
            self.births[self.ids[row]] = seat.first
        seat.state, seat.stand, seat.starts = _State.ON_FOOT, None, {}

    def counted(self, seats: dict[int, _Seat]) -> Observation:
        """Those in doubt are hidden, and riders are left out. Only its tracks and births are of use."""
        ids = self.ids[: len(self._observation.tracks)]
        doubted = {seat.awaited[0]: _State.IN_DOUBT for seat in seats.values() if seat.awaited}
        states = [seats[key].state if key in seats else doubted.get(key, _State.ON_FOOT) for key in ids]
        if all(state is _State.ON_FOOT for state in states) and self.births == self._observation.births:
            return self._observation
        hidden = self._observation.tracks.hidden | np.array([s is _State.IN_DOUBT for s in states], bool)
        kept = [s is not _State.RIDING and key not in self.stand_ins for s, key in zip(states, ids)]  # noqa: B905
        own = self._observation.tracks
        if self.stand_ins:
            own = replace(own, ids=own.ids.copy(), boxes=own.boxes.copy(), classes=own.classes.copy())
            for vehicle, (row, class_index, box) in self.stand_ins.items():
                own.ids[row], own.classes[row], own.boxes[row], kept[row] = vehicle, class_index, box, True
        rows = np.flatnonzero(kept)
        columns: tuple[Any, ...] = own.ids, own.boxes, own.scores, own.classes, own.detection_index, hidden
        tracks = Tracks(*[column[rows] for column in columns])
        return replace(self._observation, tracks=tracks, births=self.births)


def _with_mounts(tracks: Tracks, mounts: Array) -> Tracks:
    """The mounts come last, with IDs below 0."""
    count, (numbers, classes) = len(mounts), mounts[:, 4:].astype(np.int64).T
    own: tuple[Any, ...] = (
        tracks.ids,
        tracks.boxes,
        tracks.scores,
        tracks.classes,
        tracks.detection_index,
        tracks.hidden,
    )
    more: tuple[Any, ...] = (
        -numbers,
        mounts[:, :4],
        np.ones(count),
        classes,
        np.full(count, -1),
        np.zeros(count, bool),
    )
    return Tracks(*map(np.concatenate, zip(own, more, strict=True)))


def _goes_with(frame: _Frame, row: int, vehicle: int, seat: _Seat) -> bool | None:
    """`_move_together`, over the stretch since it last told."""
    key, now = frame.ids[vehicle], (frame.boxes[row], frame.boxes[vehicle])
    verdict = _move_together(seat.starts.setdefault(key, now), now, frame.size)
    if verdict is not None:
        seat.starts[key] = now
    return verdict


def _kind_of(class_name: str) -> int:
    name = plain(class_name)
    if name in PERSON_NAMES or name == "rider":
        return _PERSON
    return _TWO_WHEELER if name in TWO_WHEELER_NAMES else _CABIN if name in VEHICLE_NAMES else 0


def _move_together(before: tuple[Box, Box], after: tuple[Box, Box], size: Size) -> bool | None:
    """For a person's box and a vehicle's. None until one of them has moved far enough to tell."""
    person, vehicle = (_moves(*pair, size) for pair in zip(before, after, strict=True))
    paces = [math.hypot(moves[0] + moves[2], moves[1] + moves[3]) / 2 for moves in (person, vehicle)]
    if (stretch := max(paces)) < max(
        _STRETCH_OF_PERSON * _size(after[0]), _STRETCH_OF_VEHICLE * _size(after[1])
    ):
        return None
    # A box that grows has sides that move differently. The motion lies between them.
    slips = (
        max(min(person[k::2]) - max(vehicle[k::2]), min(vehicle[k::2]) - max(person[k::2]), 0) for k in (0, 1)
    )
    # Somebody who passes a parked vehicle moves one of its sides at most.
    has_moved = sorted(map(abs, vehicle))[2] > _LEAST_PACE * stretch
    if math.hypot(*slips) > _MOST_SLIP * stretch or min(paces) < _LEAST_PACE * stretch:
        return False
    return has_moved or None


def _moves(before: Box, after: Box, size: Size) -> list[float]:
    """How far each side has gone. One that the frame cuts has gone as far as the opposite one."""
    margin = edge_margin(size)
    is_cut = [min(before[k], after[k]) < margin for k in (0, 1)]
    is_cut += [max(before[2 + k], after[2 + k]) > size[k] - margin for k in (0, 1)]
    return [after[side] - before[side] for side in ((k + 2) % 4 if is_cut[k] else k for k in range(4))]


def _looks_seated(person: Box, vehicle: Box, kind: int) -> bool:
    """For two that stand still. A driver shows only down to the waist, and a rider is in the middle."""
    width, height = vehicle[2] - vehicle[0], vehicle[3] - vehicle[1]
    own_width, own_height, clearance = person[2] - person[0], person[3] - person[1], vehicle[3] - person[3]
    if kind == _CABIN:
        return own_height < min(2 * own_width, 0.6 * height) and clearance > 0.25 * height
    is_central = abs(person[0] + person[2] - vehicle[0] - vehicle[2]) < 0.5 * max(width, own_width)
    return is_central and _OFF_THE_GROUND * height < clearance < 0.7 * height


def _carried(person: Box, vehicle: Box, moved: Box) -> Box:
    """The vehicle's box, once the person's has become `moved`."""
    scale = _size(moved) / _size(person)
    return [
        (moved[k % 2] + moved[2 + k % 2] + scale * (2 * side - person[k % 2] - person[2 + k % 2])) / 2
        for k, side in enumerate(vehicle)
    ]


def _distance(a: Box, b: Box) -> float:
    """Between their centres."""
    return math.hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3]) / 2


def _size(box: Box) -> float:
    return math.sqrt(max((box[2] - box[0]) * (box[3] - box[1]), 1))
