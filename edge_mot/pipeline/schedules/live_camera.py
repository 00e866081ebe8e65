"""A camera in the live loop: what is asked of it, how it is doing, and the thread that answers it."""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from edge_mot.core.frame import Size
from edge_mot.pipeline.region import EVERYWHERE, Region
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.deadline import Lane
from edge_mot.pipeline.schedules.sharing import Clock
from edge_mot.tracking import Tracker
from edge_mot.video import Source
from edge_mot.video.feed import Arrival, Feed
from edge_mot.video.health import PictureHealth
from edge_mot.video.opening import Location
from edge_mot.video.options import NO_OPTIONS, CameraOptions


@dataclass(frozen=True)
class Camera:
    """A source, and how to track it."""

    name: str
    source: Location | Source = field(repr=False)
    """An open source is used for the first connection, and closed by the loop."""
    on_result: Callable[[Result], None]
    """Called on the camera's own thread. Its time delays the camera's next frame."""
    tracker: Callable[[float, Size], Tracker] = Tracker
    """Called once, with the rate and the size of the first connection."""
    budget: float | None = None
    """Seconds from decoding to the answer. The default is one frame period."""
    classes: Sequence[int] | None = None
    region: Region = EVERYWHERE
    detect_every: int = 1
    fps: float | None = None
    """In place of the source's own timing."""
    repeat: bool = False
    """Play a file over and over."""
    options: CameraOptions = NO_OPTIONS
    """How to open the source. One that is already open keeps its own."""


@dataclass(frozen=True)
class CameraStatus:
    """A camera at one moment. No text in it holds a password."""

    name: str
    source: str
    connected: bool = False
    finished: bool = False
    """A file has played to its end."""
    decoder: str | None = None
    size: Size | None = None
    fps: float | None = None
    budget: float | None = None
    error: str | None = None
    reconnects: int = 0
    frames: int = 0
    """Answered, in time or not."""
    missed: int = 0
    """Answered after the deadline."""
    dropped: int = 0
    """Never answered, because a newer frame came first."""
    shed: int = 0
    """Answered without flow and camera motion."""
    detected: int = 0
    damaged: int = 0
    idle_seconds: float | None = None
    """Since the last result."""
    detection_age: float | None = None
    frozen: bool = False
    black: bool = False
    fallback: str | None = None
    """Why it is decoded in software, on a machine that has a hardware decoder."""


class RunningCamera:
    """Two threads: a feed that decodes, and one that answers the newest frame."""

    def __init__(
        self,
        camera: Camera,
        clock: Clock,
        make_lane: Callable[[Tracker], Lane],
        report: Callable[[str], None],
        ended: Callable[[BaseException | None], None],
    ) -> None:
        self._camera = camera
        self._clock = clock
        self._make_lane = make_lane
        self._ended = ended
        self._lane: Lane | None = None
        self._health = PictureHealth()
        self._answered_at: float | None = None
        self._feed = Feed(
            camera.source,
            fps=camera.fps,
            repeat=camera.repeat,
            options=camera.options,
            now=clock.now,
            on_open=self._get_ready,
            report=lambda line: report(f"{camera.name}: {line}"),
        )
        self._status = CameraStatus(camera.name, self._feed.name)
        self._thread = threading.Thread(target=self._run, name=f"edge-mot {camera.name}", daemon=True)

    def start(self) -> None:
        self._feed.start()
        self._thread.start()

    def status(self) -> CameraStatus:
        feed, answered_at = self._feed, self._answered_at
        return dataclasses.replace(
            self._status,
            connected=feed.connected,
            decoder=feed.decoder,
            fallback=feed.fallback,
            error=feed.error,
            reconnects=feed.reconnects,
            damaged=feed.damaged,
            idle_seconds=None if answered_at is None else self._clock.now() - answered_at,
            frozen=feed.connected and self._health.frozen,
            black=feed.connected and self._health.black,
        )

    def stop(self) -> None:
        self._feed.stop()

    def join(self, until: float) -> None:
        """Wait for the last callback. A stalled feed is left to end by itself, at its time-out."""
        if self._thread is not threading.current_thread():
            self._thread.join(until - self._clock.now())
        self._feed.join(min(0.2, until - self._clock.now()))

    def _get_ready(self, source: Source) -> None:
        if self._lane is None:
            self._lane = self._make_lane(self._camera.tracker(source.fps, source.size))

    def _run(self) -> None:
        failure = None
        try:
            while arrival := self._feed.take():
                self._answer(arrival)
            self._status = dataclasses.replace(self._status, finished=True)
        except BaseException as error:
            failure = error
        self._feed.stop()
        if self._lane is not None:
            self._lane.close()
        self._lane = None  # Its pictures are freed now, not when cycles are next collected.
        self._ended(failure)

    def _answer(self, arrival: Arrival) -> None:
        assert self._lane is not None
        frame, period = arrival.frame, 1 / arrival.fps
        result = self._lane.answer(frame, arrival.decoded_at, self._camera.budget or period, period)
        result.costs["decode"] = arrival.decode_seconds
        if self._health.frozen:
            result = dataclasses.replace(result, frozen=True)
        before, self._answered_at = self._status, self._clock.now()
        self._status = dataclasses.replace(
            before,
            size=frame.size,
            fps=arrival.fps,
            budget=result.budget,
            frames=before.frames + 1,
            missed=before.missed + result.missed,
            dropped=before.dropped + result.dropped,
            shed=before.shed + result.shed,
            detected=before.detected + (result.detections is not None),
            detection_age=result.detection_age,
        )
        if not self._feed.stopped:
            self._camera.on_result(result)
        self._health.watch(frame)
