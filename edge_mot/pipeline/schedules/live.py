"""The fixed-latency loop: any number of cameras, and one thread that owns the engines."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from edge_mot.config import CameraConfig, DetectorConfig, Site
from edge_mot.core.closing import Closing
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Answer, Detector, ready
from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.frame import Frame
from edge_mot.core.types import Size
from edge_mot.cues import CueChoice
from edge_mot.inference.detectors.function import FunctionDetector
from edge_mot.pipeline.analysis import Analysis
from edge_mot.pipeline.assembly import build_camera, configure_camera
from edge_mot.pipeline.models import Models, open_models
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.deadline import Deadline
from edge_mot.pipeline.schedules.live_camera import CameraStatus, LiveCamera
from edge_mot.pipeline.schedules.sharing import DetectorQueue, Offer
from edge_mot.pipeline.schedules.timing import Clock
from edge_mot.video import CameraOptions, Source, jetson
from edge_mot.video.feed import Feed
from edge_mot.video.opening import Location

_PATIENCE_SECONDS = 1.0
_WORTH_A_SLEEP, _LONGEST_SLEEP = 0.003, 0.05


class LiveLoop(Closing):
    """The loop that serves up to `cameras` from one detector. It starts to load that, as `open_models` does.

    Any thread may call any method.
    """

    def __init__(
        self,
        config: DetectorConfig,
        detector: Detector | None = None,
        frame_size: Size = (1280, 720),
        *,
        cameras: int = 1,
        report: Callable[[str], None] = say,
    ) -> None:
        self.description, self.class_names = "", tuple[str, ...]()
        self.backend: str | None = None
        self.cameras: dict[str, LiveCamera] = {}
        self._numbers: list[str | None] = [None] * cameras
        """The camera that has each of the detector's numbers."""
        self._report = report
        self._clock = Clock()
        self._queue = DetectorQueue(self._clock)
        self._models: Models | None = None
        self._news = threading.Condition()
        self._failure: BaseException | None = None
        self._closed = False
        arguments = config, detector, frame_size
        self._worker = threading.Thread(
            target=self._work, args=arguments, name="edge-mot engine", daemon=True
        )
        self._worker.start()

    @property
    def busy_seconds(self) -> float:
        """How long the detection under way has taken, or 0. It grows only if the engine is stuck."""
        return self._queue.busy_seconds

    @property
    def worked_seconds(self) -> float:
        """For how long the detector has had work, in all."""
        return self._queue.worked_seconds

    def wait_ready(self, timeout: float | None = None) -> bool:
        """Whether the models are loaded."""
        return self._wait_for(lambda: self._models is not None, timeout)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether there are cameras, and all are files that have played to their end."""
        return self._wait_for(
            lambda: bool(self.cameras) and all(camera.finished for camera in self.status().values()), timeout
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
        first_id: int = 1,
        repeat: bool = False,
        keep_detail: bool = False,
        start_at: int = 0,
    ) -> LiveCamera:
        """Start a camera, whether or not it can be reached. `repeat` plays a file over and over.

        `on_result` is called on the camera's own thread, and its time delays the camera's next frame.
        Without `keep_detail`, a hardware decoder may scale the pictures down to what the models need.
        A file is played from its frame `start_at`, which then has the index 0.
        """
        self.wait_ready()
        assert self._models is not None
        name, models = config.name, self._models

        def build(fps: float) -> Deadline:
            camera = build_camera(
                site, config, models, fps, number=number, first_id=first_id, analysis=analysis
            )
            camera.tracker.load_cues()  # Now, since two threads will use them.
            # For a CPU, scaling is dear, and most frames never get their turn.
            prepare = partial(camera.request, models.detector) if models.detector.on_gpu else None
            return Deadline(self._queue, camera, prepare)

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
            self.cameras[name] = LiveCamera(name, feed, self._queue, build, on_result, self._ended)
            return self.cameras[name]

    def opening(self, config: CameraConfig) -> object:
        """All that decides how a camera's source is opened. The rest can be changed by `reconfigure`."""
        assert self._models is not None
        decoding = self._models.decoding(config, keep_detail=False) if jetson.is_present() else None
        return config.fps, CameraOptions.of(config), decoding  # No other decoder scales to suit the crop.

    def reconfigure(self, site: Site, config: CameraConfig) -> None:
        """Change a running camera's region, classes, budget and stride. Its tracks go on."""
        self.cameras[config.name].change(partial(configure_camera, site=site, config=config))

    def remove(self, name: str) -> None:
        """Stop a camera. No callback of its begins after this returns."""
        with self._news:
            camera, self._numbers[self._numbers.index(name)] = self.cameras.pop(name), None
        camera.stop()
        camera.join(self._clock.now() + _PATIENCE_SECONDS)
        camera.latest, camera.latest_detected = None, (None, None)

    def status(self) -> dict[str, CameraStatus]:
        with self._news:
            return {name: camera.status() for name, camera in self.cameras.items()}

    def close(self) -> None:
        """Stop everything, within about a second. What is stuck frees itself when it comes unstuck."""
        until = self._clock.now() + _PATIENCE_SECONDS
        with self._news:
            cameras = list(self.cameras.values())
        for camera in cameras:
            camera.stop()
        with self._queue.change:
            self._closed = True
            self._queue.change.notify_all()
        for camera in cameras:
            camera.join(until)
        self._worker.join(until - self._clock.now())

    def _wait_for(self, condition: Callable[[], bool], timeout: float | None) -> bool:
        with self._news:
            met = self._news.wait_for(lambda: self._failure is not None or condition(), timeout)
        self.check()
        return met

    def _ended(self, failure: BaseException | None) -> None:
        with self._news:
            self._failure = self._failure or failure
            self._news.notify_all()

    def _work(self, config: DetectorConfig, detector: Detector | None, frame_size: Size) -> None:
        try:
            # First, as OpenCV's threads keep the priority of the one that starts them, and views need them.
            _rehearse(CueChoice(config.cues))
            with open_models(config, detector, frame_size, cameras=len(self._numbers), live=True) as models:
                with self._news:
                    self._models, self.description = models, models.detector.description
                    self.class_names = models.detector.class_names
                    self.backend = models.detector.backend
                    self._queue.batch = models.detector.batch
                    self._news.notify_all()
                running: deque[Sequence[Offer]] = deque()
                while self._serve(models, running):
                    pass
        except BaseException as error:
            self._ended(error)

    def _serve(self, models: Models, running: deque[Sequence[Offer]]) -> bool:
        """Submit a batch if there is one, and room for it; or else collect one. Returns whether to go on."""
        detector, queue = models.detector, self._queue
        if (early := queue.ripe_at - self._clock.now()) > _WORTH_A_SLEEP and detector.in_flight > 1:
            time.sleep(min(early, _LONGEST_SLEEP))
        with queue.change:
            if self._closed:
                return False
            offers = queue.take() if len(running) < detector.in_flight else []
            if not offers and not running:
                queue.change.wait()
                return True
        if offers:
            detector.submit_batch([o.request or o.camera.request(detector, o.frame) for o in offers])
            running.append(offers)
            return True
        answers = list(map(_described, running.popleft(), detector.collect_batch()))
        # A camera's own thread has the time for NMS and looks. But a re-ID network belongs to this one, and
        # beside a CPU's detector, reading its features would take a frame's budget.
        is_left_to_cameras = detector.on_gpu and not models.cues.reid
        queue.finish(answers if is_left_to_cameras else [ready(answer()) for answer in answers])
        return True


def _described(offer: Offer, answer: Answer) -> Answer:
    camera, frame, *_ = offer
    return lambda: camera.describe(frame, answer())


def _rehearse(cues: CueChoice) -> None:
    """Take a made-up object through a spare camera, so that no real one pays for a library's first call."""
    camera = build_camera(
        Site(), CameraConfig(name="spare"), Models(FunctionDetector(lambda _: []), cues), 30
    )
    image = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)
    frames = [Frame.from_image(np.roll(image, index, axis=1), index, index / 30) for index in range(4)]
    found = Detections(np.array([[100.0, 60, 160, 200, 0.9, 0]]))
    camera.track(frames[0], camera.describe(frames[0], found))
    camera.track(frames[1], camera.describe(frames[1], found))
    camera.track(frames[2], None)
    camera.track(frames[3], camera.describe(frames[2], found), frames[2])
