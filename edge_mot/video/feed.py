"""A source as the live loop needs it: the newest frame only, and a camera that comes back."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import dropwhile

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.url import hide_passwords
from edge_mot.video.bursts import evenly
from edge_mot.video.opening import Location, gains_by_reopening, open_source, public_location
from edge_mot.video.options import NO_OPTIONS, CameraOptions, Decoding
from edge_mot.video.source import Source

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.25, 5.0
_STEADY_SECONDS = 10.0
"""A connection that lasts this long starts the back-off afresh."""
_CATCH_UP_SECONDS = 2.0
_JUMP_SECONDS = 5.0
"""A timestamp that runs this much further than the clock has is a reset of the camera's clock."""


class Feed:
    """A source that is read on its own thread. A camera is reopened for ever; a file plays at its own pace.

    Frames are numbered and timed as one series: after an outage, time has gone on by the outage's length.
    """

    def __init__(
        self,
        source: Location | Source,
        fps: float | None = None,
        options: CameraOptions = NO_OPTIONS,
        repeat: bool = False,
        report: Callable[[str], None] = lambda line: None,
        now: Callable[[], float] = time.monotonic,
        decoding: Decoding | None = None,
        start_at: int = 0,
    ) -> None:
        self._first = source if isinstance(source, Source) else None
        self._location = source.location if isinstance(source, Source) else source
        self._options, self._decoding, self._start_at = options, decoding, start_at
        self.name = self._first.name if self._first else public_location(str(self._location))
        self.connected = False
        self.decoder: str | None = None
        self.fallback: str | None = None
        self.error: str | None = None
        self.reconnects = self.damaged = 0
        self.fps = 0.0
        """That of the latest connection."""
        self._fps, self._repeat, self._now, self._report = fps, repeat, now, report
        self._count = 0
        self._is_camera = False  # Once it has been: one that is restarting may serve a still picture.
        self._last: tuple[float, float] | None = None  # The last frame's time, and the clock's.
        self._told: deque[str] = deque(maxlen=16)
        self.newest: Frame | None = None
        self.has_ended = False
        """There will be no more frames."""
        self.failure: BaseException | None = None
        """What ended it, if that was no fault of the source's."""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="edge-mot feed", daemon=True)

    @property
    def stopped(self) -> bool:
        return self._stopping.is_set()

    def start(
        self, on_open: Callable[[float], None] = lambda fps: None, on_news: Callable[[], None] = lambda: None
    ) -> None:
        """Both are called on the feed's thread.

        `on_open` gets a connection's rate before its first frame. `on_news` follows each frame, and the end.
        """
        self._on_open, self._on_news = on_open, on_news
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        try:
            while not self.stopped and self._connect():
                if self.error is not None:
                    pause = pause if self._told else FIRST_RETRY_SECONDS
                    self._tell(f"{self.error}; trying again")
                    self._stopping.wait(pause)
                    pause = min(2 * pause, LONGEST_RETRY_SECONDS)
        except BaseException as error:
            self.failure = error
        if self._first is not None:
            self._first.close()
        self.has_ended = True
        self._on_news()

    def _tell(self, line: str) -> None:
        """Say a thing once until the camera has been steady, however it flaps."""
        kind = "".join(letter for letter in line if not letter.isdigit())
        if kind not in self._told and not self.stopped:
            self._told.append(kind)
            self._report(line)

    def _connect(self) -> bool:
        """Play the source until it ends. Returns whether to open it again."""
        source, self._first = self._first, None
        try:
            if source is not None and self._decoding and gains_by_reopening(source, self._decoding):
                source.close()
                source = None
            if source is None:
                assert self._location is not None
                source = open_source(
                    self._location,
                    fps=self._fps,
                    live=True,
                    options=self._options,
                    decoding=self._decoding,
                    report=self._tell,
                )
        except Exception as error:
            self.error = _describe(error)
            return True
        self._is_camera |= source.live
        self._note_decoder(source)
        with source:
            self._on_open(source.fps)
            try:
                self._play(source)
                self.error = f"{source.name} ended" if self._is_camera else None
            except Exception as error:  # Whatever one camera sends, the others must go on.
                if self._location is None:  # It is a program's own iterable, and the fault is the program's.
                    raise
                self.error = _describe(error)
            self.connected = False
        return self._location is not None and (self._is_camera or self._repeat)

    def _note_decoder(self, source: Source) -> None:
        if source.fallback_notice and self.fallback is None:  # Not again at each reconnection.
            self._report(source.fallback_notice)
        self.fallback = source.fallback

    def _play(self, source: Source) -> None:
        period, damaged = 1 / source.fps, self.damaged
        frames = _with_decoding_times(iter(source))
        if not source.needs_pacing:
            frames = evenly(self._after_backlog(frames, period), period, self._stopping.wait, self._now)
        if self._start_at == source.length:  # Getting there would take as long as decoding it all.
            return
        if self._start_at:
            frames = dropwhile(lambda frame: frame.index < self._start_at and not self.stopped, frames)
        shift, lag, began = 0.0, 0.0, math.inf
        for frame in frames:
            now = self._now()
            last_time, last_now = self._last or ((frame.time if self._start_at else 0) - period, now)
            jumped = source.live and frame.time + shift - last_time > now - last_now + _JUMP_SECONDS
            if not self.connected or jumped:
                shift = (
                    last_time
                    + max(period, now - last_now if self._is_camera or self._repeat else 0)
                    - frame.time
                )
                lag = now - frame.time
            due, gap = frame.time + lag, min(period, frame.time + shift - last_time)
            if source.needs_pacing and now < due:
                self._stopping.wait((now := due) - self._now())
            if self.stopped:
                return
            if not self.connected:
                self.reconnects += source.live and self._count > 0
                self.connected, self.decoder, self.error, began = True, source.decoder, None, now
                if self._told:
                    self._tell("connected")
            elif self._told and now > began + _STEADY_SECONDS:
                if self._told[-1] != "connected":
                    self._report("connected")
                self._told.clear()
            frame.index, frame.time, frame.captured = self._count, frame.time + shift, now
            self._count, self._last = self._count + 1, (frame.time, now)
            if source.decoder != self.decoder:  # A file's hardware decoder has given up.
                self._note_decoder(source)
                self.decoder = source.decoder
            self.damaged = damaged + source.damaged_frames
            self.fps, self.newest = source.fps, frame
            self._on_news()
            if source.needs_pacing:
                # As with a camera, a frame is decoded when it is due, not while the last is tracked.
                self._stopping.wait(due + gap - self._now())

    def _after_backlog(self, frames: Iterator[Frame], period: float) -> Iterator[Frame]:
        """Skip the frames that piled up while the source was opened, which come with no wait."""
        start = asked = self._now()
        for frame in frames:
            if self._now() - asked > period / 2 or self._now() - start > _CATCH_UP_SECONDS:
                yield frame
                break
            asked = self._now()
        yield from frames


def _with_decoding_times(frames: Iterator[Frame]) -> Iterator[Frame]:
    used = time.thread_time()
    for frame in frames:
        frame.decode_seconds = time.thread_time() - used
        yield frame
        used = time.thread_time()


def _describe(error: Exception) -> str:
    kind = "" if isinstance(error, EdgeMotError) else f"{type(error).__name__}: "
    return hide_passwords(f"{kind}{error}")
