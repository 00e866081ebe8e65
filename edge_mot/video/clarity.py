"""Whether a picture shows as much as its camera has shown before."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

from edge_mot.video.samples import Sample

Blindness = Literal["black", "covered", "blurred", "hazy"]

_DARK_SHARE = 0.98  # The rest may be the camera's clock and name.
_FEWEST_SHARP = 2
_PLAINEST = 12.0
"""The deviation of grey levels below which a picture with no edges has no shapes either."""
_DETAILED_TILES = 12
"""A camera that has shown so many sharp tiles does not look at a plain floor."""
_LEAST_SHARE = 0.3
"""Of a camera's usual contrast, or share of edges that are sharp. A detector then misses a fifth more."""
_MOST_CONTRAST = 0.8
"""Lamps at night have more, which the day need not live up to."""
_LESSON = 5
"""The camera has shown what so many samples in a row have."""
_FORGETTING = 0.5 ** (1 / (7 * 86400))
"""For each sound sample: by half in a week, since the seasons change a scene."""
_SIGHTINGS = 2
_SAME_LEVELS, _SAME_SHARE = 6, 0.7
"""Two pictures show the same ground if so much of their sketches is within so many grey levels."""


@dataclass
class Usual:
    """The best that a camera has shown of late."""

    contrast: float = 0.0
    sharp_tiles: float = 0.0
    sharp_share: float = 0.0
    """Of the tiles that have an edge."""


class Clarity:
    """A judge of each sample by the `usual`, which it keeps up to date."""

    def __init__(self, usual: Usual) -> None:
        self.usual = usual
        self._lesson: list[Sample] = []
        self._sharp: deque[Sample] = deque(maxlen=_SIGHTINGS)
        self._dull: Sample | None = None
        self._is_bare = False

    def judge(self, sample: Sample) -> Blindness | None:
        usual = self.usual
        is_dull = sample.sharp_tiles < max(
            _FEWEST_SHARP, _LEAST_SHARE * usual.sharp_share * sample.edged_tiles
        )
        is_bare = usual.sharp_tiles < _DETAILED_TILES and self._is_bare_ground(sample, is_dull)
        blindness: Blindness | None = None
        if sample.dark_share >= _DARK_SHARE:
            blindness = "black"
        elif is_dull and not is_bare:
            blindness = "covered" if sample.deviation < _PLAINEST else "blurred"
        elif sample.contrast < _LEAST_SHARE * usual.contrast and usual.sharp_tiles >= _DETAILED_TILES:
            blindness = "hazy"
        self._learn(None if blindness else sample)
        return blindness

    def _learn(self, sample: Sample | None) -> None:
        self._lesson = [*self._lesson, sample] if sample else []
        if len(lesson := self._lesson) == _LESSON:
            usual, kept, self._lesson = self.usual, _FORGETTING**_LESSON, []
            usual.contrast = max(usual.contrast * kept, min(_MOST_CONTRAST, *(s.contrast for s in lesson)))
            usual.sharp_tiles = max(usual.sharp_tiles * kept, min(s.sharp_tiles for s in lesson))
            if usual.sharp_tiles >= _DETAILED_TILES:
                share = min(s.sharp_tiles / max(s.edged_tiles, _DETAILED_TILES) for s in lesson)
                usual.sharp_share = max(usual.sharp_share * kept, share)

    def _is_bare_ground(self, sample: Sample, is_dull: bool) -> bool:
        """A plain floor looks like a cover, until something sharp has been seen on it for more than a second.

        That must have come or gone. Mist and a lens that hunts only soften the edges that are there.
        """
        if not is_dull:
            self._sharp.append(sample)
            return False
        before, self._dull = self._dull, sample
        self._is_bare = (self._is_bare and before is not None and _is_same_ground(sample, before)) or (
            len(self._sharp) == _SIGHTINGS
            and all(
                sharp.strongest_edge >= 2 * sample.strongest_edge and _is_same_ground(sample, sharp)
                for sharp in self._sharp
            )
        )
        return self._is_bare


def _is_same_ground(sample: Sample, other: Sample) -> bool:
    same = sum([abs(a - b) <= _SAME_LEVELS for a, b in zip(sample.sketch, other.sketch, strict=True)])
    return same >= _SAME_SHARE * len(sample.sketch)
