"""Whether a camera still looks where it did.

It is judged by layouts: which way the edges run in each part of the picture, averaged over some seconds so
that what passes by is left out. The 7×4 tiles of one layout are sought in another.
"""

import math
from bisect import bisect
from dataclasses import dataclass, field
from typing import Literal

from edge_mot._vision import blend_layout, read_layout, tile_shifts
from edge_mot.core.types import Vectors
from edge_mot.video.samples import Sample

_Verdict = Literal["in place", "shifted", "lost"]

_SHAKEN, _SHIFTED, _PUT_BACK, _CREPT, _STILL = 0.03, 0.02, 0.016, 0.012, 0.008
"""How far a tile is from its place, as a share of the picture."""
_SOME_TILES, _ENOUGH_TILES, _MANY_TILES = 4, 7, 10
_SIDES = [
    {tile for tile in range(28) if tile % 7 < 2},
    {tile for tile in range(28) if tile % 7 >= 5},
    set(range(7)),
    set(range(21, 28)),
]
_AVERAGED = 4
"""About how many samples the present layout is the mean of."""
_CHECKING_SECONDS, _PROVING_SECONDS, _LEARNING_SECONDS, _MOST_LAYOUTS = 5.0, 10.0, 60.0, 8
_SHIFTED_SECONDS, _LOST_SECONDS = 14.0, 22.0
"""How long a new view must hold still: one that has nothing of the old may be the side of a lorry."""
_SWINGING_SECONDS = 60.0
"""A fixed camera that has not seen its view for this long has moved, even if it does not hold still."""
_PARKED_SECONDS = 600.0
"""What slid in front of the view is no longer taken for a lorry after this."""
_SETTLED_SECONDS = 15.0
"""A camera that has kept its place for this long, and then turns slowly, is not one that always moves."""
_FIXED_SECONDS = 600.0
"""A camera that has kept its place for this long is a fixed one."""
_CALM_AWAY, _CALM_IN_PLACE, _MOST_RESTLESS = 0.05, 4.0, 7200.0
"""How many seconds of moving about are forgotten in one of holding still."""


@dataclass
class KnownViews:
    """What is known of where a camera looks."""

    layouts: list[Vectors] = field(default_factory=list)
    """Of its view in different lights. The first is the oldest, and the rest are in order of last use."""
    held_seconds: float = 0.0
    restless_seconds: float = 0.0
    """How long it has moved about of late."""
    has_moved: bool = False

    @property
    def is_fixed(self) -> bool:
        return self.held_seconds >= _FIXED_SECONDS

    @property
    def is_roaming(self) -> bool:
        """Whether it is a camera that always moves, and so has no place."""
        return not self.is_fixed and self.restless_seconds > max(_AVERAGED, self.held_seconds / 2)

    def add_restless(self, seconds: float) -> None:
        self.restless_seconds = min(max(self.restless_seconds + seconds, 0.0), _MOST_RESTLESS)


class _Present:
    """The layout of the last few samples. It starts afresh with one that is unlike them."""

    def __init__(self, layout: Vectors) -> None:
        self.layout, self.samples, self.steady_seconds = layout, 1, 0.0
        self.steady_tiles = 0
        """How many of its tiles the last sample had."""
        self.is_half_hidden = False
        """One side of the picture has changed, and the rest has not."""
        self._found_in = [-math.inf] * 28
        """For each tile, the last sample that had it."""
        self._arrival: Vectors | None = None

    def take(self, layout: Vectors, elapsed: float) -> bool:
        """Returns whether it is like them."""
        shifts = tile_shifts(self.layout, layout, 2)
        found = {tile for tile, shift in shifts.items() if shift < _SHAKEN}
        if len(found) < max(_SOME_TILES, 0.7 * len(shifts)):
            return False
        self.is_half_hidden = any(found.isdisjoint(side) and self._had_lately(side) for side in _SIDES)
        for tile in found:
            self._found_in[tile] = self.samples
        self.samples, self.steady_tiles = self.samples + 1, len(found)
        self.steady_seconds += elapsed
        blend_layout(self.layout, layout, 1 / min(self.samples, _AVERAGED))
        return True

    def _had_lately(self, side: set[int]) -> bool:
        return sum(self._found_in[tile] > self.samples - 30 for tile in side) > len(side) / 2

    def has_crept(self) -> bool:
        """Since this was first asked. A camera that pans slowly looks steady from each second to the next."""
        if self._arrival is None:
            self._arrival = self.layout.copy() if self.samples >= _AVERAGED else None
            return False
        shifts = _distances(self._arrival, self.layout, 2)
        return bool(shifts) and shifts[len(shifts) // 2] > _CREPT


@dataclass
class _Absence:
    """A time in which the view is not seen."""

    since: float
    is_hidden: bool
    """It began with something that slid in front of the camera."""
    seconds: float = 0.0
    """Of pictures with enough in them to tell."""


class Viewpoint:
    """A judge of the clear samples by the `place`, which it keeps up to date."""

    def __init__(self, place: KnownViews) -> None:
        self.place = place
        self.is_hidden = False
        """Something has slid in front of the whole view, and stays there."""
        self.lessons = 0
        """How many layouts it has learnt."""
        self._present: _Present | None = None
        self._absence: _Absence | None = None
        self._checked_at = self._learnt_at = -math.inf
        self._candidate: Vectors | None = None

    @property
    def left_at(self) -> float | None:
        """When the view was last seen, while it is not."""
        return self._absence.since if self._absence else None

    def judge(self, time: float, elapsed: float, sample: Sample) -> None:
        place, present, layout = self.place, self._present, read_layout(sample.directions)
        is_detailed, was_half_hidden = (
            sample.edged_tiles >= _MANY_TILES,
            bool(present and present.is_half_hidden),
        )
        if present is None or not present.take(layout, elapsed):
            place.add_restless(elapsed * (is_detailed and present is not None))
            present = self._present = _Present(layout)
        is_settled = present.samples > 2 * _AVERAGED and place.layouts and self._absence is None
        is_due = not is_settled or time >= self._checked_at + _CHECKING_SECONDS
        verdict = self._compare(time, present) if is_due else "in place"
        if verdict == "in place":
            place.add_restless(-elapsed * _CALM_IN_PLACE)
            place.held_seconds += elapsed
            place.has_moved = self.is_hidden = False
            self._absence = None
            return
        self._candidate = None
        if place.layouts and self._absence is None:
            # A slight move does not start the present afresh, and takes some seconds to show in it.
            unnoticed = min(present.steady_seconds, _CHECKING_SECONDS + _AVERAGED)
            self._absence = _Absence(time - elapsed - unnoticed, was_half_hidden)
            present = self._present = _Present(layout)  # Or it would be half the old view.
        elif present.has_crept():
            place.add_restless(present.steady_seconds * (place.held_seconds < _SETTLED_SECONDS))
            present = self._present = _Present(layout)
        was_roaming = place.is_roaming and not place.has_moved
        place.add_restless(-elapsed * _CALM_AWAY * (present.samples > 1))
        if was_roaming:
            place.held_seconds, self.is_hidden = 0.0, False
            if not place.is_roaming:  # It has been put up for good.
                place.layouts, place.restless_seconds, self._absence = [], 0.0, None
        elif self._absence is None:
            if present.samples >= _AVERAGED and present.steady_tiles >= _ENOUGH_TILES:
                self._learn(present.layout.copy())
        elif is_detailed or present.steady_tiles >= _MANY_TILES:
            self._absence.seconds += elapsed
            place.has_moved = place.has_moved or self._has_moved(verdict, present, self._absence)

    def _compare(self, time: float, present: _Present) -> _Verdict:
        """The oldest layout that can tell decides, so that a camera cannot sag from each to the next."""
        layouts, self._checked_at = self.place.layouts, time
        for number in [0, *range(len(layouts) - 1, 0, -1)] if layouts else []:
            shifts = _distances(layouts[number], present.layout, 4)
            if len(shifts) < _SOME_TILES:
                continue
            # By the upper quartile, since a zoom or a twist leaves the middle nearly where it was.
            is_near = shifts[len(shifts) * 3 // 4] < (_PUT_BACK if self.place.has_moved else _SHIFTED)
            if is_near or bisect(shifts, _STILL) >= max(_SOME_TILES, 0.4 * len(shifts)):
                if number:
                    layouts.append(layouts.pop(number))
                self._learn_new_light(time, present)
                return "in place"
            if len(shifts) >= _ENOUGH_TILES:
                return "shifted"
        return "lost"

    def _has_moved(self, verdict: _Verdict, present: _Present, absence: _Absence) -> bool:
        steady_seconds = min(present.steady_seconds, absence.seconds)
        if verdict == "shifted" and steady_seconds >= _SHIFTED_SECONDS:
            return True
        is_elsewhere = steady_seconds >= _LOST_SECONDS and present.steady_tiles >= _MANY_TILES
        if not is_elsewhere and not (self.place.is_fixed and absence.seconds >= _SWINGING_SECONDS):
            return False
        self.is_hidden = absence.is_hidden and absence.seconds < _PARKED_SECONDS
        return not self.is_hidden

    def _learn_new_light(self, time: float, present: _Present) -> None:
        """Keep a layout that is in none of the others, once it has proved not to be the start of a move."""
        if self._candidate is not None:
            if time >= self._learnt_at + _PROVING_SECONDS:
                self._learn(self._candidate)
        elif time >= self._learnt_at + _LEARNING_SECONDS and present.samples >= 2 * _AVERAGED:
            counts = (len(tile_shifts(layout, present.layout, 2)) for layout in self.place.layouts)
            if all(count < 0.6 * present.steady_tiles for count in counts):
                self._candidate, self._learnt_at = present.layout.copy(), time

    def _learn(self, layout: Vectors) -> None:
        layouts, self.lessons, self._candidate = self.place.layouts, self.lessons + 1, None
        layouts.append(layout)
        if len(layouts) > _MOST_LAYOUTS:
            del layouts[1]


def _distances(reference: Vectors, layout: Vectors, reach: int) -> list[float]:
    return sorted(tile_shifts(reference, layout, reach).values())
