"""The live schedule's decisions, on the simulated clock."""

from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector
from edge_mot.core.frame import Frame
from edge_mot.pipeline.schedules.deadline import Deadline
from edge_mot.pipeline.schedules.sharing import DetectorQueue, Offer
from edge_mot.pipeline.schedules.simulated import SimulatedClock, simulate
from tests.pipeline.doubles import plain_camera

PERIOD = 1 / 30


class Walker(Detector):
    """A box that moves a pixel a frame, so its left side is its frame's index."""

    def __init__(self):
        super().__init__(["object"], "a walker")

    def _finish(self, request):
        index = request.prepared.index
        return Detections(np.array([[index, 100, index + 40, 200, 0.9, 0]], float))


def frames(count):
    return (Frame(index, index * PERIOD, (4000, 400)) for index in range(count))


def replay(delay, count=90, budget=PERIOD, stride=1):
    camera = plain_camera(budget_ms=1000 * budget, detect_every=stride)
    return list(
        simulate(frames(count), camera, Walker(), delay if callable(delay) else lambda _: delay, PERIOD)
    )


def detected(results):
    return [int(result.detections.rows[0, 0]) for result in results if result.detections]


def test_a_quick_detector_is_waited_for():
    results = replay(0.010)[1:]
    assert detected(results) == list(range(1, 90))
    assert [result.latency for result in results] == pytest.approx([0.010] * 89)
    assert {result.detection_age for result in results} == {0}


def test_a_detector_that_cannot_make_the_budget_is_not_waited_for():
    results = replay(0.010, budget=0.008)
    assert {result.latency for result in results} == {0}
    assert [result.detection_age for result in results[1:]] == pytest.approx([PERIOD] * 89)


@pytest.mark.parametrize("delay", [0.03, 0.05, 0.1, 0.137, 0.2, 1.0])
@pytest.mark.parametrize("budget", [PERIOD, 0.5])
def test_a_slow_detector_takes_the_newest_frame_and_results_never_fall_behind(delay, budget):
    results = replay(delay, 1800, budget)
    assert max(result.latency for result in results) < PERIOD
    assert max(result.detection_age or 0 for result in results) <= 2 * delay + PERIOD
    assert detected(results)[:20] == [int(turn * max(delay, PERIOD) / PERIOD + 1e-6) for turn in range(20)]
    assert results[-1].tracks.ids.tolist() == [1]


def test_results_keep_coming_through_a_hang_of_five_seconds():
    results = replay(lambda frame: 5.0 if frame.index == 30 else 0.010, 240)
    assert len(results) == 240 and not any(result.missed for result in results)
    hung = results[31:180]
    assert {result.latency for result in hung} == {0}
    assert [result.detection_age for result in hung] == pytest.approx(
        [(i - 29) * PERIOD for i in range(31, 180)]
    )
    assert results[-1].detection_age == 0
    assert len(results[-1].tracks) == 1


def test_a_stride_is_kept():
    assert detected(replay(0.010, stride=6)) == list(range(0, 90, 6))


def test_cameras_take_turns_whatever_their_rates():
    schedule = SimulatedClock(Walker(), lambda frame: 0).queue
    cameras = [plain_camera() for _ in range(3)]
    served = []
    for frame in frames(60):
        for number, camera in enumerate(cameras):
            if frame.index % (number + 1) == 0:
                schedule.offer(Offer(camera, frame))
        served.append(cameras.index(schedule.take()[0].camera))
        schedule.finish([None])
    assert Counter(served) == {0: 20, 1: 20, 2: 20}
    assert all(one != other for one, other in pairwise(served))


def test_flow_is_shed_when_it_would_miss_the_deadline_and_comes_back():
    clock = SimulatedClock(Walker(), lambda frame: 0.1)

    camera = plain_camera(budget_ms=20)
    track = camera.track

    def laboured(frame, detections, detected_on, shed):
        if not shed:
            clock.advance(clock.now() + (0.030 if frame.index < 100 else 0.002))
        return track(frame, detections, detected_on, shed)

    camera.track = laboured
    deadline = Deadline(clock.queue, camera)
    results = []
    for frame in frames(150):
        results.append(clock.answer(deadline, frame, PERIOD))
    assert all(result.shed != result.missed for result in results[:100])
    assert sum(result.shed for result in results[:100]) > 90
    assert not any(result.shed or result.missed for result in results[120:])


def queue_of(count, batch):
    return DetectorQueue(SimulatedClock(Walker(), None), batch), [plain_camera() for _ in range(count)]


def test_a_batch_is_whatever_waits_and_never_two_frames_of_a_camera():
    queue, cameras = queue_of(7, batch=4)
    first, second = frames(2)
    queue.offer(Offer(cameras[0], first))
    assert [offer.camera for offer in queue.take()] == cameras[:1]
    for camera in cameras:
        queue.offer(Offer(camera, second))
    assert [[offer.camera for offer in queue.take()] for _ in range(3)] == [cameras[1:5], cameras[5:], []]
    queue.finish(["its answer"])
    assert queue.collect(cameras[0])[:2] == (first, "its answer")
    assert [offer.frame for offer in queue.take()] == [second]


def test_frames_that_can_still_be_in_time_go_first_and_nobody_starves():
    queue, cameras = queue_of(4, batch=2)
    served = Counter()
    for frame in frames(200):
        for camera in cameras:
            queue.offer(Offer(camera, frame, until=-1 if camera is cameras[0] else 1))
        served.update(offer.camera for offer in queue.take())
        queue.finish([None] * 2)
    assert 50 <= served[cameras[0]] < min(served[camera] for camera in cameras[1:])


def test_a_camera_that_is_removed_in_mid_run_is_forgotten():
    queue, (camera,) = queue_of(1, batch=1)
    queue.offer(Offer(camera, next(frames(1))))
    queue.take()
    queue.withdraw(camera)
    queue.finish([None])
    assert queue.collect(camera) is None and not queue._members


@pytest.mark.parametrize(
    ("load", "fewest", "most"), [(0.7, 89, 90), (0.8, 40, 90), (0.84, 15, 30), (1, 10, 13)]
)
def test_a_full_processor_sheds_flow_and_then_rations_detections_but_keeps_them_fresh(load, fewest, most):
    clock = SimulatedClock(Walker(), lambda frame: 0.005)
    deadline = Deadline(clock.queue, plain_camera())
    deadline.begin = partial(deadline.begin, load=load)
    results = [clock.answer(deadline, frame, PERIOD) for frame in frames(90)]
    assert fewest <= len(detected(results)) <= most
    assert {result.shed for result in results} == {load > 0.7}
    assert max(result.detection_age for result in results[1:]) <= 0.3
    assert results[-1].tracks.ids.tolist() == [1]
