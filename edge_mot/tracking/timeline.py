"""The frames since the last detection, kept so that a late detection can be matched on its own frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from edge_mot._core import Core
from edge_mot.core.types import Array

MOST_STEPS = 600
_MOST_PAIRS = 16
"""Pictures are kept for this many frames, to follow the objects that a late detection finds."""


@dataclass(slots=True)
class Step:
    """What carries the tracks from one frame to the next."""

    time: float
    seconds: float
    camera: Array | None = None
    box_motion: Callable[[Array, Array], Array] | None = None
    """It measures some of the tracks, given all. It holds both frames' pictures."""
    flow: Array = field(default_factory=lambda: np.empty((0, 9)))

    def measure(self, core: Core) -> None:
        """Add the flow of the tracks that have none on this step yet."""
        if self.box_motion is None:
            return
        tracks = core.followed()
        known = set(self.flow[:, 0].tolist())
        wanted = tracks[[serial not in known for serial in tracks[:, 0].tolist()]] if known else tracks
        if len(wanted):
            rows = np.concatenate([self.flow, self.box_motion(wanted, tracks)])
            self.flow = rows[np.argsort(rows[:, 0])]

    def take(self, core: Core) -> None:
        core.advance(self.seconds, self.camera, self.flow)


class Timeline:
    """A copy of the core as it stood before the steps, and those steps."""

    def __init__(self, spare: Core) -> None:
        self.steps: list[Step] = []
        self.saved = spare

    def take(self, core: Core, step: Step) -> None:
        """Carry the core over a new step, and remember it."""
        if len(self.steps) >= MOST_STEPS:
            self.steps.pop(0).take(self.saved)
        elif not self.steps:
            self.saved.copy_from(core)
        step.take(core)
        self.steps.append(step)
        if len(self.steps) > _MOST_PAIRS:
            self.steps[-1 - _MOST_PAIRS].box_motion = None

    def reaches(self, time: float) -> bool:
        """Whether the core can be put back to this time."""
        first = self.steps[0] if self.steps else Step(math.inf, 0)
        return time >= first.time or time > first.time - first.seconds + 1e-9

    def rewind(self, core: Core, time: float) -> list[Step]:
        """Put the core back to a time that is within reach. Returns the steps after it, which it forgets."""
        steps, self.steps = self.steps, []
        if time >= steps[0].time and (len(steps) == 1 or time < steps[1].time):
            # The frame before was detected too, and over one frame the detector knows better than flow.
            steps[0].flow = steps[0].flow[:0]
        elif time >= steps[-1].time:
            return []
        core.copy_from(self.saved)
        done = 0
        while done < len(steps) and steps[done].time <= time:
            steps[done].take(core)
            done += 1
        if done == len(steps):
            return []
        step = steps[done]
        if not done or steps[done - 1].time < time:  # The frame was dropped, so its step is cut in two.
            core.advance(max(step.seconds - (step.time - time), 0), step.camera)
            steps[done] = Step(step.time, step.time - time)
        return steps[done:]
