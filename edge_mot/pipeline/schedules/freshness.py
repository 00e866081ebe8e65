"""Whether a live camera's detections are recent enough for its counts to be trusted."""

from collections import deque

from edge_mot.pipeline.result import Result

MOST_STALE = 0.01
"""The share of the time for which detections may be too old: the bench judges their 99th percentile."""
_WINDOW_SECONDS = 10.0
"""As long as one of the bench's runs."""


class Freshness:
    """A watch on one camera's `detection_lag`, which goes on growing over the frames that are dropped."""

    def __init__(self) -> None:
        self.seconds = self.stale_seconds = 0.0
        """In all, since the first detection."""
        self._recent: deque[tuple[float, float]] = deque()
        self._lag = 0.0

    @property
    def is_stale(self) -> bool:
        """Whether they have been too old for too much of the last ten seconds."""
        return bool(self._recent) and self.stale_seconds - self._recent[0][1] > MOST_STALE * _WINDOW_SECONDS

    def note(self, result: Result, period: float, max_age: float) -> None:
        if result.detection_lag is None:
            return
        unanswered = result.dropped * period if self.seconds else 0.0
        stale = min(max(self._lag + unanswered - max_age, 0), unanswered)
        stale += period * (result.detection_lag > max_age + 1e-6)
        if stale:
            self._recent.append((self.seconds + unanswered + period, self.stale_seconds))
        self.seconds += unanswered + period
        self.stale_seconds, self._lag = self.stale_seconds + stale, result.detection_lag
        while self._recent and self._recent[0][0] < self.seconds - _WINDOW_SECONDS:
            self._recent.popleft()
