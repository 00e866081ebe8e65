"""The fixed-latency loop: any number of cameras, and one thread that owns the engines."""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.pipeline.camera import FrameStep
from edge_mot.pipeline.camera_detector import CameraDetector, Detector
from edge_mot.pipeline.models import Models
from edge_mot.pipeline.priority import give_way
from edge_mot.pipeline.schedules.deadline import Lane
from edge_mot.pipeline.schedules.live_camera import Camera, CameraStatus, RunningCamera
from edge_mot.pipeline.schedules.sharing import Clock, Schedule, Seat
from edge_mot.tracking import Tracker
from edge_mot.video import Frame

_PATIENCE_SECONDS = 1.0


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


class LiveLoop:
    """Starts loading `models` at once. Add cameras when it is ready; any thread may call any method."""

    def __init__(
        self, models: Models, *, report: Callable[[str], None] = to_stderr, clock: Clock | None = None
    ) -> None:
        self.class_names: Sequence[str] = ()
        self.description = ""
        self._models = models
        self._report = report
        self._clock = clock or Clock()
        self._schedule = Schedule(self._clock)
        self._engines: tuple[Detector, Any] | None = None
        self._cameras: dict[str, tuple[int, RunningCamera]] = {}
        self._news = threading.Condition()
        self._failure: BaseException | None = None
        self._closed = False
        self._worker = threading.Thread(target=self._work, name="edge-mot engine", daemon=True)
        self._worker.start()

    @property
    def busy_seconds(self) -> float:
        """How long the detection under way has taken, or 0. It grows only if the engine is stuck."""
        return self._schedule.busy_seconds

    def wait_ready(self, timeout: float | None = None) -> bool:
        """Whether the models are loaded."""
        return self._wait_for(lambda: self._engines is not None, timeout)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether there are cameras, and all are files that have played to their end."""
        return self._wait_for(
            lambda: bool(self._cameras) and all(camera.finished for camera in self.status().values()), timeout
        )

    def check(self) -> None:
        """Raise whatever has stopped the engine, a frame step or a callback, as the waits do."""
        if self._failure is not None:
            raise self._failure

    def add(self, camera: Camera) -> None:
        """Start a camera, whether or not it can be reached."""
        self.wait_ready()
        assert self._engines is not None
        detector, reid = self._engines
        with self._news:
            if camera.name in self._cameras:
                raise EdgeMotError(f"there is already a camera named {camera.name!r}")
            free = set(range(self._models.cameras)) - {slot for slot, _ in self._cameras.values()}
            if not free:
                raise EdgeMotError(f"the detector was loaded for {self._models.cameras} cameras at most")
            camera_detector = CameraDetector(detector, camera.classes, camera.region, min(free))

            def make_lane(tracker: Tracker) -> Lane:
                step = FrameStep(camera.name, tracker, self.class_names, self._models.cues, reid)
                return Lane(self._schedule, step, camera_detector, camera.detect_every)

            running = RunningCamera(camera, self._clock, make_lane, self._report, self._ended)
            self._cameras[camera.name] = min(free), running
            running.start()

    def remove(self, name: str) -> None:
        """Stop a camera. No callback of its begins after this returns."""
        with self._news:
            _, camera = self._cameras.pop(name)
        camera.stop()
        camera.join(self._clock.now() + _PATIENCE_SECONDS)

    def status(self) -> dict[str, CameraStatus]:
        with self._news:
            return {name: camera.status() for name, (_, camera) in self._cameras.items()}

    def close(self) -> None:
        """Stop everything, within about a second. What is stuck frees itself when it comes unstuck."""
        until = self._clock.now() + _PATIENCE_SECONDS
        with self._news:
            cameras = [camera for _, camera in self._cameras.values()]
        for camera in cameras:
            camera.stop()
        with self._schedule.change:
            self._closed = True
            self._schedule.change.notify_all()
        for camera in cameras:
            camera.join(until)
        self._worker.join(until - self._clock.now())

    def __enter__(self) -> "LiveLoop":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wait_for(self, condition: Callable[[], bool], timeout: float | None) -> bool:
        with self._news:
            met = self._news.wait_for(lambda: self._failure is not None or condition(), timeout)
        self.check()
        return met

    def _ended(self, failure: BaseException | None) -> None:
        with self._news:
            self._failure = self._failure or failure
            self._news.notify_all()

    def _work(self) -> None:
        try:
            # First, as OpenCV's threads keep the priority of the one that starts them, and flow needs them.
            _rehearse(FrameStep("", Tracker(), (), self._models.cues))
            give_way()
            with self._models.opened(live=True) as (detector, reid):
                self.class_names, self.description = detector.class_names, detector.description
                with self._news:
                    self._engines = detector, reid
                    self._news.notify_all()
                self._serve()
        except BaseException as error:
            self._ended(error)

    def _serve(self) -> None:
        while job := self._next_job():
            self._schedule.finish(job[0].detect(job[1]))
            del job  # Or an idle worker would keep a removed camera's pictures.

    def _next_job(self) -> tuple[Seat, Frame] | None:
        with self._schedule.change:
            while not self._closed:
                if job := self._schedule.take():
                    return job
                self._schedule.change.wait()
        return None


def _rehearse(step: FrameStep) -> None:
    """Take a made-up object through a spare step, so that no camera pays for a library's first call."""
    image = np.random.default_rng(0).integers(0, 255, (240, 320, 3), np.uint8)
    frames = [Frame.from_image(np.roll(image, index, axis=1), index, index / 30) for index in range(4)]
    found = Detections(np.array([[100.0, 60, 160, 200, 0.9, 0]]))
    step(frames[0], step.describe(frames[0], found))
    step(frames[1], step.describe(frames[1], found))
    step(frames[2], None)
    step(frames[3], step.describe(frames[2], found), frames[2])
