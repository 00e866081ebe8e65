"""Telling an outage from the detector's own pace."""

import math

from edge_mot._analytics import GONE_SECONDS
from edge_mot.core.observation import Observation


class Outages:
    """A watch on the gaps between one camera's detections."""

    def __init__(self) -> None:
        self.patience = GONE_SECONDS
        """Seconds with no detection that are an outage."""
        self._detected: float | None = None

    def ends_with(self, observation: Observation) -> float:
        """The length of the outage that this frame ends, or 0. It is infinite where time starts afresh."""
        if self._detected is None or observation.time < self._detected:
            self._detected = observation.time
            return math.inf
        if not observation.detected:
            return 0.0
        gap, self._detected = observation.time - self._detected, observation.time
        is_outage, self.patience = gap > self.patience, max(GONE_SECONDS, 3 * gap)
        return gap * is_outage
