"""Pictures that keep arriving, but by which nothing can be counted."""

import json
import math
from base64 import b64decode, b64encode
from collections import deque
from dataclasses import asdict, fields
from typing import Literal, Protocol, get_args

import numpy as np

from edge_mot._vision import CELL_GRID
from edge_mot.core.frame import Frame
from edge_mot.video.clarity import Blindness, Clarity, Usual
from edge_mot.video.samples import Sample, Sampler
from edge_mot.video.viewpoint import KnownViews, Viewpoint

Ailment = Literal["black", "covered", "blurred", "hazy", "frozen", "moved"]
AILMENTS: tuple[Ailment, ...] = get_args(Ailment)

_BLINK_SECONDS, _BLIND_SECONDS, _FROZEN_SECONDS = 2.0, 5.0, 30.0
"""How long a picture must look so before it is believed."""
_RECOVERY = 3
"""Blindness ends with so many clear samples in a row."""
_FORMAT, _LAYOUT_STEPS = 1, 8


def describe(ailment: str) -> str:
    return "the camera has been moved" if ailment == "moved" else f"the picture is {ailment}"


class Marked(Protocol):
    """A frame's result."""

    blind: bool
    frozen: bool
    problem: str | None


class PictureHealth:
    """The judge of one camera's picture, by one frame a second, and by what the camera has shown before.

    Give it the frames by `watch`, or a `Sampler`'s samples of them by `judge`. `phase` is the sampler's.
    """

    def __init__(self, phase: float = 0.0) -> None:
        self.ailment: Ailment | None = None
        self.since = 0.0
        """When the ailment began, which was before it was believed."""
        self.is_blind = False
        """Whether it has begun to show nothing, which is known before the ailment is believed."""
        self.revision: object = None
        """It changes when the `reference` is worth keeping again."""
        self._sampler = Sampler(phase)
        self._judged_at: float | None = None
        self._freezing = _Freezing()
        self.forget()

    def reference(self) -> str:
        """What the camera has shown, as JSON: some figures, and the directions of edges in 64×36 cells."""
        place, usual = self._viewpoint.place, asdict(self._clarity.usual)
        layouts = np.round(np.multiply(place.layouts, _LAYOUT_STEPS)).astype(np.int8).tobytes()
        return json.dumps(usual | vars(place) | {"layouts": b64encode(layouts).decode(), "format": _FORMAT})

    def restore(self, reference: str) -> None:
        """Go on from a `reference`. One that is damaged raises ValueError, and changes nothing."""
        try:
            kept = json.loads(reference)
            if kept["format"] != _FORMAT:
                raise ValueError(f"its format is {kept['format']}")
            steps = np.frombuffer(b64decode(kept["layouts"]), np.int8).reshape(-1, *CELL_GRID[::-1], 2)
            usual = Usual(*(float(kept[part.name]) for part in fields(Usual)))
            seconds = float(kept["held_seconds"]), float(kept["restless_seconds"])
            place = KnownViews(
                list((steps / _LAYOUT_STEPS).astype(np.float32)), *seconds, bool(kept["has_moved"])
            )
        except (KeyError, TypeError) as error:
            raise ValueError(f"it is not a camera's reference ({error})") from None
        self._clarity, self._viewpoint = Clarity(usual), Viewpoint(place)
        self.ailment, self.revision = "moved" if place.has_moved else None, self._milestones()

    def forget(self) -> None:
        """Take what the camera shows from now on for its right view."""
        self._clarity, self._viewpoint = Clarity(Usual()), Viewpoint(KnownViews())
        self._blindness: Blindness | None = None
        self._last_blindness: Blindness | None = None
        self._blind_since, self._blind_seconds, self._clear_in_a_row = 0.0, 0.0, 0
        self.ailment, self.is_blind = None, False

    def watch(self, frame: Frame) -> None:
        if sample := self._sampler.take(frame):
            self.judge(frame.time, sample)

    def judge(self, time: float, packed: bytes) -> None:
        sample, last, self._judged_at = Sample.unpack(packed), self._judged_at, time
        elapsed = 1.0 if last is None else min(max(time - last, 0.0), 2.0)  # An outage is no evidence.
        self._freezing.judge(time, elapsed, sample)
        before, self._last_blindness = self._last_blindness, self._clarity.judge(sample)
        if blindness := self._last_blindness:
            if not self._blind_seconds:
                self._blind_since = time if last is None else time - elapsed
            if blindness == before or self._blind_seconds < _BLIND_SECONDS:  # One odd second renames nothing.
                self._blindness = blindness
            self._clear_in_a_row = 0
            self._blind_seconds += elapsed
        else:
            self._clear_in_a_row += 1
            if self._clear_in_a_row >= _RECOVERY or self._blind_seconds < _BLINK_SECONDS:
                self._blind_seconds = 0.0
            self._viewpoint.judge(time, elapsed, sample)
        self.is_blind = self._blind_seconds >= _BLINK_SECONDS and not self._clear_in_a_row
        self.ailment, self.since = self._diagnose(time)
        self.revision = self._milestones()

    def mark(self, result: Marked) -> None:
        """Say on a frame's result what is wrong with the picture."""
        ailment = self.ailment
        result.frozen, result.blind = ailment == "frozen", self.is_blind or ailment == "moved"
        result.problem = ailment or result.problem

    def _milestones(self) -> object:
        place, usual = self._viewpoint.place, self._clarity.usual
        hours = (place.held_seconds + place.restless_seconds) // 3600
        standing = bool(place.layouts), place.has_moved, place.is_fixed, place.is_roaming
        return self._viewpoint.lessons, standing, hours, usual.contrast // 0.1, usual.sharp_tiles // 4

    def _diagnose(self, time: float) -> tuple[Ailment | None, float]:
        viewpoint = self._viewpoint
        if self._blind_seconds >= _BLIND_SECONDS:
            return self._blindness, self._blind_since
        if self._freezing.seconds >= _FROZEN_SECONDS:
            return "frozen", self._freezing.since
        if viewpoint.place.has_moved or viewpoint.is_hidden:
            since = time if viewpoint.left_at is None else viewpoint.left_at
            return "moved" if viewpoint.place.has_moved else "covered", since
        return None, time


class _Freezing:
    """For how long no new picture has come. A sensor's noise changes some pixel even of a still scene.

    An encoder renders one picture in a few ways, in turn, and afresh at the start of each file.
    """

    def __init__(self) -> None:
        self.seconds, self.since = 0.0, -math.inf
        self._checksums: deque[int] = deque(maxlen=64)
        self._sketch, self._in_file, self._last = b"", 0, -1

    def judge(self, time: float, elapsed: float, sample: Sample) -> None:
        self._in_file = 0 if sample.is_first else self._in_file + 1
        is_known = sample.checksum in self._checksums
        is_old = sample.checksum == self._last or (is_known and not sample.is_noisy) or self._in_file < 2
        self._last = sample.checksum
        if is_old and self._looks_the_same(sample.sketch):
            self.seconds += elapsed
        else:
            self.seconds, self.since, self._sketch = 0.0, time, sample.sketch
        if not is_known:
            self._checksums.append(sample.checksum)

    def _looks_the_same(self, sketch: bytes) -> bool:
        return sketch == self._sketch or (
            bool(self._sketch) and all(abs(a - b) <= 1 for a, b in zip(sketch, self._sketch, strict=True))
        )
