"""Frames that arrive several at a time, as over Wi-Fi or through a proxy, given out evenly."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import NamedTuple

from edge_mot.core.frame import Frame

_BUNCHED, _LATE, _SAME_MOMENT = 0.4, 1.4, 0.1
"""Gaps between two frames, as shares of the usual one."""
_HASTE = 0.8
"""A backlog is given out in this share of its own time, so that the delay goes again."""
_MOST_WAITING = 32
_POLL_SECONDS, _OUTAGE_SECONDS = 0.25, 3.0


class _Arrival(NamedTuple):
    frame: Frame
    is_late: bool
    at: float
    period: float
    """The usual gap, as it was known then."""


class _Arrivals:
    """The pace at which a camera's frames come. MJPEG states none."""

    def __init__(self, period: float, now: Callable[[], float]) -> None:
        self.is_bunched = False
        """Whether the last frame came right behind the one before."""
        self._gaps, self._now = deque([period], maxlen=60), now
        self._last: float | None = None

    def note(self, frame: Frame) -> _Arrival:
        at, gaps, last = self._now(), self._gaps, self._last
        gap = gaps[-1] if last is None else at - last
        if gap < _OUTAGE_SECONDS:
            gaps.append(gap)
        period = sum(gaps) / len(gaps)
        if len(gaps) > 8 and (longest := max(gaps)) > 2 * period:  # One stall says nothing of the pace.
            period -= (longest - sorted(gaps)[-2]) / len(gaps)
        self._last, self.is_bunched = at, gap < _BUNCHED * period
        return _Arrival(frame, gap > _LATE * period, at, period)


def evenly(
    frames: Iterator[Frame], period: float, wait: Callable[[float], object], now: Callable[[], float]
) -> Iterator[Frame]:
    """A camera's frames, of which none follows another so closely that it would take that one's turn.

    Until the first burst they pass straight through. Then a thread reads ahead, to see where each burst ends.
    """
    arrivals, last_time = _Arrivals(period, now), 0.0
    for frame in frames:
        arrival = arrivals.note(frame)
        if arrivals.is_bunched:
            break
        last_time = frame.time
        yield frame
    else:
        return
    due = now()
    for burst in _bursts(arrival, map(arrivals.note, frames), now):
        spread([one.frame for one in burst], last_time, burst[-1].period)
        for frame, _, _, usual in burst:
            step = frame.time - last_time
            if step >= _SAME_MOMENT * usual:  # Or else its time is of no use.
                due = max(due + _HASTE * min(step, usual), now())
                wait(due - now())
                last_time = frame.time
                yield frame


def spread(burst: Sequence[Frame], before: float, period: float) -> None:
    """Space frames that were timed by their arrival, from the time `before` them to the last one's."""
    end = burst[-1].time
    step = min((end - before) / len(burst), 2 * period)
    if end - burst[0].time < _BUNCHED * step * (len(burst) - 1):
        for places, frame in enumerate(reversed(burst)):
            frame.time = end - places * step


def _bursts(
    first: _Arrival, others: Iterator[_Arrival], now: Callable[[], float]
) -> Iterator[list[_Arrival]]:
    """Only a frame that is late waits to see whether more are behind it."""
    queue: Queue[_Arrival | Exception | None] = Queue(_MOST_WAITING)
    closed = threading.Event()
    reader = threading.Thread(target=_read, args=(others, queue, closed), name="edge-mot bursts", daemon=True)
    reader.start()
    try:
        item: _Arrival | Exception | None = first
        while isinstance(item, _Arrival):
            burst = [item]
            try:
                while True:
                    until = burst[-1].at + _BUNCHED * burst[-1].period
                    item = queue.get(timeout=max(until - now(), 0) * burst[0].is_late)
                    if not isinstance(item, _Arrival) or item.at > until or len(burst) == _MOST_WAITING:
                        break
                    burst.append(item)
            except Empty:
                yield burst
                item = queue.get()
            else:
                yield burst
        if item is not None:
            raise item
    finally:
        closed.set()
        reader.join(_POLL_SECONDS)  # A thread that is inside OpenCV as Python exits aborts the process.


def _read(
    arrivals: Iterator[_Arrival], queue: Queue[_Arrival | Exception | None], closed: threading.Event
) -> None:
    """It ends the queue with None, or with the source's fault."""

    def put(item: _Arrival | Exception | None) -> bool:
        while not closed.is_set():
            with suppress(Full):
                queue.put(item, timeout=_POLL_SECONDS)
                return True
        return False

    try:
        if all(map(put, arrivals)):
            put(None)
    except Exception as error:
        put(error)
