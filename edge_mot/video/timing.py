"""From a stream's timestamps to times that a tracker can use."""

_SMALLEST_STEP = 1e-4


class StreamClock:
    """Times that start at 0 and always rise, with the spacing of the stream's own timestamps.

    A frame whose timestamp is missing, repeats or goes back (a camera's restart, joined recordings) is
    placed one usual period after the frame before it.
    """

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._time = -self._period
        self._stamp: float | None = None
        self._offset = 0.0

    def place(self, stamp: float | None) -> float:
        """The time of the next frame."""
        previous = self._time
        if stamp is not None and self._stamp is not None and stamp > self._stamp:
            # After repeated timestamps, the stream's clock may lag ours for a frame.
            self._time = max(stamp + self._offset, previous + _SMALLEST_STEP)
        else:
            self._time = previous + self._period
            if stamp is not None and stamp != self._stamp:
                self._offset = self._time - stamp
        if stamp is not None:
            self._stamp = stamp
        return self._time
