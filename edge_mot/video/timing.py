"""From a stream's timestamps to times that a tracker can use."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from statistics import median
from typing import TypeVar

T = TypeVar("T")

_SMALLEST_STEP = 1e-4
_BURST_STEP = 0.008
"""Frames that are stamped nearer than this, and than a third of the period, arrived together."""
_LONGEST_BURST = 50
_FASTEST_MEASURED = 300
_FITTING = 1.5
"""Two periods, or two rates, fit each other if they are within this factor."""


def is_gap(step: float, period: float) -> bool:
    """Whether so long a step from one frame to the next leaves time that nobody saw."""
    return step > max(1.0, 3 * period)


class StreamClock:
    """Times that start at 0 and always rise, with the spacing of the stream's own timestamps.

    A frame whose timestamp is missing, repeats or goes back (a camera's restart, joined recordings) is
    placed one usual period after the frame before it.
    """

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._time = -self._period
        self._stamp: float | None = None
        self._offset = self._former_offset = 0.0

    def place(self, stamp: float | None) -> float:
        """The time of the next frame."""
        previous = self._time
        if stamp is not None and self._stamp is not None and stamp > self._stamp:
            if stamp - self._stamp > 1 > abs(stamp + self._former_offset - previous):
                self._offset = self._former_offset  # The timestamps went back for a while, and have returned.
            # After repeated timestamps, the stream's clock may lag ours for a frame.
            self._time = max(stamp + self._offset, previous + _SMALLEST_STEP)
        else:
            self._time = previous + self._period
            if stamp is not None and stamp != self._stamp:
                self._former_offset, self._offset = self._offset, self._time - stamp
        if stamp is not None:
            self._stamp = stamp
        return self._time


def usual_rate(stated: Sequence[float], stamps: Sequence[float]) -> float | None:
    """The first stated rate that fits the first frames' timestamps, or else their own.

    A leap in a file's timestamps spoils its average rate, and bursts spoil FFmpeg's guess.
    """
    steps = [later - earlier for earlier, later in pairwise(stamps) if later >= earlier]
    longest = max(2.0, 3 * median(steps or [0]))
    steps = [step for step in steps if step <= longest]
    if len(steps) < 10 or len(steps) > _FASTEST_MEASURED * sum(steps):
        return next(iter(stated), None)
    measured = len(steps) / sum(steps)
    return next((rate for rate in stated if _fits(rate, measured)), measured)


def mended(frames: Iterable[tuple[float | None, T]], period: float) -> Iterator[tuple[float | None, T]]:
    """A file's stamped frames, with bursts spread out, and a lone wild timestamp taken away.

    A recorder that stamps frames as they arrive gives a run of them almost one time. It reads a run ahead.
    """
    last, is_fast = None, False
    for run, following in pairwise(chain(_runs(frames, min(period / 3, _BURST_STEP)), [[]])):
        stamps = [stamp for stamp, _ in run]
        first, final, coming = stamps[0], stamps[-1], following[0][0] if following else None
        if first is None or final is None:
            pass
        elif last is not None and coming is not None and last < coming < first - 1:
            stamps = [None] * len(run)
        elif 1 < len(run) < _LONGEST_BURST and not is_fast:
            before = 0.0 if last is None else (final - last) / len(run)
            after = period if coming is None else (coming - first) / len(run)
            if before < period < after / _FITTING:  # A real gap follows.
                after = period
            # The timestamp is that of the run's last frame, unless only that of its first fits.
            is_like_next = last is None and len(following) == len(run)
            if not _fits(before, period) and not is_like_next and _fits(after, period):
                stamps = [first + number * after for number in range(len(run))]
            else:
                step = before if 0 < before < _FITTING * period else period
                stamps = [final - number * step for number in reversed(range(len(run)))]
        last, is_fast = last if stamps[-1] is None else stamps[-1], len(run) == _LONGEST_BURST
        yield from zip(stamps, (frame for _, frame in run), strict=True)


def _runs(frames: Iterable[tuple[float | None, T]], near: float) -> Iterator[list[tuple[float | None, T]]]:
    run: list[tuple[float | None, T]] = []
    for stamp, frame in frames:
        last = run[-1][0] if run else None
        if run and (stamp is None or last is None or abs(stamp - last) >= near or len(run) == _LONGEST_BURST):
            yield run
            run = []
        run.append((stamp, frame))
    if run:
        yield run


def _fits(one: float, other: float) -> bool:
    return other / _FITTING < one < other * _FITTING
