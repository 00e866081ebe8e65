"""A live camera with nothing to show leaves the detector alone, on the simulated clock."""

import numpy as np
import pytest

from edge_mot.config import CameraConfig, Site
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector
from edge_mot.core.frame import Frame
from edge_mot.cues import CueChoice
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from edge_mot.pipeline.schedules.every_frame import track_every_frame
from edge_mot.pipeline.schedules.simulated import simulate
from tests.cues.scenery import texture

GROUND = texture(0)
NOISES = np.random.default_rng(0).normal(size=(7, *GROUND.shape[:2], 1)).astype(np.float32)


class Oracle(Detector):
    def __init__(self, box_at):
        super().__init__(["object"], "an oracle")
        self._box_at = box_at

    def _finish(self, request):
        box = self._box_at(request.prepared.time)
        return Detections(np.array([[*box, 0.9, 0]] if box else [], float).reshape(-1, 6))


def frames(box_at, seconds, fps, noise=2, contrast=60):
    for index in range(round(seconds * fps)):
        image = GROUND + noise * NOISES[index % len(NOISES)]
        if box := box_at(index / fps):
            x1, y1, x2, y2 = map(round, box)
            image[y1:y2, x1:x2] -= contrast
        yield Frame.from_image(image.clip(0, 255).astype(np.uint8), index, index / fps)


def camera_for(detector, fps, cues=None, tracker=None, **keys):
    config, models = CameraConfig(name="a", **keys), Models(detector, CueChoice.parse(cues))
    return build_camera(Site(tracker=tracker or {}), config, models, fps)


def replay(box_at, seconds=5, fps=15, delay=0.02, scene=None, **keys):
    detector, scene = Oracle(box_at), frames(box_at, seconds, fps, **scene or {})
    return list(simulate(scene, camera_for(detector, fps, **keys), detector, lambda _: delay, 1 / fps))


def detected_at(results):
    return np.array([result.time - result.detection_age for result in results if result.detected])


@pytest.mark.parametrize("fps", [2, 5, 30])
@pytest.mark.parametrize("noise", [0, 8])
def test_a_still_picture_is_detected_once_a_second(fps, noise):
    results = replay(lambda _: None, fps=fps, scene={"noise": noise})
    gaps = np.diff(detected_at(results[2 * fps :]))
    assert gaps.min() >= 0.5 and gaps.max() <= 1
    assert all(result.still and result.detection_lag == 0 for result in results[2 * fps :])


@pytest.mark.parametrize(("size", "contrast"), [((6, 14), 40), ((40, 100), 12), ((20, 50), 5)])
def test_whatever_enters_is_detected_on_its_first_frame(size, contrast):
    def box_at(time):
        return (100, 100, 100 + size[0], 100 + size[1]) if time >= 3.4 else None

    first = next(r for r in replay(box_at, scene={"contrast": contrast}) if box_at(r.time))
    assert len(first.detections.rows) == 1 and not first.still


@pytest.mark.parametrize(("contrast", "noise"), [(5, 2), (5, 8), (2, 0), (0, 2)])
def test_a_walker_who_hardly_shows_is_followed(contrast, noise):
    def box_at(time):
        left = 100 * (time - 2.3)
        return (left, 100, left + 24, 160) if left >= 0 else None

    results = replay(box_at, 6, 10, scene={"contrast": contrast, "noise": noise})
    assert results[20].still and {tuple(result.tracks.ids) for result in results[38:]} == {(1,)}
    assert not any(result.still for result in results[38:])


@pytest.mark.parametrize("cues", ["default", "none"])
@pytest.mark.parametrize("tracker", [{}, {"lost_seconds": 0.4}])
def test_a_car_that_parks_keeps_its_id_and_its_box_while_the_detector_rests(cues, tracker):
    def box_at(time):
        left = 20 + 100 * min(time, 1.5) + 100 * max(time - 9, 0)
        return left, 100, left + 80, 150

    results = replay(box_at, 10, delay=0.1, cues=cues, tracker=tracker)
    assert {tuple(result.tracks.ids) for result in results[10:]} == {(1,)}
    assert all(result.still for result in results if 6 < result.time < 9)
    assert not any(result.still for result in results if result.time < 2 or result.time > 9.1)


@pytest.mark.parametrize(
    "region", [{"crop": [0, 0, 0.5, 1]}, {"ignore": [[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]]}]
)
def test_what_happens_outside_the_region_wakes_nothing(region):
    results = replay(lambda time: (400 + 30 * time, 100, 440 + 30 * time, 200), **region)
    assert results[-1].still


def test_a_still_camera_whose_detector_hangs_is_seen_to_wait():
    detector = Oracle(lambda _: None)
    scene, camera = frames(lambda _: None, 7, 10), camera_for(detector, 10)
    results = list(simulate(scene, camera, detector, lambda frame: 99 if frame.time > 2 else 0.01, 0.1))
    assert results[-1].detection_lag > 3


def test_a_file_is_detected_on_every_frame():
    detector = Oracle(lambda _: None)
    results = track_every_frame(frames(lambda _: None, 3, 10), camera_for(detector, 10), detector)
    assert all(result.detected for result in results)
