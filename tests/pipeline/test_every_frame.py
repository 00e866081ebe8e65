import threading

import numpy as np
import pytest

from edge_mot import EdgeMotError
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector
from edge_mot.core.frame import Frame
from edge_mot.pipeline.schedules.every_frame import track_every_frame
from tests.pipeline.doubles import plain_camera


class Echo(Detector):
    """Detects a frame's own index, and insists on the real call order."""

    def __init__(self):
        super().__init__(["object"], "an echo")
        self.running = None
        self.preparers = set()

    def prepare(self, frame, window=None):
        self.preparers.add(threading.current_thread())
        return frame.index

    def _start(self, requests):
        (request,) = requests
        assert self.running is None
        self.running = request.prepared

    def _finish(self, request):
        index, self.running = self.running, None
        return Detections(np.array([[index, 0, index + 9, 9, 0.9, 0]], float))


def frame(index):
    return Frame(index, index / 25, (64, 64))


def run(frames, detector, stride=1):
    return track_every_frame(frames, plain_camera(detect_every=stride), detector)


@pytest.mark.parametrize("stride", [2, 6, 50])
def test_a_stride_detects_every_nth_frame_and_answers_all(stride):
    results = list(run(map(frame, range(120)), Echo(), stride))
    assert [result.index for result in results] == list(range(120))
    assert [r.detections.rows[0, 0] for r in results if r.detections] == list(range(0, 120, stride))


def test_every_frame_comes_with_its_own_detections_before_the_sources_error():
    def frames():
        yield from map(frame, range(200))
        raise EdgeMotError("cut short")

    seen = []
    with pytest.raises(EdgeMotError, match="cut short"):
        seen.extend((result.index, result.detections.rows[0, 0]) for result in run(frames(), Echo()))
    assert seen == [(index, index) for index in range(200)]


def test_the_detector_works_on_the_next_frame_while_the_caller_has_this_one():
    read_on = threading.Event()

    def frames():
        yield from map(frame, range(3))
        read_on.set()

    class Slow(Echo):
        def collect_batch(self):
            assert read_on.wait(5)
            return super().collect_batch()

    detector = Slow()
    assert [detector.running for _ in run(frames(), detector)] == [1, 2, None]
    assert threading.current_thread() not in detector.preparers


def test_a_result_does_not_wait_for_a_slow_sources_next_frame():
    answered = threading.Semaphore(0)

    def frames():
        for index in range(3):
            yield frame(index)
            assert answered.acquire(timeout=5)

    seen = []
    for done in run(frames(), Echo()):
        seen.append(done.index)
        answered.release()
    assert seen == [0, 1, 2]


def test_reading_stays_close_ahead_and_stops_with_the_caller():
    numbers, detector = iter(range(1000)), Echo()
    results = run(map(frame, numbers), detector)
    next(results)
    results.close()
    assert next(numbers) <= 6
    assert not any(thread.is_alive() for thread in detector.preparers)
