"""Whether a camera still looks where it did.

It is judged by layouts: which way the edges run in each part of the picture, averaged over some seconds so
that what passes by is left out. The tiles of one layout are sought in another.
"""

import math
from bisect import bisect
from dataclasses import dataclass, field
from typing import Literal

from edge_mot._vision import blend_layout, read_layout, tile_shifts
from edge_mot.core.types import Vectors
from edge_mot.video.samples import Sample

_Verdict = Literal["in place", "shifted", "lost"]

_SHIFTED, _PUT_BACK, _STILL = 0.02, 0.016, 0.008
"""How far a tile is from its place, as a share of the picture."""
_SOME_TILES, _ENOUGH_TILES, _MANY_TILES = 4, 7, 10
"""Of the 28."""
_AVERAGED = 4
"""About how many samples the present layout is the mean of."""
_CHECKING_SECONDS, _LEARNING_SECONDS, _MOST_LAYOUTS = 8.0, 120.0, 6
_SHIFTED_SECONDS, _LOST_SECONDS = 10.0, 22.0
"""How long a new view must hold still: one that has nothing of the old may be the side of a lorry."""
_SWINGING_SECONDS = 60.0
"""A fixed camera that has not seen its view for this long has moved, even if it does not hold still."""
_PARKED_SECONDS = 600.0
"""What slid in front of the view is no longer taken for a lorry after this."""
_FIXED_SECONDS = 600.0
"""A camera that has kept its place for this long is a fixed one."""
_CALMING, _MOST_RESTLESS = 20, 7200.0
"""A second of moving about is forgotten after so many of holding still."""


@dataclass
class Place:
    """What is known of where a camera looks."""

    layouts: list[Vectors] = field(default_factory=list)
    """Of its view in different lights. The first is the oldest, and the rest are in order of last use."""
    held_seconds: float = 0.0
    restless_seconds: float = 0.0
    """How long it has moved about since it was last in place."""
    has_moved: bool = False

    @property
    def is_fixed(self) -> bool:
        return self.held_seconds >= _FIXED_SECONDS

    @property
    def is_roaming(self) -> bool:
        """Whether it is a camera that always moves, and so has no place."""
        return not self.is_fixed and self.restless_seconds > max(_AVERAGED, self.held_seconds / 2)


class Viewpoint:
    """A judge of the clear samples by the `place`, which it keeps up to date."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.is_hidden = False
        """Something has slid in front of the whole view, and stays there."""
        self.left_at: float | None = None
        """When the view was last seen, while it is not."""
        self.lessons = 0
        """How many layouts it has learnt."""
        self._mean: Vectors | None = None
        self._arrival: Vectors | None = None
        """The mean as it was soon after the camera came to rest, away from its place."""
        self._averaged, self._steady_seconds, self._steady_tiles = 0, 0.0, 0
        self._away_seconds = 0.0
        self._seen_at: float | None = None
        self._checked_at = self._learnt_at = self._half_hidden_at = -math.inf

    def judge(self, time: float, elapsed: float, sample: Sample) -> None:
        place = self.place
        mean, is_steady = self._follow(time, read_layout(sample.directions))
        self._steady_seconds = (self._steady_seconds + elapsed) * is_steady
        is_due = not is_steady or self.left_at is not None or time >= self._checked_at + _CHECKING_SECONDS
        verdict = self._compare(time, mean) if is_due or place.has_moved else "in place"
        if place.layouts and verdict == "in place":
            place.held_seconds, place.restless_seconds, place.has_moved = (
                place.held_seconds + elapsed,
                0.0,
                False,
            )
            self.left_at, self._arrival, self._away_seconds, self.is_hidden = None, None, 0.0, False
            self._seen_at = time
            return
        if self.left_at is None:
            self.left_at = time - elapsed if self._seen_at is None else self._seen_at
        if is_steady:
            place.restless_seconds = max(place.restless_seconds - elapsed / _CALMING, 0.0)
            self._notice_creeping(mean)
        elif sample.edged_tiles >= _MANY_TILES and self._seen_at is not None:
            place.restless_seconds = min(place.restless_seconds + elapsed, _MOST_RESTLESS)
        self._seen_at = self._seen_at or time
        if place.is_roaming and not place.has_moved:
            place.layouts, place.held_seconds = [], 0.0
        elif not place.layouts:
            if self._averaged >= _AVERAGED and self._steady_tiles >= _ENOUGH_TILES:
                self._learn(time - _LEARNING_SECONDS + 10, mean)  # A better one may soon be had.
        elif sample.edged_tiles >= _MANY_TILES or self._steady_tiles >= _MANY_TILES:
            self._away_seconds += elapsed
            place.has_moved |= self._has_moved(verdict, self.left_at)

    def _follow(self, time: float, layout: Vectors) -> tuple[Vectors, bool]:
        """The present layout, and whether this sample is like it. If not, it starts afresh."""
        shifts = [] if self._mean is None else tile_shifts(self._mean, layout, 1)
        tiles, before = bisect(shifts, _SHIFTED), self._steady_tiles
        if bisect(shifts, _STILL) >= _SOME_TILES and tiles <= 0.7 * before:
            self._half_hidden_at = time
        self._steady_tiles = tiles
        if self._mean is None or tiles < max(_SOME_TILES, 0.7 * len(shifts)):
            self._mean, self._averaged, self._arrival = layout, 1, None
            return layout, False
        self._averaged += 1
        blend_layout(self._mean, layout, 1 / min(self._averaged, _AVERAGED))
        return self._mean, True

    def _compare(self, time: float, mean: Vectors) -> _Verdict:
        """The oldest layout that can tell decides, so that a camera cannot sag from each to the next."""
        layouts, self._checked_at = self.place.layouts, time
        for number in [0, *range(len(layouts) - 1, 0, -1)] if layouts else []:
            shifts = tile_shifts(layouts[number], mean, 4)
            if len(shifts) < _SOME_TILES:
                continue
            # A zoom or a twist leaves the middle nearly where it was.
            is_near = shifts[len(shifts) * 3 // 4] < (_PUT_BACK if self.place.has_moved else _SHIFTED)
            if is_near or bisect(shifts, _STILL) >= max(_SOME_TILES, 0.4 * len(shifts)):
                if number:
                    layouts.append(layouts.pop(number))
                self._learn_new_light(time, mean)
                return "in place"
            if len(shifts) >= _ENOUGH_TILES:
                return "shifted"
        return "lost"

    def _has_moved(self, verdict: _Verdict, left_at: float) -> bool:
        if verdict == "shifted" and self._steady_seconds >= _SHIFTED_SECONDS:
            return True
        is_elsewhere = self._steady_seconds >= _LOST_SECONDS and self._steady_tiles >= _MANY_TILES
        if not is_elsewhere and not (self.place.is_fixed and self._away_seconds >= _SWINGING_SECONDS):
            return False
        self.is_hidden = abs(self._half_hidden_at - left_at) < 6 and self._away_seconds < _PARKED_SECONDS
        return not self.is_hidden

    def _notice_creeping(self, mean: Vectors) -> None:
        """A camera that pans slowly looks steady from each second to the next."""
        if self._arrival is None:
            self._arrival = mean.copy() if self._averaged >= 2 else None
        elif len(shifts := tile_shifts(self._arrival, mean, 2)) and shifts[len(shifts) // 2] > _STILL * 1.5:
            self.place.restless_seconds = min(
                self.place.restless_seconds + self._steady_seconds, _MOST_RESTLESS
            )
            self._arrival, self._steady_seconds = None, 0.0

    def _learn_new_light(self, time: float, mean: Vectors) -> None:
        """Keep a layout that is in place, if much of it is in none of the others."""
        if time >= self._learnt_at + _LEARNING_SECONDS and self._averaged >= 2 * _AVERAGED:
            self._learnt_at = time
            known = max(len(tile_shifts(layout, mean, 1)) for layout in self.place.layouts)
            if known < 0.6 * self._steady_tiles:
                self._learn(time, mean)

    def _learn(self, time: float, mean: Vectors) -> None:
        layouts = self.place.layouts
        layouts.append(mean.copy())
        del layouts[1 : max(1, len(layouts) - _MOST_LAYOUTS + 1)]
        self._learnt_at, self.lessons = time, self.lessons + 1
