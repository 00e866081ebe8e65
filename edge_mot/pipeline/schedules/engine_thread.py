"""The live loop's thread that owns the models: it loads them, and runs the detector on what is offered."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np

from edge_mot.config import CameraConfig, Site
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Answer, ready
from edge_mot.core.frame import Frame
from edge_mot.cues import CueChoice
from edge_mot.inference.detectors.function import FunctionDetector
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.pipeline.schedules.sharing import DetectorQueue, Offer

_WORTH_A_SLEEP, _LONGEST_SLEEP = 0.003, 0.05


class EngineThread(threading.Thread):
    """`on_news` is called when the `models` are loaded, with None; and with whatever stops the thread."""

    def __init__(
        self,
        opener: AbstractContextManager[Models],
        cues: CueChoice,
        queue: DetectorQueue,
        on_news: Callable[[BaseException | None], None],
    ) -> None:
        super().__init__(name="edge-mot engine", daemon=True)
        self.models: Models | None = None
        self._opener, self._cues, self._queue, self._on_news = opener, cues, queue, on_news
        self._running: deque[Sequence[Offer]] = deque()
        self._is_stopping = False

    def stop(self) -> None:
        with self._queue.change:
            self._is_stopping = True
            self._queue.change.notify_all()

    def run(self) -> None:
        try:
            # First, as OpenCV's threads keep the priority of the one that starts them, and views need them.
            _rehearse(self._cues)
            with self._opener as models:
                self._queue.batch, self.models = models.detector.batch, models
                self._on_news(None)
                while self._serve(models):
                    pass
        except BaseException as error:
            self._on_news(error)

    def _serve(self, models: Models) -> bool:
        """Submit a batch if there is one, and room for it; or else collect one. Returns whether to go on."""
        detector, queue, running = models.detector, self._queue, self._running
        if (early := queue.next_batch_at - queue.clock.now()) > _WORTH_A_SLEEP and detector.in_flight > 1:
            time.sleep(min(early, _LONGEST_SLEEP))
        with queue.change:
            if self._is_stopping:
                return False
            offers = queue.take() if len(running) < detector.in_flight else []
            if not offers and not running:
                queue.change.wait()
                return True
        if offers:  # Only now is a picture prepared, since under load most frames never get their turn.
            detector.submit_batch([offer.camera.request(detector, offer.frame) for offer in offers])
            running.append(offers)
            return True
        answers = list(map(_described, running.popleft(), detector.collect_batch()))
        # NMS and looks are left until the detections are used. But a re-ID network belongs to this thread,
        # and beside a CPU's detector, reading its features would take a frame's budget.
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
