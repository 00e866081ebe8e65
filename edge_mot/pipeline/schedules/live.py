"""The fixed-latency loop: many cameras, a thread that answers them, and one that owns the engines."""

import math
import random
import threading
from collections.abc import Callable
from functools import partial

from edge_mot.config import CameraConfig, DetectorConfig, Site
from edge_mot.core.closing import Closing
from edge_mot.core.detector import Detector
from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.types import Size
from edge_mot.cues import CueChoice
from edge_mot.pipeline.analysis import Analysis
from edge_mot.pipeline.assembly import build_camera, configure_camera
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.models import Models, open_models
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.engine_thread import EngineThread
from edge_mot.pipeline.schedules.frame_thread import FrameThread
from edge_mot.pipeline.schedules.live_camera import LiveCamera
from edge_mot.pipeline.schedules.sharing import DetectorQueue
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.pipeline.schedules.timing import SteadyClock
from edge_mot.video import CameraOptions, Source
from edge_mot.video.feed import Feed
from edge_mot.video.health import PictureHealth
from edge_mot.video.opening import Location

_PATIENCE_SECONDS, _FEED_SECONDS = 1.0, 0.2


class LiveLoop(Closing):
    """The loop that serves up to `cameras` from one detector. It starts to load that, as `open_models` does.

    `loops` is how many share the machine's cores. Any thread may call any method.
    """

    def __init__(
        self,
        config: DetectorConfig,
        detector: Detector | None = None,
        frame_size: Size = (1280, 720),
        *,
        cameras: int = 1,
        loops: int = 1,
        report: Callable[[str], None] = say,
    ) -> None:
        self.cameras: dict[str, LiveCamera] = {}
        self._numbers: list[str | None] = [None] * cameras
        """The camera that has each of the detector's numbers."""
        self._report = report
        self._clock = SteadyClock()
        self._queue = DetectorQueue(self._clock)
        self._news = threading.Condition()
        self._failure: BaseException | None = None
        opener = open_models(config, detector, frame_size, cameras=cameras, live_loops=loops)
        self._engine = EngineThread(opener, CueChoice(config.cues), self._queue, self._tell)
        self._frames = FrameThread()
        self._engine.start()
        self._frames.start()

    @property
    def models(self) -> Models:
        """It waits for them to load."""
        self.wait_ready()
        assert self._engine.models is not None
        return self._engine.models

    @property
    def busy_seconds(self) -> float:
        """How long the detection or the frame under way has taken, or 0. It grows only if one is stuck."""
        return max(self._queue.busy_seconds, self._frames.busy_seconds)

    @property
    def worked_seconds(self) -> float:
        """For how long the detector has had work, in all."""
        return self._queue.worked_seconds

    def oldest_unanswered(self) -> float:
        """When the oldest frame that is yet to be answered was captured; infinity if there is none."""
        return min((camera.oldest_unanswered() for camera in list(self.cameras.values())), default=math.inf)

    def wait_ready(self, timeout: float | None = None) -> bool:
        """Whether the models are loaded."""
        return self._wait_for(lambda: self._engine.models is not None, timeout)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether there are cameras, and all are files that have played to their end."""
        return self._wait_for(
            lambda: bool(self.cameras) and all(camera.has_finished for camera in self.cameras.values()),
            timeout,
        )

    def check(self) -> None:
        """Raise whatever has stopped the engine, a frame step or a callback, as the waits do."""
        if self._failure is not None:
            raise self._failure

    def add(
        self,
        site: Site,
        config: CameraConfig,
        source: Location | Source,
        on_result: Callable[[Result], None],
        *,
        analysis: Analysis | None = None,
        health: PictureHealth | None = None,
        first_id: int = 1,
        repeat: bool = False,
        keep_detail: bool = False,
        start_at: int = 0,
    ) -> LiveCamera:
        """Start a camera, whether or not it can be reached. `repeat` plays a file over and over.

        `on_result` is called on the thread that answers all the cameras, so it must be quick.
        Without `keep_detail`, a hardware decoder may scale the pictures down to what the models need.
        A file is played from its frame `start_at`, which then has the index 0.
        """
        name, models, health = config.name, self.models, health or PictureHealth(phase=random.random())

        def build(fps: float) -> Camera:
            camera = build_camera(
                site, config, models, fps, number=number, first_id=first_id, analysis=analysis
            )
            camera.health = health
            camera.tracker.load_cues()  # Now, since two threads will use them.
            return camera

        feed = Feed(
            source,
            config.fps,
            CameraOptions.of(config),
            repeat,
            lambda line: self._report(f"{name}: {line}"),
            decoding=models.decoding(config, keep_detail),
            start_at=start_at,
        )
        with self._news:
            if name in self.cameras:
                raise EdgeMotError(f"there is already a camera named {name!r}")
            if None not in self._numbers:
                raise EdgeMotError(f"the detector was loaded for {len(self._numbers)} cameras at most")
            self._numbers[number := self._numbers.index(None)] = name
            self.cameras[name] = LiveCamera(
                name, feed, health, self._queue, self._frames, build, on_result, self._tell
            )
            return self.cameras[name]

    def reconfigure(self, site: Site, config: CameraConfig) -> None:
        """Change a running camera's region, classes, budget and stride. Its tracks go on."""
        self.cameras[config.name].change(partial(configure_camera, site=site, config=config))

    def remove(self, *names: str) -> None:
        """Stop cameras, within about a second in all. Only a frame that is stuck can be answered later."""
        with self._news:
            cameras = [self.cameras.pop(name) for name in names]
            self._numbers = [None if name in names else name for name in self._numbers]
        self._stop(cameras, self._clock.now() + _PATIENCE_SECONDS)

    def status(self) -> dict[str, CameraStatus]:
        with self._news:
            return {name: camera.status() for name, camera in self.cameras.items()}

    def close(self) -> None:
        """Stop everything, within about a second. What is stuck frees itself when it comes unstuck."""
        until = self._clock.now() + _PATIENCE_SECONDS
        self._engine.stop()
        self._stop(list(self.cameras.values()), until)
        self._frames.stop()
        for thread in (self._frames, self._engine):
            if thread is not threading.current_thread():
                thread.join(until - self._clock.now())

    def _stop(self, cameras: list[LiveCamera], until: float) -> None:
        for camera in cameras:
            camera.stop()
        for camera in cameras:
            camera.join(until)
        # A stalled feed is left to end by itself, at its time-out.
        until = min(until, self._clock.now() + _FEED_SECONDS)
        for camera in cameras:
            camera.feed.join(until - self._clock.now())

    def _wait_for(self, condition: Callable[[], bool], timeout: float | None) -> bool:
        with self._news:
            met = self._news.wait_for(lambda: self._failure is not None or condition(), timeout)
        self.check()
        return met

    def _tell(self, failure: BaseException | None) -> None:
        """Wake those who wait for the models or for the cameras' end."""
        with self._news:
            self._failure = self._failure or failure
            self._news.notify_all()
